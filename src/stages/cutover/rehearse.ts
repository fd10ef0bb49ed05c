import type { Tracker } from "../../model/changes.js";
import { RowferryError } from "../../model/errors.js";
import { totalOf } from "../../model/lists.js";
import { listNames } from "../../model/nearest.js";
import type { Plan } from "../../model/plan.js";
import { pause } from "../../runtime/pause.js";
import { tablesOf } from "../../shape/embed/resolve.js";
import type { Job } from "../../shape/job.js";
import { surveyTrackers } from "../change-positions.js";
import { destinationsOf } from "../containers.js";
import { type Session, withSession } from "../session.js";
import { surplusOf } from "../sync/compare.js";
import { type Route, routeOf } from "../sync/route.js";
import { verifyJobs } from "./compare.js";
import { type CutoverOptions, DEFAULT_QUIET_SECONDS } from "./course.js";
import { isComparedWhole } from "./following.js";
import { findOrphanBlockers } from "./lost-orphans.js";
import { otherWrites } from "./other-writers.js";
import { findStart, type Start } from "./start.js";

/** Before and after the quiet time, for the last changes, and once more at the switch. */
const PROOFS_IN_A_PAUSE = 4;
const LONGEST_PROOF_SECONDS = 600;
const POLL_MS = 200;

export interface Rehearsal {
  /** Nothing is known to block the cut-over. */
  readonly ok: boolean;
  readonly rehearsal: true;
  /** The sum of the parts. The time that people take to stop, answer and start is not in it. */
  readonly pauseSeconds: number;
  readonly parts: readonly { readonly title: string; readonly seconds: number }[];
  /** What the cut-over would ask to change. */
  readonly changes: readonly string[];
  readonly blockers: readonly string[];
  /** `inPause` is what the pause reads of it. */
  readonly tables: readonly {
    readonly source: string;
    readonly target: string;
    readonly inPause: "changed rows" | "all keys" | "all rows";
  }[];
}

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

type InPause = Rehearsal["tables"][number]["inPause"];

function readInPause(route: Route): InPause {
  return isComparedWhole(route) ? "all rows" : route.compares === "keys" ? "all keys" : "changed rows";
}

/** False if capture has not passed this moment in time. */
async function awaitCapture(
  { source, signal }: Session,
  trackers: readonly Tracker[],
  waitSeconds = Infinity,
): Promise<boolean> {
  const deadline = Date.now() + 1000 * Math.min(waitSeconds, LONGEST_PROOF_SECONDS);
  const passed = await source.changes?.barrier(trackers);
  while ((await passed?.()) === false) {
    if (Date.now() > deadline) return false;
    await pause(POLL_MS, [signal]);
    signal.throwIfAborted();
  }
  return true;
}

/** Times the reads of the pause that grow with the data. */
async function timeReads(session: Session, reads: ReadonlyMap<Job, InPause>): Promise<Rehearsal["parts"]> {
  const jobsWith = (...kinds: readonly InPause[]): Job[] =>
    [...reads].filter(([, kind]) => kinds.includes(kind)).map(([job]) => job);
  const names = (jobs: readonly Job[]): string => listNames(jobs.map((job) => job.source));
  const [tracked, byKeys, whole] = [jobsWith("changed rows", "all keys"), jobsWith("all keys"), jobsWith("all rows")];
  const parts = [{ title: "Count both sides", seconds: await timed(() => verifyJobs(session, tracked, "counts")) }];
  if (byKeys.length > 0) {
    const seconds = await timed(async () => {
      for (const job of byKeys) await surplusOf({ ...session, jobs: [job] }, job);
    });
    parts.push({ title: `Compare the keys of ${names(byKeys)}`, seconds });
  }
  if (whole.length > 0) {
    const seconds = 2 * (await timed(() => verifyJobs(session, whole, "full")));
    parts.push({ title: `Reload and verify ${names(whole)}`, seconds });
  }
  return parts;
}

async function rehearsePause(
  session: Session,
  start: Start,
  { trackers, reads }: { readonly trackers: readonly Tracker[]; readonly reads: ReadonlyMap<Job, InPause> },
  { quietSeconds = DEFAULT_QUIET_SECONDS, waitSeconds, repair }: CutoverOptions,
): Promise<Pick<Rehearsal, "parts" | "blockers">> {
  const { source, jobs } = session;
  const { sync, isSyncing } = start;
  const blockers: string[] = [];
  const proof = await timed(async () => {
    if (!(await awaitCapture(session, trackers, waitSeconds)))
      blockers.push(sync?.stall ?? "Capture has not passed the start of this rehearsal.");
  });
  const open = await source.retirement?.openWriters([...new Set(tablesOf(jobs))]);
  if (open !== undefined && "unproved" in open) blockers.push(open.unproved);
  const written = repair ? [] : await otherWrites(session, start);
  if (written.length > 0) blockers.push(written.join(" "));
  const lag = isSyncing ? (sync?.lagSeconds ?? 0) : 0;
  const parts = [
    { title: "Check that writes have paused", seconds: quietSeconds },
    { title: `Prove ${PROOFS_IN_A_PAUSE} times that capture has passed`, seconds: PROOFS_IN_A_PAUSE * proof },
    { title: "Apply and compare the last changes, going by the lag", seconds: 2 * lag },
    ...(await timeReads(session, reads)),
  ];
  return { parts, blockers };
}

async function reviewTarget({ target, jobs }: Session): Promise<Pick<Rehearsal, "changes" | "blockers">> {
  const adjustments = (await target.steady?.review(destinationsOf(jobs))) ?? [];
  const changes = adjustments.flatMap(({ proposal, fault }) => (fault ? [] : proposal));
  const outstanding = target.rows?.enforcement?.outstanding();
  if (outstanding) {
    changes.push(
      `Build unique indexes (${outstanding.uniqueIndexes}), set the sequences, enforce and validate constraints (${outstanding.constraints}), and remove the bookkeeping.`,
    );
  }
  return { changes, blockers: adjustments.flatMap(({ fault }) => fault ?? []) };
}

/** Predicts the pause by timing its reads, beside a sync that runs on. It changes nothing, not even the state folder. */
export function rehearse(plan: Plan, options: CutoverOptions = {}): Promise<Rehearsal> {
  return withSession(plan, { ...options, stateless: true }, async (opened) => {
    const start = await findStart(opened);
    if (start.record.switched)
      throw new RowferryError("refused", "This run has been cut over already.", { hint: "Leave out --rehearse." });
    const session: Session = { ...opened, stateFolder: opened.scratchFolder };
    const { source, jobs } = session;
    const trackers = await surveyTrackers(session);
    const reads = new Map(jobs.map((job) => [job, readInPause(routeOf(source, job, trackers))]));
    const { parts, blockers: ofPause } = source.changes
      ? await rehearsePause(session, start, { trackers, reads }, options)
      : { parts: [], blockers: [] };
    const { changes, blockers: ofTarget } = await reviewTarget(session);
    const blockers = [...(start.sync?.blockers ?? []), ...ofPause, ...ofTarget, ...(await findOrphanBlockers(session))];
    return {
      ok: blockers.length === 0,
      rehearsal: true,
      pauseSeconds: totalOf(parts, ({ seconds }) => seconds),
      parts,
      changes,
      blockers,
      tables: [...reads].map(([job, inPause]) => ({ source: job.source, target: job.destination.name, inPause })),
    };
  });
}
