import pLimit, { type LimitFunction } from "p-limit";
import { withRetries } from "../../runtime/retry.js";
import { TaskGroup } from "../../runtime/task-group.js";
import { isSettled } from "../documents/settled-slice.js";
import { type Container, containersOf, destinationsOf } from "../containers.js";
import { bytesLeftOf, startCrew } from "../crew/start-crew.js";
import type { Crew } from "../crew/task.js";
import { needsWholeScan } from "../documents/shape-slice.js";
import { gatherer, type Secure } from "./gatherer.js";
import { ChunkBook, type Load } from "./chunk-book.js";
import type { ChunkReport, ChunkTask } from "./chunk.js";

/** Each container has its own throughput, so many are fed at once. */
const TABLES_AT_ONCE = 32;
/** Those that are read, and those that wait for their parents or for the target. */
const TABLES_UNDER_WAY = 4 * TABLES_AT_ONCE;
/** To finish a small table is mostly to wait, for a disk or a round trip. */
const FINISHING_AT_ONCE = 8;
/** Chunks that have been read and wait for the target hold memory, so only this many are open for each lane. */
const OPEN_CHUNKS_PER_LANE = 64;

/** Positions `0..count-1`, each far from those just before, so that input sorted by partition key reaches all partitions. */
export function scattered(count: number): number[] {
  const phase = (position: number): number => (position * 0.6180339887498949) % 1;
  const lanes = Math.ceil(Math.sqrt(count));
  const laneLength = Math.ceil(count / lanes);
  const rank = (position: number): number => (position % laneLength) + phase(Math.floor(position / laneLength));
  return Array.from({ length: count }, (_, position) => position).sort((a, b) => rank(a) - rank(b));
}

/** Runs every chunk that is not done, and has the target finish each container when its chunks are. */
export async function runChunks(load: Load): Promise<void> {
  const { session, run, journal, kind, progress } = load;
  const { runId, passId, startedAt } = journal.pass.header;
  const sizes = session.jobs.map((job) => job.estimatedDocumentBytes);
  const openChunks = pLimit(1);
  const crew = await startCrew<ChunkTask, ChunkReport>(session, {
    assignment: { stage: "load", pass: { runId, passId, startedAt }, kind, run: [session.stateFolder, run.key] },
    bytesLeft: () => bytesLeftOf(progress, sizes),
    onLanes: (lanes) => (openChunks.concurrency = Math.max(4, lanes) * OPEN_CHUNKS_PER_LANE),
  });
  await deliverAll(load, crew, openChunks).finally(() => crew.close());
}

async function deliverAll(load: Load, crew: Crew<ChunkTask, ChunkReport>, openChunks: LimitFunction): Promise<void> {
  const { session, journal } = load;
  const tables = pLimit(TABLES_AT_ONCE);
  const deliveries = pLimit(session.target.destinationsAtOnce ?? FINISHING_AT_ONCE);

  /** Resolves when the chunk has been read. The wait for the target goes on in `group`. */
  function startChunk(job: number, slice: number, group: TaskGroup, secure?: Secure): Promise<void> {
    const scanned = session.target.rows === undefined && needsWholeScan(session, session.jobs[job]);
    const staged = scanned && !isSettled(journal.pass.header.jobs[job].slices[slice]);
    const placing = { group: String(job), staged };
    return new Promise((read) => {
      const work = openChunks(() =>
        withRetries(session, session.jobs[job].source, async () => {
          session.signal.throwIfAborted();
          await new ChunkBook(load, job, slice).keep(
            (task, tell) => crew.run(task, (report) => (report.type === "read" ? read() : tell(report)), placing),
            secure,
          );
        }),
      );
      group.add(work.finally(read));
    });
  }

  async function runJob(job: number, secure?: Secure): Promise<void> {
    const chunks = journal.pass.chunksOf(job);
    const { slices } = journal.pass.header.jobs[job];
    const waiting = (session.target.gathering ? [...slices.keys()] : scattered(slices.length))
      .filter((slice) => chunks.get(slice)?.done === undefined)
      .reverse();
    const group = new TaskGroup(session);
    let reading = 0;
    const fillLanes = (allRead: () => void): void => {
      for (; reading < crew.lanes && waiting.length > 0 && !session.signal.aborted; reading++)
        void startChunk(job, waiting.pop() as number, group, secure).then(() => (reading--, fillLanes(allRead)));
      if (reading === 0) allRead();
    };
    await tables(() => new Promise<void>(fillLanes));
    await group.settled();
  }

  async function runContainer({ destination, jobs }: Container): Promise<void> {
    if (!journal.pass.delivered.has(destination.name)) {
      await Promise.all(destination.after?.map(delivery) ?? []);
      const group = new TaskGroup(session);
      const { passId, jobs: saved } = journal.pass.header;
      const chunks = jobs.flatMap((job) => saved[job].slices.map((_, slice) => [job, slice] as const));
      const secure = gatherer(load, destination, chunks, group);
      group.addEach(jobs, TABLES_UNDER_WAY, (job) => runJob(job, secure));
      await group.settled();
      const skipped = await deliveries(() => {
        session.signal.throwIfAborted();
        const finish = (): Promise<ReadonlyMap<number, number>> =>
          session.target.finish(destination, { passId, kind: load.kind, chunks });
        return session.target.rows === undefined ? finish() : withRetries(session, destination.name, finish);
      });
      await journal.record({ type: "delivered", target: destination.name, skipped: [...skipped] });
    }
    await session.target.tidy?.(destination);
    for (const job of jobs) load.progress[job].state = "done";
  }

  const containers = new Map(containersOf(session.jobs).map((container) => [container.destination.name, container]));
  const started = new Map<string, Promise<void>>();
  function delivery(name: string): Promise<void> {
    const running = started.get(name) ?? runContainer(containers.get(name) as Container);
    started.set(name, running);
    return running;
  }

  const all = new TaskGroup(session);
  // The largest first: the run cannot end before it does, and the round trips of the small ones pass meanwhile.
  const bySize = destinationsOf(session.jobs).sort((a, b) => b.estimatedBytes - a.estimatedBytes);
  all.addEach(bySize, TABLES_UNDER_WAY, ({ name }) => delivery(name));
  await all.settled();
}
