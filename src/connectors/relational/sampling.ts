import type { RowBatch } from "../../model/batch.js";
import type { SampleLimits } from "../../model/evidence.js";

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
