import type { Finding } from "../../model/events.js";
import type { LossCount } from "../../model/losses.js";
import type { Unit } from "../../model/schema.js";

/** `counts` compares the number of rows. `sample` also compares some documents of each table. `full` compares all. */
export type VerifyLevel = "counts" | "sample" | "full";

export interface Counts {
  /** Rows that have no document. */
  missing: number;
  /** Documents that have no row, further copies of one that has, and lines that are no document. */
  extra: number;
  /** Rows whose document has other values. */
  different: number;
}

export interface PropertyDifference {
  /** Such as `Lines[2].Quantity`. */
  readonly property: string;
  /** JSON text, cut down to the part that differs if it is long. Unset where the property is absent. */
  readonly source?: string;
  readonly target?: string;
}

export interface Difference {
  readonly kind: keyof Counts;
  /** Unset for a row that can have no id, and for a line that is no document. */
  readonly id?: string;
  /** The key's values by column, where the id tells them. */
  readonly key?: Readonly<Record<string, string>>;
  readonly reason?: string;
  /** The start of an extra document or line. */
  readonly excerpt?: string;
  /** The first few of the `propertyCount` that differ. */
  readonly properties?: readonly PropertyDifference[];
  readonly propertyCount?: number;
}

export interface FigureMismatch {
  /** `Schema.Table.Column`, or the table for its number of rows. */
  readonly column: string;
  /** Such as `sum of the values`. */
  readonly figure: string;
  readonly source: string;
  readonly target: string;
}

/** The source server's own figures, held against those of the documents that were read back. */
export interface IndependentCheck {
  readonly state: "passed" | "failed" | "not-applied";
  /** Why it was not applied. */
  readonly reason?: string;
  readonly figures: number;
  readonly mismatches: readonly FigureMismatch[];
  /** Columns that it covers in part or not at all. */
  readonly limits: readonly { readonly column: string; readonly reason: string }[];
}

/** `actual` is `expected - missing + extra`. Below the level `full`, the three counts are the least that there can be. */
export interface TableVerdict extends Readonly<Counts> {
  /** `Schema.Table`, or a query's name. */
  readonly source: string;
  readonly target: string;
  readonly expected: number;
  readonly actual: number;
  /** Rows whose document was looked for and, if there, compared. */
  readonly compared: number;
  /** Rows that differed in the scan, and no longer when they were read again. */
  readonly inFlight: number;
  /** Rows whose scan an interrupted verify had saved. */
  readonly resumed: number;
  /** Documents of other types in a shared container, which are not judged. They are given with its first table. */
  readonly foreign: number;
  /** Examples. The counts go on where these end. */
  readonly differences: readonly Difference[];
  readonly independent: IndependentCheck;
  /** Values that were compared after a loss that the plan accepts. Counted at the level `full`. */
  readonly losses?: readonly LossCount[];
  /** What a repair found and did. All else is from the comparison after it. */
  readonly repair?: Readonly<Counts> & {
    readonly rewritten: number;
    readonly removed: number;
    readonly differences: readonly Difference[];
  };
}

export interface RejectedRow {
  readonly table: string;
  readonly id?: string;
  readonly reason: string;
}

export interface VerifyResult {
  /** No difference, and no failed check, at this level. */
  readonly ok: boolean;
  readonly level: VerifyLevel;
  /** What the source gives. */
  readonly unit: Unit;
  /** A headline, then sentences on what the verdict rests on and what it does not cover. */
  readonly verdict: readonly string[];
  readonly source: string;
  readonly target: string;
  /** Of the source, the target and the shaping. */
  readonly planDigest: string;
  readonly startedAt: string;
  readonly finishedAt: string;
  readonly seconds: number;
  readonly tables: readonly TableVerdict[];
  /** Per table, queries with which a reader can count each side, in its own language. Unset for one that has none. */
  readonly countQueries: readonly { readonly source?: string; readonly target?: string }[];
  /** What the plan leaves out or accepts, so that no comparison can miss it. */
  readonly losses: readonly string[];
  readonly findings: readonly Finding[];
  /** The load, if the state folder has it, with the first of its rejected rows. */
  readonly load?: {
    readonly runId: string;
    readonly startedAt: string;
    readonly finishedAt?: string;
    readonly rejected: number;
    readonly rejectedRows: readonly RejectedRow[];
  };
}

export function differencesIn({ missing, extra, different }: Readonly<Counts>): number {
  return missing + extra + different;
}

/** Names the row or document, for people. */
export function keyText({ key, id }: Difference): string {
  if (key === undefined) return id === undefined ? "no id" : `id ${id}`;
  return Object.entries(key)
    .map(([column, value]) => `${column} = ${value}`)
    .join(", ");
}

/** By id, as people would list them. */
export function inOrder(differences: readonly Difference[]): Difference[] {
  const order = new Intl.Collator("en", { numeric: true });
  return differences.toSorted((a, b) => order.compare(a.id ?? "", b.id ?? ""));
}
