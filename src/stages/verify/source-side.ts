import type { ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { addLoss, type LossCount } from "../../model/losses.js";
import { withRetries } from "../../runtime/retry.js";
import { editDocuments } from "../../shape/id-edits.js";
import { keyOfId } from "../../shape/id-rule.js";
import type { Job } from "../../shape/job.js";
import { DocumentBatchBuilder, documentId } from "../../values/document-batch.js";
import { underComparedIds } from "../documents/compared-target.js";
import { finishDocuments } from "../documents/finish-documents.js";
import { type Feed, feedOf } from "../documents/job-feed.js";
import { needsWholeScan, shapeSlice } from "../documents/shape-slice.js";
import { readStaged, stageDocuments } from "../documents/staging.js";
import type { Session } from "../session.js";
import { withContentIds } from "./content-ids.js";

/** Where a scan saw each id. `absent` if it saw none, and `unknown` if nothing was scanned. */
export type Sightings = ReadonlyMap<string, Slice | "absent" | "unknown">;

export type Take = (batch: ShapedBatch) => Promise<void>;

/** What one table's documents should be. */
export class SourceSide {
  readonly job: Job;
  readonly feed: Omit<Feed, "ids">;
  /** Its slices are files in the state folder. */
  readonly staged: boolean;
  readonly #session: Session;
  #onStagedLoss: ((loss: LossCount) => void) | undefined;

  /** `folder` takes the documents of a job that has to be staged. */
  constructor(session: Session, index: number, folder: string) {
    this.#session = session;
    this.job = session.jobs[index];
    const { destination } = this.job;
    const [context, name] = [
      { ...session, onLoss: (loss: LossCount) => this.#onStagedLoss?.(loss) },
      `staged-${index}`,
    ];
    this.staged = needsWholeScan(session, this.job) || destination.withoutIds === true;
    const feed = feedOf(context, this.job, folder, name);
    this.feed = destination.withoutIds
      ? {
          scans: true,
          split: () => stageDocuments(this.whole(), folder, name),
          read: (slice) => readStaged(folder, slice),
        }
      : { ...feed, read: (slice) => underComparedIds(destination, feed.read(slice)) };
  }

  /** The slices, and the accepted losses of a job that is staged to make them. */
  async split(): Promise<{ slices: Slice[]; losses: LossCount[] }> {
    const losses: LossCount[] = [];
    if (this.staged) this.#onStagedLoss = (loss) => addLoss(losses, loss);
    return { slices: await this.feed.split(() => undefined), losses };
  }

  read(slice: Slice, onLoss: (loss: LossCount) => void): AsyncIterable<ShapedBatch> {
    return this.staged
      ? this.feed.read(slice)
      : underComparedIds(this.job.destination, shapeSlice({ ...this.#session, onLoss }, this.job, slice));
  }

  /** Every document, read anew. */
  whole(): AsyncIterable<ShapedBatch> {
    const [session, { destination }] = [this.#session, this.job];
    const documents = finishDocuments(session, this.job, shapeSlice(session, this.job));
    if (!destination.withoutIds) return underComparedIds(destination, documents);
    return withContentIds(
      session,
      editDocuments(documents, (batch) => session.target.expected?.(destination, batch) ?? batch),
    );
  }

  /** Gives `take` the rows with these ids as they are now, each once, by the cheapest read that is sure to find them. */
  async fetch(wanted: Sightings, take: Take): Promise<void> {
    const pending = new Set(wanted.keys());
    const frozen = this.#session.source.contentDigest !== undefined;
    if (frozen) for (const [id, place] of wanted) if (place === "absent") pending.delete(id);
    const lookUps = this.#lookUps([...pending]);
    if (lookUps === undefined && (!frozen || [...wanted.values()].includes("unknown")))
      return this.#pick(() => this.whole(), pending, take);
    for (const slice of lookUps ?? [])
      await this.#pick(() => shapeSlice(this.#session, this.job, slice), pending, take);
    // A row that a look-up misses counts as deleted only if its slice has lost it too: the fault may be in its key.
    await this.fetchFromSlices(new Map([...wanted].filter(([id]) => pending.has(id))), take);
  }

  /** Reads the slices again in which the scan saw these ids, each only as far as needed. */
  async fetchFromSlices(wanted: Sightings, take: Take): Promise<void> {
    const bySlice = new Map<Slice, Set<string>>();
    for (const [id, slice] of wanted)
      if (typeof slice === "object") bySlice.set(slice, (bySlice.get(slice) ?? new Set<string>()).add(id));
    for (const [slice, pending] of bySlice) await this.#pick(() => this.feed.read(slice), pending, take);
  }

  #lookUps(ids: readonly string[]): Slice[] | undefined {
    if (this.staged) return undefined;
    const keys = ids.map((id) => keyOfId(this.job, id)).filter((key) => key !== undefined);
    return keys.length === 0 ? undefined : this.#session.source.slicesOfKeys?.(this.job.selection, keys);
  }

  /** Takes from `pending` the ids that it finds, so that a read that is tried again gives none twice. */
  #pick(read: () => AsyncIterable<ShapedBatch>, pending: Set<string>, take: Take): Promise<void> {
    const found = new DocumentBatchBuilder();
    return withRetries(this.#session, this.job.source, async () => {
      if (pending.size === 0) return;
      for await (const { documents, rejected } of read()) {
        this.#session.signal.throwIfAborted();
        for (let index = 0; index < documents.count; index++) {
          if (pending.delete(documentId(documents, index) ?? ""))
            found.add(documents.bytes, documents.offsets[index], documents.offsets[index + 1] - 1);
        }
        const refused = rejected.filter(({ id }) => id !== undefined && pending.delete(id));
        if (found.count + refused.length > 0) await take({ documents: found.take(), rejected: refused, dropped: 0 });
        if (pending.size === 0) return;
      }
    });
  }
}
