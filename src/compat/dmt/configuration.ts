import * as jsonc from "jsonc-parser";
import type { ConnectorContext } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import { keyOf, type Setting } from "../settings.js";

const ALIASES = new Map([
  ["--source", "Source"],
  ["-from", "Source"],
  ["--sink", "Sink"],
  ["-to", "Sink"],
  ["--target", "Sink"],
  ["--destination", "Sink"],
  ["--settings", "SettingsPath"],
]);
const OWN_VARIABLE = /^(source|sink|settingspath)$|^((source|sink|target|destination)settings|operations)(__|:)/i;
const MOST_LEVELS = 64;

const setting = (key: string, value: string): Setting => ({ shown: key, path: key.split(":"), value });

/** The settings in JSON that is known to be valid, flattened as .NET does it. Numbers keep their digits. */
export function fileSettings(text: string, file: string): Setting[] {
  const found = new Map<string, Setting>();
  const refuse = (fault: string): never => {
    throw new RowferryError("usage", `The settings file ${file} ${fault}.`, { hint: "Mend it there." });
  };
  const visit = (node: jsonc.Node, path: readonly string[]): void => {
    if (path.length > MOST_LEVELS) refuse("is nested too deeply");
    for (const [index, child] of (node.children ?? []).entries()) {
      const [name, value] = child.type === "property" ? (child.children ?? []) : [undefined, child];
      visit(value, [...path, name === undefined ? String(index) : (name.value as string)]);
    }
    if (node.children?.length || path.length === 0) return;
    const raw = text.slice(node.offset, node.offset + node.length);
    const spellings = { string: node.value as string, number: raw, boolean: node.value ? "True" : "False" };
    const entry = setting(path.join(":"), spellings[node.type as keyof typeof spellings] ?? "");
    if (found.has(keyOf(entry))) refuse(`has ${entry.shown} twice`);
    found.set(keyOf(entry), entry);
  };
  const root = jsonc.parseTree(text, [], { allowTrailingComma: true });
  if (root?.type !== "object") return refuse("must hold one JSON object");
  visit(root, []);
  return [...found.values()];
}

export function environmentSettings(env: ConnectorContext["env"]): Setting[] {
  return Object.entries(env)
    .filter(([name]) => OWN_VARIABLE.test(name))
    .map(([variable, value = ""]) => ({ ...setting(variable.replaceAll("__", ":"), value), variable }));
}

/** `--key value`, `--key=value`, the same with `/`, and `key=value`. `strays` counts what is none of these. */
export function argumentSettings(args: readonly string[]): { settings: Setting[]; strays: number } {
  const settings: Setting[] = [];
  let strays = 0;
  for (let at = 0; at < args.length; at++) {
    const [, flag = "", attached] = /^(--?\w+)(?:[:=](.*))?$/s.exec(args[at]) ?? [];
    const alias = ALIASES.get(flag.toLowerCase());
    const [, mark, key, value] = /^(--|\/{1,2}|)([\w@][\w@:. -]*)(?:=(.*))?$/s.exec(args[at]) ?? [];
    if (alias !== undefined) settings.push(setting(alias, attached ?? valueAfter(args, at++)));
    else if (key !== undefined && (mark !== "" || (value !== undefined && OWN_VARIABLE.test(key))))
      settings.push(setting(key, value ?? valueAfter(args, at++)));
    else strays++;
  }
  return { settings, strays };
}

function valueAfter(args: readonly string[], at: number): string {
  const value = args.at(at + 1);
  if (value !== undefined && !/^--\w+:/.test(value)) return value;
  throw new RowferryError("usage", `${args[at]} needs a value.`, { hint: "A switch takes true or false." });
}
