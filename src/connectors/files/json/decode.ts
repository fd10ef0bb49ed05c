import type { ShapedBatch } from "../../../model/batch.js";
import { RowferryError } from "../../../model/errors.js";
import {
  CARRIAGE_RETURN,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  LINE_FEED,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
  TAB,
} from "../../../values/ascii.js";
import { DecodedBatches } from "../decoded-batches.js";
import type { StoredFile } from "../place.js";
import type { Span } from "../spans.js";
import { countLineFeeds, MAX_RECORD_MEGABYTES, TextWindow } from "../text-window.js";
import { Compactor, FAULTY, UNFINISHED } from "./compactor.js";

const BOM = Buffer.from("\ufeff");
const NOT_AN_OBJECT = "it is not a JSON object";
const NOT_UTF8 = "it is not UTF-8 text; name its encoding with --encoding or source.files.encoding";
const CUT_SHORT = "the file ends before the document does";

type Position = "outside" | "array-start" | "after-item" | "after-comma";

/** With `lines`, each document lies on one line. Otherwise the file is any run of arrays and objects. */
export async function* decodeJson(
  file: StoredFile,
  lines: boolean,
  encoding?: string,
  span?: Span,
): AsyncIterable<ShapedBatch> {
  const window = new TextWindow(file, encoding, span);
  const reader = new JsonReader(window, file.shown, lines, span?.line);
  try {
    for (let used = 0; !window.last;) {
      await window.advance(used);
      used = reader.read();
      yield* reader.batches.drain();
    }
  } finally {
    await window.close();
  }
}

class JsonReader {
  readonly batches = new DecodedBatches();
  readonly #compactor = new Compactor();
  readonly #window: TextWindow;
  readonly #name: string;
  readonly #lines: boolean;
  #position: Position = "outside";
  #line: number;
  #seenDocument = false;
  #blank = true;

  constructor(window: TextWindow, name: string, lines: boolean, line = 1) {
    this.#line = line;
    this.#window = window;
    this.#name = name;
    this.#lines = lines;
  }

  /** Returns how much of the window it has used. */
  read(): number {
    const { bytes, last } = this.#window;
    let at = 0;
    while (at < bytes.length) {
      const byte = bytes[at];
      if (byte === LINE_FEED) this.#line++;
      const next = byte === LINE_FEED || isBlank(byte) ? at + 1 : this.#step(bytes, at);
      if (next === UNFINISHED) break;
      at = next;
    }
    if (this.#window.overflows(at)) {
      throw this.#error(at, at, `a document is larger than ${MAX_RECORD_MEGABYTES} MB`, {
        hint: "Give the documents as one array or one to a line, with no object around them all.",
      });
    }
    if (last && this.#position !== "outside") throw this.#error(at, bytes.length, "the file ends inside its array");
    if (last && this.#blank && !this.#lines) throw this.#error(at, at, "the file is empty");
    if (last) this.batches.flush();
    return at;
  }

  #step(bytes: Buffer, at: number): number {
    const byte = bytes[at];
    const position = this.#position;
    this.#blank = false;
    if (position === "outside") {
      // Files that were joined keep their marks.
      if (byte === BOM[0] && BOM.equals(bytes.subarray(at, at + BOM.length))) return at + BOM.length;
      if (byte !== OPEN_BRACKET || this.#lines) return this.#loneDocument(bytes, at);
      this.#position = "array-start";
    } else if (byte === CLOSE_BRACKET && position !== "after-comma") this.#position = "outside";
    else if (position !== "after-item") return this.#item(bytes, at);
    else if (byte === COMMA) this.#position = "after-comma";
    else throw this.#error(at, at, "expected a comma or ]");
    return at + 1;
  }

  /** After a fault in an array, nothing tells where the next document starts. */
  #item(bytes: Buffer, start: number): number {
    const end = this.#compactor.copy(bytes, start, bytes.length, this.batches.out);
    if (end === FAULTY) throw this.#error(start, this.#compactor.faultAt, this.#compactor.fault);
    if (end === UNFINISHED) return this.#wait();
    this.#position = "after-item";
    return this.#settle(bytes, start, end);
  }

  #loneDocument(bytes: Buffer, start: number): number {
    const { last } = this.#window;
    const compactor = this.#compactor;
    const end = compactor.copy(bytes, start, bytes.length, this.batches.out, this.#lines);
    if (end === FAULTY) return this.#badLine(bytes, start, compactor.faultAt, compactor.fault);
    if (end === UNFINISHED) return last ? this.#badLine(bytes, start, bytes.length, CUT_SHORT) : this.#wait();
    let after = end;
    while (after < bytes.length && isBlank(bytes[after])) after++;
    if (after === bytes.length && !last) return this.#wait();
    const follows = after === bytes.length || [LINE_FEED, OPEN_BRACE, BOM[0]].includes(bytes[after]);
    if (!follows) return this.#badLine(bytes, start, after, "expected the end of the line");
    if (bytes[start] !== OPEN_BRACE && !this.#lines) return this.#badLine(bytes, start, start, NOT_AN_OBJECT);
    return this.#settle(bytes, start, end);
  }

  #settle(bytes: Buffer, start: number, end: number): number {
    if (bytes[start] !== OPEN_BRACE) this.#reject(bytes, start, end, NOT_AN_OBJECT);
    else if (!this.#compactor.utf8) this.#reject(bytes, start, end, NOT_UTF8);
    else this.batches.accept();
    this.#seenDocument = true;
    this.#line += this.#compactor.lineFeeds;
    return end;
  }

  /** Rejects the rest of the line, unless the document seems to go on in the next, whose parts would pass for documents. */
  #badLine(bytes: Buffer, start: number, faultAt: number, fault: string): number {
    const end = this.#endOfLine(bytes, start);
    const nextEnd = this.#lines || end === UNFINISHED ? end : this.#endOfLine(bytes, end + 1);
    if (nextEnd === UNFINISHED) return this.#wait();
    if (!this.#lines) {
      const next = bytes.subarray(end + 1, nextEnd);
      const standsAlone = this.#seenDocument
        ? ![SPACE, TAB, QUOTE, CLOSE_BRACE, CLOSE_BRACKET].includes(next[0])
        : next[0] === OPEN_BRACE && next.findLast((byte) => !isBlank(byte)) === CLOSE_BRACE;
      if (!standsAlone) throw this.#error(start, faultAt, fault);
    }
    const column = bytes.toString("utf8", start, Math.min(faultAt, end)).length + 1;
    const reason = faultAt > end ? "the line ends before the document does" : fault;
    const textEnd = bytes[end - 1] === CARRIAGE_RETURN ? end - 1 : end;
    this.#reject(bytes, start, textEnd, `it is not valid JSON at character ${column}: ${reason}`);
    return end;
  }

  #endOfLine(bytes: Buffer, from: number): number {
    const found = bytes.indexOf(LINE_FEED, from);
    if (found >= 0) return found;
    return this.#window.last ? bytes.length : UNFINISHED;
  }

  #wait(): number {
    this.batches.discardDocument();
    return UNFINISHED;
  }

  #reject(bytes: Buffer, start: number, end: number, reason: string): void {
    const offset = this.#position === "outside" ? "" : `, offset ${this.#window.offset + start}`;
    const place = `${this.#name} line ${this.#line}${offset}`;
    this.batches.reject({ reason, place, text: bytes.toString("utf8", start, end) });
  }

  #error(start: number, at: number, fault: string, { hint = "Mend the file, or get it again." } = {}): RowferryError {
    const line = this.#line + countLineFeeds(this.#window.bytes, start, at);
    const place = `line ${line}, offset ${this.#window.offset + at}`;
    return new RowferryError("source", `${this.#name} cannot be read as JSON at ${place}: ${fault}.`, { hint });
  }
}

function isBlank(byte: number): boolean {
  return byte === SPACE || byte === TAB || byte === CARRIAGE_RETURN;
}
