import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Queue, Worker } from "bullmq";
import pLimit from "p-limit";
import { messageOf, RowferryError } from "../../model/errors.js";
import { plural } from "../../model/format.js";
import type { Plan } from "../../model/plan.js";
import { pause } from "../../runtime/pause.js";
import { withRetries } from "../../runtime/retry.js";
import { VERSION } from "../../runtime/version.js";
import type { Session } from "../session.js";
import { type Allowance, wholeAllowance } from "./allowance.js";
import {
  type Assigned,
  type Board,
  type Envelope,
  LEASE_MS,
  type Message,
  type Notice,
  PULSE_MS,
  reportsQueue,
  tasksQueue,
} from "./board.js";
import { briefingOf } from "./briefing.js";
import type { CrewOptions, LocalCrew } from "./local-crew.js";
import { type Member, Roster } from "./roster.js";
import { AwayTasks, type Crew, type Placing, type Tell } from "./task.js";

const REPORTS_AT_ONCE = 32;
const STAGED_AT_ONCE = 8;
/** How long the queue may fail, and how long a run waits before it says that it has no worker. */
const PATIENCE_MS = { queue: 5 * 60_000, worker: 3000 };

export interface QueueCrewOptions extends CrewOptions {
  readonly board: Board;
  /** Without secrets. */
  readonly plan: Plan;
  readonly names: Pick<Notice, "run" | "target">;
  /** For staged documents, which are on this machine. */
  readonly local: LocalCrew;
}

/** Puts tasks on the queue, hears what the workers report, and divides the plan's caps among them. */
export class QueueCrew implements Crew {
  readonly #session: Session;
  readonly #options: QueueCrewOptions;
  readonly #start = randomBytes(8).toString("hex");
  readonly #away = new AwayTasks();
  readonly #roster = new Roster((member, message) => this.#hear(member, message));
  readonly #stagedTurns = pLimit(STAGED_AT_ONCE);
  readonly #closing = new AbortController();
  #tasks: Queue<Assigned> | undefined;
  #listener: Worker<Envelope> | undefined;
  #pulsing: Promise<void> | undefined;
  #staged = 0;
  #aloneSince = performance.now();

  static async start(session: Session, options: QueueCrewOptions): Promise<QueueCrew> {
    const crew = new QueueCrew(session, options);
    await crew.#open().catch((error) => crew.close().then(() => Promise.reject(error)));
    return crew;
  }

  private constructor(session: Session, options: QueueCrewOptions) {
    this.#session = session;
    this.#options = options;
  }

  /** Some more than the workers read at once, so that none waits for the queue. */
  get lanes(): number {
    const theirs = this.#roster.present.reduce((sum, { lanes }) => sum + lanes + 1, 0);
    return Math.max(theirs, this.#options.local.lanes);
  }

  async run(task: unknown, tell: Tell, placing: Placing): Promise<void> {
    const session = this.#session;
    session.signal.throwIfAborted();
    if (placing.staged) return this.#runStaged(task, tell, placing);
    const { server } = this.#options.board;
    return this.#away.add(tell, (id) => {
      const add = (): Promise<unknown> =>
        server.call((this.#tasks as Queue).add("task", { id, task, group: placing.group }, { jobId: `task-${id}` }));
      withRetries(session, server.shown, add).catch(session.abort);
    });
  }

  async close(): Promise<void> {
    const { board, local } = this.#options;
    this.#closing.abort();
    await this.#pulsing;
    try {
      await board.withdraw(this.#start);
      // One that was idle has nothing to stop, so it is not waited for long.
      const stopping = ({ heardAt, tasks }: Member): boolean =>
        performance.now() - heardAt < (tasks > 0 ? LEASE_MS : 4 * PULSE_MS);
      for (const end = performance.now() + LEASE_MS; this.#roster.present.some(stopping) && performance.now() < end;)
        await sleep(20);
      if (this.#listener) await board.server.release(this.#listener);
      await board.clear(this.#start);
    } catch (error) {
      this.#say("warning", `The queue was not cleared, which the next start will do. ${messageOf(error)}`);
    }
    await board.server.release(...[this.#listener ?? [], this.#tasks ?? []].flat());
    await local.close();
  }

  async #open(): Promise<void> {
    const session = this.#session;
    const { board, plan, names, assignment } = this.#options;
    const briefing = await briefingOf(session, assignment);
    // A worker reads a server's catalog itself, which shows whether it has the same server.
    const catalog = session.source.contentDigest === undefined ? undefined : briefing.catalog;
    await board.post(
      { start: this.#start, version: VERSION, publicKey: this.#roster.seal.publicKey, ...names },
      { briefing: { ...briefing, plan, catalog }, utcOffset: new Date().getTimezoneOffset() },
    );
    this.#tasks = await board.server.queue(tasksQueue(this.#start));
    this.#listener = await board.server.worker<Envelope>(
      reportsQueue(this.#start),
      ({ data }) => this.#roster.receive(data).catch(session.abort),
      { concurrency: REPORTS_AT_ONCE, maxStalledCount: 1_000_000 },
      session,
    );
    session.signal.addEventListener("abort", () => this.#away.endAll(session.signal.reason));
    this.#pulsing = this.#pulse().catch(session.abort);
  }

  #runStaged(task: unknown, tell: Tell, placing: Placing): Promise<void> {
    this.#staged++;
    const running = new Promise<void>((resolve, reject) => {
      const untilRead = (read: () => void): void => {
        const listen: Tell = (report) => (report.type === "read" && read(), tell(report));
        this.#options.local.run(task, listen, placing).finally(read).then(resolve, reject);
      };
      void this.#stagedTurns(() => new Promise<void>(untilRead));
    });
    return running.finally(() => this.#staged--);
  }

  async #hear(member: Member, message: Message): Promise<void> {
    if (message.type === "event") return this.#session.emit(message.event);
    if (message.type === "gone") return this.#setPresence(member, false, "has left");
    if (message.type !== "here") return this.#away.hear(message);
    Object.assign(member, { name: message.name, lanes: message.lanes, tasks: message.tasks });
    this.#setPresence(member, true, "has joined");
  }

  #setPresence(member: Member, present: boolean, news: string): void {
    const changed = member.present !== present;
    member.present = present;
    if (this.#closing.signal.aborted) return;
    this.#options.onLanes?.(this.lanes);
    if (!changed) return;
    this.#aloneSince = performance.now();
    this.#say("info", `The worker ${member.name} ${news}: ${plural(this.#roster.present.length, "worker")} now.`);
  }

  async #pulse(): Promise<void> {
    const { board, local, bytesLeft } = this.#options;
    const signals = [this.#closing.signal, this.#session.signal];
    let answeredAt = performance.now();
    for (; !signals.some(({ aborted }) => aborted); await pause(PULSE_MS, signals)) {
      for (const member of this.#roster.silent) this.#setPresence(member, false, "has fallen silent");
      const workers = this.#roster.present.map(({ id }) => id);
      if (workers.length === 0 && this.#away.size > 0 && performance.now() - this.#aloneSince > PATIENCE_MS.worker) {
        this.#aloneSince = Infinity;
        this.#say("info", "Waiting for a worker. Start one with: rowferry worker --queue URL");
      }
      const allowance = this.#allowanceOf(workers.length);
      void local.allow({ ...this.#allowanceOf(Infinity), fraction: allowance.fraction });
      const pulse = { at: Date.now(), workers, allowance, bytesLeft: bytesLeft() / Math.max(1, workers.length) };
      try {
        await board.beat(this.#start, pulse);
        answeredAt = performance.now();
      } catch (error) {
        const postings = await board.postings().catch(() => undefined);
        if (postings?.every(({ notice }) => notice.start !== this.#start)) throw lostWork(board);
        if (performance.now() - answeredAt > PATIENCE_MS.queue) throw error;
        this.#say("warning", messageOf(error));
      }
      if (this.#roster.hasGap) throw lostWork(board);
    }
  }

  /** A cap on connections that the plan sets is for all together, and the coordinator keeps one. Rates go to those at work. */
  #allowanceOf(workers: number): Allowance {
    const { plan } = this.#session;
    const { present } = this.#roster;
    const whole = wholeAllowance(this.#session);
    const part = (usual: number | undefined, cap: number | undefined): number | undefined =>
      usual && cap ? Math.max(1, Math.floor((cap - 1) / Math.max(1, workers))) : usual;
    const allTaken = present.reduce((sum, { tasks }) => sum + tasks, 0) >= this.#away.size;
    const atWork = present.filter(({ tasks }) => tasks > 0 || !allTaken).length + Math.sign(this.#staged);
    return {
      source: part(whole.source, plan.source.maxConnections),
      target: part(whole.target, plan.target.maxConnections),
      fraction: 1 / Math.max(1, this.#away.size + this.#staged === 0 ? present.length : atWork),
    };
  }

  #say(level: "info" | "warning", message: string): void {
    this.#session.emit({ type: "notice", level, message });
  }
}

function lostWork({ server }: Board): RowferryError {
  return new RowferryError(
    "target",
    `Part of this run is gone from ${server.shown}, as after a restart of its server.`,
    {
      hint: "Run the same command again to go on.",
    },
  );
}
