import type { SchemaElement } from "hyparquet";
import { ByteWriter } from "../../../../values/byte-writer.js";
import type { Stored } from "../read/page.js";

const WIDE_BYTES = 16;

/**
 * One column's values in a row group, as bytes. As objects they would live long enough to reach the old heap, and
 * a view would keep its whole batch.
 */
export class PackedValues {
  /** Of decimals too wide for 64 bits, which `all` gives as bytes. */
  bounds: { min_value: bigint; max_value: bigint } | undefined;
  readonly #element: SchemaElement;
  /** The library takes a decimal as a bigint, however few bits it gets. */
  readonly #isLong: boolean;
  readonly #out = new ByteWriter();
  #viewed: Buffer | undefined;
  #view: DataView = new DataView(new ArrayBuffer(0));

  constructor(element: SchemaElement) {
    this.#element = element;
    this.#isLong = element.type === "INT64" || (element.type === "INT32" && element.converted_type === "DECIMAL");
  }

  add(value: Stored): void {
    const out = this.#out;
    if (typeof value === "object") {
      this.#room(4).setUint32(out.length - 4, value.length);
      out.copy(value);
    } else if (typeof value !== "bigint") this.#room(8).setFloat64(out.length - 8, Number(value));
    else if (this.#isLong) this.#room(8).setBigInt64(out.length - 8, value);
    else {
      const view = this.#room(WIDE_BYTES);
      view.setBigInt64(out.length - WIDE_BYTES, value >> 64n);
      view.setBigInt64(out.length - 8, value);
      const bounds = (this.bounds ??= { min_value: value, max_value: value });
      if (value < bounds.min_value) bounds.min_value = value;
      if (value > bounds.max_value) bounds.max_value = value;
    }
  }

  /** With a null for each entry that `isThere` denies. */
  all(count: number, isThere: (entry: number) => boolean): (Stored | null)[] {
    const next = this.#reader();
    const values: (Stored | null)[] = [];
    for (let entry = 0; entry < count; entry++) values.push(isThere(entry) ? next() : null);
    return values;
  }

  #reader(): () => Stored {
    const { type, type_length: width = 0 } = this.#element;
    const view = this.#room(0);
    const { buffer, byteOffset } = view;
    let at = 0;
    if (this.#isLong) return () => view.getBigInt64((at += 8) - 8);
    if (type === "BOOLEAN") return () => view.getFloat64((at += 8) - 8) === 1;
    if (this.bounds !== undefined) return () => new Uint8Array(buffer, byteOffset + (at += WIDE_BYTES) - width, width);
    if (!type?.endsWith("BYTE_ARRAY")) return () => view.getFloat64((at += 8) - 8);
    return () => {
      const length = view.getUint32(at);
      return new Uint8Array(buffer, byteOffset + (at += 4 + length) - length, length);
    };
  }

  #room(count: number): DataView {
    const bytes = this.#out.reserve(count);
    if (bytes !== this.#viewed) this.#view = new DataView((this.#viewed = bytes).buffer, bytes.byteOffset);
    this.#out.length += count;
    return this.#view;
  }
}
