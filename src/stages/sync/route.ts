import type { Tracker, TableSyncStatus } from "../../model/changes.js";
import { naturalKey, type SqlType, type Table } from "../../model/schema.js";
import type { Source } from "../../model/source.js";
import type { Nesting } from "../../model/target.js";
import type { Embed, KeyColumn, Nest } from "../../shape/embed/resolve.js";
import { idOfKey, keyOfId } from "../../shape/id-rule.js";
import { ID_JOINER } from "../../shape/ids.js";
import type { Job } from "../../shape/job.js";
import { documentRoute } from "./document-route.js";
import type { Key } from "./keys.js";

/** One table of a job: its own, or one embedded at some depth. */
export interface Level {
  readonly table: Table;
  /** The columns that lead up: to the enclosing rows, or at the top to the id. */
  readonly link: readonly string[];
  /** The enclosing level, and its columns that `link` is joined to. */
  readonly parent?: { readonly level: number; readonly columns: readonly string[] };
  readonly key: readonly string[];
  /** Where the documents show this table's key, so that the target can tell which one holds a row. */
  readonly nesting?: Nesting;
}

/** What some changed values are: the `key` or the `link` of rows at a level. The link of level 0 makes an id. */
export interface Hop {
  readonly level: number;
  readonly by: "key" | "link";
}

export interface Watch {
  readonly tracker: Tracker;
  readonly columns: readonly string[];
  readonly hop: Hop;
}

/** How a changed key and the id in the target lead to each other. */
export interface Naming {
  /** The key to read again, under the name by which its rejection is known. */
  entryOf(key: Key): readonly [id: string, key: Key];
  keyOf(id: string): Key | undefined;
}

/** How changes in the source lead to the ids of one job. */
export interface Route extends Pick<TableSyncStatus, "method" | "compares"> {
  readonly levels: readonly Level[];
  readonly watches: readonly Watch[];
  /** An id follows from the link alone, so a changed key without a row names a document to delete. */
  readonly deletes: boolean;
  readonly naming: Naming;
}

const WHOLE_NUMBERS = ["tinyint", "smallint", "int", "bigint"];

const typesOf = (table: Table, names: readonly string[]): SqlType[] =>
  names.flatMap((name) => table.columns.find((column) => column.name === name)?.type ?? []);
const isText = ({ name }: SqlType): boolean => name.endsWith("char");
const within = (some: readonly string[], all: readonly string[]): boolean => some.every((name) => all.includes(name));

function spelling(type: SqlType): string {
  return isText(type) ? "text" : WHOLE_NUMBERS.includes(type.name) ? "whole" : `${type.name} ${type.scale}`;
}

/** Only keys that a document has just as a change gives them. */
function nestingOf(embed: Embed, path: Nesting["path"], key: readonly string[]): Nesting | undefined {
  const types = typesOf(embed.selection.table, key);
  const properties = key.flatMap((name, index) => {
    const field = embed.fields.find(({ column }) => embed.selection.columns[column] === name);
    const plain = /int$|^uniqueidentifier$/.test(types[index].name) || (isText(types[index]) && !field?.holdsJson);
    return plain && field?.path.length === 1 ? field.path : [];
  });
  return key.length > 0 && properties.length === key.length ? { path, properties } : undefined;
}

function levelsOf(job: Job): { level: Level; nest: Nest }[] {
  const { template = [] } = job.id;
  const namesIn = (nest: Nest, keys: readonly KeyColumn[]): string[] =>
    keys.map(({ column }) => nest.selection.columns[column]);
  const link = [...new Set(template.flatMap((part) => (typeof part === "number" ? job.selection.columns[part] : [])))];
  const idsTellKeys =
    job.module === undefined && template.every((part, at) => (at % 2 ? part === ID_JOINER : typeof part === "number"));
  const { table } = job.selection;
  const found = [{ level: { table, link, key: naturalKey(table) ?? [] } as Level, nest: job as Nest }];
  const descend = (nest: Nest | Embed, level: number, above: Nesting["path"]): void => {
    for (const embed of nest.embeds) {
      const path = "junction" in nest && nest.junction ? above : [...above, { name: embed.name, form: embed.form }];
      const key = naturalKey(embed.selection.table) ?? [];
      const own = {
        table: embed.selection.table,
        link: namesIn(embed, embed.inner),
        parent: { level, columns: namesIn(nest, embed.outer) },
        key,
        nesting: idsTellKeys ? nestingOf(embed, path, key) : undefined,
      };
      descend(embed, found.push({ level: own, nest: embed }) - 1, path);
    }
  };
  descend(job, 0, []);
  return found;
}

/** The same hop higher up, as far as its values need no look-up. Text does: the parent may spell it otherwise. */
export function shortened(levels: readonly Level[], level: number): Hop {
  const { parent, table, link } = levels[level];
  const direct = parent?.columns.join("\0") === levels[parent?.level ?? 0].link.join("\0");
  return parent && direct && !typesOf(table, link).some(isText)
    ? shortened(levels, parent.level)
    : { level, by: "link" };
}

/** The id is made after the target's columns have taken something from the key. */
function idLosesDetail({ losses, fields, selection }: Job, link: readonly string[]): boolean {
  return (
    losses !== undefined &&
    (losses.accepted.some(({ column, kind }) => kind !== "invalid-text" && link.includes(column)) ||
      fields.some(({ column, options }) => options.timeZone !== undefined && link.includes(selection.columns[column])))
  );
}

export function routeOf(source: Source, job: Job, trackers: readonly Tracker[]): Route {
  const found = levelsOf(job);
  const levels = found.map(({ level }) => level);
  const naming: Naming = { entryOf: (key) => [idOfKey(job, key), key], keyOf: (id) => keyOfId(job, id) };
  if (job.id.template === undefined) return { method: "none", levels, watches: [], deletes: false, naming };
  if (source.documents !== undefined) return documentRoute(job, trackers);

  const canLookUp = (table: Table, columns: readonly string[]): boolean =>
    columns.length > 0 &&
    source.slicesOfKeys?.({ table, columns }, [Object.fromEntries(columns.map((name) => [name, ""]))]) !== undefined;
  const leadsToId = ({ table, link, parent }: Level): boolean => {
    if (parent === undefined) return canLookUp(table, link);
    const above = levels[parent.level];
    const alike =
      String(typesOf(table, link).map(spelling)) === String(typesOf(above.table, parent.columns).map(spelling));
    return alike && canLookUp(above.table, parent.columns) && leadsToId(above);
  };

  const deletes = job.module === undefined && !idLosesDetail(job, levels[0].link);
  const watches: Watch[] = [];
  const needs = new Set<Route["compares"]>(deletes ? [] : ["keys"]);
  for (const [index, { level, nest }] of found.entries()) {
    const { table, link, key, nesting } = level;
    const tracker = trackers.find((each) => each.table === table);
    const { remembers, blindTo = [] } = tracker ?? {};
    const byLink = remembers === undefined ? nesting === undefined || within(link, key) : within(link, remembers);
    const byKey = within(key, remembers ?? key) && canLookUp(table, key);
    if (tracker === undefined || !leadsToId(level) || !(byLink || byKey)) {
      needs.add("values");
      continue;
    }
    const columns = byLink ? link : key;
    watches.push({ tracker, columns, hop: byLink ? shortened(levels, index) : { level: index, by: "key" } });

    const { filter, columns: read } = nest.selection;
    if (blindTo.some((name) => filter !== undefined || read.includes(name))) needs.add("values");
    const formulas = table.columns.flatMap(({ name, computed }) =>
      computed && !computed.deterministic && read.includes(name) ? computed.expression : [],
    );
    if ([filter, ...formulas].some((text) => text && source.changes?.looksBeyondRow(text))) needs.add("values");
    // Change Tracking has one entry for all spellings of a key, so it can hide the one that an id was made from.
    const hidesSpelling =
      tracker.method === "change-tracking" && (index === 0 || !byLink) && typesOf(table, columns).some(isText);
    const seesDepartures =
      remembers !== undefined && (byLink || nesting !== undefined) && !hidesSpelling && !tracker.missesRows;
    if (!seesDepartures) needs.add(index === 0 ? "keys" : "values");
  }
  return {
    method: watches[0]?.tracker.method ?? "comparison",
    compares: needs.has("values") ? "values" : needs.has("keys") ? "keys" : undefined,
    levels,
    watches,
    deletes,
    naming,
  };
}
