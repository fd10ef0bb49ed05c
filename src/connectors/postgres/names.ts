import { hash } from "node:crypto";
import { quoteText } from "../../expressions/postgres/terms.js";
import type { Plan } from "../../model/plan.js";
import { propertyName } from "../../shape/names.js";

const MAX_NAME_BYTES = 63;
export const BOOKKEEPING_SCHEMA = "rowferry";
export const SYSTEM_COLUMNS = ["xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"];

export interface Relation {
  readonly schema: string;
  readonly name: string;
}

export const quote = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const quoteAll = (names: readonly string[]): string => names.map(quote).join(", ");
export const quoteRelation = ({ schema, name }: Relation): string => `${quote(schema)}.${quote(name)}`;

/** As users see it. No two tables have the same. */
export function shownName({ schema, name }: Relation): string {
  return [schema, name].map((part) => (/[."]/.test(part) ? quote(part) : part)).join(".");
}

/** Lower case by default, so that queries without quotes keep working. */
export function styled(name: string, style: Plan["names"]): string {
  return shortened(style === undefined || style === "default" ? name.toLowerCase() : propertyName(name, style));
}

export function schemaName(schema: string, style: Plan["names"]): string {
  if (schema === "" || schema.toLowerCase() === "dbo") return "public";
  const name = styled(schema, style);
  return /^pg_|^information_schema$/.test(name) || name === BOOKKEEPING_SCHEMA ? shortened(`_${name}`) : name;
}

/** The server would cut a long name without a word, and so make two into one. */
export function shortened(name: string): string {
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  const suffix = `_${hash("sha256", name).slice(0, 8)}`;
  const characters = [...name].slice(0, MAX_NAME_BYTES);
  while (Buffer.byteLength(characters.join("")) > MAX_NAME_BYTES - suffix.length) characters.pop();
  return characters.join("") + suffix;
}

/** Names that must differ: a table's columns, or a schema's tables, indexes and sequences. */
export class Namespace {
  readonly #taken: Set<string>;

  constructor(taken: Iterable<string> = []) {
    this.#taken = new Set(taken);
  }

  /** The first of the choices that is free, else the last with a number. */
  claim(...choices: string[]): string {
    for (let attempt = 0; ; attempt++) {
      const name = shortened(choices[attempt] ?? `${choices[choices.length - 1]}_${attempt - choices.length + 2}`);
      if (this.#taken.has(name)) continue;
      this.#taken.add(name);
      return name;
    }
  }
}

/** A namespace for each schema. */
export function namespaces(taken: readonly Relation[] = []): (schema: string) => Namespace {
  const all = new Map<string, Namespace>();
  return (schema) => {
    const namespace =
      all.get(schema) ?? new Namespace(taken.filter((each) => each.schema === schema).map(({ name }) => name));
    all.set(schema, namespace);
    return namespace;
  };
}

/** As SQL, since a statement with parameters cannot share a round trip. */
export const arrayOf = (texts: readonly string[], type: "text" | "regclass"): string =>
  `ARRAY[${texts.map(quoteText).join(", ")}]::${type}[]`;
