import type { ShapedBatch } from "../../../../model/batch.js";
import type { CsvReadSettings, CsvType } from "../../../../model/settings/files.js";
import type { ByteWriter } from "../../../../values/byte-writer.js";
import { DecodedBatches } from "../../decoded-batches.js";
import { Compactor } from "../../json/compactor.js";
import { booleanAt, writeText } from "../cells.js";
import { templateOf } from "../nesting.js";
import { NumberShape, Spelling, writeNumber } from "../numbers.js";
import { type Row, STRAY_QUOTE } from "../row.js";
import { isNullWord } from "./survey.js";
import { trimCell } from "./table-rows.js";

export interface Column {
  readonly name: string;
  readonly path: readonly string[];
  readonly type: CsvType;
}

/** The JSON between two values. It is half of most documents, so it is copied four bytes at a time. */
class Fragment {
  readonly words: Int32Array;
  readonly length: number;

  constructor(bytes: Buffer) {
    const padded = Buffer.concat([bytes], 4 * Math.ceil(bytes.length / 4));
    this.words = Int32Array.from({ length: padded.length / 4 }, (_, word) => padded.readInt32LE(4 * word));
    this.length = bytes.length;
  }
}

/** Makes documents of one file's rows. */
export class RowWriter {
  readonly batches = new DecodedBatches();
  readonly #name: string;
  readonly #csv: CsvReadSettings;
  readonly #values: ValueWriter;
  #viewed: Buffer | undefined;
  #view: DataView = new DataView(new ArrayBuffer(0));

  constructor(name: string, csv: CsvReadSettings) {
    this.#name = name;
    this.#csv = csv;
    this.#values = new ValueWriter(this.batches.out, csv);
  }

  /** For rows with these columns, by position. */
  with(columns: readonly (Column | undefined)[]): (row: Row) => void {
    const { batches } = this;
    const { slots, end } = templateOf(columns.map((column) => column?.path));
    const writers = slots.map(({ cell, before }) => {
      const { name, type } = columns[cell] as Column;
      return { cell, before: new Fragment(before), name, type, given: Object.hasOwn(this.#csv.types ?? {}, name) };
    });
    return (row) => {
      if (row.malformed) return this.#reject(row, STRAY_QUOTE);
      for (const { cell, before, name, type, given } of writers) {
        this.#put(before);
        if (!this.#values.write(row, cell, type, given)) {
          return this.#reject(row, `"${name}" does not hold a ${type} value`);
        }
      }
      batches.out.copy(end);
      batches.accept();
    };
  }

  /** The documents that are written while `reading` goes on. */
  async *batchesOf(reading: AsyncIterable<boolean>): AsyncIterable<ShapedBatch> {
    for await (const last of reading) {
      if (last) this.batches.flush();
      yield* this.batches.drain();
    }
  }

  #put({ words, length }: Fragment): void {
    const { out } = this.batches;
    const bytes = out.reserve(4 * words.length);
    if (bytes !== this.#viewed) this.#view = new DataView((this.#viewed = bytes).buffer, bytes.byteOffset);
    const view = this.#view;
    for (let word = 0, at = out.length; word < words.length; word++, at += 4) view.setInt32(at, words[word], true);
    out.length += length;
  }

  #reject(row: Row, reason: string): void {
    this.batches.reject({ reason, place: `${this.#name} line ${row.line}`, text: row.text });
  }
}

class ValueWriter {
  readonly #out: ByteWriter;
  readonly #csv: CsvReadSettings;
  readonly #spelling: Spelling;
  readonly #shape = new NumberShape();
  readonly #compactor = new Compactor();

  constructor(out: ByteWriter, csv: CsvReadSettings) {
    this.#out = out;
    this.#csv = csv;
    this.#spelling = new Spelling(csv.locale);
  }

  /** False if the cell is not of that type. `given`: the plan named the type. */
  write(row: Row, cell: number, type: CsvType, given: boolean): boolean {
    if (cell >= row.width) return this.#word("null");
    if (type !== "text") trimCell(row, cell);
    const { bytes } = row;
    const start = row.starts[cell];
    const end = row.ends[cell];
    const holdsEmptyText = type === "text" && (row.quoted[cell] || this.#csv.allText);
    if ((start === end && !holdsEmptyText) || (this.#csv.unquotedNulls && isNullWord(row, cell))) {
      return this.#word("null");
    }
    if (type === "boolean")
      return this.#word(booleanAt(bytes, start, end) ?? (given ? bitOf(row.cell(cell)) : undefined));
    if (type === "number") return this.#number(bytes, start, end, given);
    if (type === "json") return this.#json(row.cell(cell).trim());
    writeText(this.#out, bytes, start, end, row.quoted[cell]);
    return true;
  }

  #number(bytes: Buffer, start: number, end: number, given: boolean): boolean {
    const shape = this.#shape;
    const eitherMark = !given && this.#csv.locale === undefined;
    if (!shape.find(bytes, start, end) || !(eitherMark || shape.mark === 0 || shape.mark === this.#spelling.mark)) {
      return this.#word(this.#spelling.normal(bytes.toString("utf8", start, end), given));
    }
    writeNumber(this.#out, bytes, start, end);
    return true;
  }

  #json(text: string): boolean {
    // The space ends a number.
    const bytes = Buffer.from(`${text} `);
    return this.#compactor.copy(bytes, 0, bytes.length, this.#out) === bytes.length - 1;
  }

  #word(word: string | undefined): boolean {
    if (word !== undefined) this.#out.ascii(word);
    return word !== undefined;
  }
}

function bitOf(text: string): string | undefined {
  return text === "1" ? "true" : text === "0" ? "false" : undefined;
}
