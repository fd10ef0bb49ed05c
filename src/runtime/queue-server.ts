import type * as Bull from "bullmq";
import type { Redis } from "ioredis";
import { messageOf, RowferryError } from "../model/errors.js";
import { loadOptional } from "../model/optional-package.js";
import { type RetryContext, withRetries } from "./retry.js";
import { within } from "./within.js";

const CONNECT_MS = 10_000;
/** A server that is down must not keep a process from ending. */
const CLOSE_MS = 3000;
/** The braces keep all keys in one slot of a clustered Redis. */
const REDIS_PREFIX = "{rowferry}";
const POSTGRES_SCHEMA = "rowferry_queue";
const HINT = "Give redis://host:6379, rediss://... or postgres://user@host/database, or env:NAME.";

type Tuning = Pick<Bull.WorkerOptions, "concurrency" | "lockDuration" | "stalledInterval" | "maxStalledCount">;

interface Backend {
  /** BullMQ types each backend apart, although the calls that we make are the same for both. */
  readonly options: Bull.QueueOptions;
  readonly factory: undefined;
  close(): void;
}

async function redisBackend(url: string): Promise<Backend> {
  const ioredis = await loadOptional("A queue on Redis", "ioredis", () => import("ioredis"));
  const connection = new ioredis.Redis(url, {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    connectTimeout: CONNECT_MS,
  });
  try {
    // The event has the cause, where `connect` says only that the connection is closed.
    await new Promise((resolve, reject) => void connection.on("error", reject).connect().then(resolve, reject));
  } catch (error) {
    connection.disconnect();
    throw error;
  }
  return { options: { connection, prefix: REDIS_PREFIX }, factory: undefined, close: closerOf(connection) };
}

/** BullMQ copies the connection for each worker, and during an outage can open a copy again after closing it. */
function closerOf(connection: Redis): () => void {
  const open = new Set([connection]);
  const duplicate = connection.duplicate.bind(connection);
  let closed = false;
  connection.duplicate = ((options) => {
    const copy = duplicate(options) as Redis;
    open.add(copy);
    copy.on("error", () => undefined).on("end", () => open.delete(copy));
    return copy.on("connecting", () => (closed ? copy.disconnect() : open.add(copy)));
  }) as Redis["duplicate"];
  return () => {
    closed = true;
    for (const each of open) each.disconnect();
  };
}

function postgresBackend(connectionString: string, bull: typeof Bull): Backend {
  const limits = { max: 2, connectionTimeoutMillis: CONNECT_MS, keepAlive: true, allowExitOnIdle: true };
  const connection = { connectionString, schema: POSTGRES_SCHEMA, migrate: true, ...limits };
  return { options: { connection }, factory: bull.createPostgresBackend, close: () => undefined } as unknown as Backend;
}

/** BullMQ on Redis or PostgreSQL. */
export class QueueServer {
  /** Its address without secrets. */
  readonly shown: string;
  readonly #bull: typeof Bull;
  readonly #backend: Backend;
  readonly #onTrouble: (message: string) => void;

  /** `onTrouble` hears of lost connections, which are made anew. */
  static async open(url: string, onTrouble: (message: string) => void): Promise<QueueServer> {
    const address = URL.canParse(url) ? new URL(url) : undefined;
    if (address === undefined || !/^(rediss?|postgres(ql)?):$/.test(address.protocol))
      throw new RowferryError("usage", "The queue is not an address of Redis or PostgreSQL.", { hint: HINT });
    // Not the path: a password with a bare slash in it would end up there.
    const shown =
      url.split("@").length > 1 && address.username + address.password === ""
        ? "the queue"
        : `the queue at ${address.host}`;
    const bull = await loadOptional("A queue", "bullmq", () => import("bullmq"));
    const backend = address.protocol.startsWith("redis")
      ? await answered(shown, redisBackend(url))
      : postgresBackend(url, bull);
    return new QueueServer(shown, bull, backend, onTrouble);
  }

  private constructor(shown: string, bull: typeof Bull, backend: Backend, onTrouble: (message: string) => void) {
    this.shown = shown;
    this.#bull = bull;
    this.#backend = backend;
    this.#onTrouble = onTrouble;
  }

  /** Its jobs are removed as they end. */
  async queue<Data>(name: string): Promise<Bull.Queue<Data, void, string, Data, void, string>> {
    const { options, factory } = this.#backend;
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true };
    const queue = new this.#bull.Queue<Data, void, string, Data, void, string>(
      name,
      { ...options, defaultJobOptions, streams: { events: { maxLen: 10 } } },
      factory,
    );
    queue.on("error", (error) => this.#onTrouble(error.message));
    return this.#ready(queue);
  }

  /** BullMQ never recovers from a break in a worker's first connect, so that one is given up for another. */
  worker<Data>(
    name: string,
    work: (job: Bull.Job<Data>) => Promise<void>,
    tuning: Tuning,
    context: RetryContext,
  ): Promise<Bull.Worker<Data>> {
    const { options, factory } = this.#backend;
    const settings = { ...options, ...tuning, runRetryDelay: 1000, autorun: false };
    const trouble = (error: Error): void => this.#onTrouble(error.message);
    return withRetries(context, this.shown, async () => {
      const worker = await this.#ready(new this.#bull.Worker<Data>(name, work, settings, factory).on("error", trouble));
      worker.run().catch(trouble);
      return worker;
    });
  }

  async #ready<User extends Pick<Bull.Worker, "waitUntilReady" | "close">>(user: User): Promise<User> {
    await this.call(user.waitUntilReady()).catch((error) => this.release(user).then(() => Promise.reject(error)));
    return user;
  }

  /** Gives a call a time limit, and its failure a message that is fit to show. */
  call<T>(work: Promise<T>): Promise<T> {
    return answered(this.shown, work);
  }

  async release(...users: readonly { close(force?: boolean): Promise<void> }[]): Promise<void> {
    await within(CLOSE_MS, Promise.allSettled(users.map((user) => user.close(true))));
  }

  close(): void {
    this.#backend.close();
  }
}

async function answered<T>(shown: string, work: Promise<T>): Promise<T> {
  try {
    const answer = await within(
      CONNECT_MS + 1000,
      work.then((value) => ({ value })),
    );
    if (answer === undefined) throw new Error("it does not answer");
    return answer.value;
  } catch (cause) {
    if (cause instanceof RowferryError) throw cause;
    const reason = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    throw new RowferryError("target", `Cannot use ${shown}: ${reason?.replace(/\.$/, "")}.`, {
      hint: "Check its address and password, and that it is running. Then run the same command again.",
      transient: true,
    });
  }
}
