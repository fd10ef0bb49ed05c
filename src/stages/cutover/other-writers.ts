import type { DocumentBatch } from "../../model/batch.js";
import type { Json } from "../../model/connector.js";
import { plural } from "../../model/format.js";
import { withRetries } from "../../runtime/retry.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import type { Job } from "../../shape/job.js";
import { RUN_PROPERTIES } from "../../shape/names.js";
import { documentId } from "../../values/document-batch.js";
import { surveyTrackers } from "../change-positions.js";
import { type Container, containersOf, unitOf } from "../containers.js";
import { countOwn, countsAfter, isOwn, type Seal, Seals } from "../seals.js";
import type { Session } from "../session.js";
import { type Route, routeOf } from "../sync/route.js";
import { describeFault, verifyJobs } from "./compare.js";
import type { Start } from "./start.js";

const STAMP = Buffer.from(`"${RUN_PROPERTIES[0]}"`);

const WHAT_TO_DO =
  "Going on could overwrite or delete that, so the cut-over has stopped. Stop what writes to the target, and copy to the source what is to be kept; rowferry verify lists the differences. To have the rest undone, run cutover with --repair.";

/** What shows that something else has written to a container. */
interface Sign {
  readonly container: Container;
  readonly seal: Seal | undefined;
  readonly sentence: string;
  readonly hasLostRows?: boolean;
}

/** Whether the cut-over makes the job's documents equal to the source by a comparison, which undoes any other write. */
export const isMirrored = ({ method, compares }: Route): boolean => method === "none" || compares !== undefined;

function* ownLines(container: Container, batch: DocumentBatch): Iterable<Buffer> {
  for (let index = 0; index < batch.count; index++) {
    if (container.idPrefixes === undefined || isOwn(container, documentId(batch, index)))
      yield batch.bytes.subarray(batch.offsets[index], batch.offsets[index + 1]);
  }
}

async function isWrittenSince({ target }: Session, container: Container, mark: Json): Promise<boolean> {
  const { destination } = container;
  if (target.rows !== undefined) return (await target.rows.changes?.isWrittenSince(destination, mark)) ?? false;
  if (target.changeFeed === undefined) return (await target.changeMark?.(destination)) !== mark;
  const feed = await target.changeFeed(destination.name);
  if (!feed.knows(mark)) return true;
  for await (const { documents } of feed.read(mark)) if ([...ownLines(container, documents)].length > 0) return true;
  return false;
}

/** None where no document has our stamp, since the plan or the target then leaves it out. */
async function countUnstamped({ target, plan }: Session, container: Container): Promise<number> {
  if (target.rows !== undefined || plan.metadata === false) return 0;
  let [stamped, unstamped] = [0, 0];
  for (const slice of await target.split(container.destination)) {
    for await (const batch of target.scan(container.destination, slice)) {
      for (const line of ownLines(container, batch)) {
        if (line.includes(STAMP)) stamped++;
        else unstamped++;
      }
    }
  }
  return stamped > 0 ? unstamped : 0;
}

async function brokenSeal(session: Session, container: Container, seal: Seal | undefined): Promise<Sign | undefined> {
  if (seal === undefined) return undefined;
  const { name, expires, blueprint } = container.destination;
  const since = `${seal.at.slice(0, 19)}Z`;
  if (seal.count !== undefined) {
    const count = await countOwn(session, container);
    const hasLostRows = count < seal.count && !expires && blueprint === undefined;
    const sentence = `${name} holds ${plural(count, unitOf(session))}, and rowferry left ${plural(seal.count, unitOf(session))} of the source there at ${since}.`;
    if (count > seal.count || hasLostRows) return { container, seal, sentence, hasLostRows };
  }
  if (seal.mark === undefined || !(await isWrittenSince(session, container, seal.mark))) return undefined;
  return { container, seal, sentence: `${name} was written to after rowferry's last write, at ${since}.` };
}

async function missingStamps(session: Session, container: Container): Promise<Sign | undefined> {
  const count = await countUnstamped(session, container);
  const sentence = `${container.destination.name} has ${plural(count, "document")} without ${RUN_PROPERTIES[0]}.`;
  return count > 0 ? { container, seal: undefined, sentence } : undefined;
}

/** A sign stops nothing where the source has the same rows, as after a test that was cleaned up. */
async function judge(session: Session, signs: readonly Sign[]): Promise<string[]> {
  const found: string[] = [];
  for (const { container, sentence, hasLostRows } of signs) {
    const jobs = container.jobs.map((job) => session.jobs[job]);
    const verdicts = [...(await verifyJobs(session, jobs, "full")).values()];
    const faults = verdicts.filter(({ missing, extra, different }) => extra + different + (hasLostRows ? missing : 0));
    if (faults.length > 0) found.push(sentence, ...faults.map(describeFault));
  }
  return found.length === 0 ? [] : ["Something else has written to the target.", ...found, WHAT_TO_DO];
}

async function signsIn(
  session: Session,
  containers: readonly Container[],
  look: (container: Container) => Promise<Sign | undefined>,
): Promise<Sign[]> {
  const signs: Sign[] = [];
  for (const container of containers) {
    const sign = await withRetries(session, container.destination.name, () => look(container));
    if (sign !== undefined) signs.push(sign);
  }
  return signs;
}

/** Says what others have written to these jobs' containers, by the seals alone. Nothing of ours may write meanwhile. */
export async function otherWritesTo(session: Session, run: RunFolder, jobs: readonly Job[]): Promise<string[]> {
  const seals = await Seals.open(run);
  const containers = containersOf(session.jobs).filter((each) =>
    each.jobs.some((at) => jobs.includes(session.jobs[at])),
  );
  return judge(
    session,
    await signsIn(session, containers, (each) => brokenSeal(session, each, seals.of(each.destination))),
  );
}

/** Says what others have written anywhere in the target. It changes nothing, and a sync may be running. */
export async function otherWrites(opened: Session, { run, load, sync }: Start): Promise<string[]> {
  const session = { ...opened, stateFolder: opened.scratchFolder };
  const { source, target, jobs } = session;
  const [seals, trackers] = [await Seals.open(run), await surveyTrackers(session)];
  const { at = "", mismatches = [] } = load.finished ?? {};
  const journalled = seals.wereSaved || sync !== undefined ? undefined : countsAfter(session, load, mismatches);
  const { occupied } = await target.inspect(
    containersOf(jobs).map(({ destination }) => destination),
    { replace: false },
  );
  const containers = containersOf(jobs).filter(({ destination }) => occupied.has(destination.name));

  const signs = await signsIn(session, containers, async (container) => {
    const { destination } = container;
    const seal = journalled ? { at, count: journalled.get(destination) } : seals.of(destination);
    const sign = await brokenSeal(session, container, seal);
    // A sync seals what others wrote beside it along with its own writes.
    const isProved = seal?.mark !== undefined && sync === undefined;
    if (sign !== undefined || isProved) return sign;
    const mirrored = container.jobs.some((job) => isMirrored(routeOf(source, jobs[job], trackers)));
    return mirrored ? missingStamps(session, container) : undefined;
  });
  // A sync that has written meanwhile broke the seal first.
  const now = journalled ? undefined : await Seals.open(run);
  const stands = ({ container, seal }: Sign): boolean =>
    seal === undefined || now === undefined || now.of(container.destination)?.at === seal.at;
  return judge(session, signs.filter(stands));
}
