import { isUtf8 } from "node:buffer";
import { RowferryError } from "../../../model/errors.js";
import type { StoredFile } from "../place.js";
import type { Span } from "../spans.js";
import { ENCODING_HINT, MAX_RECORD_MEGABYTES, TextWindow } from "../text-window.js";
import type { Dialect, Row } from "./row.js";
import { RowSplitter } from "./splitter.js";

/** Calls `onRow` for each row. After each piece of the file it yields whether that was the last. */
export async function* readRows(
  file: StoredFile,
  dialect: Dialect,
  onRow: (row: Row) => void,
  span?: Span,
): AsyncIterable<boolean> {
  const window = new TextWindow(file, dialect.encoding, span);
  const splitter = new RowSplitter(file.shown, dialect, onRow);
  splitter.line = span?.line ?? 1;
  try {
    for (let used = 0; !window.last;) {
      await window.advance(used);
      const { bytes, last } = window;
      const whole = last ? bytes : bytes.subarray(0, bytes.lastIndexOf(dialect.newline) + 1);
      if (!isUtf8(whole)) throw notUtf8(file, whole, splitter.line);
      used = splitter.split(whole, window.offset);
      if (window.overflows(used) || (last && used < bytes.length)) {
        const fault = last ? "has a quote that is never closed" : `is longer than ${MAX_RECORD_MEGABYTES} MB`;
        throw new RowferryError("source", `${file.shown}: the row that starts on line ${splitter.line} ${fault}.`, {
          hint: 'Check that the file is whole. A quote inside a quoted field is written twice ("").',
        });
      }
      yield last;
    }
  } finally {
    await window.close();
  }
}

function notUtf8({ shown }: StoredFile, bytes: Buffer, firstLine: number): RowferryError {
  const lines = bytes.toString("latin1").split("\n");
  const line = firstLine + lines.findIndex((text) => !isUtf8(Buffer.from(text, "latin1")));
  return new RowferryError("source", `${shown} is not UTF-8 text, as line ${line} shows.`, { hint: ENCODING_HINT });
}
