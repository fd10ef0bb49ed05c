import { quoteText } from "../../../expressions/postgres/terms.js";
import type { Rejection } from "../../../model/batch.js";
import type { Json } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import type { Ledger } from "../../../model/table-target.js";
import type { ChunkOptions } from "../../../model/target.js";
import { gathered } from "../../gathered.js";
import { namedRecord, overtaken, pagedRejections, type RejectGroup, takenOver } from "../../relational/ledger.js";
import { type Database, inGroups } from "../database.js";
import { serverError } from "../failures.js";
import { arrayOf, BOOKKEEPING_SCHEMA as OURS } from "../names.js";
import type { Transaction } from "../transaction.js";
import type { Layout, Mapping } from "./layout.js";
import { createIncoming, dropIncoming } from "./merge.js";
import { isSmall } from "./packs.js";

// JSON is kept as text, since jsonb refuses \u0000.
const BOOKKEEPING = `
  CREATE TABLE ${OURS}.tables (relation regclass PRIMARY KEY, source text NOT NULL, definition text NOT NULL, finalised boolean NOT NULL DEFAULT false);
  CREATE TABLE ${OURS}.set_aside (child regclass, parent regclass, name text, definition text, validated boolean, comment text);
  CREATE TABLE ${OURS}.passes (id text PRIMARY KEY, run text NOT NULL, tables text[] NOT NULL, occupied text[] NOT NULL, header text NOT NULL);
  CREATE TABLE ${OURS}.records (pass text REFERENCES ${OURS}.passes ON DELETE CASCADE, key text, record text, PRIMARY KEY (pass, key));
  CREATE TABLE ${OURS}.rejects (pass text REFERENCES ${OURS}.passes ON DELETE CASCADE, job integer, position bigint GENERATED ALWAYS AS IDENTITY, rejections text, PRIMARY KEY (pass, job, position))`;

/** Held until the transaction ends. Its number is "rowferry" in ASCII. */
export const ONE_AT_A_TIME = "SELECT pg_advisory_xact_lock(8245940724411036281)";
/** A deferred constraint would fail the whole chunk at its commit, and not one row. */
export const NOTHING_DEFERRED = "SET CONSTRAINTS ALL IMMEDIATE";

const namesOf = (layouts: readonly Layout[]): string =>
  arrayOf(
    layouts.map(({ shown }) => shown),
    "text",
  );

export async function withRows(database: Database, layouts: readonly Layout[]): Promise<Layout[]> {
  const groups = inGroups(layouts).map(async (group) => {
    const tests = group.map(({ quoted }) => `EXISTS (SELECT FROM ${quoted})`);
    const [{ held }] = await database.ask<{ held: boolean[] }>(`SELECT ARRAY[${tests.join(", ")}] AS held`);
    return group.filter((_, index) => held[index]);
  });
  return (await Promise.all(groups)).flat();
}

/** `next` goes in the same round trip. */
export async function ensureBookkeeping(transaction: Transaction, ...next: string[]): Promise<void> {
  const [{ schema, tables }] = await transaction.query<{ schema: boolean; tables: boolean }>(
    `${ONE_AT_A_TIME}; SELECT to_regnamespace('${OURS}') IS NOT NULL AS schema, to_regclass('${OURS}.passes') IS NOT NULL AS tables`,
  );
  const statements = [...(schema ? [] : [`CREATE SCHEMA ${OURS}`]), ...(tables ? [] : [BOOKKEEPING]), ...next];
  if (statements.length > 0) await transaction.query(statements.join(";\n"));
}

/** Whether the table had rows when the pass began, and the chunk's record if another attempt committed. */
export interface Claim {
  readonly occupied: boolean;
  readonly committed?: Json;
}

export class PostgresLedger implements Ledger {
  readonly #database: Database;
  readonly #mapping: () => Mapping;
  /** The pass that began here, and its chunks that have been tried since. */
  #own: { readonly passId: string; readonly occupied: ReadonlySet<string>; readonly tried: Set<string> } | undefined;
  readonly #insert = gathered(
    (rows: readonly string[]) =>
      this.#database.atOnce(`INSERT INTO ${OURS}.records VALUES ${rows.join(", ")} ON CONFLICT DO NOTHING`),
    { oneAtATime: true },
  );

  constructor(database: Database, mapping: () => Mapping) {
    this.#database = database;
    this.#mapping = mapping;
  }

  async read(runKey: string): Promise<Json[] | undefined> {
    if (!this.#mapping().existing.hasBookkeeping) return undefined;
    const [pass] = await this.#database.ask<{ header: string; records: string[] }>(
      `SELECT header, ARRAY(SELECT record FROM ${OURS}.records WHERE pass = id) AS records FROM ${OURS}.passes WHERE run = ${quoteText(runKey)}`,
    );
    return pass && [pass.header, ...pass.records].map((text) => JSON.parse(text) as Json);
  }

  forget(): Promise<void> {
    const { layouts } = this.#mapping();
    return this.#database.repeatable((transaction) => {
      // A load is about to begin.
      this.#database.openAhead(layouts.every(isSmall) ? layouts.length : Infinity);
      const passes = `DELETE FROM ${OURS}.passes WHERE tables && ${namesOf(layouts)}`;
      return ensureBookkeeping(transaction, passes, dropIncoming(layouts));
    });
  }

  async begin(runKey: string, passId: string, header: object): Promise<void> {
    const { layouts, plan } = this.#mapping();
    const occupied = await withRows(this.#database, plan.only === "schema" ? [] : layouts);
    const [id, run, tables] = [quoteText(passId), quoteText(runKey), namesOf(layouts)];
    await this.#database.transaction(async (transaction) => {
      const rivals = await transaction.query(
        `${ONE_AT_A_TIME}; SELECT id FROM ${OURS}.passes WHERE tables && ${tables}`,
      );
      if (rivals.length > 0 || (occupied.length > 0 && (plan.write ?? "replace") === "replace")) throw overtaken();
      transaction.defer(`DELETE FROM ${OURS}.passes WHERE run = ${run};
        INSERT INTO ${OURS}.passes VALUES (${id}, ${run}, ${tables}, ${namesOf(occupied)}, ${quoteText(JSON.stringify(header))})`);
      for (const layout of occupied) if (layout.key === undefined) transaction.defer(createIncoming(layout));
    });
    this.#own = { passId, occupied: new Set(occupied.map(({ shown }) => shown)), tried: new Set() };
  }

  /** The answer that a chunk's claim is all but sure to get. It is given once, so that another try asks the server. */
  foresee({ shown }: Layout, { passId, chunk }: ChunkOptions): Claim | undefined {
    const own = this.#own;
    if (own?.passId !== passId || own.tried.has(chunk.join())) return undefined;
    own.tried.add(chunk.join());
    return { occupied: own.occupied.has(shown) };
  }

  async record(passId: string, record: object): Promise<void> {
    await this.#insert(`(${[passId, ...namedRecord(record)].map(quoteText).join(", ")})`);
  }

  rejections(passId: string, job: number): AsyncIterable<Rejection[]> {
    return pagedRejections((after, most) =>
      this.#database.ask<RejectGroup>(
        `SELECT position AS place, rejections FROM ${OURS}.rejects WHERE pass = $1 AND job = $2 AND position > $3 ORDER BY position LIMIT ${most}`,
        [passId, job, after],
      ),
    );
  }
}

/** A chunk's part of the ledger, written in the transaction that loads its rows. */
export class ChunkEntry {
  readonly #transaction: Transaction;
  readonly #passId: string;
  readonly #chunk: ChunkOptions["chunk"];
  /** As SQL, since statements with parameters cannot share a round trip. */
  readonly #key: string;

  constructor(transaction: Transaction, { passId, chunk }: ChunkOptions) {
    this.#transaction = transaction;
    this.#passId = passId;
    this.#chunk = chunk;
    this.#key = `${quoteText(passId)}, ${quoteText(chunk.join("/"))}`;
  }

  /**
   * Waits for any other attempt. A claim that is `foreseen` travels with the first rows, and if it was foreseen wrongly
   * the keys of the ledger refuse it, as a transient failure.
   */
  async claim(layout: Layout, foreseen: Claim | undefined): Promise<Claim> {
    if (foreseen !== undefined) {
      this.#transaction.defer(`INSERT INTO ${OURS}.records VALUES (${this.#key})`, (error) => {
        const { schema, table, code = "" } = serverError(error) ?? {};
        if (schema !== OURS || table !== "records" || !code.startsWith("23")) return undefined;
        return new RowferryError("target", `Another attempt has been at work on ${layout.shown}.`, { transient: true });
      });
      return foreseen;
    }
    const [pass] = await this.#transaction.query<{ occupied: boolean; claimed: boolean }>(`
      WITH pass AS (SELECT ${quoteText(layout.shown)} = ANY (occupied) AS occupied FROM ${OURS}.passes WHERE id = ${quoteText(this.#passId)} FOR KEY SHARE),
        claim AS (INSERT INTO ${OURS}.records SELECT ${this.#key} FROM pass ON CONFLICT DO NOTHING RETURNING key)
      SELECT occupied, EXISTS (SELECT FROM claim) AS claimed FROM pass`);
    if (pass === undefined) throw takenOver(layout);
    if (pass.claimed) return pass;
    const [{ record }] = await this.#transaction.query<{ record: string }>(
      `SELECT record FROM ${OURS}.records WHERE (pass, key) = (${this.#key})`,
    );
    return { ...pass, committed: JSON.parse(record) as Json };
  }

  async reject(rejected: readonly Rejection[]): Promise<void> {
    await this.#transaction.query(`INSERT INTO ${OURS}.rejects (pass, job, rejections) VALUES ($1, $2, $3)`, [
      this.#passId,
      this.#chunk[0],
      JSON.stringify(rejected),
    ]);
  }

  /** The statement that goes with the commit. */
  saving(record: object): string {
    return `UPDATE ${OURS}.records SET record = ${quoteText(JSON.stringify(record))} WHERE (pass, key) = (${this.#key})`;
  }
}
