import { join } from "node:path";
import type { Positions } from "../../model/changes.js";
import type { CutoverTable } from "../../model/cutover.js";
import { formatCount } from "../../model/format.js";
import type { Job } from "../../shape/job.js";
import type { Session } from "../session.js";
import { compareIds } from "../verify/compare-ids.js";
import { type Difference, differencesIn, keyText, type TableVerdict, type VerifyLevel } from "../verify/result.js";
import { verifySession } from "../verify/verify.js";
import type { Following } from "./following.js";

const IDS_AT_ONCE = 20_000;
/** Once a table has this many, the rest of its ids are passed over. */
export const MOST_SUSPECTS = 50_000;
const ROUNDS = 3;

/** By job, what differed for each id. */
export type Suspects = Map<Job, Map<string, Difference>>;

/** The follower goes on using the session's own scratch folder. */
const narrowed = (session: Session, jobs: readonly Job[]): Session => ({
  ...session,
  jobs,
  scratchFolder: join(session.scratchFolder, "cutover"),
});

export async function verifyJobs(
  session: Session,
  jobs: readonly Job[],
  level: VerifyLevel,
): Promise<Map<Job, TableVerdict>> {
  if (jobs.length === 0) return new Map();
  const { tables } = await verifySession(narrowed(session, jobs), { level });
  const verdictOn = ({ source, destination }: Job): TableVerdict =>
    tables.find((table) => table.source === source && table.target === destination.name) as TableVerdict;
  return new Map(jobs.map((job) => [job, verdictOn(job)]));
}

export function figuresOf(verdict: TableVerdict): Omit<CutoverTable, "compared" | "rechecked"> {
  const { source, target, expected, actual, missing, extra, different } = verdict;
  return { source, target, expected, actual, missing, extra, different };
}

/** Compares the rows that changed after the positions, and counts them by job. */
export async function compareChanged(
  session: Session,
  { follower, tracked }: Following,
  positions: Positions,
): Promise<{ suspects: Suspects; compared: Map<Job, number> }> {
  const suspects: Suspects = new Map();
  const compared = new Map<Job, number>();
  let waiting: { job: Job; ids: Set<string> } | undefined;
  const flush = async (): Promise<void> => {
    if (waiting === undefined) return;
    const { job, ids } = waiting;
    waiting = undefined;
    compared.set(job, (compared.get(job) ?? 0) + ids.size);
    const own = suspects.get(job) ?? new Map<string, Difference>();
    if (own.size >= MOST_SUSPECTS) return;
    for (const [id, difference] of await compareIds(narrowed(session, [job]), [...ids])) own.set(id, difference);
    if (own.size > 0) suspects.set(job, own);
  };
  for await (const { job, ids } of follower.changedSince(positions)) {
    if (!tracked.includes(job)) continue;
    if (waiting !== undefined && (waiting.job !== job || waiting.ids.size >= IDS_AT_ONCE)) await flush();
    waiting ??= { job, ids: new Set() };
    for (const id of ids) waiting.ids.add(id);
  }
  await flush();
  return { suspects, compared };
}

/** A row deleted under a method that sees no deletes stays until the comparison of keys, which the pause repeats. */
export function awaitsKeyComparison({ follower }: Following, job: Job, { kind }: Pick<Difference, "kind">): boolean {
  return kind === "extra" && follower.tables.some((table) => table.job === job && table.route.compares === "keys");
}

/**
 * While the application writes, a row may differ only because its change is on the way. This leaves the suspects that
 * still differ and have not changed since the positions. Those that have are compared again later.
 */
export async function settle(
  session: Session,
  following: Following,
  suspects: Suspects,
  since: Positions,
): Promise<void> {
  const isSettled = (): boolean => {
    for (const [job, own] of suspects) {
      for (const [id, difference] of own) if (awaitsKeyComparison(following, job, difference)) own.delete(id);
      if (own.size === 0) suspects.delete(job);
    }
    return suspects.size === 0;
  };
  for (let round = 1; !isSettled(); round++) {
    await following.catchUp();
    for await (const { job, ids } of following.follower.changedSince(since, { eager: true }))
      for (const id of ids) suspects.get(job)?.delete(id);
    if (isSettled() || round === ROUNDS) return;
    for (const [job, own] of suspects) suspects.set(job, await compareIds(narrowed(session, [job]), [...own.keys()]));
  }
}

export function countsOf(differences: Iterable<Difference>): Record<Difference["kind"], number> {
  const counts = { missing: 0, extra: 0, different: 0 };
  for (const { kind } of differences) counts[kind]++;
  return counts;
}

type Fault = Pick<TableVerdict, "source" | "missing" | "extra" | "different" | "differences"> &
  Partial<Pick<TableVerdict, "independent">>;

export function faultsOf(suspects: Suspects): (Fault & { readonly target: string })[] {
  return Array.from(suspects, ([{ source, destination }, own]) => ({
    source,
    target: destination.name,
    ...countsOf(own.values()),
    differences: [...own.values()].slice(0, 1),
  }));
}

export function describeFault(fault: Fault): string {
  const { source, differences } = fault;
  if (differencesIn(fault) === 0)
    return `${source}: the server's own figures do not agree with the target. rowferry verify shows which.`;
  const counts = (["missing", "extra", "different"] as const)
    .filter((kind) => fault[kind] > 0)
    .map((kind) => `${formatCount(fault[kind])} ${kind}`);
  const [example] = differences;
  const reason = example?.reason === undefined ? "." : `: ${example.reason}`;
  return `${source}: ${counts.join(", ")}${example === undefined ? "" : `, such as ${keyText(example)}`}${reason}`;
}
