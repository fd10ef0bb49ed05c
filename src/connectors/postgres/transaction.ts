import pg from "pg";
import { to as copyTo } from "pg-copy-streams";
import type { RowferryError } from "../../model/errors.js";
import { OWN_TRANSACTION, type ServerSide, Watchdog } from "./watchdog.js";

/**
 * Local to the transaction, so that a pooler in transaction mode does no harm. A commit must outlive a crash.
 * The server should soon notice a client whose machine is gone, since another may be waiting for its chunk.
 */
const BEGIN = [
  "BEGIN ISOLATION LEVEL READ COMMITTED",
  "SET LOCAL statement_timeout = 0",
  "SET LOCAL jit = off",
  "SET LOCAL idle_in_transaction_session_timeout = 0",
  "SET LOCAL synchronous_commit = on",
  "SET LOCAL client_min_messages = error",
  "SET LOCAL tcp_keepalives_idle = 30",
  "SET LOCAL tcp_keepalives_interval = 5",
  "SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('server_version_num')::int >= 170000",
  OWN_TRANSACTION,
];

const ENDED = "the transaction has ended";

/**
 * A connection from its BEGIN until `commit` or `discard`. Every failure is a `RowferryError`.
 * BEGIN travels with the first statement where it can, since each message is a round trip.
 */
export class Transaction {
  readonly #client: pg.PoolClient;
  #explain: (error: unknown) => RowferryError;
  readonly #isSurplus: () => boolean;
  readonly #watchdog: Watchdog;
  #open = true;
  #begun = false;
  readonly #deferred: string[] = [];

  constructor(
    client: pg.PoolClient,
    explainError: (error: unknown) => RowferryError,
    isSurplus: () => boolean,
    watchdog: Watchdog,
  ) {
    this.#watchdog = watchdog;
    this.#isSurplus = isSurplus;
    this.#client = client;
    this.#explain = explainError;
  }

  /** For statements whose rows nobody needs. They go with the next message, which fails if they do: `recognise` can tell. */
  defer(sql: string, recognise?: (error: unknown) => RowferryError | undefined): void {
    this.#deferred.push(sql);
    const explain = this.#explain;
    if (recognise !== undefined) this.#explain = (error) => recognise(error) ?? explain(error);
  }

  /** Without values, `sql` may be several statements, and the rows are those of the last. */
  async query<Row extends object>(sql: string, values?: readonly unknown[]): Promise<Row[]> {
    return (await this.#runOne(sql, values)).rows as Row[];
  }

  /** The rows of each statement, in one round trip. */
  async queryAll<Results extends object[][]>(statements: { [At in keyof Results]: string }): Promise<Results> {
    const results = await this.#run(statements.join(";\n"));
    return results.slice(-statements.length).map(({ rows }) => rows as object[]) as Results;
  }

  /** Runs one statement, and returns how many rows it changed. */
  async change(sql: string, values?: readonly unknown[]): Promise<number> {
    return (await this.#runOne(sql, values)).rowCount ?? 0;
  }

  /** Runs one statement, never several, and returns the columns of its result. */
  async describe(sql: string): Promise<pg.FieldDef[]> {
    return (await this.#runOne({ text: sql, queryMode: "extended" } as pg.QueryConfig)).fields;
  }

  /** Runs statements of which one is a COPY FROM STDIN. The data does not wait to be asked for: after an error the server drops it. */
  async copyIn(sql: string, data: readonly Buffer[]): Promise<void> {
    if (!this.#open) throw this.#explain(new Error(ENDED));
    const text = this.#withPrelude(sql);
    const copied = new Promise<void>((resolve, reject) => {
      const query = new pg.Query(text, (error) => (error ? reject(this.#explain(error)) : resolve()));
      const submit = (connection: pg.Connection & { endCopyFrom(): void }): void => {
        connection.stream.cork();
        connection.query(text);
        for (const bytes of data) {
          const header = Buffer.from("d....");
          header.writeInt32BE(bytes.length + 4, 1);
          connection.stream.write(header);
          connection.stream.write(bytes);
        }
        connection.endCopyFrom();
        connection.stream.uncork();
      };
      this.#client.query(Object.assign(query, { submit, handleCopyInResponse: () => undefined }));
    });
    return this.#watchdog.during(copied);
  }

  /** With `commit`, the transaction ends in the same round trip. */
  async *copyOut(sql: string, { commit = false } = {}): AsyncIterable<Buffer> {
    if (this.#hasPrelude) await this.#run("");
    const copy = copyTo(commit ? `${sql};COMMIT` : sql);
    // The stream ends with the rows, before the answer does.
    const answered = new Promise((resolve, reject) =>
      Object.assign(copy.on("error", reject), { handleReadyForQuery: resolve }),
    );
    answered.catch(() => undefined);
    const pieces: AsyncIterator<Buffer, undefined> = this.#client.query(copy)[Symbol.asyncIterator]();
    try {
      for (let next; (next = await this.#watchdog.during(pieces.next())).done !== true;) yield next.value;
      await this.#watchdog.during(answered);
      if (commit) this.#release(this.#isSurplus());
    } catch (error) {
      throw this.#explain(error);
    } finally {
      await pieces.return?.();
    }
  }

  /** Runs `last` in the same round trip, and returns its rows. */
  async commit<Row extends object>(last = ""): Promise<Row[]> {
    return (await this.commitAll<Row[][]>([last]))[0];
  }

  /** As `commit`, with the rows of each statement. */
  async commitAll<Results extends object[][]>(statements: { [At in keyof Results]: string }): Promise<Results> {
    const results = await this.#run(`${statements.join(";\n")}\n;COMMIT`);
    this.#release(this.#isSurplus());
    return statements.map((_, at) => (results.at(at - statements.length - 1)?.rows ?? []) as object[]) as Results;
  }

  /** Closes the connection unless it has committed, which rolls back and stops whatever it is doing. */
  discard(): void {
    this.#release(true);
  }

  #release(destroy: boolean): void {
    this.#watchdog.stop();
    if (this.#open) this.#client.release(destroy);
    this.#open = false;
  }

  async #runOne(sql: string | pg.QueryConfig, values?: readonly unknown[]): Promise<pg.QueryResult> {
    return (await this.#run(sql, values)).at(-1) as pg.QueryResult;
  }

  get #hasPrelude(): boolean {
    return !this.#begun || this.#deferred.length > 0;
  }

  #withPrelude(sql: string): string {
    const prelude = [...(this.#begun ? [] : BEGIN), ...this.#deferred.splice(0)];
    this.#begun = true;
    return this.#tagged(prelude.length === 0 ? sql : `${prelude.join("; ")};\n${sql}`);
  }

  #tagged(sql: string): string {
    return this.#watchdog.serverSide === undefined ? `${this.#watchdog.tag} ${sql}` : sql;
  }

  async #run(sql: string | pg.QueryConfig, values?: readonly unknown[]): Promise<pg.QueryResult[]> {
    try {
      if (!this.#open) throw new Error(ENDED);
      const send = async (text: string | pg.QueryConfig, given?: unknown[]): Promise<pg.QueryResult[]> =>
        [await this.#watchdog.during(this.#client.query(text, given))].flat();
      if (typeof sql !== "string" || values !== undefined) {
        if (this.#hasPrelude) await this.#run("");
        return await send(typeof sql === "string" ? this.#tagged(sql) : sql, values && [...values]);
      }
      const begins = !this.#begun;
      const results = await send(this.#withPrelude(sql));
      if (begins) this.#watchdog.serverSide = results[BEGIN.length - 1].rows[0] as ServerSide;
      return results;
    } catch (error) {
      throw this.#explain(error);
    }
  }
}
