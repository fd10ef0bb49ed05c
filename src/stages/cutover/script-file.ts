import type { Script } from "../../model/cutover.js";

const ENDINGS: Record<Script["language"], string> = { bash: "sh", powershell: "ps1", sql: "sql" };

/** Without it, Windows PowerShell reads a script in the machine's code page. */
const BYTE_ORDER_MARK = "\uFEFF";

export const fileNameOf = ({ id, language }: Script): string => `${id}.${ENDINGS[language]}`;

/** A script of commands ends at the first that fails. */
export function fileTextOf({ title, language, lines }: Script): string {
  if (language === "sql") return `-- ${title}\n${lines.join("\n")}\n`;
  if (language === "bash") return `# ${title}\nset -e\n${lines.join("\n")}\n`;
  const checked = lines.map((line) =>
    line.startsWith("#") ? line : `${line}\nif ($LASTEXITCODE) { exit $LASTEXITCODE }`,
  );
  return `${BYTE_ORDER_MARK}# ${title}\n$ErrorActionPreference = 'Stop'\n${checked.join("\n")}\n`;
}
