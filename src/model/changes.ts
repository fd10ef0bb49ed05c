import type { RowBatch } from "./batch.js";
import type { Finding } from "./events.js";
import type { Table } from "./schema.js";

/** Ways of seeing changes, the best first. */
export type ChangeMethod = "cdc" | "change-tracking" | "rowversion" | "modified-date" | "change-feed";
/** Those that have to be turned on. */
export type CaptureMethod = Extract<ChangeMethod, "cdc" | "change-tracking">;

/** How the changes of one table are seen. */
export interface Tracker {
  readonly table: Table;
  readonly method: ChangeMethod;
  /** The capture instance or the column. A position holds only for the method and the `via` that gave it. */
  readonly via?: string;
  /** Columns whose earlier values a change gives, also for a deleted row. Unset: it gives any column, as it is now. */
  readonly remembers?: readonly string[];
  /** Columns that can change without a trace. */
  readonly blindTo: readonly string[];
  /** Whole rows can come and go without a trace, as when a partition is switched. */
  readonly missesRows?: boolean;
}

/** How far a tracker has seen. Only its source understands a position. */
export interface Head {
  /** Unset until capture has run for the first time. */
  readonly position: string | undefined;
  /** A commit that is older than this is at or before the position. */
  readonly delaySeconds: number;
  /** Why the position has stopped following the commits, and what to do. */
  readonly stall?: string;
}

export interface Cursor {
  readonly tracker: Tracker;
  readonly position: string;
}

/** A cursor as it is saved, under its table's `Schema.Table`. */
export interface SavedPosition extends Pick<Tracker, "method" | "via"> {
  readonly position: string;
}

export type Positions = Readonly<Record<string, SavedPosition>>;

export interface Enabling {
  readonly statements: readonly string[];
  /** What they would do to the source. */
  readonly findings: readonly Finding[];
  run(): Promise<void>;
}

export interface ChangeSpan {
  readonly from: Cursor;
  readonly to: string;
}

/** Every list that is returned is in the order of the one given. */
export interface Changes {
  /** The least time between two polls, where each costs something. */
  readonly pollMs?: number;
  /** The best tracker of each table that has one. `modifiedColumns` overrides the guess; null rules one out. */
  survey(tables: readonly Table[], modifiedColumns?: ReadonlyMap<Table, string | null>): Promise<Tracker[]>;
  heads(trackers: readonly Tracker[]): Promise<Head[]>;
  /**
   * These columns of every row that changed after the cursor and up to `to`, and perhaps of others, in any order.
   * It is whole only if `lost` afterwards says that the cursor was not. A row that has changed again after `to` may be
   * left for a later read, unless `eager`, which may wait for open transactions.
   */
  read(from: Cursor, to: string, columns: readonly string[], eager?: boolean): AsyncIterable<RowBatch>;
  /** For many tables in one round trip: false where `read` would give no row. */
  mayHaveChanged?(spans: readonly ChangeSpan[]): Promise<boolean[]>;
  /** Whether changes after each cursor can no longer be read: cleaned up, or undone by a restore. */
  lost(cursors: readonly Cursor[]): Promise<boolean[]>;
  /** Notes the present moment. Once the function says true, every head is past all commits before that moment. */
  barrier(trackers: readonly Tracker[]): Promise<() => Promise<boolean>>;
  /** A cheap mark that differs after a table was made, altered or dropped. */
  schemaMark(): Promise<string>;
  /** Whether the value of a filter or a formula can change while its row does not. */
  looksBeyondRow(expression: string): boolean;
  /** What would turn the method on for these tables. It changes nothing until `run`. */
  enabling(method: CaptureMethod, tables: readonly Table[]): Promise<Enabling>;
  /** The statements that turn these trackers off. */
  disabling(trackers: readonly Tracker[]): string[];
}

export interface RejectedChange {
  readonly id: string;
  /** By column. */
  readonly key: Readonly<Record<string, string>>;
  readonly reason: string;
  readonly since: string;
}

/** Why a table is no longer followed. */
export interface Stop {
  readonly code: "gap" | "schema" | "plan" | "rejections";
  readonly message: string;
  readonly remedy: string;
}

export interface TableSyncStatus {
  readonly source: string;
  readonly target: string;
  /** `comparison`: only a periodic one sees changes. `none`: it has no key, and is reloaded at cut-over. */
  readonly method: ChangeMethod | "comparison" | "none";
  /** What is compared now and then, to find the changes that the method cannot see. */
  readonly compares?: "keys" | "values";
  readonly comparedAt?: string;
  /** The target has every change seen by the method that was committed before this moment. */
  readonly currentAsOf: string;
  readonly lagSeconds: number;
  /** Changed keys that wait on disk. */
  readonly backlog: number;
  readonly written: number;
  readonly deleted: number;
  readonly rejected: number;
  /** The first few. */
  readonly rejections: readonly RejectedChange[];
  readonly stopped?: Stop;
}

export interface SyncStatus {
  readonly phase: "loading" | "following" | "ended";
  readonly updatedAt: string;
  /** Of the table that is furthest behind, among those that are followed. */
  readonly lagSeconds: number;
  readonly backlog: number;
  readonly changesPerSecond: number;
  readonly stall?: string;
  /** What keeps the target from becoming equal to the source, a sentence each. */
  readonly blockers: readonly string[];
  readonly tables: readonly TableSyncStatus[];
}
