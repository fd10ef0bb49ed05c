import type { Finding } from "../../model/events.js";
import type { LossCount } from "../../model/losses.js";
import type { CountMismatch, Pass, Tally } from "../../runtime/pass.js";
import type { VerifyResult } from "../verify/result.js";

export interface TableResult extends Readonly<Tally> {
  /** `Schema.Table`, or a query's name. */
  readonly source: string;
  readonly target: string;
  /** Rows that were done before this start. */
  readonly resumed: number;
  /** Removed by `mirror`. A shared container's are given with its first table. */
  readonly deleted: number;
}

export interface MigrateResult {
  /** `allArrived`, and nothing is in `sourceChanged`. */
  readonly ok: boolean;
  /** Every row arrived, and each container holds as many documents as it should, or each table its keys. */
  readonly allArrived: boolean;
  /** Tables that were written to during the load, and that `sync` cannot bring up to date from a saved position. */
  readonly sourceChanged: readonly string[];
  /** Embedded tables with rows that have no parent, and so are nowhere in the target. */
  readonly orphaned: readonly string[];
  readonly runId: string;
  /** The run had finished before, so nothing was written. */
  readonly alreadyDone: boolean;
  readonly seconds: number;
  readonly tables: readonly TableResult[];
  readonly countMismatches: readonly CountMismatch[];
  readonly findings: readonly Finding[];
  /** Where rows were rejected: JSON Lines with `table`, `key` and `reason`. */
  readonly rejectsFile?: string;
  /** The values that lost something which the plan accepts. */
  readonly losses: readonly LossCount[];
  /** Holds the T-SQL of what a target with a schema did not get. */
  readonly untranslatedFile?: string;
}

export function tableResults(pass: Pass, resumed: readonly number[]): TableResult[] {
  const deleted = new Map(pass.header.deleted);
  return pass.header.jobs.map(({ source, target }, job) => {
    const result = { source, target, ...pass.tallyOf(job), resumed: resumed[job], deleted: deleted.get(target) ?? 0 };
    deleted.delete(target);
    return result;
  });
}

/** A comparison of every value settles whether the source's changes have spoilt the copy. */
export function isProven(load: MigrateResult, verification: Pick<VerifyResult, "ok" | "level"> | undefined): boolean {
  return verification?.ok !== false && (load.ok || (verification?.level === "full" && load.allArrived));
}
