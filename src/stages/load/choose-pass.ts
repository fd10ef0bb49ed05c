import { RowferryError } from "../../model/errors.js";
import { listNames } from "../../model/nearest.js";
import type { Inspection } from "../../model/target.js";
import type { Pass } from "../../runtime/pass.js";
import { RunFolder } from "../../runtime/run-folder.js";
import { containersOf, unitOf } from "../containers.js";
import { schemaDigest } from "../run-identity.js";
import type { Session } from "../session.js";

/** The saved pass, if this command continues it or has nothing to add to it. */
export function passToContinue(session: Session, saved: Pass | undefined): Pass | undefined {
  const { write } = session.plan;
  if (saved === undefined || saved.header.schemaDigest !== schemaDigest(session)) return undefined;
  return write === undefined || (saved.finished === undefined && write === saved.header.write) ? saved : undefined;
}

/** Whether work that the pass counts as done is gone from the target, as when someone deleted a container. */
export async function hasLostWork(
  { jobs, target }: Session,
  pass: Pass,
  { occupied, absent }: Inspection,
): Promise<boolean> {
  if (absent?.size) return true;
  for (const { destination, jobs: members } of containersOf(jobs)) {
    if (target.durableWrites || target.rows !== undefined || pass.delivered.has(destination.name)) {
      const wrote = members.some((job) => pass.tallyOf(job).written > 0 || pass.rowsDone(job) > pass.tallyOf(job).read);
      if (wrote && !occupied.has(destination.name)) return true;
    } else {
      const { passId, jobs: saved } = pass.header;
      const all = members.flatMap((job) => saved[job].slices.map((_, slice) => [job, slice] as const));
      const isDone = ([job, slice]: (typeof all)[number]): boolean => pass.chunksOf(job).get(slice)?.done !== undefined;
      const [chunks, pending] = [all.filter(isDone), all.filter((chunk) => !isDone(chunk))];
      if ((await target.holdsChunks?.(destination, { passId, chunks, pending })) === false) return true;
    }
  }
  return false;
}

/** Saved runs that write to one of this run's containers. Once this run writes, what they recorded is no longer true. */
export async function overlappingRuns({ jobs, target, stateFolder }: Session): Promise<RunFolder[]> {
  const names = new Set(jobs.map(({ destination }) => destination.name));
  const overlapping = [];
  for (const run of await RunFolder.list(stateFolder)) {
    const header = (await run.read().catch(() => undefined))?.header;
    if (header?.target === target.identity && header.jobs.some((job) => names.has(job.target))) overlapping.push(run);
  }
  return overlapping;
}

/** The target holds something, and the plan has no write mode to say what becomes of it. */
export class TargetNotEmpty extends RowferryError {}

export async function targetNotEmpty(
  session: Session,
  saved: Pass | undefined,
  occupied: ReadonlySet<string>,
): Promise<TargetNotEmpty> {
  let why = `${session.stateFolder} has no record that this command put them there`;
  if (saved !== undefined) {
    why =
      saved.header.schemaDigest === schemaDigest(session)
        ? "some of what this command wrote there has gone"
        : "the source's schema or file has changed since they were written";
  } else if ((await overlappingRuns(session)).length > 0) {
    why = "they were written with another plan or source";
  }
  return new TargetNotEmpty(
    "refused",
    `${session.target.identity} already has ${unitOf(session)}s in ${listNames([...occupied])}, and ${why}.`,
    {
      hint: "Use --write upsert to add and overwrite by key, insert to add what is absent, mirror to also delete what the source lacks, or replace to start afresh.",
    },
  );
}
