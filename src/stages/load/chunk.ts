import { crc32 } from "node:zlib";
import type { LimitFunction } from "p-limit";
import type { Rejection } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { isTransient } from "../../model/errors.js";
import { addLoss, type LossCount } from "../../model/losses.js";
import { TryAgainHere } from "../../model/sharing.js";
import type { ChunkWriter, WriteKind } from "../../model/target.js";
import { emptyTally, type PassRecord } from "../../runtime/pass.js";
import { RunFolder } from "../../runtime/run-folder.js";
import { giveBack } from "../../values/spare-buffers.js";
import type { Perform, Tell } from "../crew/task.js";
import type { Session } from "../session.js";
import type { PassName } from "../stamp.js";
import { type Batch, feedsOf, type Portion, type Route, routeOf } from "./route.js";

/** What all chunks of a pass share. */
export interface LoadAssignment {
  readonly stage: "load";
  readonly pass: PassName;
  readonly kind: WriteKind;
  /** Where staged documents are. */
  readonly run: readonly [stateFolder: string, key: string];
}

/** One try at moving one slice of one job. */
export interface ChunkTask {
  readonly job: number;
  readonly slice: number;
  readonly bounds: Slice;
  readonly replay: boolean;
  readonly flushedLater: boolean;
  /** Fingerprints of the batches that an earlier try got acknowledged. */
  readonly pieces: readonly string[];
}

export type Done = Extract<PassRecord, { type: "done" }>;

export type ChunkReport =
  | {
      readonly type: "rows";
      /** Dealt with in any way, the rejected included. */
      readonly rows: number;
      readonly rejected?: readonly Rejection[];
      readonly requestUnits?: number;
      /** The fingerprint of these rows' batch, if all of it is durably written. */
      readonly piece?: string;
    }
  | { readonly type: "reading" }
  | { readonly type: "read" }
  /** The rows reported so far were rolled back. */
  | { readonly type: "again" }
  | { readonly type: "done"; readonly record: Done };

/** The one function that moves a chunk, wherever it runs. It keeps no state: all that it learns is in its reports. */
export function chunkRunner(
  session: Session,
  assignment: LoadAssignment,
  readers: LimitFunction,
): Perform<ChunkTask, ChunkReport> {
  const feeds = feedsOf(session, new RunFolder(...assignment.run), assignment.pass);
  return async (task, tell) => {
    const route = routeOf(session, session.jobs[task.job], feeds[task.job]);
    const attempt = (): Promise<void> => new ChunkAttempt(session, task, tell).run(route, assignment, readers);
    await attempt().catch(async (error: unknown) => {
      if (!(error instanceof TryAgainHere)) throw error;
      session.emit({ type: "notice", level: "warning", message: error.message });
      await tell({ type: "again" });
      await attempt();
    });
  };
}

class ChunkAttempt {
  readonly #session: Session;
  readonly #task: ChunkTask;
  readonly #tell: (report: ChunkReport) => void;
  readonly #pieces: ReadonlySet<string>;
  readonly #tally = emptyTally();
  readonly #writes = new Set<Promise<void>>();
  /** A write's failure that another attempt may overcome. */
  #setback: unknown;
  #ended = false;

  constructor(session: Session, task: ChunkTask, tell: Tell<ChunkReport>) {
    this.#session = session;
    this.#task = task;
    this.#tell = (report) => void tell(report);
    this.#pieces = new Set(task.pieces);
  }

  async run(route: Route, { pass, kind }: LoadAssignment, readers: LimitFunction): Promise<void> {
    const { job, slice, bounds, replay, flushedLater } = this.#task;
    const losses: LossCount[] = [];
    let opened: ChunkWriter<Batch> | undefined;
    try {
      const writer = (opened = await route.open({
        passId: pass.passId,
        chunk: [job, slice],
        kind,
        replay,
        flushedLater,
      }));
      if (writer.committed !== undefined)
        return this.#tell({ type: "done", record: writer.committed as unknown as Done });
      await readers(async () => {
        this.#throwIfFailed();
        this.#tell({ type: "reading" });
        for await (const portion of route.read(bounds, (loss) => addLoss(losses, loss))) {
          await writer.ready();
          this.#throwIfFailed();
          this.#take(portion, writer);
        }
      });
      this.#tell({ type: "read" });
      await Promise.all(this.#writes);
      this.#throwIfFailed();
      const record: Done = { type: "done", job, slice, tally: this.#tally, losses: losses[0] && losses };
      await writer.commit(record);
      this.#tell({ type: "done", record });
    } catch (error) {
      // Other chunks stop now, not after this one has drained.
      if (!isTransient(error)) this.#session.abort(error);
      this.#ended = true;
      await opened?.abort();
      throw error;
    }
  }

  #throwIfFailed(): void {
    this.#session.signal.throwIfAborted();
    if (this.#setback !== undefined) throw this.#setback;
  }

  #take({ batch, rejected, dropped }: Portion, writer: ChunkWriter<Batch>): void {
    const { target, jobs, abort } = this.#session;
    // The batch stays out of the closures, or it would be kept in memory until the target answers.
    const { count } = batch;
    this.#tally.read += count + rejected.length + dropped;
    this.#tally.dropped += dropped;
    this.#tally.rejected += rejected.length;
    if (rejected.length + dropped > 0) this.#tell({ type: "rows", rows: rejected.length + dropped, rejected });
    if (rejected.length > 0) writer.noteRejected?.(rejected);
    if (count === 0) return;

    // Without ids, two batches of a chunk can have the same bytes.
    const skippable = target.durableWrites && !jobs[this.#task.job].destination.withoutIds;
    const fingerprint = skippable ? fingerprintOf(batch) : undefined;
    if (fingerprint !== undefined && this.#pieces.has(fingerprint)) {
      this.#tally.written += count;
      return this.#tell({ type: "rows", rows: count });
    }
    const held = writer.freesBytes === "once-settled" ? batch.bytes : undefined;
    const write: Promise<void> = writer
      .write(batch)
      .then(({ rejected: refused, skipped, requestUnits }) => {
        if (held !== undefined) giveBack(held);
        if (this.#ended) return;
        const written = count - refused.length - skipped;
        this.#tally.written += written;
        this.#tally.skipped += skipped;
        this.#tally.rejected += refused.length;
        const piece = written === count ? fingerprint : undefined;
        this.#tell({ type: "rows", rows: count, rejected: refused, requestUnits, piece });
      })
      .catch((error: unknown) => {
        if (target.rows !== undefined && isTransient(error)) this.#setback ??= error;
        else if (!this.#ended) abort(error);
      })
      .finally(() => this.#writes.delete(write));
    this.#writes.add(write);
    if (writer.freesBytes === "at-once") giveBack(batch.bytes);
  }
}

/** A batch is skipped after a restart only if its bytes are the same, so a source that changed meanwhile loses nothing. */
function fingerprintOf({ bytes }: Batch): string {
  const half = bytes.length >>> 1;
  return [bytes.length, crc32(bytes.subarray(0, half)), crc32(bytes.subarray(half))]
    .map((part) => part.toString(36))
    .join(".");
}
