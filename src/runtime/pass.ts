import type { Positions } from "../model/changes.js";
import type { Slice } from "../model/connector.js";
import type { Finding } from "../model/events.js";
import { addLoss, type LossCount } from "../model/losses.js";
import type { WriteMode } from "../model/plan.js";
import type { Finalised } from "../model/table-target.js";

export const STATE_FORMAT = 1;

/** What became of some rows. `read` is the sum of the other four. */
export interface Tally {
  read: number;
  written: number;
  rejected: number;
  /** In the target already, and left alone by `insert`. */
  skipped: number;
  /** The user's module returned null. */
  dropped: number;
}

export function emptyTally(): Tally {
  return { read: 0, written: 0, rejected: 0, skipped: 0, dropped: 0 };
}

export function addTally(total: Tally, more: Tally): Tally {
  for (const name of Object.keys(total) as (keyof Tally)[]) total[name] += more[name];
  return total;
}

/** The first record of a journal: all that is decided once for a pass over the source. */
export interface PassHeader {
  readonly format: number;
  readonly runId: string;
  readonly passId: string;
  readonly startedAt: string;
  readonly source: string;
  readonly target: string;
  readonly write?: WriteMode;
  readonly schemaDigest: string;
  /** Where the source's changes stood before the first row was read. */
  readonly positions?: Positions;
  readonly activity?: readonly string[];
  /** What the scans before the load found. A restart does not repeat them, so it says this again. */
  readonly findings?: readonly Finding[];
  /** Documents that `mirror` deleted, by container. */
  readonly deleted?: readonly (readonly [container: string, count: number])[];
  readonly jobs: readonly {
    readonly source: string;
    readonly target: string;
    readonly estimatedRows?: number;
    readonly slices: readonly Slice[];
  }[];
}

export interface CountMismatch {
  readonly target: string;
  readonly expected: number;
  readonly actual: number;
}

interface AboutChunk {
  readonly job: number;
  readonly slice: number;
}

export type PassRecord =
  | ({ readonly type: "started" } & AboutChunk)
  /** Batches of an unfinished chunk that the target has acknowledged: their fingerprints and numbers of documents. */
  | ({
      readonly type: "pieces";
      readonly pieces: readonly (readonly [fingerprint: string, count: number])[];
    } & AboutChunk)
  | ({ readonly type: "done"; readonly tally: Tally; readonly losses?: readonly LossCount[] } & AboutChunk)
  | {
      readonly type: "delivered";
      readonly target: string;
      readonly skipped: readonly (readonly [job: number, count: number])[];
    }
  | {
      readonly type: "finished";
      readonly at: string;
      readonly mismatches: readonly CountMismatch[];
      readonly findings?: readonly Finding[];
      /** Tables that changed meanwhile, with no position saved. */
      readonly unfollowed?: readonly string[];
      readonly finalised?: Finalised;
    };

export interface ChunkState {
  readonly pieces: Map<string, number>;
  done?: Tally;
}

/** How far a pass has come: its journal, folded. */
export class Pass {
  readonly header: PassHeader;
  /** Containers whose every chunk is in place. */
  readonly delivered = new Set<string>();
  /** Over the finished chunks. */
  readonly losses: LossCount[] = [];
  finished: Extract<PassRecord, { type: "finished" }> | undefined;
  readonly #chunks: Map<number, ChunkState>[];
  readonly #tallies: Tally[];

  constructor(header: PassHeader) {
    this.header = header;
    this.#chunks = header.jobs.map(() => new Map());
    this.#tallies = header.jobs.map(emptyTally);
  }

  /** A job's chunks that were started, by slice. */
  chunksOf(job: number): ReadonlyMap<number, ChunkState> {
    return this.#chunks[job];
  }

  /** Over the job's finished chunks. */
  tallyOf(job: number): Readonly<Tally> {
    return this.#tallies[job];
  }

  /** Rows that need not be written again, those in unfinished chunks included. */
  rowsDone(job: number): number {
    let rows = this.#tallies[job].read;
    for (const { pieces } of this.#chunks[job].values()) for (const count of pieces.values()) rows += count;
    return rows;
  }

  apply(record: PassRecord): void {
    if (record.type === "finished") {
      this.finished = record;
    } else if (record.type === "delivered") {
      this.delivered.add(record.target);
      for (const [job, count] of record.skipped)
        addTally(this.#tallies[job], { ...emptyTally(), written: -count, skipped: count });
    } else {
      const chunk: ChunkState = this.#chunks[record.job].get(record.slice) ?? { pieces: new Map() };
      this.#chunks[record.job].set(record.slice, chunk);
      if (chunk.done !== undefined) return;
      if (record.type === "pieces")
        for (const [fingerprint, count] of record.pieces) chunk.pieces.set(fingerprint, count);
      if (record.type === "done") {
        chunk.done = record.tally;
        chunk.pieces.clear();
        for (const loss of record.losses ?? []) addLoss(this.losses, loss);
        addTally(this.#tallies[record.job], record.tally);
      }
    }
  }
}
