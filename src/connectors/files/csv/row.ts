/** As many as a sheet of Excel has. */
export const MAX_COLUMNS = 16_384;
export const STRAY_QUOTE = 'a quoted field goes on after its closing quote; a quote inside it is written twice ("")';

export interface Dialect {
  readonly delimiter: string;
  readonly newline: "\n" | "\r";
  readonly encoding?: string;
}

/** One row, as spans of bytes. The same object stands for each in turn. */
export class Row {
  bytes: Buffer = Buffer.alloc(0);
  /** How much text came before `bytes`. */
  offset = 0;
  start = 0;
  /** Before the line break. */
  end = 0;
  line = 1;
  /** A quoted field goes on after its closing quote. The row then has no cells. */
  malformed = false;
  width = 0;
  /** Of each cell: inside its quotes, where a quote is still doubled. */
  readonly starts: number[] = [];
  readonly ends: number[] = [];
  readonly quoted: boolean[] = [];

  get text(): string {
    return this.bytes.toString("utf8", this.start, this.end);
  }

  cell(index: number): string {
    const text = this.bytes.toString("utf8", this.starts[index], this.ends[index]);
    return this.quoted[index] ? text.replaceAll('""', '"') : text;
  }

  cells(): string[] {
    return Array.from({ length: this.width }, (_, index) => this.cell(index));
  }
}
