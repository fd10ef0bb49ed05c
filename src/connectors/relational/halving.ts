import type { Rejection } from "../../model/batch.js";

/** A batch in the format of a bulk load, without what goes before and after its rows. */
export interface EncodedRows {
  readonly bytes: Buffer;
  /** Row `i` of the batch is from `offsets[i]` to `offsets[i + 1]`. A rejected row is empty. */
  readonly offsets: Int32Array;
  readonly rejected: Rejection[];
}

/** The number of rows that a merge found to be new, or what is wrong with one of the rows. */
export type Loaded = number | string;

interface Loader {
  readonly countsSkipped: boolean | undefined;
  /** Loads all of the rows from `first` up to `end`, or none. */
  tryLoading(first: number, end: number): Promise<Loaded>;
  /** Called straight after this row alone has failed. */
  rejection(row: number, reason: string): Rejection;
}

/** Halves a load that fails until the bad rows are found and rejected. Returns how many rows were there already. */
export function loadByHalving({ offsets, rejected }: EncodedRows, loader: Loader): Promise<number> {
  async function load(first: number, end: number): Promise<number> {
    if (offsets[first] === offsets[end]) return 0;
    const result = await loader.tryLoading(first, end);
    if (typeof result === "number" && !loader.countsSkipped) return 0;
    const present = [];
    for (let row = first; row < end; row++) if (offsets[row] < offsets[row + 1]) present.push(row);
    if (typeof result === "number") return present.length - result;
    const middle = present[present.length >> 1];
    if (present.length > 1) return (await load(first, middle)) + (await load(middle, end));
    rejected.push(loader.rejection(middle, result));
    return 0;
  }
  return load(0, offsets.length - 1);
}
