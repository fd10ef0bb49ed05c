import type { Queue } from "bullmq";
import { expandEnvironment } from "../../connectors/registry.js";
import type { ConnectorContext } from "../../model/connector.js";
import { QueueServer } from "../../runtime/queue-server.js";
import { withFirstContact } from "../../runtime/retry.js";
import type { Allowance } from "./allowance.js";
import type { Briefing } from "./briefing.js";
import type { Answer } from "./task.js";

/** A worker that has not heard from its coordinator for this long stops, and a silent worker's tasks are taken over. */
export const LEASE_MS = 10_000;
export const PULSE_MS = 500;

const BOARD = "rowferry-runs";
const NEVER_MS = 10 * 365 * 24 * 3600 * 1000;

/** One start of one stage. Workers of any version read this, so its fields must stay. */
export interface Notice {
  readonly start: string;
  readonly version: string;
  readonly publicKey: string;
  readonly run: string;
  readonly target: string;
}

/** What a coordinator says twice a second. */
export interface Pulse {
  readonly at: number;
  /** The workers that the allowance counts in. */
  readonly workers: readonly string[];
  readonly allowance: Allowance;
  /** For each of them. */
  readonly bytesLeft: number;
}

export interface Posting {
  readonly notice: Notice;
  readonly pulse: Pulse | undefined;
}

export interface Orders {
  readonly briefing: Briefing;
  /** Of the coordinator's clock, which the plan's hours go by. */
  readonly utcOffset: number;
}

export interface Assigned {
  readonly id: number;
  readonly task: unknown;
  readonly group: string;
}

export type Message =
  | Answer
  | { readonly type: "here"; readonly name: string; readonly lanes: number; readonly tasks: number }
  | { readonly type: "gone" };

/** A worker's next messages. They hold ids and rejected rows, so only the coordinator can read them. */
export interface Envelope {
  /** The worker's public key, which also names it. */
  readonly from: string;
  readonly number: number;
  readonly sealed: string;
}

export const tasksQueue = (start: string): string => `rowferry-${start}-tasks`;
export const reportsQueue = (start: string): string => `rowferry-${start}-reports`;

/** Where coordinators post their runs and workers find them: a queue whose jobs nobody takes. */
export class Board {
  readonly server: QueueServer;
  readonly #queue: Queue<Notice | Orders>;

  static open(url: string, context: Pick<ConnectorContext, "env" | "emit" | "signal">): Promise<Board> {
    return withFirstContact(context, () => Board.#connect(url, context));
  }

  static async #connect(url: string, { env, emit }: Pick<ConnectorContext, "env" | "emit">): Promise<Board> {
    const onTrouble = (message: string): void => emit({ type: "detail", message: `Queue: ${message}` });
    const server = await QueueServer.open(expandEnvironment(url, env), onTrouble);
    try {
      return new Board(server, await server.queue(BOARD));
    } catch (error) {
      server.close();
      throw error;
    }
  }

  private constructor(server: QueueServer, queue: Queue<Notice | Orders>) {
    this.server = server;
    this.#queue = queue;
  }

  /** The orders may be large, so they are kept apart from what is read all the time. */
  async post(notice: Notice, orders: Orders): Promise<void> {
    const { server } = this;
    await server.call(this.#queue.add("notice", notice, { jobId: `notice-${notice.start}` }));
    await server.call(this.#queue.add("orders", orders, { jobId: `orders-${notice.start}`, delay: NEVER_MS }));
  }

  async beat(start: string, pulse: Pulse): Promise<void> {
    await this.server.call(this.#queue.updateJobProgress(`notice-${start}`, pulse));
  }

  /** Oldest first. */
  async postings(): Promise<Posting[]> {
    const jobs = await this.server.call(this.#queue.getWaiting());
    return jobs.filter(Boolean).map(({ data, progress }) => ({
      notice: data as Notice,
      pulse: progress ? (progress as Pulse) : undefined,
    }));
  }

  async orders(start: string): Promise<Orders | undefined> {
    return (await this.server.call(this.#queue.getJob(`orders-${start}`)))?.data as Orders | undefined;
  }

  /** Tells the workers to stop. The notice stays, so that a later start can clear up after one that is killed now. */
  async withdraw(start: string): Promise<void> {
    await this.server.call(this.#queue.updateJobProgress(`notice-${start}`, 0));
  }

  /** Removes all that a start put into the queue. */
  async clear(start: string): Promise<void> {
    const { server } = this;
    await server.call(this.#queue.remove(`orders-${start}`));
    for (const name of [tasksQueue(start), reportsQueue(start)]) {
      const queue = await server.queue(name);
      await server.call(queue.obliterate({ force: true })).finally(() => server.release(queue));
    }
    await server.call(this.#queue.remove(`notice-${start}`));
  }

  async close(): Promise<void> {
    await this.server.release(this.#queue);
    this.server.close();
  }
}
