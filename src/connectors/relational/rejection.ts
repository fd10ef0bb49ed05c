import { NULL_CELL, type Rejection, type RowBatch } from "../../model/batch.js";
import { ValueError } from "../../model/errors.js";
import { textFormReader } from "../../values/json.js";
import type { PlacedTable } from "./layout.js";

const SHOWN_CHARACTERS = 100;

/** A row without a key is known by the start of each of its values. */
export function rejectionOf(
  { columns, key }: PlacedTable,
  { formats, bytes, cells }: RowBatch,
  row: number,
  reason: string,
): Rejection {
  const values = (key ?? columns).map((column): [string, string | null] => {
    const position = columns.indexOf(column);
    const at = 2 * (row * formats.length + position);
    const { name } = column.request.column;
    try {
      const text = cells[at] === NULL_CELL ? null : textFormReader(formats[position])(bytes, cells[at], cells[at + 1]);
      return [name, key === undefined ? (text?.slice(0, SHOWN_CHARACTERS) ?? null) : text];
    } catch (error) {
      if (error instanceof ValueError) return [name, "(unreadable)"];
      throw error;
    }
  });
  return { key: Object.fromEntries(values), reason };
}
