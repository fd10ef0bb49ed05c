import * as jsonc from "jsonc-parser";
import { RowferryError } from "../model/errors.js";

/** JSON as people write it: comments and trailing commas are fine. A message starts with `subject`, and quotes no text. */
export function parseLenientJson(text: string, subject: string): unknown {
  const errors: jsonc.ParseError[] = [];
  let value: unknown;
  try {
    // `jsonc.parse` would take a key named __proto__ for the object's prototype.
    const tree = jsonc.parseTree(text, errors, { allowTrailingComma: true });
    value = tree && errors.length === 0 ? structuredClone(jsonc.getNodeValue(tree)) : undefined;
  } catch (cause) {
    throw new RowferryError("usage", `${subject} is nested too deeply.`, { cause });
  }
  if (errors.length === 0) return value;
  const lines = text.slice(0, errors[0].offset).split(/\r\n?|\n/);
  const fault = jsonc
    .printParseErrorCode(errors[0].error)
    .replace(/(?<=.)[A-Z]/g, " $&")
    .toLowerCase();
  throw new RowferryError(
    "usage",
    `${subject} is not valid JSON: ${fault}, from line ${lines.length}, column ${lines[lines.length - 1].length + 1}.`,
    {
      hint: "Mend it there. A backslash in a path or server name is written twice.",
    },
  );
}
