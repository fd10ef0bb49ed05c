import type { LimitFunction } from "p-limit";
import { RowferryError } from "../../model/errors.js";
import type { Plan } from "../../model/plan.js";
import type { Catalog } from "../../model/schema.js";
import type { Job } from "../../shape/job.js";
import type { LoadAssignment } from "../load/chunk.js";
import type { StagingAssignment } from "../load/stage-task.js";
import { schemaDigest } from "../run-identity.js";
import { type Session, type SessionOptions, withSession } from "../session.js";
import type { VerifyAssignment } from "../verify/scan-unit.js";
import { sharingOf } from "./allowance.js";
import type { Perform } from "./task.js";

export type Assignment = StagingAssignment | LoadAssignment | VerifyAssignment;

/** What another thread or machine needs to do a stage's tasks, and to prove that it has the same source and target. */
export interface Briefing {
  readonly plan: Plan;
  /** Spares reading it again. */
  readonly catalog?: Catalog;
  readonly learnt: readonly (readonly [string, unknown])[];
  readonly jobs: readonly string[];
  readonly marks: Marks;
  readonly assignment: Assignment;
}

interface Marks {
  readonly source: string;
  readonly schema: string;
  readonly target: string;
}

const nameOf = ({ source, destination, selection, id }: Job): string =>
  JSON.stringify([source, destination.name, selection.filter, id.prefix]);

async function marksOf(session: Session): Promise<Marks> {
  const { source, target } = session;
  return {
    source: source.contentDigest ?? (await source.sharing?.fingerprint?.()) ?? source.identity,
    schema: schemaDigest(session),
    target: (await sharingOf(session)?.fingerprint?.()) ?? target.identity,
  };
}

export async function briefingOf(session: Session, assignment: Assignment): Promise<Briefing> {
  const { plan, catalog, jobs, context } = session;
  const learnt = [...(context.learnt ?? [])];
  return { plan, catalog, learnt, jobs: jobs.map(nameOf), marks: await marksOf(session), assignment };
}

/** `readers` are the turns at reading the source. */
export async function performerOf(session: Session, assignment: Assignment, readers: LimitFunction): Promise<Perform> {
  if (assignment.stage === "staging")
    return (await import("../load/stage-task.js")).sliceStager(session, assignment, readers) as Perform;
  return assignment.stage === "load"
    ? ((await import("../load/chunk.js")).chunkRunner(session, assignment, readers) as Perform)
    : ((await (await import("../verify/scan-unit.js")).unitScanner(session, assignment)) as Perform);
}

/** Opens a second copy of the briefed stage's session. It keeps no state, and the events of its opening are no news. */
export function withBriefedSession<T>(
  { plan, catalog, learnt, jobs: names, marks }: Briefing,
  options: SessionOptions,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  let open = false;
  const onEvent: SessionOptions["onEvent"] = (event) => void (open && options.onEvent?.(event));
  return withSession(plan, { ...options, onEvent, stateless: true, catalog, learnt }, async (opened) => {
    const byName = new Map(opened.jobs.map((job) => [nameOf(job), job]));
    const session = { ...opened, jobs: names.flatMap((name) => byName.get(name) ?? []) };
    const own = await marksOf(session);
    const { source, target } = session;
    if (own.source !== marks.source) throw elsewhere(`${source.identity} is not the run's source.`, "--from");
    if (own.target !== marks.target) throw elsewhere(`${target.identity} is not the run's target.`, "--to");
    if (own.schema !== marks.schema)
      throw elsewhere(`The tables of ${source.identity} are not those that the run began with.`, "--from");
    open = true;
    return work(session);
  });
}

function elsewhere(message: string, flag: string): RowferryError {
  return new RowferryError("refused", message, {
    hint: `A worker needs the same server, or the same files on a shared disk. Check its environment, or give it ${flag}.`,
  });
}
