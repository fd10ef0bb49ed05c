import { COLUMNS, type Data, difference, isTooLong, type Row, spell, TABLES } from "./data.ts";

/** What a target holds, read without rowferry. */
export type Held = Record<string, Record<string, unknown>[]>;

function project(held: Record<string, any>): Row {
  const row = Object.fromEntries(COLUMNS.map((name) => [name, held[name] ?? held[name.toLowerCase()]]));
  // A target that cannot nest holds the JSON text.
  const lines = typeof held.Lines === "string" ? JSON.parse(held.Lines) : held.Lines;
  return { ...row, Lines: lines?.map(project) } as Row;
}

/** Every way in which the target is not the generated data. */
export function differences(data: Data, held: Held): string[] {
  return TABLES.flatMap((table) => {
    const wanted = new Set(data[table].map(spell));
    const balance = new Map<string, number>();
    for (const row of data[table]) balance.set(spell(row), (balance.get(spell(row)) ?? 0) - 1);
    for (const row of (held[table] ?? []).map(project)) balance.set(spell(row), (balance.get(spell(row)) ?? 0) + 1);
    return [...balance]
      .filter(([, surplus]) => surplus !== 0)
      .map(([row, surplus]) => `${table} ${surplus < 0 ? "lost" : wanted.has(row) ? "doubled" : "changed"} ${row}`);
  });
}

/** What is untrue in a verification of a target that holds `loaded`, against a source that holds `data`. */
export function misjudged(data: Data, loaded: Data, verdict: any): string[] {
  return TABLES.flatMap((table) => {
    const { added, updated, removed } = difference(loaded[table], data[table]);
    const { missing, different, extra, expected } = resultFor(table, verdict) ?? {};
    const said = [expected, missing, different, extra].join();
    const truth = [data[table].length, added.length, updated.length, removed.length].join();
    return said === truth ? [] : [`${table}: verify counts ${said} (rows, missing, different, extra), not ${truth}`];
  });
}

/** Tables for which a result gives another number of rows than there are. */
export function miscounted(data: Data, result: any, figure: "rows" | "read" | "written"): string[] {
  return TABLES.flatMap((table) => {
    const said = resultFor(table, result)?.[figure];
    return said === data[table].length ? [] : [`${table}: ${figure} is ${said}, not ${data[table].length}`];
  });
}

/** What is untrue in a load's count of rejected rows, or in its file of them, which must have each once. */
export function mislisted(data: Data, result: any, file: string): string[] {
  const lines = file
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  return TABLES.flatMap((table) => {
    const { source, rejected } = resultFor(table, result);
    const keyOf = (N: unknown) => (table === "Visit" ? "?" : String(N));
    const listed = lines.filter((line) => line.table === source).map(({ key, id }) => keyOf(key?.N ?? key?.n ?? id));
    const rows = data[table].filter(isTooLong).map(({ N }) => keyOf(N));
    const [said, truth] = [`${rejected} (${listed.sort()})`, `${rows.length} (${rows.sort()})`];
    return said === truth ? [] : [`${table}: the rejected rows are given as ${said}, not ${truth}`];
  });
}

const resultFor = (table: string, { tables }: any) =>
  tables.find(({ source }: any) => source.toLowerCase().endsWith(table.toLowerCase()));
