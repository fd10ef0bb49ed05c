/** Starts every note, so that a proxy can tell rows from other traffic. */
export const MARK = "r0w~";

export interface Row {
  N: number;
  Shop: string;
  Note: string;
  Qty: number;
  /** Of an item, where they are embedded. */
  Lines?: Row[];
}

/** `Line.Qty` refers to `Item.N`. `Visit` has no key, and holds rows that are equal. */
export type Data = Record<"Item" | "Line" | "Visit", Row[]>;
export const TABLES = ["Item", "Line", "Visit"] as const;
export const COLUMNS = ["N", "Shop", "Note", "Qty"] as const;
export const NOTHING: Data = { Item: [], Line: [], Visit: [] };
/** Where rows are to be rejected, a target takes no larger document, or no longer note. */
export const LARGEST_DOCUMENT = 2900;
const [ITEMS, LINES, VISITS] = [30, 330, 24];

export type Random = () => number;
export const below = (random: Random, limit: number) => Math.floor(random() * limit);
export const pick = <T>(random: Random, choices: readonly T[]) => choices[below(random, choices.length)];

const rowOf = (random: Random, N: number): Row => ({
  N,
  Shop: `s${below(random, 5)}`,
  Note: `${MARK}${below(random, 1e9)} ${pick(random, ["plain", "é ü", "it's", 'a "b", c', "日本", "x\\y"])}.`,
  Qty: 1 + below(random, ITEMS),
});

/** It belongs to the first item, which is thus rejected from the start where lines are embedded. */
const tooLong = (row: Row): Row => ({ ...row, Note: row.Note.padEnd(LARGEST_DOCUMENT + 1, "."), Qty: 1 });
export const isTooLong = (row: Row): boolean =>
  row.Note.length > LARGEST_DOCUMENT || row.Lines?.some(isTooLong) === true;

const eachTable = (data: Data, edit: (rows: Row[]) => Row[]) =>
  Object.fromEntries(TABLES.map((table) => [table, edit(data[table])])) as Data;
export const arrived = (data: Data) => eachTable(data, (rows) => rows.filter((row) => !isTooLong(row)));

export const embedded = (data: Data): Data => ({
  ...data,
  Item: data.Item.map((item) => ({ ...item, Lines: data.Line.filter(({ Qty }) => Qty === item.N) })),
});

export function generate(random: Random, withRejects = false): Data {
  const rows = (count: number) => Array.from({ length: count }, (_, index) => rowOf(random, index + 1));
  const spoilt = (all: Row[], every: number) =>
    all.map((row) => (withRejects && row.N % every === 7 ? tooLong(row) : row));
  const visits = spoilt(rows(VISITS / 2), VISITS);
  return { Item: rows(ITEMS), Line: spoilt(rows(LINES), LINES / 3), Visit: [...visits, ...visits] };
}

/** Updates, deletes and inserts, in the tables that have a key. A row that is too long stays so, and is joined by another. */
export function change(random: Random, { Item, Line, Visit }: Data): Data {
  const edited = (rows: Row[]) =>
    rows.map((row, at) => ((at === 0 || random() < 0.1) && !isTooLong(row) ? rowOf(random, row.N) : row));
  const last = Math.max(...Line.map(({ N }) => N));
  const added = Array.from({ length: 12 }, (_, index) => rowOf(random, last + index + 1));
  if (Line.some(isTooLong)) added[5] = tooLong(added[5]);
  return {
    Item: edited(Item),
    Line: [...edited(Line).filter((row) => random() > 0.04 || isTooLong(row)), ...added],
    Visit,
  };
}

const cellsOf = (row: Row): unknown[] => [...COLUMNS.map((column) => row[column]), ...(row.Lines?.map(cellsOf) ?? [])];
export const spell = (row: Row) => JSON.stringify(cellsOf(row));

/** What turns one version of a table with a key into the next. */
export function difference(before: Row[], after: Row[]) {
  const old = new Map(before.map((row) => [row.N, spell(row)]));
  const kept = new Set(after.map(({ N }) => N));
  return {
    added: after.filter(({ N }) => !old.has(N)),
    updated: after.filter((row) => old.has(row.N) && old.get(row.N) !== spell(row)),
    removed: before.filter(({ N }) => !kept.has(N)),
  };
}
