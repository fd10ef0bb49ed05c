import { type CellFormat, NULL_CELL, type RowBatch } from "../../../model/batch.js";
import { ValueError } from "../../../model/errors.js";
import { ByteWriter } from "../../../values/byte-writer.js";
import type { CellWriter } from "../../../values/cell-writer.js";
import { DECLINED, SHORTCUT_BYTES, shortcutFor, takeShortcut } from "../../../values/postgres/shortcuts.js";
import { postgresWriterFor } from "../../../values/postgres/writer.js";
import { borrowBytes } from "../../../values/spare-buffers.js";
import type { EncodedRows } from "../../relational/halving.js";
import { rejectionOf } from "../../relational/rejection.js";
import type { Layout } from "./layout.js";
import { writtenColumns } from "./merge.js";

/** The server takes no row of 1 GB. */
const MAX_ROW_BYTES = 2 ** 30 - 2 ** 20;

const viewOf = ({ buffer, byteOffset, length }: Buffer): DataView => new DataView(buffer, byteOffset, length);

/** Writes the binary format of COPY. */
export class RowEncoder {
  readonly #layout: Layout;
  readonly #cells: Int32Array;
  readonly #writers: readonly CellWriter[];
  readonly #shortcuts: Int32Array;
  readonly #required: Uint8Array;
  /** Enough for a row of shortcuts. */
  readonly #rowRoom: number;
  #column = 0;
  /** Of the writer's bytes. */
  #view = viewOf(Buffer.alloc(0));
  #bytesPerByte = 1.5;

  constructor(layout: Layout, formats: readonly CellFormat[]) {
    const written = writtenColumns(layout);
    const positions = written.map((column) => layout.columns.indexOf(column));
    this.#layout = layout;
    this.#cells = Int32Array.from(positions, (position) => 2 * position);
    this.#writers = written.map(({ type, request }, at) =>
      postgresWriterFor(formats[positions[at]], type, request.timeZone),
    );
    this.#shortcuts = Int32Array.from(written, ({ type, request }, at) =>
      shortcutFor(formats[positions[at]], type, request.timeZone),
    );
    this.#rowRoom = 2 + written.length * (4 + SHORTCUT_BYTES);
    this.#required = Uint8Array.from(written, (column) => Number(layout.key?.includes(column) === true));
  }

  encode(batch: RowBatch): EncodedRows {
    const out = new ByteWriter(borrowBytes(Math.ceil(batch.bytes.length * this.#bytesPerByte) + this.#rowRoom));
    const from = viewOf(batch.bytes);
    this.#view = viewOf(out.bytes);
    const offsets = new Int32Array(batch.count + 1);
    const rejected = [];
    for (let row = 0; row < batch.count; row++) {
      try {
        this.#writeRow(out, batch.bytes, from, batch.cells, 2 * row * batch.formats.length);
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        out.length = offsets[row];
        this.#view = viewOf(out.bytes);
        const { name } = this.#layout.columns[this.#cells[this.#column] / 2].request.column;
        rejected.push(rejectionOf(this.#layout, batch, row, `Column ${name}: ${error.message}`));
      }
      offsets[row + 1] = out.length;
    }
    this.#bytesPerByte = Math.min(4, (1.1 * out.length) / (batch.bytes.length + 1));
    return { bytes: out.view(), offsets, rejected };
  }

  #writeRow(out: ByteWriter, bytes: Buffer, from: DataView, cells: Int32Array, base: number): void {
    const shortcuts = this.#shortcuts;
    const positions = this.#cells;
    const rowStart = out.length;
    let to = this.#makeRoom(out, out.bytes);
    to.setInt16(rowStart, shortcuts.length);
    let at = rowStart + 2;
    for (let column = 0; column < shortcuts.length; column++) {
      const cell = base + positions[column];
      const start = cells[cell];
      if (start === NULL_CELL) {
        this.#column = column;
        if (this.#required[column] === 1) throw new ValueError("a key cannot be NULL");
        to.setInt32(at, -1);
        at += 4;
        continue;
      }
      const end = cells[cell + 1];
      let size = takeShortcut(shortcuts[column], to, at + 4, from, start, end - start);
      if (size === DECLINED) {
        const viewed = out.bytes;
        this.#column = column;
        out.length = at + 4;
        this.#writers[column](out, bytes, start, end);
        if (out.length - rowStart > MAX_ROW_BYTES) throw new ValueError("the row is over PostgreSQL's limit of 1 GB");
        size = out.length - at - 4;
        to = this.#makeRoom(out, viewed);
      }
      to.setInt32(at, size);
      at += 4 + size;
    }
    out.length = at;
  }

  #makeRoom(out: ByteWriter, viewed: Buffer): DataView {
    if (out.reserve(this.#rowRoom) !== viewed) this.#view = viewOf(out.bytes);
    return this.#view;
  }
}
