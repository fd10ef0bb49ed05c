import type { Slice } from "../../model/connector.js";
import { withRetries } from "../../runtime/retry.js";
import type { Job } from "../../shape/job.js";
import { rowsIn } from "../../shape/shaped-batch.js";
import { giveBack } from "../../values/spare-buffers.js";
import { IdCensus, type Repeat } from "../documents/settle-ids.js";
import type { SettledBounds } from "../documents/settled-slice.js";
import { LocalCrew, mostThreads, threadsAskedFor } from "../crew/local-crew.js";
import { needsWholeScan } from "../documents/shape-slice.js";
import { drained, readStaged } from "../documents/staging.js";
import type { Session } from "../session.js";
import type { StageReport, StageTask, StagingAssignment } from "./stage-task.js";

/** Of files. Less would get no second thread, so it is not cut. */
const LEAST_BYTES = 32e6;
/** Documents are larger than the text or the columns that they come from. */
const GROWTH = 3;
/** How far the threads may be ahead of the one that looks at the ids. */
const SLICES_AHEAD_PER_LANE = 4;
/** The journal lists them. */
const MOST_LISTED_REPEATS = 100_000;

/**
 * Settles the ids of files on this machine's threads. Each stages slices of the source, and this one reads the ids from
 * those in order. For workers, who cannot reach the staged files, it keeps only the repeats that it found in each slice.
 */
export class SharedStaging {
  readonly #session: Session;
  readonly #assignment: StagingAssignment;
  /** By job. */
  readonly #bytesLeft = new Map<number, number>();
  #crew: LocalCrew | undefined;

  constructor(session: Session, { pass, folder }: Omit<StagingAssignment, "stage">) {
    this.#session = session;
    this.#assignment = { stage: "staging", pass, folder };
    for (const [index, job] of session.jobs.entries())
      if (isDivisible(session, job)) this.#bytesLeft.set(index, job.destination.estimatedBytes);
  }

  /** As `Feed.split`, for one job at a time. Undefined for a job that it would not help. */
  async split(index: number, onScanned: (rows: number) => void): Promise<Slice[] | undefined> {
    const session = this.#session;
    const forWorkers = session.elsewhere !== undefined;
    if (!this.#bytesLeft.has(index)) return undefined;
    const forThreads = (this.#total() >= LEAST_BYTES || threadsAskedFor(session)) && mostThreads(session) > 1;
    const slices = forWorkers || forThreads ? await session.source.split(session.jobs[index].selection, Infinity) : [];
    let settled = forWorkers ? await this.#settle(index, slices, onScanned, false) : undefined;
    if (settled === undefined && slices.length > 1) settled = await this.#settle(index, slices, onScanned, true);
    this.#bytesLeft.delete(index);
    return settled;
  }

  async close(): Promise<void> {
    await this.#crew?.close();
  }

  #total(): number {
    return [...this.#bytesLeft.values()].reduce((sum, bytes) => sum + bytes, 0);
  }

  /** Without `keep`, undefined if there are too many repeats to list. */
  async #settle(
    index: number,
    slices: readonly Slice[],
    onScanned: (rows: number) => void,
    keep: boolean,
  ): Promise<Slice[] | undefined> {
    const { folder } = this.#assignment;
    const job = this.#session.jobs[index];
    const census = new IdCensus(this.#session, job);
    const staged: Slice[] = [];
    const ends: { readonly documents: number; readonly rows: number }[] = [];
    let rows = 0;
    try {
      for await (const files of this.#stageAll(index, slices)) {
        for (const file of files) {
          for await (const batch of census.noting(keep ? readStaged(folder, file) : drained(folder, [file]))) {
            onScanned((rows += rowsIn(batch)));
            giveBack(batch.documents.bytes);
          }
          if (keep) staged.push(file);
        }
        ends.push({ documents: census.count, rows });
        this.#bytesLeft.set(index, job.destination.estimatedBytes * (1 - ends.length / slices.length));
      }
      const repeated = await census.settle();
      if (keep) return await census.numberStaged(staged, folder, `staged-${index}`);
      if (repeated <= MOST_LISTED_REPEATS) return withRepeats(slices, ends, await census.list());
      const message = `${job.source} has too many equal documents without an id to number them for workers, so this machine writes it.`;
      this.#session.emit({ type: "notice", level: "warning", message });
      return undefined;
    } finally {
      await census.dispose();
    }
  }

  /** The staged files of each slice, in order. It ends only when no task is at work. */
  async *#stageAll(job: number, slices: readonly Slice[]): AsyncIterable<Slice[]> {
    const session = this.#session;
    const bytesLeft = (): number => GROWTH * this.#total();
    const crew = (this.#crew ??= await LocalCrew.start(session, { assignment: this.#assignment, bytesLeft }));
    const stage = async (task: StageTask): Promise<Slice[]> => {
      let files: Slice[] = [];
      session.signal.throwIfAborted();
      await crew.run(task, (report) => void (files = (report as StageReport).slices), { group: "staging" });
      return files;
    };
    const ahead: Promise<Slice[]>[] = [];
    let [next, running] = [0, 0];
    const fill = (): void => {
      while (next < slices.length && running < crew.lanes && ahead.length < SLICES_AHEAD_PER_LANE * crew.lanes) {
        const task = { job, slice: slices[next], name: `staged-${job}-${next++}` };
        const files = withRetries(session, session.jobs[job].source, () => stage(task));
        running++;
        ahead.push(files);
        files.then(() => (running--, fill()), session.abort);
      }
    };
    try {
      for (fill(); ahead.length > 0; fill()) yield await (ahead.shift() as Promise<Slice[]>);
    } finally {
      next = slices.length;
      await Promise.allSettled(ahead);
    }
  }
}

/** Only a source that cannot change gives the same documents in the same order to each who reads a slice. */
function isDivisible(session: Session, job: Job): boolean {
  const fixed = session.source.contentDigest !== undefined && session.source.sharing !== undefined;
  return fixed && job.passing !== undefined && job.module === undefined && needsWholeScan(session, job);
}

/** `ends` has the documents and the rows up to the end of each slice. */
function withRepeats(
  slices: readonly Slice[],
  ends: readonly { readonly documents: number; readonly rows: number }[],
  all: readonly Repeat[],
): Slice[] {
  let next = 0;
  return slices.map((slice, index) => {
    const before = ends[index - 1] ?? { documents: 0, rows: 0 };
    const repeats: Repeat[] = [];
    for (; next < all.length && all[next][0] < ends[index].documents; next++)
      repeats.push([all[next][0] - before.documents, all[next][1]]);
    const bounds: SettledBounds = { source: slice.bounds, repeats };
    return { bounds, estimatedRows: ends[index].rows - before.rows };
  });
}
