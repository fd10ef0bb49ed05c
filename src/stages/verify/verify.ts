import { rm } from "node:fs/promises";
import { join } from "node:path";
import { RowferryError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import { totalOf } from "../../model/lists.js";
import { describeLoss } from "../../model/losses.js";
import type { Plan } from "../../model/plan.js";
import { RunFolder } from "../../runtime/run-folder.js";
import { TaskGroup } from "../../runtime/task-group.js";
import { VERSION } from "../../runtime/version.js";
import { containersOf } from "../containers.js";
import { bytesLeftOf, hasCrew, onQueue, startCrew } from "../crew/start-crew.js";
import { refuseAfterCutover } from "../cutover/record.js";
import { reportFindings, withoutRepeatedFindings } from "../findings.js";
import { checkSource } from "../load/check-source.js";
import { withProgress } from "../progress.js";
import { runKey, schemaDigest } from "../run-identity.js";
import { Seals } from "../seals.js";
import { type Session, type StageOptions, withSession } from "../session.js";
import { namePass, stamped } from "../stamp.js";
import { countQueriesOf, lossesOf, recallLoad } from "./background.js";
import { compareCounts, compareSample } from "./cheap-levels.js";
import { refuseRepairWithoutIds } from "./content-ids.js";
import { EXAMPLES } from "./examine.js";
import { compareInFull, type FullRun, sourceMarks } from "./full.js";
import { startRecording } from "./recording.js";
import { agreeOnRemoving, agreeOnReshaping, type Damaged, needsRewriting, repairAll } from "./repair.js";
import type { TableVerdict, VerifyLevel, VerifyResult } from "./result.js";
import { scannerOf, type VerifyAssignment } from "./scan-unit.js";
import { type Scope, scopeOf, TARGET_READS_AT_ONCE, type Turns, turnsOf } from "./scope.js";
import { openStores, type Stores } from "./stores.js";
import { isSound, verdictOn } from "./verdict.js";

const CONTAINERS_AT_ONCE = 8;

export interface VerifyOptions extends StageOptions {
  /** A Redis or PostgreSQL address. Both sides are then read by the workers on that queue. */
  readonly queue?: string;
  /** Default `full`, or `sample` with `ids`. */
  readonly level?: VerifyLevel;
  /** Rewrites what is missing or different. If the plan's `write` is `mirror`, it also deletes what is extra. */
  readonly repair?: boolean;
  /** The sample, in place of a random one: document ids by `Schema.Table`. An id may be one that should be gone. */
  readonly ids?: Readonly<Record<string, readonly string[]>>;
}

/**
 * Compares the plan's target with its source. It needs no saved state, and changes nothing unless asked to repair.
 *
 * ```ts
 * const { ok, verdict } = await verify({ source: { connection: "shop.bacpac" }, target: { connection: "out/" } });
 * ```
 */
export async function verify(plan: Plan, options: VerifyOptions = {}): Promise<VerifyResult> {
  if (levelOf(options) !== "full" && options.queue !== undefined)
    throw new RowferryError("usage", "Only the level full has work for a queue.", { hint: "Leave out --queue." });
  return withSession(
    plan,
    options,
    onQueue(options.queue, (session) => verifySession(session, options)),
  );
}

/** `verify`, in a session that is open. */
export async function verifySession(
  unwatched: Session,
  options: Pick<VerifyOptions, "level" | "repair" | "ids">,
): Promise<VerifyResult> {
  const level = levelOf(options);
  const startedAt = new Date();
  const found = new Map<string, Finding>();
  // A table that is read twice says the same things twice.
  const opened = { ...unwatched, emit: withoutRepeatedFindings(unwatched.emit, found) };
  // The stamp counts towards a document's size, and a repair writes it.
  const pass = namePass();
  const session = stamped(opened, pass);
  const { jobs, emit } = session;
  const stores = await openStores(session);
  reportFindings(await checkSource({ ...session, plan: { ...session.plan, write: undefined } }), emit);
  const planDigest = await runKey(session);
  const run = new RunFolder(session.stateFolder, planDigest);
  if (options.repair && session.plan.addIds === false) refuseRepairWithoutIds();
  if (options.repair) await refuseAfterCutover(run);

  const folder = level === "full" ? join(run.path, "verify") : join(session.scratchFolder, "verify");
  const turns = turnsOf(session);
  const rows = totalOf(jobs, ({ selection }) => selection.table.estimatedRows ?? Infinity);
  // Where slices cannot be shared out, another thread can still do the digests.
  const sharing = level === "full" && hasCrew(session);
  const recording = startRecording(level === "full" && !sharing ? rows : 0);
  const containers = containersOf(jobs);
  const scopes = containers.map((container) => scopeOf(session, container, { turns, stores, recording, folder }));
  const shared: FullRun = {
    findings: [...found.values()],
    edition: `${VERSION} ${schemaDigest(session)}`,
    examples: { left: EXAMPLES },
    sourceMark: sourceMarks(session),
  };
  const progress = scopes.flatMap((scope) => scope.progress);
  const crew = sharing ? await crewOfScanners(session, scopes, turns, { stage: "verify", pass, folder }) : undefined;
  const verdicts = await withProgress(emit, "verify", progress, () =>
    level === "full"
      ? verifyInFull(
          session,
          stores,
          scopes.map((scope) => ({ ...scope, crew })),
          shared,
          options.repair ? run : undefined,
        )
      : mapContainers(session, scopes, (scope) => verifyCheaply(scope, level, shared, options.ids)),
  ).finally(() => Promise.all([recording.close(), crew?.close()]));
  // A finished scan is never used again.
  await rm(folder, { recursive: true, force: true });

  return conclude(session, run, { level, startedAt, planDigest, scopes, verdicts, findings: [...found.values()] });
}

interface Work {
  readonly level: VerifyLevel;
  readonly startedAt: Date;
  readonly planDigest: string;
  readonly scopes: readonly Scope[];
  readonly verdicts: readonly (readonly TableVerdict[])[];
  readonly findings: Finding[];
}

async function conclude(session: Session, run: RunFolder, work: Work): Promise<VerifyResult> {
  const { jobs, source, target, emit } = session;
  const { level, startedAt, planDigest, scopes, verdicts, findings } = work;
  const { tables, load } = await recallLoad(run, verdicts.flat());
  const ok = tables.every(isSound);
  const unit = source.documents ? "document" : "row";
  const verdict = verdictOn(level, tables, unit);
  emit({ type: "detail", message: verdict.join(" ") });
  return {
    ok,
    level,
    unit,
    verdict,
    source: source.identity,
    target: target.identity,
    planDigest,
    startedAt: startedAt.toISOString(),
    finishedAt: new Date().toISOString(),
    seconds: (Date.now() - startedAt.getTime()) / 1000,
    tables,
    countQueries: scopes.flatMap(({ sides }) => sides.map(({ job }) => countQueriesOf(job, session))),
    losses: [...tables.flatMap(({ losses = [] }) => losses.map(describeLoss)), ...lossesOf(jobs, findings)],
    findings,
    load,
  };
}

function levelOf({ ids, repair, level = ids === undefined ? "full" : "sample" }: VerifyOptions): VerifyLevel {
  if (!["counts", "sample", "full"].includes(level))
    throw new RowferryError("usage", `There is no level "${level}".`, { hint: "Use counts, sample or full." });
  if (ids !== undefined && level !== "sample")
    throw new RowferryError("usage", `Chosen ids make a sample, so the level cannot be ${level}.`);
  if (!repair || level === "full") return level;
  throw new RowferryError("usage", `A repair has to find every difference, which the level ${level} does not.`, {
    hint: "Leave out --level.",
  });
}

function crewOfScanners(
  session: Session,
  scopes: readonly Scope[],
  turns: Turns,
  assignment: VerifyAssignment,
): Promise<Scope["crew"]> {
  const progress = scopes.flatMap((scope) => scope.progress);
  const sizes = scopes.flatMap(({ sides }) => sides.map(({ job }) => job.estimatedDocumentBytes));
  return startCrew(session, {
    assignment,
    perform: scannerOf(scopes),
    // A row has two sides.
    bytesLeft: () => 2 * bytesLeftOf(progress, sizes),
    onLanes(lanes) {
      turns.sourceReads.concurrency = lanes;
      turns.targetReads.concurrency = Math.max(TARGET_READS_AT_ONCE, lanes);
    },
  });
}

async function verifyCheaply(
  scope: Scope,
  level: "counts" | "sample",
  run: FullRun,
  ids: VerifyOptions["ids"],
): Promise<readonly TableVerdict[]> {
  const tables = await (level === "counts" ? compareCounts(scope) : compareSample(scope, run, ids));
  for (const [member, table] of scope.progress.entries())
    Object.assign(table, { state: "done", rows: tables[member].expected });
  return tables;
}

async function mapContainers<Item, T>(
  session: Session,
  items: readonly Item[],
  work: (item: Item) => Promise<T>,
  sizeOf: (item: Item) => number = () => 0,
): Promise<T[]> {
  const results: T[] = [];
  const group = new TaskGroup(session);
  // The largest first, so that the round trips of the small ones pass meanwhile.
  const bySize = [...items.entries()].sort(([, a], [, b]) => sizeOf(b) - sizeOf(a));
  group.addEach(bySize, CONTAINERS_AT_ONCE, async ([index, item]) => (results[index] = await work(item)));
  await group.settled();
  return results;
}

async function verifyInFull(
  session: Session,
  stores: Stores,
  scopes: readonly Scope[],
  run: FullRun,
  /** Set to repair. */
  repairing: RunFolder | undefined,
): Promise<(readonly TableVerdict[])[]> {
  const compared = await mapContainers(
    session,
    scopes,
    async (scope) => ({
      scope,
      comparison: await compareInFull(scope, run),
    }),
    ({ destination }) => destination.estimatedBytes,
  );
  confirmTotals(session, compared);
  const deleting = session.plan.write === "mirror";
  const damaged = compared.filter(
    ({ comparison }) => repairing && (needsRewriting(comparison, deleting) || (deleting && comparison.strays > 0)),
  );
  await agreeOnReshaping(session, damaged);
  if (deleting) await agreeOnRemoving(session, damaged);
  if (damaged.length > 0) await stores.prepare(damaged.map(({ scope }) => scope.destination));

  const seals = repairing && (await Seals.open(repairing));
  const sealed = damaged.filter(({ scope }) => seals?.of(scope.destination) !== undefined);
  for (const { scope } of sealed) await seals?.break(scope.destination);
  const repairs = await repairAll(session, damaged, deleting, CONTAINERS_AT_ONCE);
  // Rows that the source lacks and that the repair has spared must still show.
  const countOf = ({ comparison }: Damaged): number => totalOf(comparison.tables, ({ expected }) => expected);
  await seals?.renew(session, new Map(sealed.map((each) => [each.scope.destination, countOf(each)])));
  const again = { ...run, examples: { left: EXAMPLES }, sourceMark: sourceMarks(session) };
  return mapContainers(session, compared, async (each) => {
    const before = each.comparison.tables;
    const mended = repairs.get(each);
    if (mended === undefined) return before;
    const { rewritten, removed } = mended;
    const after = await compareInFull(each.scope, again);
    return after.tables.map((table, member) => {
      const { missing, extra, different, differences, resumed } = before[member];
      const sparesGone = deleting ? Math.max(0, each.comparison.spares[member] - after.spares[member]) : 0;
      const done = { rewritten: rewritten[member], removed: removed[member] + sparesGone };
      return { ...table, resumed, repair: { missing, extra, different, ...done, differences } };
    });
  });
}

/** Rows that a reader skips are absent from both sides of the comparison, so the source is asked whether any were. */
function confirmTotals({ source }: Session, compared: readonly Damaged[]): void {
  const totals = compared.flatMap(({ scope, comparison: { scans } }) =>
    scope.sides.flatMap(({ job: { selection } }, member) => {
      const rows = (scans.source.rows[member] ?? 0) + (scans.source.passedOver[member] ?? 0);
      return selection.filter === undefined ? [[selection.table, rows] as const] : [];
    }),
  );
  source.confirmTotals?.(new Map(totals));
}
