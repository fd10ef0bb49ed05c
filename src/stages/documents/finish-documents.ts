import type { ShapedBatch } from "../../model/batch.js";
import { withGuids } from "../../shape/generated-ids.js";
import { editDocuments } from "../../shape/id-edits.js";
import type { Job } from "../../shape/job.js";
import { withSettledIds } from "./settle-ids.js";
import { numberOccurrences } from "./occurrences.js";
import type { ReadContext } from "../read-context.js";
import { needsWholeScan } from "./shape-slice.js";
import { applyModule } from "./user-module.js";

/** The steps after `shapeSlice`. They do nothing unless the job `needsWholeScan`, and then take all its documents. */
export function finishDocuments(
  context: ReadContext,
  job: Job,
  batches: AsyncIterable<ShapedBatch>,
): AsyncIterable<ShapedBatch> {
  let identified = batches;
  if (job.id.template === undefined) identified = numberOccurrences(context, batches);
  else if (job.passing !== undefined && needsWholeScan(context, job))
    identified = withSettledIds(context, job, batches);
  identified = withFinalIds(job, identified);
  return job.module === undefined ? identified : applyModule(job, job.module, identified, context.settings);
}

/** Gives generated ids the form that the plan asks for. To do it twice changes nothing. */
export function withFinalIds(
  { id, destination }: Job,
  batches: AsyncIterable<ShapedBatch>,
): AsyncIterable<ShapedBatch> {
  const { like } = id;
  if (like === undefined || destination.withoutIds) return batches;
  return editDocuments(batches, (documents) => withGuids(documents, like.idSeed ?? ""));
}
