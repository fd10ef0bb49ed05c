import type pg from "pg";
import { RowferryError } from "../../../model/errors.js";
import { rephrased } from "../../../runtime/retry.js";
import type { Database } from "../database.js";
import { serverError } from "../failures.js";
import { SPELLING } from "../spelling.js";
import type { Transaction } from "../transaction.js";

/** Undoes a setting that a query changed, and leaves an empty transaction to commit. */
const UNDO = "ROLLBACK AND CHAIN";

/** Runs statements in transactions that cannot write. Every failure leaves here as the source's. */
export class Reader {
  readonly #database: Database;
  readonly #setUp: string;
  readonly #vetted = new Set<string>();

  /** Unless `filtered`, the server fails a statement from which row-level security would hide rows. */
  constructor(database: Database, filtered: boolean) {
    this.#database = database;
    this.#setUp = `SET TRANSACTION READ ONLY; ${SPELLING}; SET LOCAL synchronize_seqscans = off;
      SET LOCAL row_security = ${filtered ? "on" : "off"}`;
  }

  async transaction<T>(subject: string, work: (transaction: Transaction) => Promise<T>): Promise<T> {
    try {
      return await this.#database.repeatable(async (transaction) => {
        await transaction.query(this.#setUp);
        const result = await work(transaction);
        transaction.defer(UNDO);
        return result;
      });
    } catch (error) {
      throw asSourceError(error, subject);
    }
  }

  /** The columns of a SELECT, which is not run. The server refuses text that is more than one statement. */
  describe(subject: string, select: string): Promise<pg.FieldDef[]> {
    return this.transaction(subject, (transaction) => transaction.describe(`SELECT * FROM (${select}) t LIMIT 0`));
  }

  async query<Row extends object>(subject: string, select: string): Promise<Row[]> {
    return this.transaction(subject, (transaction) => transaction.query<Row>(select));
  }

  /** COPY would run several statements, so what holds the user's text is proved to be one first. */
  async vet(subject: string, relation: string): Promise<string> {
    if (!this.#vetted.has(relation)) await this.describe(subject, `SELECT FROM ${relation} t`);
    this.#vetted.add(relation);
    return relation;
  }

  /** Holds one connection until the caller has taken the last bytes or stops. */
  async *copy(subject: string, select: string): AsyncIterable<Buffer> {
    let transaction: Transaction | undefined;
    try {
      transaction = await this.#database.begin();
      await transaction.query(this.#setUp);
      yield* transaction.copyOut(`COPY (${select}) TO STDOUT (FORMAT binary)`);
      await transaction.commit(UNDO);
    } catch (error) {
      throw asSourceError(error, subject);
    } finally {
      transaction?.discard();
    }
  }
}

/** The server will not run the statement, now or later. */
export const isRefusal = (error: unknown): error is RowferryError =>
  error instanceof RowferryError && !error.transient && serverError(error) !== undefined;

export function asSourceError(error: unknown, subject?: string): unknown {
  if (!(error instanceof RowferryError) || error.code !== "target") return error;
  const { message, transient, cause } = error;
  if (subject === undefined) return rephrased(error, new RowferryError("source", message, error));
  const hint = isRefusal(error) ? "Try the same table, query or filter in psql, as the same role." : undefined;
  const from = serverError(error) === undefined ? "." : " from";
  return rephrased(
    error,
    new RowferryError("source", `Could not read ${subject}${from} ${message}`, {
      hint: hint ?? "Run the same command again once the server is available.",
      transient,
      cause,
    }),
  );
}
