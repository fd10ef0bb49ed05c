import type { Positions, SyncStatus } from "../../model/changes.js";
import { RowferryError } from "../../model/errors.js";
import { parseDuration } from "../../model/format.js";
import type { Destination } from "../../model/target.js";
import type { PassHeader } from "../../runtime/pass.js";
import { pause } from "../../runtime/pause.js";
import { withRetries } from "../../runtime/retry.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import type { Job } from "../../shape/job.js";
import { readPositions } from "../change-positions.js";
import { containersOf } from "../containers.js";
import { Reopen } from "../reopen.js";
import { countOwn, Seals } from "../seals.js";
import type { Session } from "../session.js";
import { stamped } from "../stamp.js";
import { capture, trackersOf } from "./capture.js";
import { changedIds } from "./changed-ids.js";
import { Lanes } from "./lanes.js";
import { openTables } from "./open-tables.js";
import { DEFAULT_COMPARE_EVERY, type Outlook } from "./outlook.js";
import { watchSchema } from "./schema-watch.js";
import { StateFile } from "./state.js";
import { StatusBoard } from "./status-board.js";
import type { Kept, TableSync } from "./table-sync.js";

const POLL_MS = 200;
/** An idle source spends at most a fifth of one connection's time on our polls. */
const REST_PER_POLL = 4;
const LONGEST_REST_MS = 30_000;
const SAVE_EVERY_MS = 2000;
const RETRY_REJECTED_EVERY_MS = 5 * 60_000;
const COMMIT_POSITION_EVERY_MS = 60_000;
const STALL_PATIENCE_MS = 2 * 60_000;
/** Each poll that finds changes adds a file to a queue, so one that is not being emptied is polled less and less often. */
const REST_PER_QUEUED_FILE_MS = 20;

export interface CatchUpOptions {
  /** False leaves out the comparisons that find what a table's method cannot see, such as deletes under rowversion. */
  readonly compare?: boolean;
  /** Also makes the tables without a key equal to the source. */
  readonly reloadKeyless?: boolean;
}

/** Keeps a session's target equal to its source. Call one of `follow`, `collect` and `catchUp` at a time. */
export class Follower {
  readonly session: Session;
  readonly tables: readonly TableSync[];
  readonly board: StatusBoard;
  readonly #outlook: Outlook;
  readonly #file: StateFile;
  readonly #seals: Seals;
  readonly #lanes: Lanes;
  readonly #schemaHasChanged: () => Promise<boolean>;
  readonly #doneAt = new Map<string | TableSync, number>();

  static async open(opened: Session, run: RunFolder, load: PassHeader, outlook: Outlook): Promise<Follower> {
    const session = stamped(opened, load);
    const file = await StateFile.open(run, load.passId);
    if (file.state.endedAt !== undefined) {
      throw new RowferryError("refused", `The cut-over of ${file.state.endedAt} ended this sync.`, {
        hint: "The application writes to the target now, and sync would undo that. To move the data again, begin with migrate --write replace.",
      });
    }
    const kept = { file, seals: await Seals.open(run) };
    return new Follower(session, run, kept, await openTables(session, run, kept, load, outlook.trackers), outlook);
  }

  private constructor(session: Session, run: RunFolder, { file, seals }: Kept, tables: TableSync[], outlook: Outlook) {
    this.#seals = seals;
    this.session = session;
    this.tables = tables;
    this.board = new StatusBoard(session, run, file.state, tables);
    this.#outlook = outlook;
    this.#file = file;
    this.#lanes = new Lanes(session, tables, (keys) => this.board.count(keys));
    this.#schemaHasChanged = watchSchema(session, outlook);
  }

  /** The lag, the backlog, and what blocks a cut-over. */
  status(): SyncStatus {
    return this.board.read();
  }

  /** Applies changes as they come until `until` is aborted, and then finishes the batches that are under way. */
  async follow(until: AbortSignal, { compare = true }: Pick<CatchUpOptions, "compare"> = {}): Promise<void> {
    const compareEvery = compare
      ? parseDuration(this.session.plan.sync?.compareEvery ?? DEFAULT_COMPARE_EVERY)
      : Infinity;
    await this.#working(async () => {
      while (!until.aborted) {
        for (const table of this.#active) {
          if (table.route.compares && Date.now() - table.state.comparedAt > compareEvery)
            this.#lanes.toCompare.add(table);
        }
        if (this.#isDue("rejected", RETRY_REJECTED_EVERY_MS)) await this.#retryRejected();
        if (this.#isDue("commit", COMMIT_POSITION_EVERY_MS))
          for (const table of this.#active) this.#lanes.toCommit.add(table);
        await this.#poll(until, true);
      }
    });
  }

  /** Only puts changed keys on disk, as during a load. */
  async collect(until: AbortSignal): Promise<void> {
    while (!until.aborted) await this.#poll(until, false);
  }

  /**
   * Returns once the target has every change that was committed before the call, bar what `blockers` names.
   * It first waits for proof that capture has passed that moment, and fails if capture has stalled.
   */
  async catchUp({ compare = true, reloadKeyless = false }: CatchUpOptions = {}): Promise<SyncStatus> {
    const { session } = this;
    const startedAt = Date.now();
    await this.#working(async () => {
      const passed = await this.#outlook.changes.barrier(trackersOf(this.#active));
      while (!(await passed())) {
        await this.#poll(session.signal, true);
        const { stall } = this.status();
        if (stall !== undefined && Date.now() - startedAt > STALL_PATIENCE_MS)
          throw new RowferryError("source", "The source cannot show that all its commits have been seen.", {
            hint: stall,
          });
      }
      await this.#capture(this.#active, true);
      for (const table of this.#active) {
        if (table.route.watches.length > 0) table.state.seenAsOf = Math.max(table.state.seenAsOf, startedAt);
        if (table.route.method === "none" ? reloadKeyless : compare && table.route.compares)
          this.#lanes.toCompare.add(table);
        this.#lanes.toCommit.add(table);
      }
      this.#lanes.start();
      await this.#lanes.settled();
      // Last, since a row that stood in the way of one may have gone by now.
      await this.#retryRejected();
      for (const table of this.#active) if (table.hasNamelessRejections) table.state.owesComparison = true;
      this.#lanes.start();
    });
    return this.status();
  }

  /** Where the source stands now, for `changedSince`. */
  positions(): Promise<Positions> {
    return readPositions(this.session, trackersOf(this.#active));
  }

  /**
   * The ids that the source's changes after these positions lead to, each at least once. Call `catchUp` first.
   * A table that `compares` can have changed in other ways too. `eager` is that of `Changes.read`.
   */
  changedSince(
    positions: Positions,
    { eager = false } = {},
  ): AsyncIterable<{ readonly job: Job; readonly ids: readonly string[] }> {
    return changedIds(this.session, this.#outlook.changes, this.#active, positions, eager);
  }

  /** The statements that turn off the capture which this sync reads. */
  disablingStatements(): string[] {
    return this.#outlook.changes.disabling(this.#outlook.trackers);
  }

  /** Does `work` unless it was done before in the life of this sync. */
  async firstTime(work: () => Promise<void>): Promise<void> {
    if (this.#file.state.begun) return;
    await work();
    this.#file.state.begun = true;
    await this.save();
  }

  save(): Promise<void> {
    return this.#file.save();
  }

  /** For the cut-over: no sync of this run starts again. */
  async end(): Promise<void> {
    this.#file.state.endedAt = new Date().toISOString();
    await this.save();
    await this.board.publish();
  }

  get #active(): TableSync[] {
    return this.tables.filter(({ state }) => state.stopped === undefined);
  }

  #isDue(chore: string | TableSync, everyMs: number): boolean {
    if (performance.now() - (this.#doneAt.get(chore) ?? -Infinity) < everyMs) return false;
    this.#doneAt.set(chore, performance.now());
    return true;
  }

  /** However `work` ends, no write is under way afterwards. */
  async #working(work: () => Promise<void>): Promise<void> {
    const { session } = this;
    await this.board.whilePublishing("following", async () => {
      await work().catch(session.abort);
      await this.#lanes.settled();
      await this.save();
    });
    session.signal.throwIfAborted();
    await this.#seal();
  }

  /** Only a table that was just read in full is counted. */
  async #seal(): Promise<void> {
    const { session, tables } = this;
    const counts = new Map<Destination, number | undefined>();
    for (const container of containersOf(session.jobs)) {
      const done = container.jobs.flatMap((job) => tables[job].unsealed ?? []);
      if (done.length === 0) continue;
      const count = (): Promise<number> =>
        withRetries(session, session.target.identity, () => countOwn(session, container));
      counts.set(container.destination, done.includes("compared") ? await count() : undefined);
    }
    await this.#seals.renew(session, counts);
    for (const table of tables) table.unsealed = undefined;
  }

  async #poll(until: AbortSignal, applying: boolean): Promise<void> {
    const startedAt = performance.now();
    const due = this.#active.filter((table) =>
      this.#isDue(table, Math.min(LONGEST_REST_MS, REST_PER_QUEUED_FILE_MS * table.queue.segments.length)),
    );
    const foundKeys = due.length > 0 && (await this.#capture(due, applying));
    if (applying) this.#lanes.start();
    if (this.#isDue("save", SAVE_EVERY_MS)) await this.save();
    const rest = foundKeys ? 0 : Math.min(LONGEST_REST_MS, REST_PER_POLL * (performance.now() - startedAt));
    await pause(Math.max(this.#outlook.changes.pollMs ?? POLL_MS, rest), [until, this.session.signal]);
    this.session.signal.throwIfAborted();
  }

  async #capture(tables: readonly TableSync[], applying: boolean): Promise<boolean> {
    const { session } = this;
    const { changes } = this.#outlook;
    const checkSchema = async (): Promise<void> => {
      if (applying && (await this.#schemaHasChanged())) throw new Reopen();
    };
    let foundKeys = false;
    const onKeys = (): void => {
      foundKeys = true;
      if (applying) this.#lanes.start();
    };
    await checkSchema();
    const { stall, overtaken } = await withRetries(session, session.source.identity, () =>
      capture(session, changes, tables, onKeys),
    );
    this.board.noteStall(stall);
    if (overtaken.length === 0) return foundKeys;
    await checkSchema();
    for (const { job, state } of overtaken) {
      state.stopped = {
        code: "gap",
        message: `The source no longer has changes of ${job.source} that sync had not read: ${session.source.documents ? "the container was made anew" : "they were cleaned up, or the table was truncated or restored"}.`,
        remedy: "Run sync with --mend, which verifies and repairs that table and then goes on.",
      };
    }
    await this.save();
    if (applying) throw new Reopen();
    return foundKeys;
  }

  async #retryRejected(): Promise<void> {
    for (const table of this.#active) await table.touch(table.state.rejected.map(({ key }) => key));
  }
}
