import { quoteText } from "../../../expressions/postgres/terms.js";
import { groupBy } from "../../../model/lists.js";
import type { Database } from "../database.js";
import { arrayOf, quote, quoteRelation } from "../names.js";
import type { Layout, Mapping } from "./layout.js";

/** The columns that take their values from a sequence, as an identity or by a default. `place` counts the tables from 1. */
const countedIn = (tables: readonly string[]): string => `
  SELECT t.place::int, a.attname AS column, s.seqrelid::regclass::text AS sequence
  FROM unnest(${arrayOf(tables, "regclass")}) WITH ORDINALITY t (relation, place)
  JOIN pg_attribute a ON a.attrelid = t.relation LEFT JOIN pg_attrdef f ON f.adrelid = a.attrelid AND f.adnum = a.attnum
  JOIN pg_sequence s ON s.seqrelid IN (
    SELECT objid FROM pg_depend WHERE deptype = 'i' AND classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = a.attrelid AND refobjsubid = a.attnum
    UNION SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = f.oid AND refclassid = 'pg_class'::regclass)
  WHERE (a.attidentity <> '' OR a.atthasdef) AND (f.oid IS NULL OR pg_get_expr(f.adbin, f.adrelid) ~ '^\\(?nextval\\([^()]*\\)\\)?(::[\\w(), ]+)?$')`;

interface Counted {
  readonly place: number;
  readonly column: string;
  readonly sequence: string;
}

interface Counter {
  readonly increment: string;
  readonly least: string;
  readonly most: string;
  readonly cycles: boolean;
  readonly value: string;
  readonly called: boolean;
  readonly furthest: string | null;
}

export interface Use {
  readonly sequence: string;
  /** The last value that the source handed out, and its step. */
  readonly last?: string;
  readonly increment?: string;
  readonly column?: { readonly table: string; readonly name: string };
}

function reading({ sequence, column }: Use): string {
  const end = (which: string): string =>
    column ? `(SELECT trunc(${which}(${quote(column.name)})::numeric)::text FROM ${column.table})` : "NULL";
  return `SELECT seqincrement AS increment, seqmin AS least, seqmax AS most, last_value AS value, is_called AS called,
      CASE WHEN seqcycle THEN NULL WHEN seqincrement > 0 THEN ${end("max")} ELSE ${end("min")} END AS furthest
    FROM ${sequence}, pg_sequence WHERE seqrelid = ${quoteText(sequence)}::regclass`;
}

function setting({ sequence, last, increment }: Use, counter: Counter): string[] {
  const own = BigInt(counter.increment);
  const sign = own > 0n ? 1n : -1n;
  const step = increment !== undefined && BigInt(increment) * sign > 0n ? BigInt(increment) : own;
  const current = BigInt(counter.value) + (counter.called ? own : 0n);
  const next = [last, counter.furthest ?? undefined]
    .filter((value) => value !== undefined)
    .reduce((best, value) => ((BigInt(value) - best) * sign >= 0n ? BigInt(value) + step : best), current);
  if (next === current) return [];
  const limit = BigInt(sign > 0n ? counter.most : counter.least);
  const spent = (next - limit) * sign > 0n;
  // Another table that shares the sequence may have moved it further meanwhile.
  return [
    `SELECT setval(${quoteText(sequence)}, '${spent ? limit : next}'::bigint, ${spent}) FROM ${sequence} WHERE last_value ${sign > 0n ? "<" : ">"} ${next}`,
  ];
}

/** Moves sequences past what is in use, and never back. */
export async function advance(database: Database, uses: readonly Use[]): Promise<void> {
  if (uses.length === 0) return;
  const counters = await database.askAll<Counter[][]>(uses.map(reading));
  const statements = uses.flatMap((use, index) => setting(use, counters[index][0]));
  if (statements.length > 0) await database.atOnce(statements.join(";\n"));
}

/** COPY does not advance a sequence, so the first insert would collide with a loaded row. Only tables that have one are named. */
export async function columnSequences(database: Database, layouts: readonly Layout[]): Promise<Map<Layout, Use[]>> {
  const found = await database.atOnce<Counted>(countedIn(layouts.map(({ quoted }) => quoted)));
  const usesIn = (layout: Layout, columns: readonly Counted[]): Use[] =>
    columns.flatMap(({ column: name, sequence }) => {
      const loaded = layout.columns.find((column) => column.name === name);
      if (loaded?.type.kind !== "integer" && loaded?.type.kind !== "numeric") return [];
      return { ...loaded.request.column.identity, sequence, column: { table: layout.quoted, name } };
    });
  const byTable = groupBy(found, ({ place }) => layouts[place - 1]);
  return new Map(Array.from(byTable, ([layout, columns]) => [layout, usesIn(layout, columns)]));
}

export async function advanceOwnSequences(database: Database, { sequences }: Mapping): Promise<void> {
  if (sequences.length === 0) return;
  const uses = sequences.map((each): Use => ({ sequence: quoteRelation(each), last: each.source.last }));
  const names = arrayOf(
    uses.map(({ sequence }) => sequence),
    "text",
  );
  const found = await database.atOnce<{ name: string }>(
    `SELECT name FROM unnest(${names}) name JOIN pg_sequence ON seqrelid = to_regclass(name)`,
  );
  const present = new Set(found.map(({ name }) => name));
  await advance(
    database,
    uses.filter(({ sequence }) => present.has(sequence)),
  );
}
