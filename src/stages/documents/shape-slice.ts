import type { ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { editDocuments, withoutIds } from "../../shape/id-edits.js";
import type { Job } from "../../shape/job.js";
import { shapeRows } from "../../shape/shape-rows.js";
import { onceEach } from "../../values/spare-buffers.js";
import { changesNothing, passSlice, unchangedSlice } from "../collections/pass-slice.js";
import { readRows } from "../read-rows.js";
import { embedSlice } from "./embed.js";
import type { ReadContext } from "../read-context.js";

const hasUnknownIds = ({ selection }: Job): boolean =>
  selection.table.documents?.some(({ collection }) => collection.ids === "unknown") === true;

/** Whether a job's documents can only be made all at once. A load then stages them on disk, and writes from there. */
export function needsWholeScan(context: ReadContext, job: Job): boolean {
  if (job.embeds.length > 0 && context.source.join === undefined) return true;
  if (job.passing !== undefined && !job.id.guaranteed && hasUnknownIds(job)) return true;
  // Documents that have no id are numbered, and a transformation may leave any without one.
  if (job.passing !== undefined && !job.id.guaranteed && job.id.like?.transformations) return true;
  // A module may change ids, so they are proved unique on what it returns.
  return job.id.template === undefined || job.module !== undefined;
}

/** The documents of a slice, or of all rows, before occurrence numbers and the user's module. */
export function shapeSlice(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<ShapedBatch> {
  if (changesNothing(job, context)) return unchangedSlice(context, job, slice);
  const shaped = shapeWithIds(context, job, slice);
  return job.destination.withoutIds ? editDocuments(shaped, withoutIds) : shaped;
}

function shapeWithIds(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<ShapedBatch> {
  if (job.passing !== undefined) return passSlice(context, job, slice);
  if (job.embeds.length > 0) return embedSlice(context, job, slice);
  return shapeRows(job, onceEach(readRows(context, job, slice)), context.settings);
}
