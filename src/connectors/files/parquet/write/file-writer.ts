import type { ColumnChunk, RowGroup, SchemaElement, Statistics } from "hyparquet";
import { ByteWriter } from "hyparquet-writer";
import { writeColumn } from "hyparquet-writer/src/column.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import type { DocumentBatch } from "../../../../model/batch.js";
import { MAGIC, NUMBERS_NOTE } from "../footer.js";
import { meaningOf } from "../meaning.js";
import { type Leaf, layoutOf } from "../shape.js";
import { type Entries, Shredder } from "./shredder.js";
import type { Choice } from "./survey.js";

/** The writer has its own, older copy of the reader's types. */
type Metadata = Parameters<typeof writeMetadata>[1];
type Column = Parameters<typeof writeColumn>[0]["column"];

/** A row group ends at this much JSON, or this many values, which bounds the memory. */
const GROUP_BYTES = 16 * 1024 * 1024;
const GROUP_ENTRIES = 500_000;
const PAGE_BYTES = 1024 * 1024;
/** More than the footer keeps of a bound, so that the library still knows that it was cut. */
const BOUND_BYTES = 64;

export async function* writeFile(
  batches: AsyncIterable<DocumentBatch>,
  { schema, numbers }: Choice,
): AsyncIterable<Buffer> {
  const layout = layoutOf(schema);
  const shredder = new Shredder(layout);
  const writer = new ByteWriter();
  const rowGroups: RowGroup[] = [];
  let [rows, jsonBytes] = [0, 0];

  function taken(): Buffer {
    const bytes = Buffer.from(writer.getBuffer());
    writer.index = 0;
    return bytes;
  }

  function* endGroup(): Iterable<Buffer> {
    const start = writer.offset;
    const columns: ColumnChunk[] = [];
    for (const leaf of layout.leaves) {
      columns.push(writeChunk(writer, schema, leaf, shredder.take(leaf.first)));
      yield taken();
    }
    rowGroups.push({
      columns,
      num_rows: BigInt(rows),
      total_byte_size: columns.reduce((sum, { meta_data }) => sum + (meta_data?.total_uncompressed_size ?? 0n), 0n),
      total_compressed_size: BigInt(writer.offset - start),
    });
    rows = jsonBytes = 0;
  }

  writer.appendBytes(Buffer.from(MAGIC));
  for await (const { count, bytes, offsets } of batches) {
    for (let index = 0; index < count; index++) {
      shredder.add(bytes, offsets[index], offsets[index + 1] - 1);
      rows++;
      jsonBytes += offsets[index + 1] - offsets[index];
      if (jsonBytes >= GROUP_BYTES || shredder.entries >= GROUP_ENTRIES) yield* endGroup();
    }
  }
  if (rows > 0) yield* endGroup();
  writeMetadata(writer, {
    version: 2,
    created_by: "rowferry",
    schema,
    num_rows: rowGroups.reduce((sum, { num_rows }) => sum + num_rows, 0n),
    row_groups: rowGroups,
    key_value_metadata: numbers.length > 0 ? [{ key: NUMBERS_NOTE, value: numbers.join(",") }] : undefined,
    metadata_length: 0,
  } as Metadata);
  writer.appendBytes(Buffer.from(MAGIC));
  yield taken();
}

function writeChunk(writer: ByteWriter, schema: readonly SchemaElement[], leaf: Leaf, entries: Entries): ColumnChunk {
  const { kind } = meaningOf(leaf.element);
  const { name, type, type_length, repetition_type } = leaf.element;
  // Told that a column is JSON or decimal, the library would convert what is bytes already.
  const element = kind === "json" || entries.bounds ? { name, type, type_length, repetition_type } : leaf.element;
  const { chunk } = writeColumn({
    writer,
    column: {
      columnName: leaf.path.join("."),
      element,
      schemaPath: [schema[0], ...leaf.ancestors, element],
      codec: "SNAPPY",
      compressors: { SNAPPY: snappyCompress },
      stats: kind !== "json" && kind !== "binary",
      pageSize: PAGE_BYTES,
      columnIndex: false,
      offsetIndex: false,
      // A dictionary would take -0 for 0.
      encoding: kind === "float" && entries.values.some((value) => Object.is(value, -0)) ? "PLAIN" : undefined,
    } as Column,
    pageData: { ...entries, maxDefinitionLevel: leaf.level },
  });
  if (chunk.meta_data?.statistics) Object.assign(chunk.meta_data.statistics, entries.bounds);
  detachBounds(chunk.meta_data?.statistics);
  return chunk;
}

/** They are views of whole columns, and are kept until the footer. */
function detachBounds(statistics: Statistics | undefined): void {
  for (const bound of ["min_value", "max_value"] as const) {
    const value = statistics?.[bound];
    if (statistics && value instanceof Uint8Array) statistics[bound] = new Uint8Array(value.subarray(0, BOUND_BYTES));
  }
}
