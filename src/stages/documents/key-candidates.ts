import { NULL_CELL } from "../../model/batch.js";
import type { SqlTypeName, Table } from "../../model/schema.js";
import type { Selection } from "../../model/source.js";
import type { ReadContext } from "../read-context.js";

const SAMPLE_ROWS = 10_000;
const MOST_COLUMNS = 40;
const NEVER_KEYS: readonly SqlTypeName[] = [
  "bit",
  "real",
  "float",
  "text",
  "ntext",
  "image",
  "xml",
  "json",
  "vector",
  "geography",
  "geometry",
  "rowversion",
  "udt",
  "sql_variant",
];

/** The columns whose type allows them to be a key. */
export function keyColumnsOf(table: Table): string[] {
  return table.columns
    .filter(({ type }) => !NEVER_KEYS.includes(type.name) && (type.length !== "max" || table.kind === "query"))
    .slice(0, MOST_COLUMNS)
    .map(({ name }) => name);
}

/** Columns with no NULL and no repeat in the first rows. `complete` tells whether those were all the rows. */
export async function findKeyCandidates(
  context: Pick<ReadContext, "source" | "pace">,
  { table, filter }: Selection,
): Promise<{ columns: string[]; rows: number; complete: boolean }> {
  const columns = keyColumnsOf(table);
  const seen = new Map(columns.map((_, column) => [column, new Set<string>()]));
  let rows = 0;
  let complete = true;
  for await (const { bytes, cells, count } of columns.length === 0
    ? []
    : context.pace(context.source.read({ table, filter, columns }))) {
    for (const [column, values] of seen) {
      for (let row = 0; row < count; row++) {
        const at = 2 * (row * columns.length + column);
        if (cells[at] !== NULL_CELL)
          values.add(bytes.toString("latin1", cells[at], Math.min(cells[at + 1], cells[at] + 200)));
      }
      if (values.size < rows + count) seen.delete(column);
    }
    rows += count;
    complete = rows < SAMPLE_ROWS;
    if (!complete || seen.size === 0) break;
  }
  return { columns: [...seen.keys()].map((column) => columns[column]), rows, complete };
}
