import { type CellFormat, NULL_CELL, type Rejection, type RowBatch, type ShapedBatch } from "../../model/batch.js";
import { ValueError } from "../../model/errors.js";
import type { Column } from "../../model/schema.js";
import type { Selection } from "../../model/source.js";
import { ByteWriter } from "../../values/byte-writer.js";
import { documentText } from "../../values/document-batch.js";
import { isNull, isString, MemberCursor, NameTable } from "../../values/json-members.js";
import { cellOf } from "./document-cells.js";

const HOLD_BLANKS: readonly CellFormat["kind"][] = ["text", "json", "binary"];

/** One row per document, with a cell for each top-level property that the selection names. An absent one is NULL. */
export async function* documentRows(
  { table, columns }: Selection,
  batches: AsyncIterable<ShapedBatch>,
): AsyncIterable<RowBatch> {
  const byName = new Map(table.columns.map((column) => [column.name, column]));
  const writers = columns.map((name) => cellOf((byName.get(name) as Column).type));
  const formats = writers.map(({ format }) => format);
  const blanksMayBeNull = table.documents?.every(({ collection }) => collection.blanksMayBeNull) === true;
  const blankIsNull = formats.map(({ kind }) => blanksMayBeNull && !HOLD_BLANKS.includes(kind));
  const positions = new NameTable(columns.map((name, position) => [name, position]));
  const known = new NameTable(table.columns.map(({ name }) => [name, true]));
  const cursor = new MemberCursor();
  const width = 2 * columns.length;

  function writeRow(out: ByteWriter, bytes: Buffer, cells: Int32Array, base: number): void {
    while (cursor.next()) {
      const position = positions.get(bytes, cursor);
      if (position === undefined && table.columns.length > 0 && !known.get(bytes, cursor))
        throw new ValueError("it was not in the source when the columns were chosen");
      if (position === undefined || isNull(bytes, cursor.valueStart)) continue;
      if (blankIsNull[position] && cursor.valueEnd - cursor.valueStart === 2 && isString(bytes, cursor.valueStart))
        continue;
      const cell = base + 2 * position;
      if (cells[cell] !== NULL_CELL) throw new ValueError("the document has it twice");
      cells[cell] = out.length;
      writers[position].write(out, bytes, cursor.valueStart, cursor.valueEnd);
      cells[cell + 1] = out.length;
    }
  }

  for await (const { documents, rejected: unreadable } of batches) {
    const out = new ByteWriter(documents.bytes.length + 1);
    const cells = new Int32Array(documents.count * width).fill(NULL_CELL);
    const rejected: Rejection[] = [...unreadable];
    let count = 0;
    for (let index = 0; index < documents.count; index++) {
      try {
        cursor.open(documents.bytes, documents.offsets[index], documents.offsets[index + 1] - 1);
        writeRow(out, documents.bytes, cells, count * width);
        count++;
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        cells.fill(NULL_CELL, count * width, (count + 1) * width);
        rejected.push({ reason: `Property ${cursor.name()}: ${error.message}.`, text: documentText(documents, index) });
      }
    }
    yield { formats, count, bytes: out.view(), cells: cells.subarray(0, count * width), rejected };
  }
}
