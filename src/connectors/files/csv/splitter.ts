import Papa from "papaparse";
import { RowferryError } from "../../../model/errors.js";
import { QUOTE } from "../../../values/ascii.js";
import { countLineFeeds } from "../text-window.js";
import { type Dialect, MAX_COLUMNS, Row } from "./row.js";

const CARRIAGE_RETURN = 0x0d;
const LINE_FEED = 0x0a;

/**
 * The parser is given one character for each byte, so its fields lead back to spans of bytes. Those tell what it does
 * not: whether a field was quoted.
 */
export class RowSplitter {
  line = 1;
  readonly #row = new Row();
  readonly #name: string;
  readonly #delimiter: string;
  readonly #newline: "\n" | "\r";
  readonly #onRow: (row: Row) => void;

  constructor(name: string, { delimiter, newline }: Dialect, onRow: (row: Row) => void) {
    this.#name = name;
    this.#delimiter = Buffer.from(delimiter).toString("latin1");
    this.#newline = newline;
    this.#onRow = onRow;
  }

  /** `bytes` end with a line, or with the file. Returns where the row starts whose quote they leave open. */
  split(bytes: Buffer, offset = 0): number {
    this.#row.bytes = bytes;
    this.#row.offset = offset;
    let at = this.#plainRows(bytes);
    if (at === bytes.length) return at;
    const all = bytes.toString("latin1");
    const text = all.endsWith(this.#newline) ? all : all + this.#newline;
    // After a stray quote the parser runs on to the end of its input, so it then gets only a little at a time.
    for (let reach = bytes.length; at < bytes.length;) {
      const end = text.indexOf(this.#newline, at + reach) + 1 || text.length;
      const { next, strayed } = this.#parse(text, at, end);
      at = next;
      if (!strayed && end === text.length) break;
      reach = strayed ? 0 : reach * 2 + 1;
    }
    return Math.min(at, bytes.length);
  }

  /**
   * Most files need no parser, and it would cost a string for each cell. This takes rows until one has a quoted field
   * that spans lines or is not closed just at its end, and returns where that row starts.
   */
  #plainRows(bytes: Buffer): number {
    if (this.#delimiter.length > 1 || this.#newline !== "\n") return 0;
    const delimiter = this.#delimiter.charCodeAt(0);
    const row = this.#row;
    const { starts, ends, quoted } = row;
    const limit = bytes.lastIndexOf(LINE_FEED) + 1;
    let start = 0;
    for (let at = 0, width = 0; at < limit && width < MAX_COLUMNS;) {
      let byte = bytes[at];
      if ((quoted[width] = byte === QUOTE)) {
        starts[width] = ++at;
        while ((byte = bytes[at]) !== QUOTE || bytes[++at] === QUOTE) {
          if (byte === LINE_FEED) return start;
          at++;
        }
        ends[width] = at - 1;
        if (bytes[at] === CARRIAGE_RETURN && bytes[at + 1] === LINE_FEED) at++;
        if ((byte = bytes[at]) !== delimiter && byte !== LINE_FEED) return start;
      } else {
        starts[width] = at;
        while (byte !== delimiter && byte !== LINE_FEED) byte = bytes[++at];
        ends[width] = at;
      }
      width++;
      at++;
      if (byte !== LINE_FEED) continue;
      this.#begin(start, at, width);
      ends[width - 1] = Math.min(ends[width - 1], row.end);
      this.#onRow(row);
      start = at;
      width = 0;
    }
    return start;
  }

  #begin(start: number, next: number, width: number | undefined): void {
    const row = this.#row;
    row.start = start;
    row.end = next - 1 > start && row.bytes[next - 2] === CARRIAGE_RETURN ? next - 2 : next - 1;
    row.line = this.line++;
    row.malformed = width === undefined;
    row.width = width ?? 0;
  }

  #parse(text: string, from: number, to: number): { next: number; strayed: boolean } {
    let next = from;
    let strayed = false;
    Papa.parse<string[]>(text.slice(from, to), {
      delimiter: this.#delimiter,
      newline: this.#newline,
      fastMode: false,
      step: ({ data, errors, meta }, parser) => {
        if (next === to) return;
        if (errors.length === 0) return this.#emit(text, next, (next = from + meta.cursor), data);
        parser.abort();
        strayed = errors[0].code === "InvalidQuotes";
        if (strayed) this.#emit(text, next, (next = this.#endOfFaultyRow(text, next)));
      },
    });
    return { next, strayed };
  }

  /** The end of the line on which the first stray quote lies. */
  #endOfFaultyRow(text: string, at: number): number {
    for (;;) {
      if (text[at] === '"') {
        at = text.indexOf('"', at + 1);
        while (text[at + 1] === '"') at = text.indexOf('"', at + 2);
        if (!text.startsWith(this.#delimiter, at + 1)) return text.indexOf(this.#newline, at) + 1;
      }
      at = text.indexOf(this.#delimiter, at) + this.#delimiter.length;
    }
  }

  #emit(text: string, start: number, next: number, fields?: readonly string[]): void {
    const row = this.#row;
    const { bytes, starts, ends, quoted } = row;
    this.#begin(start, next, fields?.length);
    if (row.width > MAX_COLUMNS) {
      throw new RowferryError("source", `${this.#name} has more than ${MAX_COLUMNS} columns on line ${row.line}.`, {
        hint: "Check that it is CSV.",
      });
    }
    if (fields === undefined) this.line += countLineFeeds(bytes, start, row.end);
    for (let index = 0, at = start; index < row.width; index++) {
      let end = at + (fields as string[])[index].length;
      quoted[index] = bytes[at] === QUOTE;
      if (quoted[index]) {
        starts[index] = ++at;
        for (end++; at < end; at++) {
          if (bytes[at] === LINE_FEED) this.line++;
          if (bytes[at] !== QUOTE) continue;
          at++;
          end++;
        }
        ends[index] = end;
        if (index + 1 < row.width) end = text.indexOf(this.#delimiter, end);
      } else {
        starts[index] = at;
        ends[index] = Math.min(end, row.end);
      }
      at = end + this.#delimiter.length;
    }
    this.#onRow(row);
  }
}
