import { type CellFormat, NULL_CELL, type RowBatch, UTF16_CODE_PAGE } from "../../../model/batch.js";
import { RowferryError, ValueError } from "../../../model/errors.js";
import type { Column, SqlType, SqlTypeName } from "../../../model/schema.js";
import { ByteWriter } from "../../../values/byte-writer.js";
import type { CellWriter } from "../../../values/cell-writer.js";
import { exactWidth } from "../../../values/sqlserver/numbers.js";
import { sqlServerWriterFor } from "../../../values/sqlserver/writer.js";
import type { EncodedRows } from "../../relational/halving.js";
import { rejectionOf } from "../../relational/rejection.js";
import type { Server } from "../server.js";
import type { ResultBatch } from "../session.js";
import { quoteName, typeSql } from "../sql.js";
import { BYTE_PREFIX, CHUNKED, LONG_PREFIX, SHORT_PREFIX, TEXT_POINTER } from "../tds/column-metadata.js";
import { collateClause } from "./column-types.js";
import { type Layout, writtenColumns } from "./layout.js";

// The BulkLoadBCP message of [MS-TDS] 2.2.6.1: COLMETADATA, a ROW for each row, and DONE.

const COLUMN_METADATA = 0x81;
const ROW = 0xd1;
export const BULK_END = Buffer.from(`fd${"00".repeat(12)}`, "hex");
const UPDATABLE = 0x08;
const NO_COLLATION = Buffer.alloc(5);

// prettier-ignore
const TYPE_IDS: Partial<Record<SqlTypeName, number>> = {
  tinyint: 0x26, smallint: 0x26, int: 0x26, bigint: 0x26, bit: 0x68, real: 0x6d, float: 0x6d, money: 0x6e, smallmoney: 0x6e,
  datetime: 0x6f, smalldatetime: 0x6f, uniqueidentifier: 0x24, decimal: 0x6a, date: 0x28, time: 0x29, datetime2: 0x2a,
  datetimeoffset: 0x2b, varbinary: 0xa5, binary: 0xad, varchar: 0xa7, char: 0xaf, nvarchar: 0xe7, nchar: 0xef, image: 0x22,
  text: 0x23, ntext: 0x63, sql_variant: 0x62,
};
const WIDTHS: Partial<Record<SqlTypeName, number>> = {
  bit: 1,
  real: 4,
  float: 8,
  smalldatetime: 4,
  datetime: 8,
  uniqueidentifier: 16,
};

/** By framing: what precedes a value, ending in its length, and what stands for NULL. A long value's total is left open. */
const FRAMES: Record<number, readonly [before: Buffer, lengthBytes: number, missing: Buffer]> = {
  [BYTE_PREFIX]: [Buffer.alloc(1), 1, Buffer.alloc(1)],
  [SHORT_PREFIX]: [Buffer.alloc(2), 2, Buffer.alloc(2, 0xff)],
  [LONG_PREFIX]: [Buffer.alloc(4), 4, Buffer.alloc(4)],
  [TEXT_POINTER]: [Buffer.from(`10${"ff".repeat(28)}`, "hex"), 4, Buffer.alloc(1)],
  [CHUNKED]: [Buffer.from(`fe${"ff".repeat(11)}`, "hex"), 4, Buffer.alloc(8, 0xff)],
};
const LAST_CHUNK = Buffer.alloc(4);

/** A column as it travels. */
export interface WireColumn {
  readonly column: Column;
  readonly type: SqlType;
  readonly format: CellFormat;
  readonly collation: Buffer;
}

/** As Microsoft's own bulk copy sends them: XML as text, and the CLR types as their bytes. */
function wireType(type: SqlType): SqlType {
  if (/^(xml|json|vector)$/.test(type.name)) return { name: "nvarchar", length: "max" };
  if (type.name === "hierarchyid") return { name: "varbinary", length: 892 };
  return type.name in TYPE_IDS ? type : { name: "varbinary", length: "max" };
}

/** Only the server knows a collation's code page and bytes. It tells them with any result, here one row of NULLs. */
export async function describeWire(server: Server, layout: Layout): Promise<WireColumn[]> {
  const columns = writtenColumns(layout);
  const text = `SELECT ${server.selectList("t", columns)} FROM (SELECT 1 AS one) AS o LEFT JOIN ${layout.quoted} AS t ON 1 = 0`;
  const batches: ResultBatch[] = [];
  for await (const batch of server.rows({ text, types: columns.map(({ type }) => type) }, { subject: layout.shown }))
    batches.push(batch);
  const [{ formats, collations = [] }] = batches;
  return columns.map((column, at) => {
    const type = wireType(column.type);
    return type !== column.type && type.name === "nvarchar"
      ? { column, type, format: { kind: "text", codePage: UTF16_CODE_PAGE }, collation: NO_COLLATION }
      : { column, type, format: formats[at], collation: collations[at] ?? NO_COLLATION };
  });
}

function framingOf({ name, length }: SqlType): number {
  if (length !== undefined) return length === "max" ? CHUNKED : SHORT_PREFIX;
  return /^(n?text|image)$/.test(name) ? TEXT_POINTER : name === "sql_variant" ? LONG_PREFIX : BYTE_PREFIX;
}

function put(out: ByteWriter, value: number, size: number): void {
  out.length = out.reserve(size).writeUIntLE(value, out.length, size);
}

function putName(out: ByteWriter, name: string, lengthBytes: number): void {
  put(out, name.length, lengthBytes);
  out.copy(Buffer.from(name, "utf16le"));
}

function putTypeInfo(out: ByteWriter, { type, format, collation }: WireColumn, table: string): void {
  const { name, length, precision = 0, scale = 0 } = type;
  const framing = framingOf(type);
  out.byte(TYPE_IDS[name] as number);
  if (framing === LONG_PREFIX) put(out, 8009, 4);
  else if (framing === TEXT_POINTER) put(out, name === "ntext" ? 0x7ffffffe : 0x7fffffff, 4);
  else if (length !== undefined) put(out, length === "max" ? 0xffff : length * (name.startsWith("n") ? 2 : 1), 2);
  else if (name === "decimal") out.copy(Buffer.of(exactWidth(type), precision, scale));
  else if ("scale" in format) out.byte(format.scale);
  else if (name !== "date") out.byte(WIDTHS[name] ?? exactWidth(type));
  if ("codePage" in format) out.copy(collation);
  if (framing === TEXT_POINTER) putName(out, table, 2);
}

/** The statement that announces a load, and the start of its message. In a table of ours every column takes NULL. */
export function bulkStart(
  wire: readonly WireColumn[],
  table: string,
  ours: boolean,
): { statement: string; header: Buffer } {
  const out = new ByteWriter();
  out.byte(COLUMN_METADATA);
  put(out, wire.length, 2);
  for (const each of wire) {
    put(out, 0, 4);
    put(out, UPDATABLE | Number(ours || each.column.nullable), 2);
    putTypeInfo(out, each, table);
    putName(out, each.column.name, 1);
  }
  const list = wire.map(
    ({ column, type }) =>
      `${quoteName(column.name)} ${column.type.name === "xml" ? "xml" : typeSql(type)}${collateClause(column)}`,
  );
  // An identity column keeps the values that it is given.
  return {
    statement: `INSERT BULK ${table} (${list.join(", ")}) WITH (KEEP_NULLS, CHECK_CONSTRAINTS)`,
    header: out.view(),
  };
}

interface Slot {
  readonly name: string;
  /** Of its cell in a row's offsets. A constant has none. */
  readonly place: number;
  readonly write: CellWriter;
  readonly required: boolean;
  readonly chunked: boolean;
  readonly frame: (typeof FRAMES)[number];
}

function slotsOf(layout: Layout, wire: readonly WireColumn[], formats: readonly CellFormat[]): Slot[] {
  return wire.map((goal) => {
    const { name, nullable } = goal.column;
    const position = layout.columns.findIndex((column) => column.name === name);
    const source = layout.columns[position]?.request;
    const constant = layout.constants.find((column) => column.name === name)?.cell(goal.format);
    const write: CellWriter | undefined = constant
      ? (out) => out.copy(constant)
      : sqlServerWriterFor(formats[position], goal, source.timeZone);
    if (write === undefined) {
      throw new RowferryError(
        "source",
        `The source sent ${formats[position].kind} values for ${layout.shown}.${name}.`,
        {
          hint: "Make its type that of the source's column.",
        },
      );
    }
    const framing = framingOf(goal.type);
    const required = !nullable || layout.key?.some((column) => column.name === name) === true;
    return {
      name: source?.column.name ?? name,
      place: 2 * position,
      write,
      required,
      chunked: framing === CHUNKED,
      frame: FRAMES[framing],
    };
  });
}

function writeCell(
  out: ByteWriter,
  { place, write, required, chunked, frame }: Slot,
  { bytes, cells }: RowBatch,
  base: number,
): void {
  const start = place < 0 ? 0 : cells[base + place];
  if (start === NULL_CELL) {
    if (required) throw new ValueError("it cannot be NULL");
    return out.copy(frame[2]);
  }
  out.copy(frame[0]);
  const from = out.length;
  write(out, bytes, start, place < 0 ? 0 : cells[base + place + 1]);
  const size = out.length - from;
  for (let byte = 0; byte < frame[1]; byte++) out.bytes[from - frame[1] + byte] = size >> (8 * byte);
  // The length of an empty value ends it already.
  if (chunked && size > 0) out.copy(LAST_CHUNK);
}

export function rowEncoder(
  layout: Layout,
  wire: readonly WireColumn[],
  formats: readonly CellFormat[],
): (batch: RowBatch) => EncodedRows {
  const slots = slotsOf(layout, wire, formats);
  return (batch) => {
    const out = new ByteWriter(2 * batch.bytes.length + 1024);
    const offsets = new Int32Array(batch.count + 1);
    const rejected = [];
    for (let row = 0; row < batch.count; row++) {
      let slot = 0;
      try {
        out.byte(ROW);
        for (; slot < slots.length; slot++) writeCell(out, slots[slot], batch, 2 * row * formats.length);
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        out.length = offsets[row];
        rejected.push(rejectionOf(layout, batch, row, `Column ${slots[slot].name}: ${error.message}`));
      }
      offsets[row + 1] = out.length;
    }
    return { bytes: out.view(), offsets, rejected };
  };
}
