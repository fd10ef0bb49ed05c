import { RowferryError } from "../../model/errors.js";
import { formatCount } from "../../model/format.js";
import type { WriteKind } from "../../model/target.js";
import type { Journal, RunFolder } from "../../runtime/run-folder.js";
import type { LiveProgress } from "../progress.js";
import type { Session } from "../session.js";
import type { ChunkReport, ChunkTask, Done } from "./chunk.js";
import type { Secure } from "./gatherer.js";
import { ChunkRejects } from "./rejects.js";

const SAVE_PIECES_EVERY_MS = 1000;
/** This many rejections in a table, with no row arriving, are a fault of the plan and not of the rows. */
const HOPELESS_AFTER = 1000;

/** What all chunks of a pass share, on the thread that keeps the journal. */
export interface Load {
  readonly session: Session;
  readonly run: RunFolder;
  readonly journal: Journal;
  readonly kind: WriteKind;
  readonly progress: readonly LiveProgress[];
}

/** Turns the reports of one attempt at a chunk into progress, rejected rows and checkpoints. */
export class ChunkBook {
  readonly #load: Load;
  readonly #place: { readonly job: number; readonly slice: number };
  readonly #table: LiveProgress;
  /** Unset where the target's ledger keeps them. */
  readonly #rejects: ChunkRejects | undefined;
  /** What the table's progress holds for this chunk. */
  readonly #shown = { rows: 0, rejected: 0 };
  #rows = 0;
  #acknowledged: [fingerprint: string, count: number][] = [];
  #saveTimer: NodeJS.Timeout | undefined;
  #done: Done | undefined;

  constructor(load: Load, job: number, slice: number) {
    this.#load = load;
    this.#place = { job, slice };
    this.#table = load.progress[job];
    this.#shown.rows = this.#savedRows();
    if (load.session.target.rows === undefined)
      this.#rejects = new ChunkRejects(load.run, load.journal.pass, load.session.jobs[job], [job, slice]);
  }

  /** `perform` runs the task. However that ends, what the target has acknowledged is kept. */
  async keep(
    perform: (task: ChunkTask, tell: (report: ChunkReport) => void) => Promise<void>,
    secure?: Secure,
  ): Promise<void> {
    const { session, journal } = this.#load;
    const { job, slice } = this.#place;
    const earlier = journal.pass.chunksOf(job).get(slice);
    const bounds = journal.pass.header.jobs[job].slices[slice];
    const pieces = [...(earlier?.pieces.keys() ?? [])];
    // What another machine has cached, only it can flush.
    const flushedLater = secure !== undefined && session.elsewhere === undefined;
    const task = { job, slice, bounds, replay: earlier !== undefined, pieces, flushedLater };
    if (session.target.durableWrites && !task.replay) await journal.record({ type: "started", job, slice });
    try {
      session.signal.throwIfAborted();
      await perform(task, (report) => this.#note(report));
      await this.#rejects?.save();
    } catch (error) {
      await this.#savePieces();
      this.#show(this.#savedRows(), 0);
      throw error;
    }
    clearTimeout(this.#saveTimer);
    const done = this.#done as Done;
    this.#show(done.tally.read, done.tally.rejected);
    await secure?.(job, slice);
    await journal.record(done);
  }

  #note(report: ChunkReport): void {
    if (report.type === "reading") this.#table.state = "running";
    if (report.type === "done") this.#done = report.record;
    if (report.type === "again") this.#show((this.#rows = 0), 0);
    if (report.type !== "rows") return;
    const { rows, rejected = [], requestUnits = 0, piece } = report;
    this.#table.requestUnits += requestUnits;
    this.#rejects?.add(rejected);
    this.#show(Math.max(this.#shown.rows, (this.#rows += rows)), this.#shown.rejected + rejected.length);
    if (rejected.length > 0) this.#stopIfHopeless(rejected[0].reason);
    if (piece === undefined) return;
    this.#acknowledged.push([piece, rows]);
    this.#saveTimer ??= setTimeout(() => void this.#savePieces().catch(this.#load.session.abort), SAVE_PIECES_EVERY_MS);
  }

  #show(rows: number, rejected: number): void {
    this.#table.rows += rows - this.#shown.rows;
    this.#table.rejected += rejected - this.#shown.rejected;
    Object.assign(this.#shown, { rows, rejected });
  }

  #savedRows(): number {
    const pieces = this.#load.journal.pass.chunksOf(this.#place.job).get(this.#place.slice)?.pieces;
    return [...(pieces?.values() ?? [])].reduce((sum, count) => sum + count, 0);
  }

  #stopIfHopeless(reason: string): void {
    const { source, rows, rejected } = this.#table;
    if (rejected < HOPELESS_AFTER || rows > rejected) return;
    const message = `All of the first ${formatCount(rejected)} rows of ${source} were rejected, so the run was stopped. One reason: ${reason}`;
    const hint = "Mend the cause, or leave that column or table out, and run again.";
    this.#load.session.abort(new RowferryError("target", message, { hint }));
  }

  async #savePieces(): Promise<void> {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    const pieces = this.#acknowledged.splice(0);
    if (pieces.length > 0) await this.#load.journal.record({ type: "pieces", ...this.#place, pieces });
  }
}
