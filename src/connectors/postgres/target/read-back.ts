import { quoteText } from "../../../expressions/postgres/terms.js";
import { isInteger, scaleOf } from "../../../expressions/types.js";
import { type CellFormat, NULL_CELL, type RowBatch, UTF8_CODE_PAGE } from "../../../model/batch.js";
import type { Slice } from "../../../model/connector.js";
import type { KeyValues } from "../../../model/table-target.js";
import { readEwkb } from "../../../values/postgres/spatial.js";
import { RowBatchBuilder } from "../../../values/row-batch.js";
import { spatialText } from "../../../values/types/spatial.js";
import { holdsJson } from "../column-types.js";
import { batchesOf, formatOf } from "../copy-rows.js";
import type { Database } from "../database.js";
import { quote, quoteAll } from "../names.js";
import { SPELLING, spelt, unspelt } from "../spelling.js";
import type { ColumnLayout, Layout } from "./layout.js";
import { isSmall } from "./packs.js";

const TEXT: CellFormat = { kind: "text", codePage: UTF8_CODE_PAGE };
const JSON_TEXT: CellFormat = { kind: "json", codePage: UTF8_CODE_PAGE };
const PAGES_PER_SLICE = 4096;
const TID_RANGES_FROM = 140_000;
const LOCATOR = "concat_ws(' ', ctid, xmin, tableoid)";

/** The server spells each value, so a fault in one of our writers cannot be undone by its mirror image here. */
function readingOf(
  { name, type, request, declared, castFrom }: ColumnLayout,
  postgis: string | null,
): [sql: string, format: CellFormat] {
  const column = quote(name);
  const source = request.column.type;
  if (castFrom) return [spelt(column, castFrom), formatOf(request.column)];
  const era = type.kind === "time" ? "" : ` || CASE WHEN ${column} < '0001-01-01' THEN ' BC' ELSE '' END`;
  const formatted = (value: string, pattern: string): [string, CellFormat] => [
    `coalesce(to_char(${value}, '${pattern}')${era}, ${column}::text)`,
    TEXT,
  ];
  switch (type.kind) {
    case "boolean":
      return [column, { kind: "bit" }];
    case "integer":
      if (source.name === "bit") return [`${column} <> 0`, { kind: "bit" }];
      return isInteger(source) ? [column, { kind: "int" }] : [`${column}::text`, TEXT];
    case "float":
      return [
        source.name === "real" ? `${column}::real` : column,
        { kind: "float", outliers: request.column.postgres && true },
      ];
    case "numeric": {
      const scaled = `round(${column}, ${scaleOf(source)})`;
      const value =
        type.limits?.scale === scaleOf(source)
          ? column
          : `(CASE WHEN ${column} = ${scaled} THEN ${scaled} ELSE ${column} END)`;
      return [`${value}::text`, isInteger(source) ? JSON_TEXT : TEXT];
    }
    case "date":
      return [`${column}::text`, TEXT];
    case "time":
      return formatted(column, 'HH24:MI:SS.US"0"');
    case "timestamp":
    case "timestamptz": {
      const pattern = `YYYY-MM-DD"T"HH24:MI:SS.US"0${source.name === "datetimeoffset" ? "+00:00" : "Z"}"`;
      return formatted(type.kind === "timestamp" ? column : `${column} AT TIME ZONE 'UTC'`, pattern);
    }
    case "bytea":
      return [column, { kind: "binary" }];
    case "geography":
    case "geometry":
      return [`${postgis}.ST_AsEWKB(${column}::${postgis}.geometry, 'XDR')`, TEXT];
    default:
      // A cast would drop the padding of a char.
      return [/^(bp)?char/.test(declared) ? column : `${column}::text`, holdsJson(request) ? JSON_TEXT : TEXT];
  }
}

/** Ranges of pages. A table without a key is one slice, because its equal rows must meet, and so is a small one. */
export async function splitTable(database: Database, layout: Layout, version: number): Promise<Slice[]> {
  if (layout.key === undefined || isSmall(layout) || version < TID_RANGES_FROM) return [{ bounds: [0, null] }];
  const [{ pages }] = await database.ask<{ pages: string }>(
    `SELECT pg_relation_size(${quoteText(layout.quoted)}) / current_setting('block_size')::int AS pages`,
  );
  const count = Math.max(1, Math.ceil(Number(pages) / PAGES_PER_SLICE));
  return Array.from({ length: count }, (_, at) => ({
    bounds: [at * PAGES_PER_SLICE, at === count - 1 ? null : (at + 1) * PAGES_PER_SLICE],
  }));
}

/** The condition that a row has one of these keys or locators. */
export function hasKeyIn({ key }: Layout, keys: readonly KeyValues[]): string {
  const possible = keys.filter(
    (values) => values.length === (key?.length ?? 1) && !/\0|\p{Surrogate}/u.test(values.join()),
  );
  if (possible.length === 0) return "false";
  if (key === undefined) {
    const places = possible.map(([locator]) => quoteText(locator.split(" ")[0]));
    return `ctid = ANY (ARRAY[${places.join(", ")}]::tid[]) AND ${LOCATOR} IN (${possible.map(([locator]) => quoteText(locator)).join(", ")})`;
  }
  const rows = possible.map((values) => `(${key.map((column, at) => keyLiteral(column, values[at])).join(", ")})`);
  return `(${quoteAll(key.map(({ name }) => name))}) IN (VALUES ${rows.join(", ")})`;
}

/** Without the column's own limits, which would round or cut a key into another. */
function keyLiteral({ type, declared, castFrom }: ColumnLayout, text: string): string {
  if (castFrom) return unspelt(`${quoteText(text)}::text`, castFrom);
  if (type.kind === "bytea") return `decode(${quoteText(text)}, 'base64')`;
  if (type.kind === "integer") return `${quoteText(text === "true" ? "1" : text === "false" ? "0" : text)}::bigint`;
  return `${quoteText(text)}::${declared.replace(/^char(acter)?\(\d+\)$/, "bpchar").replace(/\([\d,-]+\)/, "")}`;
}

export async function* readRows(
  database: Database,
  layout: Layout,
  condition: string,
  postgis: string | null,
): AsyncIterable<RowBatch> {
  const readings = layout.columns.map((column) => readingOf(column, postgis));
  const order = layout.key
    ? ""
    : ` ORDER BY sha256(convert_to(ROW(${readings.map(([sql]) => sql).join(", ")})::text, 'UTF8'))`;
  if (layout.key === undefined) readings.push([LOCATOR, TEXT]);
  const formats = readings.map(([, format]) => format);
  const shapes = layout.columns.map(({ type }) => type.kind === "geography" || type.kind === "geometry");
  const transaction = await database.begin();
  try {
    transaction.defer(SPELLING);
    const select = `SELECT ${readings.map(([sql]) => sql).join(", ")} FROM ${layout.quoted} WHERE ${condition}${order}`;
    for await (const batch of batchesOf(
      transaction.copyOut(`COPY (${select}) TO STDOUT (FORMAT binary)`, { commit: true }),
      formats,
    ))
      yield shapes.includes(true) ? withShapesAsText(batch, shapes, layout) : batch;
  } finally {
    transaction.discard();
  }
}

function withShapesAsText(
  { formats, bytes, cells }: RowBatch,
  shapes: readonly boolean[],
  { columns }: Layout,
): RowBatch {
  const builder = new RowBatchBuilder(formats);
  for (let cell = 0; cell < cells.length; cell += 2) {
    const column = (cell / 2) % formats.length;
    if (!shapes[column] || cells[cell] === NULL_CELL) builder.addCell(bytes, cells[cell], cells[cell + 1]);
    else {
      const kind = columns[column].request.column.type.name === "geography" ? "geography" : "geometry";
      builder.addCell(Buffer.from(spatialText(kind, readEwkb(bytes, cells[cell]))));
    }
  }
  return builder.take();
}
