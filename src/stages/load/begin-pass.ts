import { rm } from "node:fs/promises";
import type { Slice } from "../../model/connector.js";
import type { Emit, Finding } from "../../model/events.js";
import type { Inspection } from "../../model/target.js";
import { type PassHeader, STATE_FORMAT } from "../../runtime/pass.js";
import { withRetries } from "../../runtime/retry.js";
import type { Journal, RunFolder } from "../../runtime/run-folder.js";
import { TaskGroup } from "../../runtime/task-group.js";
import { tablesOf } from "../../shape/embed/resolve.js";
import { positionsBeforeLoad } from "../change-positions.js";
import { destinationsOf } from "../containers.js";
import { refuseAfterCutover } from "../cutover/record.js";
import { comparedTarget } from "../documents/compared-target.js";
import type { Feed } from "../documents/job-feed.js";
import type { LiveProgress } from "../progress.js";
import { noteRaised } from "../raised.js";
import { schemaDigest } from "../run-identity.js";
import type { Session } from "../session.js";
import { namePass } from "../stamp.js";
import { agreeOnCost, agreeOnReplacing, agreeOnSurplus } from "./agree.js";
import { overlappingRuns } from "./choose-pass.js";
import { feedsOf } from "./route.js";
import { SharedStaging } from "./shared-staging.js";

/**
 * Everything that can refuse comes first: consent, and the proof of keys. The journal begins last, so that a saved
 * pass always has a target that is ready and its own.
 */
export async function beginPass(
  session: Session,
  run: RunFolder,
  inspection: Inspection,
  progress: readonly LiveProgress[],
): Promise<Journal> {
  const { plan, jobs, source, target } = session;
  const replace = plan.write === "replace";
  if (!replace) await refuseAfterCutover(run);
  await agreeOnCost(session, inspection);
  if (replace && inspection.occupied.size > 0) await agreeOnReplacing(session, inspection);

  const name = namePass();
  try {
    const [positions, activity] = await Promise.all([positionsBeforeLoad(session), source.activity?.(tablesOf(jobs))]);
    const findings: Finding[] = [];
    const emit: Emit = (event) => {
      if (event.type === "finding") findings.push(event.finding);
      session.emit(event);
    };
    const feeds = feedsOf({ ...session, emit }, run, name);
    const staging = new SharedStaging({ ...session, emit }, { pass: name, folder: run.workFolder(name.passId) });
    const slices =
      plan.only === "schema"
        ? jobs.map(() => [])
        : await splitAll(session, feeds, staging, progress).finally(() => staging.close());
    const surplus = plan.write === "mirror" ? await agreeOnSurplus(session, inspection, feeds, slices) : [];

    for (const earlier of [run, ...(await overlappingRuns(session))]) await earlier.clear(name.passId);
    await target.rows?.ledger.forget();
    await target.prepare(destinationsOf(jobs), { replace });
    await noteRaised(session, destinationsOf(jobs));
    // Before the load, which then brings back any row that entered the source after its ids were read.
    for (const { container, documents } of surplus)
      await comparedTarget(target, container.destination).remove(container.destination, documents());

    const header: PassHeader = {
      format: STATE_FORMAT,
      ...name,
      source: source.identity,
      target: target.identity,
      write: plan.write,
      schemaDigest: schemaDigest(session),
      positions,
      activity,
      findings,
      deleted: surplus.map(({ container, count }) => [container.destination.name, count]),
      jobs: jobs.map((job, index) => ({
        source: job.source,
        target: job.destination.name,
        estimatedRows: progress[index].estimatedRows,
        slices: slices[index],
      })),
    };
    await target.rows?.ledger.begin(run.key, name.passId, header);
    return await run.begin(header);
  } catch (error) {
    await rm(run.workFolder(name.passId), { recursive: true, force: true });
    throw error;
  }
}

async function splitAll(
  session: Session,
  feeds: readonly Feed[],
  staging: SharedStaging,
  progress: readonly LiveProgress[],
): Promise<Slice[][]> {
  const slices: Slice[][] = [];
  async function split([index, feed]: [number, Feed]): Promise<void> {
    const table = progress[index];
    if (feed.scans) table.state = "scanning";
    const onScanned = (rows: number): void => void (table.rows = rows);
    const attempt = async (): Promise<Slice[]> => (await staging.split(index, onScanned)) ?? feed.split(onScanned);
    slices[index] = await withRetries(session, table.source, attempt);
    Object.assign(table, { state: "waiting", rows: 0, estimatedRows: feed.scans ? table.rows : table.estimatedRows });
  }
  const group = new TaskGroup(session);
  const all = [...feeds.entries()];
  // Each scan has its own buckets in memory.
  group.addEach(
    all.filter(([, { scans }]) => scans),
    1,
    split,
  );
  group.addEach(
    all.filter(([, { scans }]) => !scans),
    session.source.concurrency,
    split,
  );
  await group.settled();
  return slices;
}
