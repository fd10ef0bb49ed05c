import type { RowBatch } from "../model/batch.js";
import type { Slice } from "../model/connector.js";
import type { Job } from "../shape/job.js";
import { fillNulls } from "../values/fill-nulls.js";
import { takeLoss } from "../values/losses.js";
import type { ReadContext } from "./read-context.js";

/** A job's rows, less the losses that the plan accepts. */
export function readRows(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<RowBatch> {
  const given = context.pace(context.source.read(job.selection, slice));
  const rows = job.fills
    ? fillNulls(
        given,
        job.selection.columns.map((name) => job.fills?.get(name)),
      )
    : given;
  return job.losses?.accepted.length ? withLosses(context, job, rows) : rows;
}

async function* withLosses({ onLoss }: ReadContext, job: Job, rows: AsyncIterable<RowBatch>): AsyncIterable<RowBatch> {
  const losses = (job.losses?.accepted ?? [])
    .map((loss) => ({ loss, column: job.selection.columns.indexOf(loss.column) }))
    .filter(({ column }) => column >= 0);
  for await (const batch of rows) {
    for (const { loss, column } of losses) {
      const values = takeLoss(batch, column, loss);
      if (values > 0) onLoss?.({ table: job.source, column: loss.column, kind: loss.kind, values });
    }
    yield batch;
  }
}
