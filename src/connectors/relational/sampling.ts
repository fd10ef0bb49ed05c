import type { RowBatch } from "../../model/batch.js";
import type { Sample, SampleLimits } from "../../model/evidence.js";
import type { Table } from "../../model/schema.js";

export const PAGE_BYTES = 8192;
const TYPICAL_ROW_BYTES = 100;
const SMALL_TABLE_ROWS = 50_000;
export const SAMPLED_PARENTS = 1000;
/** Counting stops here: so many children are too many, whatever their exact number. */
export const MOST_CHILDREN = 2001;

export const isCheapToGroup = ({ estimatedRows = Infinity }: Table): boolean => estimatedRows <= SMALL_TABLE_ROWS;

interface SampleSize {
  readonly total: number;
  readonly rowBytes: number;
  readonly wanted: number;
  /** Pages give only about as many rows as were asked for. */
  readonly most: number;
  /** Otherwise the first rows are taken. */
  readonly byPages: boolean;
}

export function sampleSize(
  { kind, estimatedRows: total = 0, estimatedBytes = 0 }: Table,
  limits: SampleLimits,
): SampleSize {
  const rowBytes = estimatedBytes / total || TYPICAL_ROW_BYTES;
  const wanted = Math.ceil(Math.min(limits.rows, limits.bytes / rowBytes));
  return { total, rowBytes, wanted, most: 2 * wanted + 100, byPages: kind === "table" && total > 1.5 * wanted };
}

export function sampleOfFirst({ batches, count, whole }: Taken, total: number): Sample {
  return { method: whole ? "all" : "first", batches, population: whole ? count : Math.max(count, total), blockRows: 1 };
}

export interface Taken {
  readonly batches: RowBatch[];
  readonly count: number;
  readonly bytes: number;
  /** No limit cut it short. */
  readonly whole: boolean;
}

/** The start of these rows, for a sample. */
export async function takeRows(rows: AsyncIterable<RowBatch>, mostRows: number, limits: SampleLimits): Promise<Taken> {
  const batches = [];
  let count = 0;
  let bytes = 0;
  for await (const batch of limits.pace(rows)) {
    batches.push(batch);
    count += batch.count;
    bytes += batch.bytes.length;
    if (count > mostRows || bytes > 4 * limits.bytes) break;
  }
  return { batches, count, bytes, whole: count < mostRows && bytes <= 4 * limits.bytes };
}
