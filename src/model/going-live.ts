import type { DocumentBatch } from "./batch.js";
import type { Json } from "./connector.js";
import type { Script } from "./cutover.js";
import type { Catalog, Table } from "./schema.js";
import type { Finalised } from "./table-target.js";
import type { Destination } from "./target.js";

/** A setting that is not yet what the plan wants for the application. */
export interface Adjustment {
  readonly kind: "indexing" | "throughput";
  /** What `apply` would do. */
  readonly proposal: string;
  /** Set while the setting is still the load's: what that means and costs. */
  readonly raised?: string;
  /** The service would refuse the plan's setting, and nothing can be offered in its place. */
  readonly fault?: string;
  /** The setting cannot be read, so it may be right already, and a change would not show. */
  readonly unseen?: boolean;
  /** The same change, for this machine's shell and for an identity that may make it. */
  readonly commands: readonly string[];
  /** False where this identity may not. */
  apply(): Promise<boolean>;
}

/** For a target whose throughput and indexing are paid for. */
export interface SteadyState {
  /** Reads the settings anew, and changes nothing. */
  review(destinations: readonly Destination[]): Promise<Adjustment[]>;
  /** How far each destination's index is built, from 0 to 100. */
  indexProgress(destinations: readonly Destination[]): Promise<number[]>;
  /** What sets up alerts and backups. */
  scripts(): Script[];
}

/** How tables that a sync left with only their keys become the application's. Each is harmless to repeat. */
export interface Enforcement {
  /** What `enforce` has to add, in words. It changes nothing. */
  outstanding(): { readonly uniqueIndexes: number; readonly constraints: number };
  /** Builds the unique indexes ahead of the pause, where the rows allow. `TableChanges.begin` drops them again. */
  buildIndexes(): Promise<void>;
  /** Constraints hold for new rows from now on, and sequences are past this catalog's. It scans no indexed table. */
  enforce(catalog: Catalog): Promise<Finalised>;
  /** Checks the rows that were there, while the application writes. */
  validate(): Promise<Finalised>;
  /** Removes the bookkeeping of these tables, and its schema unless other tables need it. */
  removeBookkeeping(): Promise<void>;
}

/** A field is unset where this login, or this kind of server, cannot tell. */
export interface SourceUse {
  readonly readOnly?: boolean;
  /** Differs after any query of a table, ours included, and after a restart. */
  readonly queryMark?: string;
  /** Other programs that are connected to the database. */
  readonly clients?: readonly { readonly name: string; readonly idleSeconds: number }[];
}

/** The programs or tables with a transaction that has written and is still open, or why that cannot be told. */
export type OpenWriters = { readonly writers: readonly string[] } | { readonly unproved: string };

/** For a source that is switched off in the end. */
export interface Retirement {
  /** It reads no table. */
  observe(): Promise<SourceUse>;
  /** It misses none that has written to these tables. */
  openWriters(tables: readonly Table[]): Promise<OpenWriters>;
  scripts(): Script[];
}

export interface FeedPage {
  readonly documents: DocumentBatch;
  /** Just after these documents. */
  readonly position: Json;
}

/** The writes to one container. It gives a document's latest version, and no deletes. */
export interface ChangeFeed {
  /** Positions stay valid after a restart or a partition split. */
  positionAt(moment: "beginning" | "now" | Date): Promise<Json>;
  /** False for a position in an earlier container of this name. */
  knows(position: Json): boolean;
  /** Ends once every partition has had nothing more. A page may be empty. */
  read(position: Json): AsyncIterable<FeedPage>;
}
