import type { AggregateAnswer, AggregateRequest } from "./aggregates.js";
import type { RowBatch } from "./batch.js";
import type { Changes } from "./changes.js";
import type { Connector, Slice } from "./connector.js";
import type { DocumentSource } from "./document-source.js";
import type { Finding } from "./events.js";
import type { SourceEvidence } from "./evidence.js";
import type { Retirement } from "./going-live.js";
import type { Catalog, Table } from "./schema.js";

/** What to read from one table, view or query. */
export interface Selection {
  readonly table: Table;
  /** Names as the source spells them. Batches have these columns, in this order. */
  readonly columns: readonly string[];
  /** A T-SQL condition from the plan. */
  readonly filter?: string;
  /** Columns that tell the rows apart, if any do. A view or query is split on them. They may hold NULL. */
  readonly key?: readonly string[];
  /** The table's unreadable columns that the plan does not leave out. Unset: all of them. */
  readonly missed?: readonly string[];
}

/** One table joined to the one before it, where `outer[i]` of that one equals `inner[i]` of this one. */
export interface JoinStep {
  readonly selection: Selection;
  readonly outer: readonly string[];
  readonly inner: readonly string[];
}

/** Joins made by the source itself, so that its own collations decide which values are equal. */
export interface Joins {
  /**
   * The rows of the last step that the root's slice leads to, in the order of that step's key if it has one.
   * After its own columns a row has the `outer` values as stored, and it comes once for each spelling of those.
   */
  read(root: Selection, slice: Slice | undefined, steps: readonly JoinStep[]): AsyncIterable<RowBatch>;
  /** The rows of a step that match no row of the whole outer table. */
  unmatched(outer: Table, step: JoinStep): AsyncIterable<RowBatch>;
}

/** Failures are `RowferryError`s. The caller retries a transient one by reading the slice again. */
export interface Source extends Connector {
  /** How many reads are worth running at once. */
  readonly concurrency: number;
  /** `catalog` only waits for a server, and ends when the run is stopped, so the target can be opened meanwhile. */
  readonly waitsForCatalog?: boolean;
  catalog(): Promise<Catalog>;
  /** What would make a copy of these selections wrong or fail: masking, missing rights, a bad filter. */
  check(selections: readonly Selection[]): Promise<Finding[]>;
  /**
   * Slices that together hold each row once, also rows added later, of about `rowsPerSlice` where the source can choose.
   * A slice of a source at rest gives the same rows in the same order each time, where the selection has a key.
   */
  split(selection: Selection, rowsPerSlice: number): Promise<Slice[]>;
  /** Batches of up to about 256 KB, read no faster than they are taken. Without a slice, all rows. The caller may stop early. */
  read(selection: Selection, slice?: Slice): AsyncIterable<RowBatch>;

  /** Set where these tables are only a view of documents. A target of documents then gets those as they are. */
  readonly documents?: DocumentSource;
  /** A digest of a source that cannot change in place, such as a file: another value means that it was replaced. */
  readonly contentDigest?: string;
  /** Without it, embedded tables are read whole and joined on disk. A source that takes filters needs it. */
  readonly join?: Joins;
  /** Without it, `assess` judges by the first rows. */
  readonly evidence?: SourceEvidence;
  /** What changes while the source is in use. A source that has this needs `slicesOfKeys`. */
  readonly changes?: Changes;
  /** Without it, a person has to confirm that the source is out of use. */
  readonly retirement?: Retirement;
  /** The columns of a query, without running it. */
  describeQuery?(name: string, query: string): Promise<Table>;
  /** Per table, a cheap mark that differs after the table was written to. Asked before and after a load. */
  activity?(tables: readonly Table[]): Promise<string[]>;
  /** A cheap mark that differs after any write to the database. Undefined where the source cannot be sure of that. */
  changeMark?(): Promise<string | undefined>;
  /**
   * Slices that hold the rows with these keys, and perhaps others. A key has values by column, spelt as in a document;
   * one that no row can have is passed over. Undefined where these columns cannot be looked up.
   */
  slicesOfKeys?(selection: Selection, keys: readonly Readonly<Record<string, string>>[]): Slice[] | undefined;
  /** Figures that the source computes itself, with no help from the decoders that read its rows. */
  aggregate?(request: AggregateRequest): Promise<AggregateAnswer>;
  /** A query with which a user can count these rows. Without it, one in T-SQL is shown. */
  countQuery?(selection: Selection): string;
  /** Called once the last slice is read, with the rows read per whole table. Throws if the source knows better. */
  confirmTotals?(rows: ReadonlyMap<Table, number>): void;
}
