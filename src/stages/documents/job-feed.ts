import type { ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import type { Job } from "../../shape/job.js";
import { rowsIn } from "../../shape/shaped-batch.js";
import { stageWithIds } from "./settle-ids.js";
import { isSettled, readSettled } from "./settled-slice.js";
import { EMBEDDING_SLICE_BYTES } from "./embed.js";
import { MOST_SCANNING_SLICES, unindexedEmbeds } from "./embed-indexes.js";
import { finishDocuments, withFinalIds } from "./finish-documents.js";
import type { ReadContext } from "../read-context.js";
import { needsWholeScan, shapeSlice } from "./shape-slice.js";
import { readStaged, stageDocuments } from "./staging.js";
import { proveUnique, readIds } from "./unique-ids.js";

const SLICE_BYTES = 16 * 1024 * 1024;
const MOST_SLICES = 20_000;

/** A job's finished documents, in slices that can each be read alone and again. */
export interface Feed {
  /** Whether `split` reads every row. */
  readonly scans: boolean;
  /** Refuses if two documents would have one id. `onScanned` gets the number of rows scanned so far. */
  split(onScanned: (rows: number) => void): Promise<Slice[]>;
  read(slice: Slice): AsyncIterable<ShapedBatch>;
  /** Every document of the slices, with at least its id. */
  ids(slices: readonly Slice[]): AsyncIterable<ShapedBatch>;
}

/** `folder` keeps the documents of a job that has to be staged, under `name`. */
export function feedOf(context: ReadContext, job: Job, folder: string, name: string): Feed {
  return needsWholeScan(context, job) ? stagedFeed(context, job, folder, name) : directFeed(context, job);
}

/** For a target that takes rows. Those need no ids, so nothing is staged, and ids are made only when asked for. */
export function rowFeed(context: ReadContext, job: Job): Feed {
  const feed = directFeed(context, job);
  return job.id.template ? feed : { ...feed, ids: () => finishDocuments(context, job, shapeSlice(context, job)) };
}

function directFeed(context: ReadContext, job: Job): Feed {
  return {
    scans: !job.id.guaranteed,
    async split(onScanned) {
      if (!job.id.guaranteed) await proveUnique(context, job, counted(readIds(context, job), onScanned));
      const bytes = job.embeds.length > 0 ? EMBEDDING_SLICE_BYTES : SLICE_BYTES;
      const bySize = Math.min(100_000, Math.max(100, bytes / job.estimatedDocumentBytes));
      const mostSlices = unindexedEmbeds(job).length > 0 ? MOST_SCANNING_SLICES : MOST_SLICES;
      return context.source.split(
        job.selection,
        Math.ceil(Math.max(bySize, (job.selection.table.estimatedRows ?? 0) / mostSlices)),
      );
    },
    read: (slice) => shapeSlice(context, job, slice),
    ids: () => readIds(context, job),
  };
}

function stagedFeed(context: ReadContext, job: Job, folder: string, name: string): Feed {
  const read = (slice: Slice): AsyncIterable<ShapedBatch> =>
    withFinalIds(job, isSettled(slice) ? readSettled(context, job, slice) : readStaged(folder, slice));
  async function* readAll(slices: readonly Slice[]): AsyncIterable<ShapedBatch> {
    for (const slice of slices) yield* read(slice);
  }
  return {
    scans: true,
    async split(onScanned) {
      const shaped = counted(shapeSlice(context, job), onScanned);
      if (job.passing !== undefined && job.module === undefined)
        return stageWithIds(context, job, shaped, folder, name);
      const slices = await stageDocuments(finishDocuments(context, job, shaped), folder, name);
      if (job.module !== undefined || !(job.id.guaranteed || job.destination.withoutIds))
        await proveUnique(context, job, readAll(slices));
      return slices;
    },
    read,
    ids: readAll,
  };
}

async function* counted(
  batches: AsyncIterable<ShapedBatch>,
  onScanned: (rows: number) => void,
): AsyncIterable<ShapedBatch> {
  let rows = 0;
  for await (const batch of batches) {
    onScanned((rows += rowsIn(batch)));
    yield batch;
  }
}
