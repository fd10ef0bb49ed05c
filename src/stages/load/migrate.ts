import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Finding, RunEvent } from "../../model/events.js";
import { plural } from "../../model/format.js";
import type { Plan, WriteMode } from "../../model/plan.js";
import type { Inspection, WriteKind } from "../../model/target.js";
import type { Pass, PassHeader } from "../../runtime/pass.js";
import { withRetries } from "../../runtime/retry.js";
import { type Journal, RunFolder } from "../../runtime/run-folder.js";
import { canBeFollowed } from "../change-positions.js";
import { destinationsOf, inspectTarget, unitOf } from "../containers.js";
import { onQueue } from "../crew/start-crew.js";
import { tablesWithLostOrphans } from "../documents/embed-orphans.js";
import { keylessFindings } from "../documents/keyless-documents.js";
import { reportFindings } from "../findings.js";
import { type LiveProgress, progressAtStart, withProgress } from "../progress.js";
import { findLosses } from "../rows/find-losses.js";
import { runKey } from "../run-identity.js";
import { type Counts, countsAfter, Seals } from "../seals.js";
import { type Session, type StageOptions, withSession } from "../session.js";
import { beginPass } from "./begin-pass.js";
import { checkSource } from "./check-source.js";
import { hasLostWork, passToContinue, targetNotEmpty } from "./choose-pass.js";
import { AT_REST, checkCounts, checkSourceAtRest } from "./final-checks.js";
import { savedPass, withLedger } from "./ledger.js";
import { gatherRejects } from "./rejects.js";
import { type MigrateResult, tableResults } from "./result.js";
import { runChunks } from "./run-chunks.js";

const WRITE_KINDS: Record<WriteMode, WriteKind> = {
  insert: "insert",
  upsert: "upsert",
  mirror: "upsert",
  replace: "create",
};

export interface MigrateOptions extends StageOptions {
  /** A Redis or PostgreSQL address. The chunks are then done by the workers on that queue. */
  readonly queue?: string;
  /** Called before anything is created, unless an earlier run is continued or has done it all. */
  readonly onNewRun?: () => void;
}

/**
 * Loads the plan's source into its target. After any interruption, calling it again goes on where it stopped.
 *
 * ```ts
 * const result = await migrate({ source: { connection: "shop.bacpac" }, target: { connection: "out/" } });
 * ```
 */
export async function migrate(plan: Plan, options: MigrateOptions = {}): Promise<MigrateResult> {
  const startedAt = performance.now();
  const findings: Finding[] = [];
  const onEvent = (event: RunEvent): void => {
    if (event.type === "finding") findings.push(event.finding);
    options.onEvent?.(event);
  };
  const stage = async (session: Session): Promise<MigrateResult> => {
    reportFindings(await checkSource(session), session.emit);
    const run = new RunFolder(session.stateFolder, await runKey(session));
    const { earlier, inspection } = await findStartingPoint(session, run);
    if (earlier === undefined) options.onNewRun?.();
    const resumed = session.jobs.map((_, job) => earlier?.rowsDone(job) ?? 0);
    const alreadyDone = earlier?.finished !== undefined;
    const pass = alreadyDone ? earlier : await load(session, run, inspection, earlier);
    // The state folder may be a new one.
    if (alreadyDone && session.target.rows !== undefined) await gatherRejects(session, run, pass);
    const finalised = pass.finished?.finalised;
    reportFindings([...(pass.finished?.findings ?? []), ...(finalised?.findings ?? [])], session.emit);

    const tables = tableResults(pass, resumed);
    const countMismatches = pass.finished?.mismatches ?? [];
    const rejectsFile = tables.some(({ rejected }) => rejected > 0) ? run.rejectsFile : undefined;
    const orphaned = tablesWithLostOrphans(session, [...findings, ...(pass.header.findings ?? [])]);
    const allArrived =
      rejectsFile === undefined &&
      orphaned.length === 0 &&
      countMismatches.length === 0 &&
      finalised?.complete !== false;
    const sourceChanged = session.plan.source.accept?.includes("changes") ? [] : (pass.finished?.unfollowed ?? []);
    const ok = allArrived && sourceChanged.length === 0;
    session.emit({
      type: "detail",
      message: `Run ${pass.header.runId} ended: ${JSON.stringify({ ok, tables, countMismatches })}`,
    });
    return {
      ok,
      allArrived,
      sourceChanged,
      orphaned,
      runId: pass.header.runId,
      alreadyDone,
      seconds: (performance.now() - startedAt) / 1000,
      tables,
      countMismatches,
      findings,
      rejectsFile,
      losses: pass.losses,
      untranslatedFile: await saveUntranslated(run, findings),
    };
  };
  return withSession(plan, { ...options, onEvent }, onQueue(options.queue, stage));
}

/** The load that a sync begins with. It expects the source to change, and leaves a table's constraints for later. */
export async function loadForSync(
  session: Session,
  run: RunFolder,
  onBegun: (header: PassHeader) => void,
): Promise<Pass> {
  const { earlier, inspection } = await findStartingPoint(session, run);
  return load(session, run, inspection, earlier, { onBegun });
}

async function saveUntranslated(run: RunFolder, findings: readonly Finding[]): Promise<string | undefined> {
  const definitions = findings.flatMap((finding) => finding.definitions ?? []);
  if (definitions.length === 0) return undefined;
  const path = join(run.path, "not-translated.sql");
  await writeFile(
    path,
    definitions.map(({ name, sql }) => `-- ${name.replace(/\s/g, " ")}\n${sql.trim()}\nGO\n\n`).join(""),
    { mode: 0o600 },
  );
  return path;
}

async function findStartingPoint(
  session: Session,
  run: RunFolder,
): Promise<{ earlier?: Pass; inspection: Inspection }> {
  const { plan, target, emit } = session;
  const saved = await savedPass(session, run);
  const earlier = passToContinue(session, saved);
  if (earlier !== undefined) {
    const inspection = await target.inspect(destinationsOf(session.jobs), { replace: false });
    if (!(await hasLostWork(session, earlier, inspection))) {
      reportFindings(inspection.findings, emit);
      return { earlier, inspection };
    }
    emit({
      type: "notice",
      level: "warning",
      message: `Some ${unitOf(session)}s that run ${earlier.header.runId} wrote are gone from the target, so it cannot be continued.`,
    });
  } else if (saved !== undefined && saved.finished === undefined) {
    emit({
      type: "notice",
      level: "warning",
      message: `The unfinished run ${saved.header.runId} had another write mode, schema or source file, so it cannot be continued.`,
    });
  }
  const inspection = await inspectTarget(session);
  reportFindings(inspection.findings, emit);
  if (plan.write === undefined && plan.only !== "schema" && inspection.occupied.size > 0)
    throw await targetNotEmpty(session, saved, inspection.occupied);
  reportFindings(await keylessFindings(session, inspection.occupied), emit);
  reportFindings(await findLosses(session), emit);
  return { inspection };
}

async function resumePass(
  session: Session,
  run: RunFolder,
  pass: Pass,
  progress: readonly LiveProgress[],
): Promise<Journal> {
  const rows = progress.reduce((total, { resumed }) => total + resumed, 0);
  session.emit({
    type: "notice",
    level: "info",
    message: `Going on with run ${pass.header.runId}: ${plural(rows, "row")} done before.`,
  });
  reportFindings(pass.header.findings ?? [], session.emit);
  await session.target.prepare(destinationsOf(session.jobs), { replace: false });
  return run.resume(pass);
}

/** Where the load was not counted, a row that moved in the source may have been read twice. One without a key is not. */
async function seal(session: Session, run: RunFolder, counts: Counts, wasCounted: boolean): Promise<void> {
  const keyed = new Set(session.jobs.filter(({ id }) => id.template).map(({ destination }) => destination));
  const sure = [...counts].map(([each, count]) => [each, wasCounted || !keyed.has(each) ? count : undefined] as const);
  await (await Seals.open(run)).renew(session, new Map(sure));
}

async function load(
  session: Session,
  run: RunFolder,
  inspection: Inspection,
  earlier: Pass | undefined,
  sync?: { onBegun(header: PassHeader): void },
): Promise<Pass> {
  const progress = session.jobs.map((job, index): LiveProgress => {
    if (earlier === undefined) return progressAtStart(job);
    const rows = earlier.rowsDone(index);
    const { estimatedRows } = earlier.header.jobs[index];
    return { ...progressAtStart(job), estimatedRows, rows, resumed: rows, rejected: earlier.tallyOf(index).rejected };
  });
  return withProgress(session.emit, "load", progress, async () => {
    const local = await (earlier === undefined
      ? beginPass(session, run, inspection, progress)
      : resumePass(session, run, earlier, progress));
    const { rows } = session.target;
    const journal = withLedger(session, local, rows?.ledger);
    const { pass } = journal;
    try {
      sync?.onBegun(pass.header);
      const { write = "replace" } = pass.header;
      const appends = write === "insert" && session.plan.target.append && session.jobs.every(({ id }) => !id.template);
      const kind = appends ? "create" : WRITE_KINDS[write];
      await runChunks({ session, run, journal, kind, progress });
      const withRows = session.plan.only !== "schema" && sync === undefined;
      const { findings, unfollowed } = withRows ? await checkSourceAtRest(session, pass) : AT_REST;
      const finalised = sync ? undefined : rows && (await withRetries(session, rows.identity, () => rows.finalise()));
      await gatherRejects(session, run, pass);
      const mismatches = withRows ? await checkCounts(session, pass) : [];
      if (canBeFollowed(session)) await seal(session, run, countsAfter(session, pass, mismatches), withRows);
      const at = new Date().toISOString();
      await journal.record({ type: "finished", at, mismatches, findings, unfollowed, finalised });
    } finally {
      await journal.close();
    }
    await rm(run.workFolder(pass.header.passId), { recursive: true, force: true });
    return pass;
  });
}
