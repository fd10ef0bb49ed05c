import type { StoredFile } from "./place.js";

export const SPAN_BYTES = 4 * 1024 * 1024;
/** The journal has the bounds of each. */
const MOST_SPANS = 20_000;

/** Whole records of one file, which can be decoded without the others. It is saved in the journal. */
export type Span = {
  /** In bytes, or in row groups. `end` is the next one's `start`. */
  readonly start: number;
  readonly end: number;
  /** The number by which messages call its first line or row. */
  readonly line: number;
  readonly records: number;
};

export const isWorthCutting = ({ size = 0 }: StoredFile): boolean => size > 2 * SPAN_BYTES;

/** Is shown where each record of a file starts, and makes spans of about equal size. */
export class Cutter {
  readonly #bytes: number;
  readonly #spans: Span[] = [];
  #open = { start: 0, line: 1, records: 0 };
  #cutAt: number;

  constructor({ size = 0 }: StoredFile) {
    this.#cutAt = this.#bytes = Math.max(SPAN_BYTES, size / MOST_SPANS);
  }

  see(start: number, line: number, bytesBefore = start): void {
    if (bytesBefore >= this.#cutAt) {
      this.#spans.push({ ...this.#open, end: start });
      this.#open = { start, line, records: 0 };
      this.#cutAt = bytesBefore + this.#bytes;
    }
    this.#open.records++;
  }

  spans(end: number): Span[] {
    return [...this.#spans, { ...this.#open, end }];
  }
}
