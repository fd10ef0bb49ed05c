import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Positions, Stop, Tracker } from "../../model/changes.js";
import { RowferryError } from "../../model/errors.js";
import { listNames } from "../../model/nearest.js";
import { qualifiedName } from "../../model/schema.js";
import type { PassHeader } from "../../runtime/pass.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import type { Job } from "../../shape/job.js";
import { isPositionOf, readPositions } from "../change-positions.js";
import { schemaDigest } from "../run-identity.js";
import type { Session } from "../session.js";
import { trackersOf } from "./capture.js";
import { stopOfOutdated } from "./former-tables.js";
import { KeyQueue } from "./key-queue.js";
import { routeOf } from "./route.js";
import { compareOutlines, isReordered, outlineOf } from "./schema-change.js";
import { nameOf, syncFolderOf, type TableState } from "./state.js";
import { type Kept, TableSync } from "./table-sync.js";

const FIRST_CAPTURE_PATIENCE_MS = 10 * 60_000;
const FIRST_CAPTURE_POLL_MS = 250;

/** Where these trackers stand. Capture that was only just turned on has no position yet, so this may wait for one. */
export async function awaitPositions(session: Session, trackers: readonly Tracker[]): Promise<Positions> {
  const deadline = Date.now() + FIRST_CAPTURE_PATIENCE_MS;
  for (let polls = 0; ; polls++) {
    const positions = await readPositions(session, trackers);
    const waiting = trackers.map(({ table }) => qualifiedName(table)).filter((name) => !Object.hasOwn(positions, name));
    if (waiting.length === 0) return positions;
    const message = `Capture has not yet begun for ${listNames(waiting)}.`;
    const hint = "Check that SQL Server Agent runs, and its capture job.";
    if (Date.now() > deadline) throw new RowferryError("source", message, { hint });
    if (polls === 4)
      session.emit({ type: "notice", level: "info", message: `${message} Waiting. If this lasts: ${hint}` });
    await sleep(FIRST_CAPTURE_POLL_MS, undefined, { signal: session.signal });
  }
}

function firstState(session: Session, job: Job, load: PassHeader): TableState {
  const { source, destination } = job;
  const loaded = load.jobs.some((each) => each.source === source && each.target === destination.name);
  const startedAt = Date.parse(load.startedAt);
  return {
    source,
    target: destination.name,
    outline: loaded ? outlineOf(job) : undefined,
    positions: {},
    seenAsOf: startedAt,
    comparedAt: startedAt,
    owesComparison: load.schemaDigest !== schemaDigest(session),
    rejected: [],
    commits: 0,
    written: 0,
    deleted: 0,
  };
}

const notLoaded = ({ source }: Job): Stop => ({
  code: "schema",
  message: `${source} is new since the load, so it is not in the target.`,
  remedy: "Run sync with --mend to copy it and follow it from then on.",
});

function checkSchema({ emit, outdated }: Session, { job, state, route }: TableSync): void {
  const now = outlineOf(job);
  const { added, stop } = state.outline
    ? compareOutlines(job, state.outline, now)
    : { added: [], stop: notLoaded(job) };
  const before = state.stopped?.code;
  if (before !== "gap") state.stopped = stopOfOutdated(job, outdated) ?? stop;
  // A column that was dropped and added again, or narrowed and widened again, has other values, and no change says so.
  if ((before === "schema" || before === "plan") && route.method !== "none") state.owesComparison = true;
  if (stop !== undefined || !isReordered(state.outline ?? now, now)) return;
  Object.assign(state, { outline: now, owesComparison: route.method !== "none" });
  const news = added.length > 0 ? listNames(added) : "a column that was replaced";
  emit({ type: "notice", level: "info", message: `Picking up ${news}, by comparing ${job.source} once.` });
}

/** Follows the tables from now on, and leaves all that came before to a comparison. */
export async function startAfresh(session: Session, tables: readonly TableSync[]): Promise<void> {
  const now = await awaitPositions(session, trackersOf(tables));
  for (const table of tables) {
    const names = trackersOf([table]).map((tracker) => qualifiedName(tracker.table));
    Object.assign(table.state, {
      outline: outlineOf(table.job),
      positions: Object.fromEntries(names.map((name) => [name, now[name]])),
      owesComparison: table.route.method !== "none" || table.state.outline === undefined,
      stopped: undefined,
    });
  }
}

/** Binds each job to its saved state, or to the load's position, and settles what has changed since. */
export async function openTables(
  session: Session,
  run: RunFolder,
  kept: Kept,
  load: PassHeader,
  trackers: readonly Tracker[],
): Promise<TableSync[]> {
  const { file } = kept;
  const saved = file.state.tables;
  const committed = (await session.target.rows?.changes?.saved(load.passId)) as
    ReadonlyMap<string, TableState> | undefined;
  const tables: TableSync[] = [];
  for (const job of session.jobs) {
    const name = nameOf(job);
    const route = routeOf(session.source, job, trackers);
    const inTarget = committed?.get(job.destination.name);
    const ahead = (inTarget?.commits ?? 0) - (saved[name]?.commits ?? 0);
    // A target that is behind our record was restored from a backup, so its own position counts. One that is ahead saw
    // us killed; the keys between its position and ours are in the queue.
    if (committed !== undefined && ahead < 0) delete saved[name];
    if (inTarget && ahead > 0 && saved[name]) saved[name] = { ...inTarget, positions: saved[name].positions };
    const isFirst = saved[name] === undefined && inTarget === undefined;
    const state = (saved[name] ??= inTarget ?? firstState(session, job, load));
    if (isFirst) {
      const names = new Set(route.watches.map(({ tracker }) => qualifiedName(tracker.table)));
      state.positions = Object.fromEntries(Object.entries(load.positions ?? {}).filter(([table]) => names.has(table)));
    }
    const queue = await KeyQueue.open(join(syncFolderOf(run), name), file.manifestOf(name));
    if (queue.hasLostKeys) {
      state.owesComparison = true;
      const message = `Queued changes of ${job.source} are gone from the state folder, so it is compared in full.`;
      session.emit({ type: "notice", level: "warning", message });
    }
    tables.push(new TableSync(session, kept, { job, route, state, queue }));
  }
  for (const table of tables) checkSchema(session, table);

  const unplaced = tables.filter(
    (table) =>
      table.state.stopped === undefined &&
      !trackersOf([table]).every((tracker) =>
        isPositionOf(tracker, table.state.positions[qualifiedName(tracker.table)]),
      ),
  );
  if (unplaced.length > 0) {
    const message = `No position is saved for the way that ${listNames(unplaced.map(({ job }) => job.source))} is followed now, so sync begins there with verify and repair.`;
    session.emit({ type: "notice", level: "info", message });
    await startAfresh(session, unplaced);
  }
  await file.save();
  return tables;
}
