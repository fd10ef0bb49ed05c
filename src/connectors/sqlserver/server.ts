import { setMaxListeners } from "node:events";
import type { ConnectorContext } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import type { Emit } from "../../model/events.js";
import type { Column } from "../../model/schema.js";
import { type Pacing, RECONNECTING, type RetryContext, withRetries } from "../../runtime/retry.js";
import { gathered } from "../gathered.js";
import type { ServerAddress } from "./connection-string.js";
import { connectFailure, isRefusal, serverErrorNumber, statementFailure } from "./failures.js";
import { Pool } from "./pool.js";
import { recordsOf, recordsOfEach } from "./records.js";
import type { Driver, ResultBatch, Session, Statement } from "./session.js";
import { quoteName } from "./sql.js";

export interface RunOptions {
  /** What is being read, for messages: "Could not read ...". */
  readonly subject: string;
  /** The statement holds a query or filter of the user's, so it runs in a transaction that is rolled back. */
  readonly userText?: boolean;
  /** Use snapshot isolation, where the database allows it. */
  readonly snapshot?: boolean;
  /** For `records`: it is one quick SELECT without parameters, and shares a round trip with others that are asked now. */
  readonly together?: boolean;
}

export interface ServerOptions {
  /** Whose failures they are. Default `source`. */
  readonly role?: "source" | "target";
  /** Declares the plan's parameters. */
  readonly declarations?: string;
}

export interface ServerFacts {
  readonly database: string;
  readonly login: string;
  readonly user: string;
  readonly productVersion: string;
  /** 11 is SQL Server 2012, 13 is 2016. Azure SQL calls itself 12 but has every feature, so it gets Infinity. */
  readonly version: number;
  readonly managedInstance: boolean;
  readonly collation: string | null;
  readonly snapshotIsolation: boolean;
}

const FACTS = `SELECT DB_NAME() AS [database], SUSER_SNAME() AS [login], USER_NAME() AS [user],
  CONVERT(nvarchar(128), SERVERPROPERTY('ProductVersion')) AS productVersion,
  CONVERT(int, SERVERPROPERTY('EngineEdition')) AS edition,
  CONVERT(nvarchar(128), DATABASEPROPERTYEX(DB_NAME(), 'Collation')) AS [collation],
  (SELECT CONVERT(int, snapshot_isolation_state) FROM sys.databases WHERE name = DB_NAME()) AS snapshotState`;
const MANAGED_INSTANCE = 8;
const AZURE_EDITIONS = [5, MANAGED_INSTANCE, 12];
/** A memory-optimised table, or another database that does not allow it. */
const NO_SNAPSHOT_HERE = [41332, 3952];

/** Runs statements on one database. Every failure leaves here as a `RowferryError`. */
export class Server {
  readonly driver: Driver;
  readonly emit: Emit;
  /** It precedes each statement with a query or filter of the user's. */
  readonly declarations: string;
  readonly #role: ServerOptions["role"];
  readonly #address: ServerAddress;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #pool: Pool;
  readonly #underSnapshot = new WeakSet<Session>();
  readonly #withOthers = gathered((texts: readonly string[]) => this.#askTogether(texts));
  #signedIn = false;
  #facts: ServerFacts | undefined;

  static async open(
    address: ServerAddress,
    driver: Driver,
    size: number,
    context: ConnectorContext,
    options: ServerOptions = {},
  ): Promise<Server> {
    const server = new Server(address, driver, size, context, options);
    try {
      type Row = ServerFacts & { edition: number; snapshotState: number | null };
      const [row] = await server.records<Row>({ text: FACTS }, { subject: "the server's version" });
      const version = AZURE_EDITIONS.includes(row.edition) ? Infinity : Number.parseInt(row.productVersion, 10);
      server.#facts = {
        ...row,
        version,
        managedInstance: row.edition === MANAGED_INSTANCE,
        snapshotIsolation: row.snapshotState === 1,
      };
      return server;
    } catch (error) {
      server.close();
      throw error;
    }
  }

  private constructor(
    address: ServerAddress,
    driver: Driver,
    size: number,
    context: ConnectorContext,
    options: ServerOptions,
  ) {
    this.declarations = options.declarations ?? "";
    this.#role = options.role;
    this.driver = driver;
    this.emit = context.emit;
    this.#address = address;
    this.#signal = AbortSignal.any([context.signal, this.#closing.signal]);
    setMaxListeners(0, this.#signal);
    this.#pool = new Pool(size, () => this.#connect(), this.#signal);
  }

  get facts(): ServerFacts {
    return this.#facts as ServerFacts;
  }

  resize(connections: number): Promise<void> {
    return this.#pool.resize(connections);
  }

  openAhead(connections: number): void {
    this.#pool.openAhead(connections);
  }

  /** A select list of these columns of `alias`. Give their types as the statement's `types`. */
  selectList(alias: string, columns: readonly Column[]): string {
    return columns.map(({ name, type }) => this.driver.exactly(`${alias}.${quoteName(name)}`, type)).join(", ");
  }

  /** Holds one connection until the caller has taken the last batch or stops. It does not retry. */
  async *rows(statement: Statement, options: RunOptions): AsyncGenerator<ResultBatch> {
    const snapshot = options.snapshot === true && this.facts.snapshotIsolation;
    let started = false;
    try {
      for await (const batch of this.#run(statement, snapshot, options.userText === true)) {
        started = true;
        yield batch;
      }
    } catch (error) {
      if (this.#signal.aborted) throw cancelled();
      const failure = this.#inRole(statementFailure(error, options.subject, this.#facts?.user));
      if (!snapshot || started || !NO_SNAPSHOT_HERE.includes(serverErrorNumber(failure) ?? 0)) throw failure;
      yield* this.rows(statement, { ...options, snapshot: false });
    }
  }

  /** A small result as objects, whose values have their JSON forms. Transient failures are retried. */
  async records<Row>(statement: Statement, options: RunOptions): Promise<Row[]> {
    const shared =
      options.together && this.driver.givesSeveralResults ? await this.#withOthers(statement.text) : undefined;
    return (shared as Row[] | undefined) ?? this.retried(() => recordsOf<Row>(this.rows(statement, options)));
  }

  /** `attempt` must be safe to repeat. */
  retried<Result>(attempt: () => Promise<Result>, pacing?: Pacing): Promise<Result> {
    return withRetries(this.retryContext, "", attempt, pacing).catch((error: unknown) =>
      Promise.reject(this.#signal.aborted ? cancelled() : error),
    );
  }

  get retryContext(): RetryContext {
    return { emit: this.emit, signal: this.#signal };
  }

  /** As `records`, but undefined where the server lacks the view or this login the right. */
  async recordsIfAllowed<Row>(statement: Statement, options: RunOptions): Promise<Row[] | undefined> {
    try {
      return await this.records<Row>(statement, options);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.emit({ type: "detail", message: error.message });
      return undefined;
    }
  }

  /** A connection for several statements, until it is given back. */
  take(): Promise<Session> {
    return this.#pool.take().catch((error: unknown) => Promise.reject(this.#signal.aborted ? cancelled() : error));
  }

  give(session: Session): void {
    this.#pool.give(session);
  }

  close(): void {
    this.#closing.abort();
  }

  /** No answers after a failure: each is then asked alone, which shows whose it was. */
  async #askTogether(texts: readonly string[]): Promise<unknown[][]> {
    if (texts.length === 1) return [];
    try {
      return await recordsOfEach(this.#run({ text: texts.join(";\n"), several: true }, false, false), texts.length);
    } catch (error) {
      // A refused login must not be tried again for each of them.
      if (error instanceof RowferryError && !error.transient) throw error;
      return [];
    }
  }

  async *#run(statement: Statement, snapshot: boolean, userText: boolean): AsyncGenerator<ResultBatch> {
    const session = await this.#pool.take();
    let inTransaction = false;
    try {
      if (snapshot !== this.#underSnapshot.has(session)) {
        yield* session.run({ text: `SET TRANSACTION ISOLATION LEVEL ${snapshot ? "SNAPSHOT" : "READ COMMITTED"}` });
        if (snapshot) this.#underSnapshot.add(session);
        else this.#underSnapshot.delete(session);
      }
      inTransaction = userText;
      // Twice, so that a stray COMMIT in a procedure commits nothing.
      if (userText) yield* session.run({ text: "BEGIN TRANSACTION; BEGIN TRANSACTION" });
      yield* session.run(userText ? { ...statement, text: this.declarations + statement.text } : statement);
      if (userText) yield* session.run({ text: "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION" });
      inTransaction = false;
    } finally {
      // The server rolls back what a closed connection leaves open.
      if (inTransaction) session.close();
      this.#pool.give(session);
    }
  }

  #inRole(error: RowferryError): RowferryError {
    return this.#role === "target" && error.code === "source"
      ? new RowferryError("target", error.message, error)
      : error;
  }

  #connect(): Promise<Session> {
    const attempt = async (): Promise<Session> => {
      try {
        const session = await unlessAborted(this.driver.connect(this.#signal), this.#signal);
        this.#signedIn = true;
        return session;
      } catch (error) {
        throw this.#inRole(connectFailure(error, this.#address, this.#signedIn));
      }
    };
    // Until the server is open, the first statement has the only retries.
    return this.#facts === undefined ? attempt() : this.retried(attempt, RECONNECTING);
  }
}

/** Neither the ODBC driver nor a sign-in that waits for a person can be interrupted. */
function unlessAborted(connecting: Promise<Session>, signal: AbortSignal): Promise<Session> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    signal.addEventListener("abort", reject);
    connecting
      .then((session) => (signal.aborted ? session.close() : resolve(session)), reject)
      .finally(() => signal.removeEventListener("abort", reject))
      .catch(reject);
  });
}

function cancelled(): RowferryError {
  return new RowferryError("cancelled", "Reading from SQL Server was stopped.");
}
