import type { Positions } from "../../model/changes.js";
import { formatCount, plural } from "../../model/format.js";
import { totalOf } from "../../model/lists.js";
import { listNames } from "../../model/nearest.js";
import type { Job } from "../../shape/job.js";
import { schemaDigest } from "../run-identity.js";
import { EXAMPLES } from "../verify/examine.js";
import { differencesIn, type TableVerdict } from "../verify/result.js";
import { isSound } from "../verify/verdict.js";
import { verifySession } from "../verify/verify.js";
import {
  awaitsKeyComparison,
  countsOf,
  describeFault,
  figuresOf,
  settle,
  type Suspects,
  verifyJobs,
} from "./compare.js";
import { type Course, Halt } from "./course.js";
import type { Following } from "./following.js";
import { findOrphanBlockers, orphanBlockers } from "./lost-orphans.js";

const VALID_FOR_MS = 24 * 3_600_000;

export const HOW_TO_REPAIR =
  "To have these rewritten, and what the source lacks deleted, run cutover with --repair. rowferry verify lists them.";

/** A verification holds for a day, if the source can still name the rows that changed since. */
export async function isVerified(course: Course, following: Following): Promise<boolean> {
  const { verified } = course.record;
  if (!course.isDone("verify") || verified?.schemaDigest !== schemaDigest(course.session)) return false;
  return Date.now() - Date.parse(verified.at) < VALID_FOR_MS && following.reachesBackTo(verified.positions);
}

/** The verdicts, without the differences that are only changes on their way. */
async function verifyInUse(
  { session }: Course,
  following: Following,
  jobs: readonly Job[],
  since: Positions,
): Promise<Map<Job, TableVerdict>> {
  const verdicts = await following.meanwhile(() => verifyJobs(session, jobs, "full"));
  const listIsCut = totalOf([...verdicts.values()], ({ differences }) => differences.length) >= EXAMPLES;
  const suspects: Suspects = new Map();
  for (const [job, verdict] of verdicts) {
    const { differences } = verdict;
    const deferred = awaitsKeyComparison(following, job, { kind: "extra" }) ? verdict.extra : 0;
    const listed = differences.filter((each) => !awaitsKeyComparison(following, job, each));
    const allKnown = !listIsCut || differencesIn(verdict) - deferred <= listed.length;
    if (allKnown && differences.every(({ id }) => id !== undefined))
      suspects.set(job, new Map(differences.map((each) => [each.id as string, each])));
  }
  const examined = [...suspects.keys()];
  await settle(session, following, suspects, since);
  for (const job of examined) {
    const differences = [...(suspects.get(job)?.values() ?? [])];
    verdicts.set(job, { ...(verdicts.get(job) as TableVerdict), ...countsOf(differences), differences });
  }
  return verdicts;
}

async function conclude(course: Course, tables: readonly TableVerdict[], orphans: readonly string[]): Promise<void> {
  course.count(tables.map((table) => ({ ...figuresOf(table), compared: table.compared, rechecked: 0 })));
  const faulty = tables.filter((table) => !isSound(table));
  if (faulty.length > 0) throw new Halt("blocked", [...faulty.map(describeFault), HOW_TO_REPAIR, ...orphans]);
  if (orphans.length > 0) throw new Halt("blocked", orphans);
  if (tables.length === 0) return;
  const checked = tables.filter(({ independent }) => independent.state === "passed").length;
  const figures = checked > 0 ? ` The server's own figures agree for ${formatCount(checked)} of them.` : "";
  const rows = totalOf(tables, ({ compared }) => compared);
  await course.note(`No difference in ${plural(rows, "row")} of ${plural(tables.length, "table")}.${figures}`);
}

/** For a source that cannot change. */
export async function verifyAtRest(course: Course): Promise<void> {
  const { session, options } = course;
  const mirrored = { ...session, plan: { ...session.plan, write: "mirror" as const } };
  const { tables, findings } = await verifySession(options.repair ? mirrored : session, { repair: options.repair });
  await conclude(course, tables, orphanBlockers(session, findings));
}

export async function verifyWhileInUse(course: Course, following: Following): Promise<void> {
  const { session, record, options } = course;
  const { follower, tracked, untracked } = following;
  record.verified = undefined;
  // Taken first: all that is older is then applied, and all that is newer is compared again later.
  const positions = await follower.positions();
  await following.catchUp({ compare: true, reloadKeyless: true });
  const verdicts = await verifyInUse(course, following, tracked, positions);

  const damaged = [...verdicts].filter(([, verdict]) => differencesIn(verdict) > 0);
  if (options.repair && damaged.length > 0) {
    const found = damaged.map(([, verdict]) => describeFault(verdict));
    const message = `--repair rewrites what differs, and deletes what the source lacks:\n  ${found.join("\n  ")}`;
    await following.meanwhile(() => course.ask({ kind: "change", message }));
    const jobs = damaged.map(([job]) => job);
    for (const { job, state } of follower.tables) if (jobs.includes(job)) state.owesComparison = true;
    await following.catchUp();
    for (const [job, verdict] of await verifyInUse(course, following, jobs, positions)) verdicts.set(job, verdict);
    await course.note(...found.map((fault) => `Repaired ${fault}`));
  }
  await conclude(course, [...verdicts.values()], await following.meanwhile(() => findOrphanBlockers(session)));
  if (untracked.length > 0) {
    const names = listNames(untracked.map(({ source }) => source));
    await course.note(`Not every change of ${names} can be seen, so that is reloaded and verified in the pause.`);
  }
  record.verified = { positions, schemaDigest: schemaDigest(session), at: new Date().toISOString() };
}
