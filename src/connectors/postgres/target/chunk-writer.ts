import type { Rejection, RowBatch } from "../../../model/batch.js";
import type { Json } from "../../../model/connector.js";
import { isTransient, RowferryError } from "../../../model/errors.js";
import type { ChunkOptions, ChunkWriter, WriteOutcome } from "../../../model/target.js";
import { giveBack, giveBackBatch } from "../../../values/spare-buffers.js";
import { type EncodedRows, loadByHalving, type Loaded } from "../../relational/halving.js";
import { rejectionOf } from "../../relational/rejection.js";
import { COPY_HEADER } from "../copy-rows.js";
import type { Database } from "../database.js";
import { describeServerError, serverError } from "../failures.js";
import type { Transaction } from "../transaction.js";
import { castingIntake } from "./kept-types.js";
import type { Layout } from "./layout.js";
import { ChunkEntry, type Claim, NOTHING_DEFERRED } from "./ledger.js";
import { columnList, incomingTable, type Intake, keyedIntake } from "./merge.js";
import { RowEncoder } from "./row-encoder.js";

const COPY_TRAILER = Buffer.from([0xff, 0xff]);
/** What may gather while the server works on the COPY before. A far server thus gets fewer, larger ones. */
const MOST_WAITING_BYTES = { near: 2 * 1024 * 1024, far: 4 * 1024 * 1024 };
/** Bad data, a constraint, a size limit, or an exception that a trigger raised. */
const ROW_FAULTS = /^(22(?!P04)|23|54000|P0001)/;

interface Piece extends EncodedRows {
  readonly batch: RowBatch;
  skipped: number;
  readonly resolve: (outcome: WriteOutcome) => void;
  readonly reject: (error: unknown) => void;
}

export async function openChunk(
  database: Database,
  layout: Layout,
  options: ChunkOptions | Pick<ChunkOptions, "kind">,
  foreseen?: Claim,
): Promise<ChunkWriter<RowBatch>> {
  const transaction = await database.begin();
  try {
    transaction.defer(NOTHING_DEFERRED);
    const entry = "passId" in options ? new ChunkEntry(transaction, options) : undefined;
    const { occupied, committed } = (await entry?.claim(layout, foreseen)) ?? { occupied: layout.key !== undefined };
    let intake: Intake = { table: layout.quoted };
    if (occupied && options.kind !== "create")
      intake =
        layout.key === undefined ? { table: incomingTable(layout) } : keyedIntake(layout, layout.key, options.kind);
    if (committed !== undefined) await transaction.commit();
    else if (intake.setUp !== undefined) transaction.defer(intake.setUp);
    return new CopyWriter(transaction, layout, intake, entry, committed, database.isFar);
  } catch (error) {
    transaction.discard();
    throw error;
  }
}

/** The server's words for a timeout or a broken trigger do not say which of the run's tables is meant. */
function namingTable({ code, message, hint, cause }: RowferryError, { shown }: Layout): RowferryError {
  return new RowferryError(code, `Cannot load ${shown}. ${message}`, { hint, cause });
}

/** One transaction. Each COPY has a savepoint and its rows stay in memory, so that a bad row can be found by halving. */
export class CopyWriter implements ChunkWriter<RowBatch> {
  readonly committed: Json | undefined;
  readonly #transaction: Transaction;
  readonly #layout: Layout;
  readonly #intake: Intake;
  readonly #entry: ChunkEntry | undefined;
  readonly #mostWaitingBytes: number;
  #encoder: RowEncoder | undefined;
  #waiting: Piece[] = [];
  #waitingBytes = 0;
  /** Settles when all that was written has been answered. Each write adds a turn, which takes whatever waits. */
  #turns: Promise<void> = Promise.resolve();
  #taken: (() => void) | undefined;
  #failure: unknown;

  constructor(
    transaction: Transaction,
    layout: Layout,
    intake: Intake,
    entry: ChunkEntry | undefined,
    committed: Json | undefined,
    isFar = false,
  ) {
    this.#mostWaitingBytes = MOST_WAITING_BYTES[isFar ? "far" : "near"];
    this.#transaction = transaction;
    this.#layout = layout;
    this.#intake = intake;
    this.#entry = entry;
    this.committed = committed;
  }

  async ready(): Promise<void> {
    if (this.#waitingBytes >= this.#mostWaitingBytes) await new Promise<void>((resolve) => (this.#taken = resolve));
  }

  write(batch: RowBatch): Promise<WriteOutcome> {
    return new Promise((resolve, reject) => {
      this.#encoder ??= new RowEncoder(this.#layout, batch.formats);
      const rows = this.#encoder.encode(batch);
      this.#waiting.push({ ...rows, batch, skipped: 0, resolve, reject });
      this.#waitingBytes += rows.bytes.length + batch.bytes.length + batch.cells.byteLength;
      this.#turns = this.#turns.then(() => this.#sendWaiting());
    });
  }

  noteRejected(rejected: readonly Rejection[]): void {
    this.#turns = this.#turns
      .then(() => this.#entry?.reject(rejected))
      .catch((error) => void (this.#failure ??= error));
  }

  async commit(record: object = {}): Promise<void> {
    await this.#turns;
    if (this.#failure !== undefined) throw this.#failure;
    await this.#transaction.commit(this.#entry?.saving(record));
  }

  abort(): Promise<void> {
    this.#failure ??= new Error("The chunk was given up.");
    this.#transaction.discard();
    return this.#turns;
  }

  async #sendWaiting(): Promise<void> {
    const pieces = this.#waiting.splice(0);
    this.#waitingBytes = 0;
    this.#taken?.();
    if (pieces.length === 0) return;
    try {
      if (this.#failure !== undefined) throw this.#failure;
      const together = pieces.length > 1 && !this.#intake.merge?.countsSkipped;
      if (!together || typeof (await this.#tryLoading(pieces.map(({ bytes }) => bytes))) === "string") {
        for (const piece of pieces) piece.skipped = await this.#load(piece);
      }
      for (const { rejected } of pieces) if (rejected.length > 0) await this.#entry?.reject(rejected);
      for (const { resolve, rejected, skipped, bytes, batch } of pieces) {
        giveBack(bytes);
        giveBackBatch(batch);
        resolve({ rejected, skipped, requestUnits: 0 });
      }
    } catch (error) {
      this.#failure ??= error;
      for (const { reject } of pieces) reject(error);
    }
  }

  #load(piece: Piece): Promise<number> {
    const { bytes, offsets, batch } = piece;
    return loadByHalving(piece, {
      countsSkipped: this.#intake.merge?.countsSkipped,
      tryLoading: (first, end) => this.#tryLoading([bytes.subarray(offsets[first], offsets[end])]),
      rejection: (row, reason) => rejectionOf(this.#layout, batch, row, reason),
    });
  }

  async #tryLoading(rows: readonly Buffer[]): Promise<Loaded> {
    const transaction = this.#transaction;
    const { table, merge } = this.#intake;
    const casting = castingIntake(this.#layout, table);
    const copy = `${casting?.setUp ?? ""}SAVEPOINT rows; COPY ${casting?.table ?? table} (${columnList(this.#layout)}) FROM STDIN (FORMAT binary)${casting?.move ?? ""}`;
    try {
      const data = [COPY_HEADER, ...rows, COPY_TRAILER];
      const done = `RELEASE rows; ${merge?.clear ?? ""}`;
      if (!merge?.countsSkipped) {
        await transaction.copyIn(`${copy}; ${merge?.update ?? ""}; ${merge?.insert ?? ""}; ${done}`, data);
        return 0;
      }
      await transaction.copyIn(`${copy}; ${merge.update ?? ""}`, data);
      const added = await transaction.change(merge.insert);
      transaction.defer(done);
      return added;
    } catch (error) {
      const fault = serverError(error);
      // PostGIS reports a shape that it refuses as an internal error or a missing feature.
      const inShape = /^(XX000|0A000)/.test(fault?.code ?? "") && /, column /.test(fault?.where ?? "");
      if (fault === undefined || isTransient(error)) throw error;
      if (!(ROW_FAULTS.test(fault.code ?? "") || inShape)) throw namingTable(error as RowferryError, this.#layout);
      await transaction.query("ROLLBACK TO rows; RELEASE rows");
      const name = fault.column ?? /, column (.+)$/m.exec(fault.where ?? "")?.[1];
      const column = this.#layout.columns.find((each) => each.name === name)?.request.column.name;
      return `${column === undefined ? "" : `Column ${column}: `}${describeServerError(fault)}`;
    }
  }
}
