import { hash } from "node:crypto";
import type { RowBatch } from "../../../model/batch.js";
import type { Json } from "../../../model/connector.js";
import type { RowferryError } from "../../../model/errors.js";
import { TryAgainHere } from "../../../model/sharing.js";
import type { ChunkOptions, ChunkWriter, WriteOutcome } from "../../../model/target.js";
import { type EncodedRows, loadByHalving, type Loaded } from "../../relational/halving.js";
import { rejectionOf } from "../../relational/rejection.js";
import { isRefusal, serverErrorNumber } from "../failures.js";
import type { Server } from "../server.js";
import { BULK_END, bulkStart, rowEncoder, type WireColumn } from "./bulk-format.js";
import { Connection } from "./connection.js";
import type { Layout } from "./layout.js";
import { ChunkEntry, wasOccupied } from "./ledger.js";
import { incomingTable, type Intake, keyedIntake } from "./merge.js";

/** Constraints, sizes, conversions, a shape or JSON that is not valid, and a trigger that rolled back. */
const ROW_FAULTS = new Set([
  220, 232, 241, 242, 245, 511, 515, 547, 550, 1946, 2601, 2627, 2628, 3609, 6522, 8114, 8115, 8134, 8152, 13609,
]);
/** XML that is not valid or not well formed, and errors that a trigger raised. */
const ROW_FAULT_RANGES = [
  [6900, 6999],
  [9400, 9499],
  [50_000, 9_999_999],
];

function isRowFault(error: unknown): error is RowferryError {
  const number = (isRefusal(error) && serverErrorNumber(error)) || 0;
  return ROW_FAULTS.has(number) || ROW_FAULT_RANGES.some(([first, last]) => number >= first && number <= last);
}

/** What all chunks of a table share. */
export interface Inlet {
  readonly layout: Layout;
  readonly wire: readonly WireColumn[];
  /** By their hash, the rows over which the server ended a whole transaction, and why. */
  readonly fatalRows: Map<string, string>;
}

export async function openChunk(
  server: Server,
  inlet: Inlet,
  options: ChunkOptions | Pick<ChunkOptions, "kind">,
): Promise<ChunkWriter<RowBatch>> {
  const { layout } = inlet;
  const { key } = layout;
  const connection = await Connection.take(server, layout.shown);
  try {
    const inPass = "passId" in options;
    const occupied = inPass ? await wasOccupied(connection, layout, options.passId) : key !== undefined;
    let intake: Intake = { table: layout.quoted };
    if (occupied && options.kind !== "create")
      intake = key === undefined ? { table: incomingTable(layout) } : keyedIntake(layout, key, options.kind);
    if (intake.setUp !== undefined) await connection.run(intake.setUp);
    await connection.run("SET XACT_ABORT OFF; BEGIN TRANSACTION");
    const entry = inPass ? new ChunkEntry(connection, options) : undefined;
    const committed = await entry?.claim(layout);
    if (committed !== undefined) connection.discard();
    return new BulkWriter(connection, inlet, intake, entry, committed);
  } catch (error) {
    connection.discard();
    throw error;
  }
}

/**
 * One transaction, with a bulk load for each batch. A load that fails is halved until the bad row is found.
 * Some faults end the transaction. The chunk then goes on only to find the other such rows, and is tried again without them.
 */
class BulkWriter implements ChunkWriter<RowBatch> {
  readonly committed: Json | undefined;
  readonly #connection: Connection;
  readonly #inlet: Inlet;
  readonly #intake: Intake;
  readonly #entry: ChunkEntry | undefined;
  readonly #start: ReturnType<typeof bulkStart>;
  #encode: ((batch: RowBatch) => EncodedRows) | undefined;
  /** The last write and the one before it. Neither rejects. */
  #turns: [Promise<unknown>, Promise<unknown>] = [Promise.resolve(), Promise.resolve()];
  #failure: unknown;
  #rollbacks = 0;

  constructor(
    connection: Connection,
    inlet: Inlet,
    intake: Intake,
    entry: ChunkEntry | undefined,
    committed: Json | undefined,
  ) {
    this.#connection = connection;
    this.#inlet = inlet;
    this.#intake = intake;
    this.#entry = entry;
    this.committed = committed;
    this.#start = bulkStart(inlet.wire, intake.table, intake.table !== inlet.layout.quoted);
  }

  async ready(): Promise<void> {
    await this.#turns[1];
  }

  async write(batch: RowBatch): Promise<WriteOutcome> {
    this.#encode ??= rowEncoder(this.#inlet.layout, this.#inlet.wire, batch.formats);
    const rows = this.#encode(batch);
    const outcome = this.#turns[0].then(async () => {
      if (this.#failure !== undefined) throw this.#failure;
      const { rejected } = rows;
      const skipped = await this.#load(batch, rows);
      if (rejected.length > 0) await this.#entry?.reject(rejected);
      return { rejected, skipped, requestUnits: 0 };
    });
    this.#turns = [outcome.catch((error: unknown) => (this.#failure ??= error)), this.#turns[0]];
    return outcome;
  }

  async commit(record: object = {}): Promise<void> {
    await this.#turns[0];
    if (this.#failure !== undefined) throw this.#failure;
    if (this.#rollbacks > 0) {
      const message = `The server rolled a chunk of ${this.#inlet.layout.shown} back over a bad row, which will be left out.`;
      throw new TryAgainHere("target", message, { transient: true });
    }
    await this.#entry?.save(record);
    await this.#connection.run("COMMIT TRANSACTION");
    if (this.#intake.setUp === undefined) this.#connection.release();
    else this.#connection.discard();
  }

  async abort(): Promise<void> {
    this.#connection.discard();
    await this.#turns[0];
  }

  #load(batch: RowBatch, rows: EncodedRows): Promise<number> {
    const { bytes, offsets } = rows;
    const { layout, fatalRows } = this.#inlet;
    const digest = (row: number): string => hash("sha256", bytes.subarray(offsets[row], offsets[row + 1]));
    let rollbacksBefore = 0;
    return loadByHalving(rows, {
      countsSkipped: this.#intake.merge?.countsSkipped,
      tryLoading: async (first, end) => {
        rollbacksBefore = this.#rollbacks;
        for (let row = first; row < end && fatalRows.size > 0; row++) {
          const known = fatalRows.get(digest(row));
          if (known !== undefined) return known;
        }
        return this.#tryLoading(bytes.subarray(offsets[first], offsets[end]));
      },
      rejection: (row, reason) => {
        if (this.#rollbacks > rollbacksBefore) fatalRows.set(digest(row), reason);
        return rejectionOf(layout, batch, row, reason);
      },
    });
  }

  async #tryLoading(rows: Buffer): Promise<Loaded> {
    const connection = this.#connection;
    const { merge } = this.#intake;
    try {
      if (merge !== undefined) await connection.run(merge.clear);
      await connection.bulk(this.#start.statement, [this.#start.header, rows, BULK_END]);
      return merge === undefined ? 0 : (await connection.run<{ added: number }>(merge.move))[0].added;
    } catch (error) {
      if (!isRowFault(error)) throw error;
      const [{ state }] = await connection.run<{ state: number }>(
        "SELECT CONVERT(int, XACT_STATE()) * SIGN(@@TRANCOUNT) AS state",
      );
      if (state !== 1) {
        this.#rollbacks++;
        await connection.run("IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION; BEGIN TRANSACTION");
      }
      return (error.cause as Error).message;
    }
  }
}
