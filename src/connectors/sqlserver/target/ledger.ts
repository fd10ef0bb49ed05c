import type { Rejection } from "../../../model/batch.js";
import type { Json } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import type { Ledger } from "../../../model/table-target.js";
import type { ChunkOptions } from "../../../model/target.js";
import { namedRecord, overtaken, pagedRejections, type RejectGroup, takenOver } from "../../relational/ledger.js";
import { BOOKKEEPING_SCHEMA as OURS } from "../catalog-queries.js";
import { serverErrorNumber } from "../failures.js";
import type { Server } from "../server.js";
import { type Connection, execute, inTransaction } from "./connection.js";
import type { Layout, Mapping } from "./layout.js";
import { createIncoming, dropIncoming } from "./merge.js";

// Text keys are nvarchar, as our parameters are, so that a look-up is a seek and meets no other chunk's locks.
const BOOKKEEPING = `
IF SCHEMA_ID('${OURS}') IS NULL EXEC('CREATE SCHEMA ${OURS}');
IF OBJECT_ID('${OURS}.passes') IS NULL BEGIN
  CREATE TABLE ${OURS}.made (id int NOT NULL PRIMARY KEY, source nvarchar(max) NOT NULL, finalised bit NOT NULL);
  CREATE TABLE ${OURS}.set_aside (child nvarchar(600) NOT NULL, name nvarchar(128) NOT NULL, trusted bit NOT NULL);
  CREATE TABLE ${OURS}.claims (target nvarchar(400) NOT NULL PRIMARY KEY, pass nvarchar(64) NOT NULL, occupied bit NOT NULL);
  CREATE TABLE ${OURS}.records (pass nvarchar(64) NOT NULL, name nvarchar(64) NOT NULL, record nvarchar(max) NULL, PRIMARY KEY (pass, name));
  CREATE TABLE ${OURS}.rejects (pass nvarchar(64) NOT NULL, job int NOT NULL, place bigint IDENTITY NOT NULL, rejections nvarchar(max) NOT NULL, PRIMARY KEY (pass, job, place));
  CREATE TABLE ${OURS}.passes (pass nvarchar(64) NOT NULL PRIMARY KEY, run nvarchar(64) NOT NULL, header nvarchar(max) NOT NULL);
END`;
const DUPLICATE_KEY = 2627;

const isDuplicate = (error: unknown): boolean =>
  error instanceof RowferryError && serverErrorNumber(error) === DUPLICATE_KEY;

export async function hasRows(server: Server, { quoted, shown }: Layout): Promise<boolean> {
  return (await server.records({ text: `SELECT TOP (1) 1 AS one FROM ${quoted}` }, { subject: shown })).length > 0;
}

export async function ensureBookkeeping(server: Server): Promise<void> {
  await execute(server, `the schema ${OURS}`, BOOKKEEPING);
}

export class SqlServerLedger implements Ledger {
  readonly #server: Server;
  readonly #mapping: () => Mapping;

  constructor(server: Server, mapping: () => Mapping) {
    this.#server = server;
    this.#mapping = mapping;
  }

  async read(runKey: string): Promise<Json[] | undefined> {
    if (!this.#mapping().existing.hasBookkeeping) return undefined;
    const [found] = await this.#select<{ pass: string; header: string }>(
      `pass, header FROM ${OURS}.passes WHERE run = @p0`,
      runKey,
    );
    if (found === undefined) return undefined;
    const records = await this.#select<{ record: string }>(
      `record FROM ${OURS}.records WHERE pass = @p0 AND record IS NOT NULL`,
      found.pass,
    );
    return [found.header, ...records.map(({ record }) => record)].map((text) => JSON.parse(text) as Json);
  }

  async forget(): Promise<void> {
    await ensureBookkeeping(this.#server);
    const { layouts } = this.#mapping();
    const names = new Set(layouts.map(({ shown }) => shown));
    const claims = await this.#select<{ target: string; pass: string }>(`target, pass FROM ${OURS}.claims`);
    for (const pass of new Set(claims.filter(({ target }) => names.has(target)).map((claim) => claim.pass)))
      await this.#drop(pass);
    for (const layout of layouts) if (layout.key === undefined) await execute(this.#server, OURS, dropIncoming(layout));
  }

  async begin(runKey: string, passId: string, header: object): Promise<void> {
    const { layouts, plan } = this.#mapping();
    const occupied = new Set<Layout>();
    for (const layout of plan.only === "schema" ? [] : layouts)
      if (await hasRows(this.#server, layout)) occupied.add(layout);
    if (occupied.size > 0 && (plan.write ?? "replace") === "replace") throw overtaken();
    for (const { pass } of await this.#select<{ pass: string }>(`pass FROM ${OURS}.passes WHERE run = @p0`, runKey))
      await this.#drop(pass);
    await inTransaction(this.#server, OURS, async (connection) => {
      for (const layout of layouts) {
        const claim = `INSERT INTO ${OURS}.claims VALUES (@p0, @p1, ${Number(occupied.has(layout))})`;
        await connection.run(claim, layout.shown, passId);
        if (occupied.has(layout) && layout.key === undefined) await connection.run(createIncoming(layout));
      }
      await connection.run(`INSERT INTO ${OURS}.passes VALUES (@p0, @p1, @p2)`, passId, runKey, JSON.stringify(header));
    }).catch((error: unknown) => Promise.reject(isDuplicate(error) ? overtaken() : error));
  }

  async record(passId: string, record: object): Promise<void> {
    const insert = `INSERT INTO ${OURS}.records VALUES (@p0, @p1, @p2)`;
    await execute(this.#server, OURS, insert, passId, ...namedRecord(record)).catch((error: unknown) => {
      if (!isDuplicate(error)) throw error;
    });
  }

  rejections(passId: string, job: number): AsyncIterable<Rejection[]> {
    return pagedRejections((after, most) =>
      this.#select<RejectGroup>(
        `TOP (${most}) place, rejections FROM ${OURS}.rejects WHERE pass = @p0 AND job = ${job} AND place > ${after} ORDER BY place`,
        passId,
      ),
    );
  }

  #select<Row>(rest: string, ...parameters: string[]): Promise<Row[]> {
    return this.#server.records<Row>({ text: `SELECT ${rest}`, parameters }, { subject: "the record of runs" });
  }

  /** The claims go first, so that no chunk can begin. The records then wait for those that are under way. */
  async #drop(pass: string): Promise<void> {
    const deletes = ["claims", "passes", "records", "rejects"].map(
      (table) => `DELETE FROM ${OURS}.${table} WHERE pass = @p0`,
    );
    await execute(this.#server, OURS, deletes.join("; "), pass);
  }
}

/** Whether the table had rows when the pass began. */
export async function wasOccupied(connection: Connection, layout: Layout, passId: string): Promise<boolean> {
  const text = `SELECT occupied FROM ${OURS}.claims WHERE target = @p0 AND pass = @p1`;
  const [claim] = await connection.run<{ occupied: boolean }>(text, layout.shown, passId);
  if (claim !== undefined) return claim.occupied;
  throw takenOver(layout);
}

/** A chunk's part of the ledger, written in the transaction that loads its rows. */
export class ChunkEntry {
  readonly #connection: Connection;
  readonly #job: number;
  readonly #key: [passId: string, name: string];

  constructor(connection: Connection, { passId, chunk }: ChunkOptions) {
    this.#connection = connection;
    this.#job = chunk[0];
    this.#key = [passId, chunk.join("/")];
  }

  /** The chunk's record if another attempt, which the server waits for, has committed. */
  async claim(layout: Layout): Promise<Json | undefined> {
    try {
      await this.#connection.run(`INSERT INTO ${OURS}.records (pass, name) VALUES (@p0, @p1)`, ...this.#key);
      await wasOccupied(this.#connection, layout, this.#key[0]);
      return undefined;
    } catch (error) {
      if (!isDuplicate(error)) throw error;
    }
    const text = `SELECT record FROM ${OURS}.records WHERE pass = @p0 AND name = @p1 AND record IS NOT NULL`;
    const [found] = await this.#connection.run<{ record: string }>(text, ...this.#key);
    if (found !== undefined) return JSON.parse(found.record) as Json;
    throw new RowferryError("target", `Another attempt at a chunk of ${layout.shown} is still open.`, {
      transient: true,
    });
  }

  async reject(rejected: readonly Rejection[]): Promise<void> {
    const text = `INSERT INTO ${OURS}.rejects (pass, job, rejections) VALUES (@p0, ${this.#job}, @p1)`;
    await this.#connection.run(text, this.#key[0], JSON.stringify(rejected));
  }

  async save(record: object): Promise<void> {
    const text = `UPDATE ${OURS}.records SET record = @p2 WHERE pass = @p0 AND name = @p1`;
    await this.#connection.run(text, ...this.#key, JSON.stringify(record));
  }
}
