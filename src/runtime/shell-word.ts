import { LANGUAGE_NAMES } from "../model/cutover.js";

export type ScriptShell = "bash" | "powershell";

/** The shell that the scripts which we print are written for. */
export function shellOfThisMachine(): ScriptShell {
  return process.platform === "win32" ? "powershell" : "bash";
}

export const shellName = (): string => LANGUAGE_NAMES[shellOfThisMachine()];

/** PowerShell also takes typographic quotes for quotes. */
export function singleQuoted(text: string, shell: ScriptShell): string {
  return `'${shell === "bash" ? text.replaceAll("'", "'\\''") : text.replace(/['‘-‛]/g, "$&$&")}'`;
}

/** A word for a command that we print, as the shells of this machine take it. */
export function shellWord(word: string, platform = process.platform): string {
  if (platform !== "win32") return /^[\w./-]+$/.test(word) ? word : singleQuoted(word, "bash");
  if (/^[\w.:\\/-]+$/.test(word)) return word;
  // cmd.exe and PowerShell share only double quotes. What is not inert within those is quoted for PowerShell alone.
  return /[$`%!"“-„]|\\$|^$/.test(word) ? singleQuoted(word, "powershell") : `"${word}"`;
}
