import type { ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import type { DocumentSource } from "../../model/document-source.js";
import { editDocuments, withoutIds } from "../../shape/id-edits.js";
import type { Job } from "../../shape/job.js";
import { documentsLike } from "../../shape/like/documents.js";
import { passDocuments } from "../../shape/collections/passing-writer.js";
import { ShapedBatchBuilder } from "../../shape/shaped-batch.js";
import { documentText } from "../../values/document-batch.js";
import type { ReadContext } from "../read-context.js";
import { readCollections } from "./source-view.js";

const reported = new WeakSet<Job>();

/** The documents of a slice of a source of documents, or all of them, before occurrence numbers and the user's module. */
export function passSlice(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<ShapedBatch> {
  return passRead(context, job, readSlice(context, job, slice));
}

/** The same for documents that were read before. */
export function passSample(
  context: ReadContext,
  job: Job,
  batches: AsyncIterable<ShapedBatch>,
): AsyncIterable<ShapedBatch> {
  const shaped = passRead(context, job, likened(job, batches));
  return job.destination.withoutIds ? editDocuments(shaped, withoutIds) : shaped;
}

function passRead(context: ReadContext, job: Job, batches: AsyncIterable<ShapedBatch>): AsyncIterable<ShapedBatch> {
  return passDocuments(job, batches, context.settings, () => {
    if (reported.has(job)) return;
    reported.add(job);
    const message = `${job.source} has numbers with more digits than a double holds. They become strings, with every digit.`;
    context.emit({
      type: "finding",
      finding: { severity: "warning", code: "long-numbers", table: job.source, message },
    });
  });
}

/** Whether the plan leaves the source's documents just as they are, as when one file becomes another. */
export function changesNothing(
  { passing, destination, constants, omitNulls }: Job,
  { settings }: ReadContext,
): boolean {
  if (passing === undefined || !destination.withoutIds || settings.stamp !== undefined) return false;
  const { include, exclude, rename, synthetic, throughDoubles } = passing;
  const edits = exclude.length + rename.length + synthetic.length + constants.length;
  return edits === 0 && include === undefined && !omitNulls && !throughDoubles;
}

/** For such a job. To look into each document would double the work. */
export async function* unchangedSlice(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<ShapedBatch> {
  const { maxDocumentBytes } = context.settings;
  for await (const batch of readSlice(context, job, slice)) {
    yield batch.documents.bytes.length <= maxDocumentBytes ? batch : withinLimit(batch, maxDocumentBytes);
  }
}

function withinLimit(batch: ShapedBatch, maxBytes: number): ShapedBatch {
  const { count, bytes, offsets } = batch.documents;
  const shaped = new ShapedBatchBuilder(maxBytes);
  shaped.carry(batch);
  for (let index = 0; index < count; index++) {
    shaped.documents.out.copy(bytes, offsets[index], offsets[index + 1] - 1);
    try {
      shaped.endDocument();
    } catch (error) {
      shaped.reject(error, undefined, documentText(batch.documents, index));
    }
  }
  return shaped.take();
}

function readSlice(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<ShapedBatch> {
  const read = readCollections(context.source.documents as DocumentSource, job.selection.table, slice);
  return likened(job, context.pace(read));
}

function likened({ id: { like }, destination }: Job, batches: AsyncIterable<ShapedBatch>): AsyncIterable<ShapedBatch> {
  return like === undefined ? batches : documentsLike(like, destination.withoutIds !== true, batches);
}
