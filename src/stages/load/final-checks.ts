import pLimit from "p-limit";
import type { Finding } from "../../model/events.js";
import { listNames } from "../../model/nearest.js";
import { onlyDeletes } from "../../model/only-deletes.js";
import { qualifiedName } from "../../model/schema.js";
import { addTally, type CountMismatch, emptyTally, type Pass } from "../../runtime/pass.js";
import { tablesOf } from "../../shape/embed/resolve.js";
import { canBeFollowed } from "../change-positions.js";
import { containersOf } from "../containers.js";
import type { Session } from "../session.js";

/** Holds each container's count against what the pass says that it wrote. */
export async function checkCounts({ jobs, target, plan }: Session, pass: Pass): Promise<CountMismatch[]> {
  if (onlyDeletes(plan.target)) return [];
  const { write } = pass.header;
  const limit = pLimit(target.destinationsAtOnce ?? 4);
  const mismatches = await limit.map(containersOf(jobs), async ({ destination, jobs: members, idPrefixes }) => {
    const { written, skipped, rejected } = members.reduce(
      (total, job) => addTally(total, pass.tallyOf(job)),
      emptyTally(),
    );
    const expected = written + skipped;
    const keepsOthers = write === "insert" || write === "upsert" || (write === "mirror" && idPrefixes !== undefined);
    const most = keepsOthers ? Infinity : expected + (write === "mirror" ? rejected : 0);
    const actual = await target.count(destination);
    return actual < expected || actual > most ? [{ target: destination.name, expected, actual }] : [];
  });
  return mismatches.flat();
}

export interface Unrest {
  readonly findings: readonly Finding[];
  /** The tables that changed, where no saved position leads to those changes and the plan does not accept them. */
  readonly unfollowed?: readonly string[];
}

export const AT_REST: Unrest = { findings: [] };

/** Fails if the source knows of more rows than were read, and tells if it was written to during the pass. */
export async function checkSourceAtRest(session: Session, pass: Pass): Promise<Unrest> {
  const { jobs, source } = session;
  const whole = [...jobs.entries()].filter(([, { selection }]) => selection.filter === undefined);
  source.confirmTotals?.(new Map(whole.map(([index, { selection }]) => [selection.table, pass.tallyOf(index).read])));

  // The changes are this run's own.
  if (onlyDeletes(session.plan.target) && source.identity === session.target.identity) return AT_REST;
  const tables = tablesOf(jobs);
  const now = await source.activity?.(tables);
  const { activity, positions = {} } = pass.header;
  const changed = [...new Set(tables.filter((_, index) => now?.[index] !== activity?.[index]).map(qualifiedName))];
  if (changed.length === 0) return AT_REST;
  const keyless = new Set(tablesOf(jobs.filter(({ id }) => id.template === undefined)).map(qualifiedName));
  const isFollowed = (name: string): boolean =>
    canBeFollowed(session) && Object.hasOwn(positions, name) && !keyless.has(name);
  const unfollowed = changed.filter((name) => !isFollowed(name));
  const message = `The source changed during the load (${listNames(changed)}). Its parts were read at different moments, so the copy may lack some changes. A restart of its server can look the same.`;
  const remedy =
    unfollowed.length === 0
      ? "Run rowferry sync with the same plan or flags: it goes on from where the load began."
      : `No saved position leads to the changes of ${listNames(unfollowed)}. Stop the writers, then run again with --write mirror.`;
  const findings = [{ severity: "warning", code: "source-changed", message, remedy } as const];
  return session.plan.source.accept?.includes("changes") ? { findings } : { findings, unfollowed };
}
