import { hostname } from "node:os";
import type { Job, Worker } from "bullmq";
import { explainDiskError } from "../../model/disk-errors.js";
import { RowferryError } from "../../model/errors.js";
import { packError } from "../../runtime/carried-error.js";
import { pause } from "../../runtime/pause.js";
import { within } from "../../runtime/within.js";
import type { Session } from "../session.js";
import { type Assigned, type Board, LEASE_MS, type Pulse, PULSE_MS, tasksQueue } from "./board.js";
import type { Assignment } from "./briefing.js";
import { LocalCrew } from "./local-crew.js";
import type { Outbox } from "./outbox.js";
import type { Tell } from "./task.js";

export const WORKER_NAME = `${hostname()}:${process.pid}`;

/** Half of them are being read, while the others wait for the target. */
const TASKS_PER_LANE = 2;
const STOP_PATIENCE_MS = 3000;
/** The coordinator counts how often a task was lost. */
const TAKEOVER = { lockDuration: LEASE_MS, stalledInterval: LEASE_MS / 5, maxStalledCount: 1_000_000 };

/** Another worker will do what this one leaves. */
const leaving = (why: string): RowferryError => new RowferryError("target", why, { transient: true });

/** One worker's part in one start of a run. It ends when the coordinator withdraws or falls silent, or the session ends. */
export class Shift {
  /** Tasks that it has finished. */
  done = 0;
  readonly #session: Session;
  readonly #board: Board;
  readonly #outbox: Outbox;
  readonly #start: string;
  readonly #running = new Set<Promise<void>>();
  #pulse: Pulse | undefined;
  #lease: NodeJS.Timeout | undefined;
  #taker: Worker<Assigned> | undefined;

  constructor(session: Session, board: Board, outbox: Outbox, start: string) {
    this.#session = session;
    this.#board = board;
    this.#outbox = outbox;
    this.#start = start;
  }

  get began(): boolean {
    return this.#lease !== undefined;
  }

  /** Ends by throwing the reason. */
  async work(assignment: Assignment, pulse: Pulse): Promise<never> {
    const { signal, abort } = this.#session;
    const bytesLeft = (): number => this.#pulse?.bytesLeft ?? 0;
    const crew = await LocalCrew.start(this.#session, { assignment, bytesLeft, allowance: pulse.allowance });
    this.#lease = setTimeout(() => abort(leaving("The coordinator has fallen silent.")), LEASE_MS);
    try {
      for (; !signal.aborted; await pause(PULSE_MS / 2, [signal])) {
        const here = { type: "here", name: WORKER_NAME, lanes: crew.lanes, tasks: this.#running.size } as const;
        this.#outbox.send(here).catch(abort);
        await this.#listen(crew);
      }
      throw signal.reason;
    } catch (error) {
      abort(error);
      throw error;
    } finally {
      clearTimeout(this.#lease);
      await within(STOP_PATIENCE_MS, Promise.allSettled([this.#taker?.pause(true), ...this.#running]));
      await Promise.all([crew.close(), this.#taker && this.#board.server.release(this.#taker)]);
    }
  }

  async #listen(crew: LocalCrew): Promise<void> {
    const { server } = this.#board;
    // The lease decides how long the queue may fail.
    const postings = await this.#board.postings().catch(() => undefined);
    if (postings === undefined) return;
    const pulse = postings.find(({ notice }) => notice.start === this.#start)?.pulse;
    if (pulse === undefined) throw leaving("The run has ended.");
    if (pulse.at !== this.#pulse?.at) this.#lease?.refresh();
    this.#pulse = pulse;
    if (!pulse.workers.includes(this.#outbox.id) || this.#session.signal.aborted) return;
    const allowed = crew.allow(pulse.allowance).catch(this.#session.abort);
    const concurrency = crew.lanes * TASKS_PER_LANE;
    if (this.#taker !== undefined) return void (this.#taker.concurrency = concurrency);
    await allowed;
    const take = (job: Job<Assigned>): Promise<void> => {
      const work: Promise<void> = this.#do(crew, job).finally(() => this.#running.delete(work));
      this.#running.add(work);
      return work;
    };
    this.#taker = await server.worker(tasksQueue(this.#start), take, { ...TAKEOVER, concurrency }, this.#session);
  }

  async #do(crew: LocalCrew, { data: { id, task, group }, attemptsStarted }: Job<Assigned>): Promise<void> {
    const { signal, abort, scratchFolder } = this.#session;
    const outbox = this.#outbox;
    const tell: Tell = (report) => {
      const message = { type: "report", id, report } as const;
      if (report.bytes !== undefined) return outbox.send(message).then(() => outbox.room(signal));
      if (report.type === "read") outbox.send(message).catch(abort);
      else outbox.add(message);
    };
    let failure: unknown;
    try {
      // The coordinator knows how far the first taker came, and gives out the rest as a new task.
      if (attemptsStarted > 1) throw leaving("A worker was lost.");
      signal.throwIfAborted();
      await crew.run(task, tell, { group });
      this.done++;
    } catch (error) {
      failure = explainDiskError(signal.aborted ? signal.reason : error, scratchFolder);
      if (failure instanceof RowferryError && failure.code === "cancelled")
        failure = leaving(`The worker ${WORKER_NAME} was stopped.`);
    }
    try {
      await outbox.send({ type: "ended", id, error: failure === undefined ? undefined : packError(failure) });
    } catch (error) {
      abort(error);
      // Unless the coordinator has heard of its end, a task must stay in the queue, to be taken over.
      if (this.#taker) await this.#board.server.release(this.#taker);
    }
  }
}
