import type { CellFormat, Rejection, RowBatch } from "./batch.js";
import type { Json, Slice } from "./connector.js";
import type { Finding } from "./events.js";
import type { Enforcement } from "./going-live.js";
import type { Plan } from "./plan.js";
import type { Catalog, Column, Table } from "./schema.js";
import type { ChunkOptions, ChunkWriter, Destination, TargetBase } from "./target.js";

export interface ExistingColumn extends Column {
  /** A column of text that rowferry made, perhaps for want of a type for JSON. */
  readonly mayHoldJson?: boolean;
  readonly inPrimaryKey?: boolean;
}

export interface ColumnRequest {
  readonly column: Column;
  /** The plan's name for it in the target. */
  readonly name?: string;
  readonly asText: boolean;
  readonly holdsJson: boolean;
  readonly timeZone?: string;
}

/** A table, view or query that needs a table in the target. */
export interface TableRequest {
  readonly table: Table;
  /** The plan's name for the target table. */
  readonly name?: string;
  /** In the order of the cells of every batch, written or read. */
  readonly columns: readonly ColumnRequest[];
  /** Computed columns without values in the source, which the plan does not leave out. */
  readonly unreadable: readonly string[];
  readonly key?: readonly string[];
  /** Set where the plan takes only some of the rows. */
  readonly filter?: string;
}

/** What a target column cannot hold of its source column's values. */
export interface ColumnLimits {
  /** Digits of a second that it keeps, where the source has more. */
  readonly fractionDigits?: number;
  readonly dropsOffset?: boolean;
  /** It takes neither NUL nor half a surrogate pair. */
  readonly validTextOnly?: boolean;
  /** It holds the value's text form. */
  readonly asText?: boolean;
  /** The cell that stands for NULL in it, in the format of the source's column. */
  readonly whenNull?: (format: CellFormat) => Buffer;
}

export interface Placement {
  readonly name: string;
  readonly limits: readonly ColumnLimits[];
  /** Names of the placements that must be loaded first. It has no cycles. */
  readonly after: readonly string[];
}

/** A key's values, each as the text of its JSON form. For a table without a key, a row's locator. */
export type KeyValues = readonly string[];

/** The journal of a pass, kept in the target. What a chunk's `commit` is given is saved with the chunk's rows. */
export interface Ledger {
  /** The latest pass of a run: its header, then its records. */
  read(runKey: string): Promise<Json[] | undefined>;
  /** Drops every pass that wrote to one of the placed tables. */
  forget(): Promise<void>;
  begin(runKey: string, passId: string, header: object): Promise<void>;
  record(passId: string, record: object): Promise<void>;
  rejections(passId: string, job: number): AsyncIterable<readonly Rejection[]>;
}

export interface Finalised {
  readonly findings: readonly Finding[];
  /** Every key and constraint that held in the source holds in the target. */
  readonly complete: boolean;
}

/** One transaction. Its rows are upserted. */
export interface ChangeBatch extends ChunkWriter<RowBatch> {
  /** Called when every write has settled. It spares the rows with a key in `present`, and returns how many it deleted. */
  remove(keys: readonly KeyValues[], present: readonly KeyValues[]): Promise<number>;
  commit(position: object): Promise<void>;
}

/** How a sync writes, after the load that `passId` names. */
export interface TableChanges {
  /** By destination, the position of its last batch. */
  saved(passId: string): Promise<ReadonlyMap<string, Json>>;
  /**
   * Leaves only the keys enforced, until `finalise`. If it says true it has instead given these destinations new
   * columns, and the tables have to be placed again.
   */
  begin(destinations: readonly Destination[]): Promise<boolean>;
  openBatch(destination: Destination, passId: string): Promise<ChangeBatch>;
  /** Notes the present moment, if the table's rows can tell whether they are older. */
  markWrites(destination: Destination): Promise<Json | undefined>;
  /** Whether a row was inserted or updated after the mark. */
  isWrittenSince(destination: Destination, mark: Json): Promise<boolean>;
}

/** A target that takes rows. Its failures may be transient, and every method is harmless to repeat. */
export interface TableTarget extends TargetBase {
  readonly takes: "rows";
  readonly ledger: Ledger;
  /** Without it, `sync` refuses. */
  readonly changes?: TableChanges;
  /** Needed with `changes`. Without it, `finalise` leaves nothing for a cut-over to do. */
  readonly enforcement?: Enforcement;
  /** Finds or plans a table for each request, and changes nothing. It comes first; a destination has a placement's name. */
  place(requests: readonly TableRequest[], catalog: Catalog, plan: Plan): Promise<Placement[]>;
  /**
   * For documents, which have no types of their own: the columns of the existing table that a request of this name would
   * get, each with the nearest type of SQL Server. With `replace`, nothing for a table that rowferry made.
   */
  columnsOf?(name: string, options: { readonly replace: boolean }): Promise<readonly ExistingColumn[] | undefined>;
  /** The statements that `prepare` and `finalise` would run. */
  script(): string;
  /** As `prepare`, but for writes by key outside a pass. `finalise` must follow them. */
  prepareForRepair(): Promise<void>;
  /** A query with which a user can count a table's rows. */
  countQuery(destination: Destination): string;
  /** Without a pass, a chunk is a plain transaction that the ledger does not record. */
  openChunk(
    destination: Destination,
    options: ChunkOptions | Pick<ChunkOptions, "kind">,
  ): Promise<ChunkWriter<RowBatch>>;
  /** Builds what would have slowed or stopped the load: indexes, constraints, sequences, statistics. */
  finalise(): Promise<Finalised>;
  /**
   * Rows whose cells give the same JSON as the source's, if the values are the same. Without a key, equal rows are
   * neighbours, and one more cell holds each row's locator.
   */
  read(destination: Destination, part: Slice | { readonly keys: readonly KeyValues[] }): AsyncIterable<RowBatch>;
  remove(destination: Destination, keys: readonly KeyValues[]): Promise<void>;
}
