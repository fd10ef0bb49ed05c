import type { DocumentBatch, Rejection, RowBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import type { LossCount } from "../../model/losses.js";
import type { ChunkOptions, ChunkWriter } from "../../model/target.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import type { Job } from "../../shape/job.js";
import { type Feed, feedOf, rowFeed } from "../documents/job-feed.js";
import { readRows } from "../read-rows.js";
import type { Session } from "../session.js";
import { type PassName, stamped } from "../stamp.js";

export type Batch = DocumentBatch | RowBatch;

/** What became of some source rows before they reach the target. */
export interface Portion {
  readonly batch: Batch;
  readonly rejected: readonly Rejection[];
  readonly dropped: number;
}

/** A job's way into the target: batches of the kind that its writers take. */
export interface Route {
  open(options: ChunkOptions): Promise<ChunkWriter<Batch>>;
  read(slice: Slice, onLoss: (loss: LossCount) => void): AsyncIterable<Portion>;
}

export function routeOf(session: Session, job: Job, feed: Feed): Route {
  const { target } = session;
  const open: Route["open"] = (options) => (target.rows ?? target).openChunk(job.destination, options);
  async function* documents(slice: Slice): AsyncIterable<Portion> {
    for await (const { documents: batch, rejected, dropped } of feed.read(slice)) yield { batch, rejected, dropped };
  }
  async function* rows(slice: Slice, onLoss: (loss: LossCount) => void): AsyncIterable<Portion> {
    for await (const batch of readRows({ ...session, onLoss }, job, slice))
      yield { batch, rejected: batch.rejected ?? [], dropped: 0 };
  }
  return { open, read: target.rows === undefined ? documents : rows };
}

export function feedsOf(session: Session, run: RunFolder, pass: PassName): Feed[] {
  if (session.target.rows !== undefined) return session.jobs.map((job) => rowFeed(session, job));
  const context = stamped(session, pass);
  return session.jobs.map((job, index) => feedOf(context, job, run.workFolder(pass.passId), `staged-${index}`));
}
