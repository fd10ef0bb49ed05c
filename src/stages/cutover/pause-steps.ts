import type { Positions } from "../../model/changes.js";
import { formatDuration, plural } from "../../model/format.js";
import { totalOf } from "../../model/lists.js";
import { listNames } from "../../model/nearest.js";
import { qualifiedName } from "../../model/schema.js";
import { pause } from "../../runtime/pause.js";
import { withRetries } from "../../runtime/retry.js";
import { tablesOf } from "../../shape/embed/resolve.js";
import type { Job } from "../../shape/job.js";
import type { Session } from "../session.js";
import { isSound } from "../verify/verdict.js";
import { compareChanged, describeFault, faultsOf, figuresOf, MOST_SUSPECTS, settle, verifyJobs } from "./compare.js";
import { type Course, DEFAULT_QUIET_SECONDS, Halt } from "./course.js";
import type { Following } from "./following.js";
import { isMirrored, otherWritesTo } from "./other-writers.js";
import type { CutoverRecord } from "./record.js";
import { HOW_TO_REPAIR } from "./verify-step.js";

/** What a round of catching up takes is what is left for the pause. */
const NEAR_ZERO_SECONDS = 60;

/** The source at one moment, as capture and the server's counters show it. */
export interface Mark {
  readonly positions: Positions;
  readonly activity: readonly string[] | undefined;
}

const verifiedOf = ({ record }: Course): NonNullable<CutoverRecord["verified"]> =>
  record.verified as NonNullable<CutoverRecord["verified"]>;

/** A difference here was not there at the full verification, so that has to be done again. */
function blockedBy(course: Course, faults: readonly string[]): Halt {
  course.record.verified = undefined;
  return new Halt("blocked", [...faults, HOW_TO_REPAIR]);
}

/** Compares what changed since the verification, again and again, until that is as quick as it will get. */
export async function catchUp(course: Course, following: Following): Promise<void> {
  const { session, record } = course;
  let rows = 0;
  for (let before = Infinity; ;) {
    const startedAt = performance.now();
    const positions = await following.follower.positions();
    await following.catchUp();
    const { suspects, compared } = await following.meanwhile(() =>
      compareChanged(session, following, verifiedOf(course).positions),
    );
    const comparedAll = [...suspects.values()].every(({ size }) => size < MOST_SUSPECTS);
    await settle(session, following, suspects, positions);
    if (suspects.size > 0) throw blockedBy(course, faultsOf(suspects).map(describeFault));
    if (comparedAll) record.verified = { ...verifiedOf(course), positions };
    await course.save();
    rows += totalOf([...compared.values()], (count) => count);
    const seconds = (performance.now() - startedAt) / 1000;
    if (seconds < NEAR_ZERO_SECONDS || seconds > 0.8 * before) break;
    before = seconds;
  }
  await following.catchUp();
  const lag = formatDuration(following.follower.status().lagSeconds);
  await course.note(`No difference in ${plural(rows, "row")} that changed since. The lag is ${lag}.`);
}

export function readActivity({ source, jobs }: Session): Promise<string[] | undefined> {
  return source.activity?.(tablesOf(jobs)) ?? Promise.resolve(undefined);
}

export async function activeSince(session: Session, before: readonly string[] | undefined): Promise<string[]> {
  const now = await readActivity(session);
  return tablesOf(session.jobs)
    .filter((_, index) => now?.[index] !== before?.[index])
    .map(qualifiedName);
}

/** A transaction that commits after the switch would be lost, so where that cannot be ruled out the cut-over waits. */
async function openWriters(session: Session): Promise<readonly string[]> {
  const { source, jobs } = session;
  const found = await withRetries(session, source.identity, async () =>
    source.retirement?.openWriters([...new Set(tablesOf(jobs))]),
  );
  if (found !== undefined && "unproved" in found) throw new Halt("waiting", [found.unproved]);
  return found?.writers ?? [];
}

/** Why the source is not at rest since the mark, if it is not. */
async function unrestSince({ session }: Course, following: Following, mark: Mark): Promise<string | undefined> {
  // Before the proof: a transaction that commits in between is then seen one way or the other.
  const writers = await openWriters(session);
  await following.catchUp();
  const tables = new Set([
    ...(await following.writtenSince(mark.positions)),
    ...(await activeSince(session, mark.activity)),
  ]);
  if (tables.size > 0) return `Writes have reached ${listNames([...tables])}.`;
  return writers.length > 0 ? `A transaction that has written is still open in ${listNames(writers)}.` : undefined;
}

/** No answer stands in for the check. Returns the mark since which nothing was written. */
export async function awaitPause(course: Course, following: Following): Promise<Mark> {
  const { session, record } = course;
  const { quietSeconds = DEFAULT_QUIET_SECONDS } = course.options;
  // Nobody is to stop an application for a pause that cannot be proved.
  await openWriters(session);
  const message = `Pause everything that writes to ${session.source.identity} now, and keep it paused. Reads may go on. Answer once that is done; it is then checked.`;
  await following.meanwhile(() => course.ask({ kind: "pause", message }));
  for (const { deadline } = course; ;) {
    const startedAt = new Date().toISOString();
    await following.catchUp();
    const mark = { positions: await following.follower.positions(), activity: await readActivity(session) };
    await following.meanwhile(() => pause(quietSeconds * 1000, [session.signal]));
    const unrest = await unrestSince(course, following, mark);
    if (unrest === undefined) {
      Object.assign(record, { pause: { startedAt }, activity: mark.activity });
      await course.note(
        `Nothing was written for ${formatDuration(quietSeconds)}.`,
        ...(await blindSpots(session, following)),
      );
      return mark;
    }
    if (Date.now() > deadline) throw new Halt("waiting", [`The source is not paused. ${unrest}`]);
    session.emit({ type: "notice", level: "warning", message: `${unrest} Waiting for that to stop.` });
  }
}

async function blindSpots({ source }: Session, { untracked }: Following): Promise<string[]> {
  if (untracked.length === 0 || source.documents !== undefined || (await source.changeMark?.()) !== undefined)
    return [];
  const names = listNames(untracked.map((job) => job.source));
  return [
    `This login cannot read the server's counts of writes, so an update of ${names} shows only in its comparison.`,
  ];
}

export async function drain(course: Course, following: Following): Promise<void> {
  const { untracked, follower } = following;
  const mirrored = follower.tables.filter(({ route }) => isMirrored(route)).map(({ job }) => job);
  const written = course.options.repair ? [] : await otherWritesTo(course.session, course.run, mirrored);
  if (written.length > 0) throw new Halt("blocked", written);
  await following.catchUp({ compare: true, reloadKeyless: true });
  const proved = follower.tables.some(({ route }) => route.watches.length > 0);
  await course.note(
    ...(proved ? ["Capture has passed the last commit, and every change is applied."] : []),
    ...(untracked.length > 0 ? [`Reloaded ${listNames(untracked.map(({ source }) => source))}.`] : []),
  );
}

export async function haltOnUnrest(course: Course, following: Following, mark: Mark): Promise<void> {
  const unrest = await unrestSince(course, following, mark);
  if (unrest !== undefined) throw new Halt("waiting", [`The source did not stay paused. ${unrest}`]);
}

export async function finalCheck(course: Course, following: Following, mark: Mark): Promise<void> {
  const { session } = course;
  const { suspects, compared } = await compareChanged(session, following, verifiedOf(course).positions);
  const whole = await verifyJobs(session, following.untracked, "full");
  const verdicts = new Map([...(await verifyJobs(session, following.tracked, "counts")), ...whole]);
  const rechecked = (job: Job): number => whole.get(job)?.compared ?? compared.get(job) ?? 0;
  course.count(Array.from(verdicts, ([job, verdict]) => ({ ...figuresOf(verdict), rechecked: rechecked(job) })));
  course.count(
    faultsOf(suspects).map(({ source, target, missing, extra, different }) => ({
      source,
      target,
      missing,
      extra,
      different,
    })),
  );

  const unsound = [...verdicts].filter(([job, verdict]) => !isSound(verdict) && !suspects.has(job));
  const faults = [...faultsOf(suspects), ...unsound.map(([, verdict]) => verdict)];
  if (faults.length > 0) {
    // A writer that was missed explains a difference, and casts no doubt on the verification.
    await haltOnUnrest(course, following, mark);
    throw blockedBy(course, faults.map(describeFault));
  }
  const rows = totalOf([...verdicts.values()], ({ expected }) => expected);
  const again = plural(totalOf(session.jobs, rechecked), "row");
  await course.note(`Both sides hold ${plural(rows, "row")}. No difference in the ${again} compared again.`);
}
