import { type ScriptShell, shellOfThisMachine, singleQuoted } from "../../runtime/shell-word.js";

/** How a shell hands text to az unchanged. */
export interface AzShell {
  /** With `=`, a value that starts with a dash is not taken for an option. */
  option(name: string, value: string | number): string;
  /** An option whose value is the output of a command, and then some text. */
  outputAnd(name: string, command: string, text: string): string;
  /** Sets a variable to the output of a command. */
  assign(variable: string, command: string): string;
  /** The value of an environment variable. Without one the command ends, with the message. */
  required(variable: string, message: string): string;
}

const forBash = (text: string): string => (/^[\w./:-]+$/.test(text) ? text : singleQuoted(text, "bash"));

const BASH: AzShell = {
  option: (name, value) => `--${name}=${forBash(String(value))}`,
  outputAnd: (name, command, text) => `--${name}="$(${command})"${forBash(text)}`,
  assign: (variable, command) => `${variable}="$(${command})"`,
  required: (variable, message) => `"\${${variable}:?${message}}"`,
};

/** On Windows az is a batch file, so cmd.exe reads each argument again, and no quoting is safe. A file named with @ is. */
const throughFile = (name: string, expression: string): string =>
  `('--${name}=@' + (New-Item (New-TemporaryFile) -Force -Value ${expression}).FullName)`;

const POWERSHELL: AzShell = {
  option(name, value) {
    const text = String(value);
    if (/^[\w-]+$/.test(text)) return `--${name}=${text}`;
    return /^[\w ./:-]+$/.test(text) ? `'--${name}=${text}'` : throughFile(name, singleQuoted(text, "powershell"));
  },
  outputAnd: (name, command, text) => throughFile(name, `([string](${command}) + ${singleQuoted(text, "powershell")})`),
  assign: (variable, command) => `$${variable} = ${command}`,
  required: (variable, message) =>
    `$(if ($env:${variable}) { $env:${variable} } else { throw '${variable}: ${message}' })`,
};

const SHELLS: Record<ScriptShell, AzShell> = { bash: BASH, powershell: POWERSHELL };

export const azShell = (): AzShell => SHELLS[shellOfThisMachine()];
