import { NULL_CELL } from "../../../model/batch.js";
import { RowferryError } from "../../../model/errors.js";
import type { SqlType } from "../../../model/schema.js";
import { borrowBytes, borrowCells, giveBack } from "../../../values/spare-buffers.js";
import { LinkError, secondResultSet, ServerError } from "../failures.js";
import { BATCH_BYTES, type ResultBatch } from "../session.js";
import {
  BYTE_PREFIX,
  type ColumnLayout,
  LONG_PREFIX,
  readColumnMetadata,
  SHORT_PREFIX,
  TEXT_POINTER,
} from "./column-metadata.js";

const RETURN_STATUS = 0x79;
const COLUMN_METADATA = 0x81;
const ERROR = 0xaa;
const ROW = 0xd1;
const ROW_WITH_NULL_BITMAP = 0xd2;
const ENVIRONMENT_CHANGE = 0xe3;
const DONE = 0xfd;
const DONE_IN_PROCEDURE = 0xff;
/** TABNAME, COLINFO, ORDER, ERROR, INFO and ENVCHANGE start with their length. */
const SIZED_TOKENS = [0xa4, 0xa5, 0xa9, ERROR, 0xab, ENVIRONMENT_CHANGE];
const DONE_MORE = 0x01;
/** Error, attention, and an error that discards the result. */
const DONE_FAILED = 0x02 | 0x20 | 0x100;

const NONE = -1;
/** Room for what arrives with the payload that fills a batch. */
const BATCH_SLACK = 64 * 1024;
/** Rows of NULLs take more room as offsets than as bytes. */
const BATCH_OFFSETS = 256 * 1024;
const MAX_ROW_BYTES = 1024 * 1024 * 1024;

/**
 * Finds the cells in a TDS response, which may be cut anywhere. Payloads are copied once, into the buffer that becomes
 * the batch. Scanning goes on from the cell or chunk where it stopped, so a long value costs no more per byte than a short one.
 */
export class ResultScanner {
  /** With several results: the last rows of those that have ended. They come before what `push` returns. */
  readonly tails: ResultBatch[] = [];
  readonly #several: boolean;
  #result = 0;
  readonly #types: readonly SqlType[] | undefined;
  readonly #onEnvironmentChange: (token: Buffer) => void;
  #layout: ColumnLayout | undefined;
  #error: ServerError | undefined;
  #finished = false;

  #bytes = Buffer.allocUnsafeSlow(4096);
  #end = 0;
  #at = 0;
  #cells = new Int32Array(1024);
  #count = 0;

  // The row under way: where its token is, the next column, and the part of a chunked value that is gathered.
  #rowStart = NONE;
  #column = 0;
  #gatheredStart = NONE;
  #gatheredEnd = NONE;

  constructor(types: readonly SqlType[] | undefined, onEnvironmentChange: (token: Buffer) => void, several = false) {
    this.#several = several;
    this.#types = types;
    this.#onEnvironmentChange = onEnvironmentChange;
  }

  /** The first error that the server sent. Those after it are its consequences. */
  get error(): ServerError | undefined {
    return this.#error;
  }

  /** Returns a batch when one is full. */
  push(payload: Buffer): ResultBatch | undefined {
    if (this.#end + payload.length > this.#bytes.length) this.#grow(payload.length);
    this.#bytes.set(payload, this.#end);
    this.#end += payload.length;
    while (this.#scanRows() && this.#scanToken());
    const full = this.#end >= BATCH_BYTES || 2 * this.#count * (this.#layout?.framing.length ?? 0) >= BATCH_OFFSETS;
    return full ? this.#take(BATCH_BYTES + BATCH_SLACK) : undefined;
  }

  /** Call when the response has ended. Returns the last rows, or throws unless the server said that all went well. */
  finish(): ResultBatch | undefined {
    if (this.#error !== undefined) throw this.#error;
    if (!this.#finished || this.#at < this.#end) throw new LinkError("network", "the server's answer was cut short");
    return this.#take(0);
  }

  #grow(extra: number): void {
    if (this.#end + extra > MAX_ROW_BYTES) {
      throw new RowferryError("source", "A row is larger than 1 GB, the most that rowferry reads.", {
        hint: "Leave it out with a filter, or its large column with exclude.",
      });
    }
    const larger = borrowBytes(Math.min(MAX_ROW_BYTES, Math.max(2 * this.#bytes.length, this.#end + extra)));
    this.#bytes.copy(larger, 0, 0, this.#end);
    giveBack(this.#bytes);
    this.#bytes = larger;
  }

  /** Hands over the whole rows, and moves what follows them to a new buffer. */
  #take(capacity: number): ResultBatch | undefined {
    if (this.#layout === undefined || this.#count === 0) return undefined;
    const { names, formats, collations } = this.#layout;
    const used = 2 * this.#count * formats.length;
    const cut = this.#rowStart === NONE ? this.#at : this.#rowStart;
    const batch = {
      names,
      result: this.#result,
      collations,
      formats,
      count: this.#count,
      bytes: this.#bytes.subarray(0, cut),
      cells: borrowCells(this.#cells, used),
    };

    const rest = this.#bytes.subarray(cut, this.#end);
    this.#bytes = borrowBytes(Math.max(capacity, rest.length));
    this.#bytes.set(rest);
    const moved = (offset: number): number => (offset < 0 ? offset : offset - cut);
    for (let index = 0; index < 2 * this.#column; index++) this.#cells[index] = moved(this.#cells[used + index]);
    this.#end -= cut;
    this.#at -= cut;
    this.#rowStart = moved(this.#rowStart);
    this.#gatheredStart = moved(this.#gatheredStart);
    this.#gatheredEnd = moved(this.#gatheredEnd);
    this.#count = 0;
    return this.#error === undefined ? batch : undefined;
  }

  /** The hot loop. True where it stopped at a token that is no row, false where the bytes ran out. */
  #scanRows(): boolean {
    if (this.#layout === undefined) return this.#at < this.#end;
    const { framing } = this.#layout;
    const width = framing.length;
    const bytes = this.#bytes;
    const end = this.#end;
    let cells = this.#cells;
    let at = this.#at;
    let rowStart = this.#rowStart;
    let column = this.#column;
    let cell = 2 * (this.#count * width + column);
    let atOtherToken = false;

    // Length prefixes are read before it is known that they have arrived. What lies past `end` is then garbage,
    // but each value's end is past its prefix, so the one test of `next` finds that too.
    rows: for (;;) {
      if (rowStart === NONE) {
        if (at >= end) break;
        const token = bytes[at];
        atOtherToken = token !== ROW && token !== ROW_WITH_NULL_BITMAP;
        const firstValue = at + 1 + (token === ROW ? 0 : (width + 7) >> 3);
        if (atOtherToken || firstValue > end) break;
        if (cell + 2 * width > cells.length) cells = this.#growCells(cell + 2 * width);
        rowStart = at;
        at = firstValue;
      }
      const bitmap = bytes[rowStart] === ROW ? NONE : rowStart + 1;
      for (; column < width; column++, cell += 2) {
        const frame = framing[column];
        let start = at;
        let next: number;
        if (bitmap !== NONE && (bytes[bitmap + (column >> 3)] & (1 << (column & 7))) !== 0) {
          start = NULL_CELL;
          next = at;
        } else if (frame < BYTE_PREFIX) {
          next = at + frame;
        } else if (frame === BYTE_PREFIX) {
          const length = bytes[at] | 0;
          start = length === 0 ? NULL_CELL : at + 1;
          next = at + 1 + length;
        } else if (frame === SHORT_PREFIX) {
          const length = bytes[at] | (bytes[at + 1] << 8);
          start = length === 0xffff ? NULL_CELL : at + 2;
          next = length === 0xffff ? at + 2 : at + 2 + length;
        } else {
          this.#at = at;
          const whole = this.#scanLongValue(frame, cell);
          at = this.#at;
          if (whole) continue;
          break rows;
        }
        if (next > end) break rows;
        cells[cell] = start;
        cells[cell + 1] = start === NULL_CELL ? NULL_CELL : next;
        at = next;
      }
      this.#count++;
      rowStart = NONE;
      column = 0;
    }
    this.#at = at;
    this.#rowStart = rowStart;
    this.#column = column;
    return atOtherToken;
  }

  #growCells(needed: number): Int32Array<ArrayBuffer> {
    const larger = new Int32Array(Math.max(2 * this.#cells.length, needed));
    larger.set(this.#cells);
    return (this.#cells = larger);
  }

  #scanLongValue(frame: number, cell: number): boolean {
    const bytes = this.#bytes;
    let prefix = this.#at;
    if (frame === TEXT_POINTER) {
      if (prefix >= this.#end) return false;
      if (bytes[prefix] === 0) return this.#endCell(cell, NULL_CELL, NULL_CELL, prefix + 1);
      prefix += 1 + bytes[prefix] + 8; // the pointer and a timestamp
    } else if (frame !== LONG_PREFIX) {
      return this.#scanChunks(cell);
    }
    if (prefix + 4 > this.#end) return false;
    const next = prefix + 4 + bytes.readUInt32LE(prefix);
    if (next > this.#end) return false;
    if (frame === LONG_PREFIX && next === prefix + 4) return this.#endCell(cell, NULL_CELL, NULL_CELL, next);
    return this.#endCell(cell, prefix + 4, next, next);
  }

  /** Moves each chunk down over the lengths before it, so that the value ends up in one piece. */
  #scanChunks(cell: number): boolean {
    const bytes = this.#bytes;
    if (this.#gatheredStart === NONE) {
      if (this.#at + 8 > this.#end) return false;
      this.#at += 8;
      if (bytes.readInt32LE(this.#at - 8) === -1 && bytes.readInt32LE(this.#at - 4) === -1) {
        return this.#endCell(cell, NULL_CELL, NULL_CELL, this.#at);
      }
      this.#gatheredStart = this.#gatheredEnd = this.#at + 4;
    }
    while (this.#at + 4 <= this.#end) {
      const start = this.#at + 4;
      const length = bytes.readUInt32LE(this.#at);
      if (length === 0) return this.#endCell(cell, this.#gatheredStart, this.#gatheredEnd, start);
      if (start + length > this.#end) break;
      if (start !== this.#gatheredEnd) bytes.copyWithin(this.#gatheredEnd, start, start + length);
      this.#gatheredEnd += length;
      this.#at = start + length;
    }
    return false;
  }

  #endCell(cell: number, start: number, end: number, next: number): true {
    this.#cells[cell] = start;
    this.#cells[cell + 1] = end;
    this.#at = next;
    this.#gatheredStart = this.#gatheredEnd = NONE;
    return true;
  }

  #endResult(): true {
    if (!this.#several) throw this.#error ?? secondResultSet();
    const tail = this.#take(this.#bytes.length);
    if (tail !== undefined) this.tails.push(tail);
    this.#layout = undefined;
    this.#result++;
    return true;
  }

  /** False where the token is not all there yet. */
  #scanToken(): boolean {
    const bytes = this.#bytes.subarray(0, this.#end);
    const token = bytes[this.#at];
    const body = this.#at + 1;
    let next: number;
    if (token === COLUMN_METADATA) {
      if (this.#layout !== undefined) return this.#endResult();
      const metadata = readColumnMetadata(bytes, body, this.#types);
      this.#layout = metadata?.layout;
      next = metadata?.end ?? Infinity;
    } else if (token >= DONE) next = body + 12;
    else if (token === RETURN_STATUS) next = body + 4;
    else if (SIZED_TOKENS.includes(token)) next = body + 2 + (bytes[body] | (bytes[body + 1] << 8));
    else
      throw new RowferryError("source", `SQL Server sent the unknown token 0x${token.toString(16)}.`, {
        hint: "Check that this is SQL Server, with no proxy that changes its answers.",
      });
    if (next > bytes.length) return false;

    this.#finished = false;
    if (token === ERROR) {
      const message = bytes.toString("utf16le", body + 10, body + 10 + 2 * bytes.readUInt16LE(body + 8));
      this.#error ??= new ServerError(bytes.readInt32LE(body + 2), message);
    } else if (token === ENVIRONMENT_CHANGE) {
      this.#onEnvironmentChange(Buffer.from(bytes.subarray(this.#at, next)));
    } else if (token >= DONE && token !== DONE_IN_PROCEDURE) {
      const status = bytes.readUInt16LE(body);
      if ((status & DONE_FAILED) !== 0) this.#error ??= new ServerError(0, "the server abandoned the statement");
      this.#finished = (status & DONE_MORE) === 0;
    }
    this.#at = next;
    return true;
  }
}
