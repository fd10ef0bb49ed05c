import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { ConnectorContext } from "../../model/connector.js";
import type { RowferryError } from "../../model/errors.js";
import { inPortions } from "../../model/lists.js";
import { type RetryContext, transact, withRetries } from "../../runtime/retry.js";
import { type Address, isThisMachine } from "./address.js";
import { explain, serverError } from "./failures.js";
import { entraPassword, tlsAttempts } from "./sign-in.js";
import { Transaction } from "./transaction.js";
import { Watchdog } from "./watchdog.js";

const RESIZE_CHECK_MS = 10;
const FAR_MS = 15;
/** The locks of a thousand tables would not fit in one transaction, and one for each costs round trips. */
export const TABLES_A_TRANSACTION = 25;

const socketOf = (client: pg.ClientBase): Socket => (client as pg.Client).connection.stream as Socket;

export const inGroups = <Table>(tables: readonly Table[]): Table[][] => inPortions(tables, TABLES_A_TRANSACTION);

export class Database {
  readonly identity: string;
  readonly connections: number;
  readonly #pool: pg.Pool;
  readonly #newClient: () => pg.Client;
  readonly #context: RetryContext;
  readonly #busy = new Set<pg.PoolClient>();
  #quickestMs: number | undefined;

  private constructor(identity: string, config: pg.ClientConfig, connections: number, context: RetryContext) {
    this.identity = identity;
    this.connections = connections;
    this.#context = context;
    // The pool would apply the time limit also to the wait for a turn.
    const Client = class extends pg.Client {
      constructor() {
        super(config);
        // A failure also reaches whoever uses the connection next.
        this.on("error", () => undefined);
        // The driver would wait for the server to close its half too, which on a stalled link is for ever.
        this.on("connect", () => socketOf(this).once("finish", () => socketOf(this).destroy()));
      }
    };
    this.#newClient = () => new Client();
    this.#pool = new pg.Pool({ Client, max: connections })
      .on("error", () => undefined)
      .on("acquire", (client) => this.#busy.add(client))
      .on("release", (_, client) => this.#busy.delete(client));
    context.signal.addEventListener("abort", () => this.#cutOff());
  }

  static open(address: Address, connections: number, context: ConnectorContext): Promise<Database> {
    return withRetries(context, "", () => Database.#connect(address, connections, context));
  }

  static async #connect(address: Address, connections: number, context: ConnectorContext): Promise<Database> {
    const { host, port, user, database, options } = address;
    const identity = `postgres://${isThisMachine(host) ? "localhost" : host.toLowerCase()}:${port}/${database}`;
    const password = address.entra ? entraPassword(address, context) : address.password;
    const limits = {
      connectionTimeoutMillis: address.connectSeconds * 1000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
    };
    let failure: RowferryError | undefined;
    for (const ssl of await tlsAttempts(address)) {
      const config = {
        host,
        port,
        user,
        database,
        password,
        options,
        ssl,
        application_name: address.applicationName,
        ...limits,
      };
      const opened = new Database(identity, config, connections, context);
      try {
        (await opened.#pool.connect()).release();
        return opened;
      } catch (error) {
        await opened.close();
        const offersNoTls = error instanceof Error && /does not support SSL/.test(error.message);
        if (failure === undefined || !offersNoTls) failure = explain(error, identity, false);
        if (!offersNoTls && serverError(error)?.code !== "28000") break;
      }
    }
    throw failure;
  }

  async begin(): Promise<Transaction> {
    const explainError = (error: unknown): RowferryError => explain(error, this.identity, true);
    const client = await this.#pool.connect().catch((error) => Promise.reject(explainError(error)));
    const transaction = new Transaction(
      client,
      explainError,
      () => this.#overfull,
      new Watchdog(socketOf(client), this.#newClient),
    );
    if (this.#context.signal.aborted) transaction.discard();
    this.#context.signal.throwIfAborted();
    return transaction;
  }

  /** It is repeated after a transient failure, unless that is of its commit. */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return transact(
      this.#context,
      () => this.begin(),
      work,
      (transaction) => transaction.commit(),
    );
  }

  /** A transaction that may be committed twice, as one that only reads. */
  repeatable<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return withRetries(this.#context, "", () => this.transaction(work));
  }

  /** The same for `query`. */
  ask<Row extends object>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return withRetries(this.#context, "", () => (values ? this.query<Row>(sql, values) : this.atOnce<Row>(sql)));
  }

  query<Row extends object>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return this.transaction((transaction) => transaction.query<Row>(sql, values));
  }

  /** A whole transaction in one round trip. It commits even if we are stopped meanwhile, so it must destroy nothing. */
  async atOnce<Row extends object>(sql: string): Promise<Row[]> {
    const transaction = await this.begin();
    const sentAt = performance.now();
    const rows = await transaction.commit<Row>(sql).finally(() => transaction.discard());
    this.#quickestMs = Math.min(this.#quickestMs ?? Infinity, performance.now() - sentAt);
    return rows;
  }

  /** Whether even the quickest answer so far was slow to come. */
  get isFar(): boolean {
    return (this.#quickestMs ?? 0) > FAR_MS;
  }

  /** As `ask`, with the rows of each statement. */
  askAll<Results extends object[][]>(statements: { [At in keyof Results]: string }): Promise<Results> {
    return withRetries(this.#context, "", async () => {
      const transaction = await this.begin();
      return transaction.commitAll<Results>(statements).finally(() => transaction.discard());
    });
  }

  /** Signs in beside the work at hand, until this many connections are open. Whoever needs one will meet any failure. */
  openAhead(connections: number): void {
    const pool = this.#pool;
    while (pool.idleCount === 0 && !pool.ending && pool.totalCount < Math.min(connections, pool.options.max))
      pool.connect((_error, client) => client?.release());
  }

  /** Resolves once at most this many connections are open. A transaction keeps its own until it ends. */
  async resize(connections: number): Promise<void> {
    const pool = this.#pool;
    pool.options.max = connections;
    while (this.#overfull && !this.#context.signal.aborted) {
      if (pool.idleCount > 0 && pool.waitingCount === 0) (await pool.connect()).release(true);
      else await sleep(RESIZE_CHECK_MS);
    }
  }

  get #overfull(): boolean {
    return this.#pool.totalCount > this.#pool.options.max;
  }

  async close(): Promise<void> {
    const ended = this.#pool.end();
    // A reader that was left half-way never gives its connection back.
    if (this.#busy.size > 0) this.#cutOff();
    else await ended;
  }

  #cutOff(): void {
    for (const client of this.#busy) socketOf(client).destroy();
  }
}
