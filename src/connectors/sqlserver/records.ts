import { NULL_CELL, type RowBatch, UTF16_CODE_PAGE } from "../../model/batch.js";
import { cellJson } from "../../values/json.js";
import type { ResultBatch } from "./session.js";

export async function recordsOf<Row>(batches: AsyncIterable<ResultBatch>): Promise<Row[]> {
  return (await recordsOfEach<Row>(batches, 1))[0];
}

export async function recordsOfEach<Row>(batches: AsyncIterable<ResultBatch>, results: number): Promise<Row[][]> {
  const records = Array.from({ length: results }, (): Row[] => []);
  for await (const batch of batches) {
    const own = records[batch.result ?? 0];
    for (let row = 0; row < batch.count; row++) {
      own.push(Object.fromEntries(batch.names.map((name, at) => [name, cellValue(batch, row, at)])) as Row);
    }
  }
  return records;
}

function cellValue(batch: RowBatch, row: number, column: number): unknown {
  const at = 2 * (row * batch.formats.length + column);
  if (batch.cells[at] === NULL_CELL) return null;
  const format = batch.formats[column];
  // Unit for unit, since a key or a name may hold half a surrogate pair and has to return to the server as it is.
  if (format.kind === "text" && format.codePage === UTF16_CODE_PAGE) {
    return batch.bytes.toString("utf16le", batch.cells[at], batch.cells[at + 1]);
  }
  return JSON.parse(cellJson(batch, row, column));
}
