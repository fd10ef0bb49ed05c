import type { Cursor, Positions, RejectedChange, TableSyncStatus } from "../../model/changes.js";
import { formatCount, plural } from "../../model/format.js";
import { qualifiedName } from "../../model/schema.js";
import { withRetries } from "../../runtime/retry.js";
import type { Job } from "../../shape/job.js";
import type { Seals } from "../seals.js";
import type { Session } from "../session.js";
import { type Applied, applyDocuments, type Dirty } from "./apply.js";
import { applyPassing } from "./apply-passing.js";
import { applyRows } from "./apply-rows.js";
import { compareJob } from "./compare.js";
import type { KeyQueue, Segment } from "./key-queue.js";
import { type Key, keyOfLine, lineOfKey } from "./keys.js";
import type { Route, Watch } from "./route.js";
import type { StateFile, TableState } from "./state.js";
import { makesIds, stepsFrom } from "./trace.js";

const BATCH_KEYS = 20_000;
/** A target that keeps files rewrites one for each batch. */
const FILE_BATCH_KEYS = 200_000;
export const MOST_REJECTED = 1000;
const SHOWN_REJECTED = 10;

/** The files in which a sync notes what it does. */
export interface Kept {
  readonly file: StateFile;
  readonly seals: Seals;
}

/** One job, kept equal to the source. Its methods that write are called one at a time. */
export class TableSync {
  readonly job: Job;
  readonly route: Route;
  readonly state: TableState;
  readonly queue: KeyQueue;
  /** What it has done to the target since that was last sealed. */
  unsealed: "written" | "compared" | undefined;
  readonly #session: Session;
  readonly #file: StateFile;
  readonly #seals: Seals;

  constructor(session: Session, { file, seals }: Kept, parts: Pick<TableSync, "job" | "route" | "state" | "queue">) {
    this.#seals = seals;
    this.#session = session;
    this.#file = file;
    ({ job: this.job, route: this.route, state: this.state, queue: this.queue } = parts);
  }

  cursorOf({ tracker }: Watch, positions: Positions = this.state.positions): Cursor {
    return { tracker, position: positions[qualifiedName(tracker.table)].position };
  }

  /** Has these keys read again, although no change names them. */
  async touch(keys: readonly Key[]): Promise<void> {
    if (this.route.watches.length === 0) return;
    const lines = keys.filter((key) => this.#isWhole(key)).map((key) => lineOfKey(this.route.levels[0].link, key));
    await this.queue.add({ level: 0, by: "link" }, { before: this.state.positions, since: this.#currentAsOf }, [lines]);
  }

  /** Takes the oldest changes through to the target. Returns how many keys that was. */
  async applyNext(): Promise<number> {
    const { target } = this.#session;
    const most = target.durableWrites || target.rows ? BATCH_KEYS : FILE_BATCH_KEYS;
    // Changes that arrive meanwhile wait for the next batch, or a steady stream would keep this one from ending.
    const horizon = this.queue.segments.at(-1)?.place ?? 0;
    for (;;) {
      const segments = leading(this.queue.segments, horizon, most);
      const indirect = segments.filter(({ hop }) => !makesIds(hop));
      if (indirect.length === 0) return segments.length === 0 ? 0 : this.#apply(segments);
      const { level, by } = indirect[0].hop;
      await this.#trace(indirect.filter(({ hop }) => hop.level === level && hop.by === by));
    }
  }

  /** Brings a target's own copy of the position up to date, although nothing has changed. */
  async commitPosition(): Promise<void> {
    if (this.#session.target.rows !== undefined && this.route.method !== "none") await this.#apply([]);
  }

  async compare(): Promise<void> {
    const { job, state } = this;
    const startedAt = Date.now();
    const what = state.owesComparison ? "values" : (this.route.compares ?? "values");
    this.#session.emit({ type: "detail", message: `Comparing the ${what} of ${job.source}` });
    const touchIds = (ids: readonly string[]): Promise<void> =>
      this.touch(ids.flatMap<Key>((id) => this.route.naming.keyOf(id) ?? []));
    this.unsealed = "compared";
    await this.#seals.break(job.destination);
    let owesComparison = false;
    // Rows that ALTER TABLE SWITCH brings in are not captured and keep their old rowversions, so no change names them.
    const onAbsent = async (ids: string[]): Promise<void> => {
      if (this.route.deletes) await touchIds(ids);
      else owesComparison = true;
    };
    const seesAllArrivals = !this.route.watches.some(({ tracker }) => tracker.missesRows);
    const { written, deleted, suspects, wasEqual } = await compareJob(
      this.#session,
      job,
      what,
      seesAllArrivals ? undefined : onAbsent,
    );
    await touchIds(suspects);
    Object.assign(state, { comparedAt: startedAt, owesComparison });
    if (wasEqual) state.rejected = [];
    if (this.route.watches.length === 0) state.seenAsOf = startedAt;
    state.written += written;
    state.deleted += deleted;
    await this.commitPosition();
    await this.#file.save();
    if (written + deleted === 0) return;
    const message = `${job.source}: a comparison wrote ${formatCount(written)} and deleted ${formatCount(deleted)}.`;
    this.#session.emit({ type: "notice", level: "info", message });
  }

  /** A module's own id does not tell which row to try again, so only a comparison can settle its rejection. */
  get hasNamelessRejections(): boolean {
    return this.state.rejected.some(({ key }) => !this.#isWhole(key));
  }

  get status(): TableSyncStatus {
    const { source, target, comparedAt, written, deleted, rejected, stopped } = this.state;
    const { method, compares } = this.route;
    return {
      source,
      target,
      method,
      compares,
      comparedAt: compares && comparedAt > 0 ? new Date(comparedAt).toISOString() : undefined,
      currentAsOf: new Date(this.#currentAsOf).toISOString(),
      lagSeconds: Math.max(0, Math.round(Date.now() - this.#currentAsOf) / 1000),
      backlog: this.queue.backlog,
      written,
      deleted,
      rejected: rejected.length,
      rejections: rejected.slice(0, SHOWN_REJECTED),
      stopped,
    };
  }

  get #currentAsOf(): number {
    const { seenAsOf, comparedAt, owesComparison } = this.state;
    return Math.min(this.queue.segments[0]?.since ?? seenAsOf, owesComparison ? comparedAt : Infinity);
  }

  #isWhole(key: Key): boolean {
    return this.route.levels[0].link.every((name) => typeof key[name] === "string");
  }

  async #trace(segments: readonly Segment[]): Promise<void> {
    const contents = await Promise.all(segments.map((segment) => this.queue.read(segment)));
    const lines = [...new Set(contents.flatMap((content) => content.lines))];
    const [{ hop, since, place }] = segments;
    await withRetries(this.#session, this.job.source, async () => {
      for (const step of stepsFrom(this.#session, this.job, this.route, hop, lines))
        await this.queue.add(step.hop, { before: contents[0].before, since, place }, step.lines);
    });
    await this.queue.remove(segments);
  }

  async #apply(segments: readonly Segment[]): Promise<number> {
    const { job, route, state, queue } = this;
    const session = this.#session;
    const dirty = new Map<string, Key>();
    for (const segment of segments) {
      for (const line of (await queue.read(segment)).lines) {
        const key = keyOfLine(route.levels[0].link, line);
        dirty.set(...route.naming.entryOf(key));
      }
    }
    if (dirty.size > 0) {
      this.unsealed ??= "written";
      await this.#seals.break(job.destination);
    }
    const applied = await withRetries(session, job.source, async () => {
      const { rows } = session.target;
      if (job.passing !== undefined) return applyPassing(session, job, route, dirty);
      if (rows === undefined) return applyDocuments(session, job, dirty, route.deletes);
      const positions = await this.#positionsAfter(segments);
      return applyRows(
        session,
        rows,
        { job, deletes: route.deletes, passId: this.#file.state.passId },
        dirty,
        (outcome): TableState => {
          const after = this.#after(dirty, outcome);
          return { ...state, ...after, ...(after.stopped ? { owesComparison: true } : { positions }) };
        },
      );
    });

    const after = this.#after(dirty, applied);
    const known = new Set(state.rejected.map(({ id }) => id));
    const fresh = after.rejected.filter(({ id }) => !known.has(id));
    const changed = fresh.length > 0 || after.rejected.length !== known.size;
    Object.assign(state, after);
    if (changed || after.stopped) await this.#file.save();
    if (after.stopped === undefined) await queue.remove(segments);
    const message = after.stopped
      ? `${after.stopped.message} ${after.stopped.remedy}`
      : fresh[0] &&
        `${job.source}: ${plural(fresh.length, "change")} rejected, such as id ${fresh[0].id}. ${fresh[0].reason}`;
    if (message) session.emit({ type: "notice", level: "warning", message });
    return dirty.size;
  }

  async #positionsAfter(applied: readonly Segment[]): Promise<Positions> {
    const next = this.queue.segments.find((segment) => !applied.includes(segment));
    return next === undefined ? this.state.positions : (await this.queue.read(next)).before;
  }

  /** A rejected change is settled when its key is read again and is not rejected. */
  #after(dirty: Dirty, applied: Applied): Pick<TableState, "rejected" | "stopped" | "written" | "deleted" | "commits"> {
    const { job, state } = this;
    const earlier = new Map(state.rejected.map((change) => [change.id, change]));
    const rejected = new Map([...earlier].filter(([id]) => !dirty.has(id)));
    for (const { id = "", reason } of applied.rejected) {
      const key = dirty.get(id) ?? this.route.naming.keyOf(id);
      const change: RejectedChange = {
        id,
        key: key ?? {},
        reason,
        since: earlier.get(id)?.since ?? new Date().toISOString(),
      };
      rejected.set(id, change);
    }
    const totals = {
      written: state.written + applied.written,
      deleted: state.deleted + applied.deleted,
      commits: state.commits + 1,
    };
    if (rejected.size <= MOST_REJECTED) return { ...totals, rejected: [...rejected.values()], stopped: state.stopped };
    const stopped = {
      code: "rejections",
      message: `${job.source} is stopped, because over ${formatCount(MOST_REJECTED)} of its changes are rejected. One reason: ${applied.rejected[0].reason}`,
      remedy: "Mend the cause and start sync again. The changes wait in the state folder.",
    } as const;
    return { ...totals, rejected: state.rejected, stopped };
  }
}

function leading(segments: readonly Segment[], horizon: number, mostKeys: number): Segment[] {
  const taken = [];
  let keys = 0;
  for (const segment of segments) {
    if (segment.place > horizon || keys >= mostKeys) break;
    taken.push(segment);
    keys += segment.count;
  }
  return taken;
}
