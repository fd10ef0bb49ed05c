import { quoteText } from "../../../expressions/postgres/terms.js";
import type { Rejection } from "../../../model/batch.js";
import type { Json } from "../../../model/connector.js";
import type { Ledger } from "../../../model/table-target.js";
import type { ChunkOptions } from "../../../model/target.js";
import { namedRecord, overtaken, pagedRejections, type RejectGroup, takenOver } from "../../relational/ledger.js";
import { type Database, inGroups } from "../database.js";
import { BOOKKEEPING_SCHEMA as OURS } from "../names.js";
import type { Transaction } from "../transaction.js";
import type { Layout, Mapping } from "./layout.js";
import { createIncoming, dropIncoming } from "./merge.js";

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

export async function withRows(database: Database, layouts: readonly Layout[]): Promise<Layout[]> {
  const found: Layout[] = [];
  for (const group of inGroups(layouts)) {
    const tests = group.map(({ quoted }) => `EXISTS (SELECT FROM ${quoted})`);
    const [{ held }] = await database.ask<{ held: boolean[] }>(`SELECT ARRAY[${tests.join(", ")}] AS held`);
    found.push(...group.filter((_, index) => held[index]));
  }
  return found;
}

export async function ensureBookkeeping(transaction: Transaction): Promise<void> {
  await transaction.query(ONE_AT_A_TIME);
  const [{ schema, tables }] = await transaction.query<{ schema: boolean; tables: boolean }>(
    `SELECT to_regnamespace('${OURS}') IS NOT NULL AS schema, to_regclass('${OURS}.passes') IS NOT NULL AS tables`,
  );
  if (!schema) await transaction.query(`CREATE SCHEMA ${OURS}`);
  if (!tables) await transaction.query(BOOKKEEPING);
}

export class PostgresLedger implements Ledger {
  readonly #database: Database;
  readonly #mapping: () => Mapping;

  constructor(database: Database, mapping: () => Mapping) {
    this.#database = database;
    this.#mapping = mapping;
  }

  async read(runKey: string): Promise<Json[] | undefined> {
    if (!this.#mapping().existing.hasBookkeeping) return undefined;
    const [pass] = await this.#database.ask<{ header: string; records: string[] }>(
      `SELECT header, ARRAY(SELECT record FROM ${OURS}.records WHERE pass = id) AS records FROM ${OURS}.passes WHERE run = $1`,
      [runKey],
    );
    return pass && [pass.header, ...pass.records].map((text) => JSON.parse(text) as Json);
  }

  forget(): Promise<void> {
    return this.#database.repeatable(async (transaction) => {
      await ensureBookkeeping(transaction);
      await transaction.query(`DELETE FROM ${OURS}.passes WHERE tables && $1`, [this.#tableNames()]);
      await transaction.query(dropIncoming(this.#mapping().layouts));
    });
  }

  async begin(runKey: string, passId: string, header: object): Promise<void> {
    const { layouts, plan } = this.#mapping();
    const occupied = await withRows(this.#database, plan.only === "schema" ? [] : layouts);
    await this.#database.transaction(async (transaction) => {
      await transaction.query(ONE_AT_A_TIME);
      const rivals = await transaction.query(`SELECT FROM ${OURS}.passes WHERE tables && $1`, [this.#tableNames()]);
      if (rivals.length > 0 || (occupied.length > 0 && (plan.write ?? "replace") === "replace")) throw overtaken();
      await transaction.query(`DELETE FROM ${OURS}.passes WHERE run = $1`, [runKey]);
      const values = [passId, runKey, this.#tableNames(), occupied.map(({ shown }) => shown), JSON.stringify(header)];
      await transaction.query(`INSERT INTO ${OURS}.passes VALUES ($1, $2, $3, $4, $5)`, values);
      for (const layout of occupied) if (layout.key === undefined) await transaction.query(createIncoming(layout));
    });
  }

  async record(passId: string, record: object): Promise<void> {
    const values = [passId, ...namedRecord(record)].map(quoteText).join(", ");
    await this.#database.atOnce(`INSERT INTO ${OURS}.records VALUES (${values}) ON CONFLICT DO NOTHING`);
  }

  rejections(passId: string, job: number): AsyncIterable<Rejection[]> {
    return pagedRejections((after, most) =>
      this.#database.ask<RejectGroup>(
        `SELECT position AS place, rejections FROM ${OURS}.rejects WHERE pass = $1 AND job = $2 AND position > $3 ORDER BY position LIMIT ${most}`,
        [passId, job, after],
      ),
    );
  }

  #tableNames(): string[] {
    return this.#mapping().layouts.map(({ shown }) => shown);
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

  /** Whether the table had rows when the pass began, and the chunk's record if another attempt, waited for, committed. */
  async claim(layout: Layout): Promise<{ occupied: boolean; committed?: Json }> {
    const [pass] = await this.#transaction.query<{ occupied: boolean; claimed: boolean }>(`${NOTHING_DEFERRED};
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
