import { RowferryError } from "../../model/errors.js";
import { formatCount, plural } from "../../model/format.js";
import { totalOf } from "../../model/lists.js";
import type { Operation } from "../../model/operation.js";
import type { Plan } from "../../model/plan.js";
import type { Question } from "../consent.js";
import { ASK_ABOVE_DOLLARS_PER_HOUR } from "../load/agree.js";
import { TargetNotEmpty } from "../load/choose-pass.js";
import { migrate } from "../load/migrate.js";
import type { MigrateResult } from "../load/result.js";
import type { StageOptions } from "../session.js";
import type { VerifyResult } from "../verify/result.js";
import { isSound, verdictOn } from "../verify/verdict.js";
import type { Loaded } from "./done-list.js";

const THROUGHPUT_STEP = 1000;

export interface PerformOptions extends Omit<StageOptions, "confirm"> {
  /** Agrees to any cost. Without it, a new container gets the most throughput that needs no consent. */
  readonly anyCost?: boolean;
}

/** Nobody is asked: the scripts that this serves cannot answer, and their settings name what is to be deleted. */
async function loadUnattended(plan: Plan, options: PerformOptions): Promise<MigrateResult> {
  let declined: number | undefined;
  const confirm = ({ kind, dollarsPerHour }: Question): Promise<boolean> => {
    if (kind === "cost" && !options.anyCost) declined = dollarsPerHour;
    return Promise.resolve(declined === undefined);
  };
  try {
    return await migrate(plan, { ...options, confirm });
  } catch (error) {
    const [, kind = "", asked] = /^(\D*)(\d+)$/.exec(String(plan.target.throughput)) ?? [];
    const steps = Math.floor((Number(asked) * ASK_ABOVE_DOLLARS_PER_HOUR) / (declined ?? NaN) / THROUGHPUT_STEP);
    const units = steps * THROUGHPUT_STEP;
    if (!(units > 0 && units < Number(asked))) throw error;
    options.onEvent?.({
      type: "notice",
      level: "warning",
      message: `That needs --yes, or ROWFERRY_YES=1, so it gets ${formatCount(units)} RU/s in place of ${formatCount(Number(asked))}. You can raise it at any time.`,
    });
    return loadUnattended({ ...plan, target: { ...plan.target, throughput: kind + units } }, options);
  }
}

/** With `shared`, the target may hold documents from elsewhere, which are then no difference. */
export async function verifyOperation(
  { plan }: Operation,
  shared: boolean,
  options: StageOptions,
): Promise<VerifyResult> {
  const result = await (await import("../verify/verify.js")).verify(plan, options);
  const others = totalOf(result.tables, ({ extra }) => extra);
  if (others === 0 || !(shared || plan.write === "insert" || plan.write === "upsert")) return result;
  const tables = result.tables.map((table) => ({
    ...table,
    extra: 0,
    actual: table.actual - table.extra,
    differences: table.differences.filter(({ kind }) => kind !== "extra"),
  }));
  const verdict = [
    ...verdictOn(result.level, tables, result.unit),
    `Not judged: ${plural(others, "document")} that came from elsewhere.`,
  ];
  return { ...result, ok: tables.every(isSound), tables, verdict };
}

/** dmt and dt.exe fail on an id that is there already. Here that counts only if its document is another. */
export async function performOperation(operation: Operation, options: PerformOptions): Promise<Loaded> {
  const { plan, writes, overwriteBy } = operation;
  const occupied = (cause?: unknown): RowferryError =>
    new RowferryError("refused", `${writes} exists already.`, {
      hint: `Add ${overwriteBy}, or choose another name.`,
      cause,
    });
  const result = await loadUnattended(plan, options).catch((error: unknown) => {
    throw error instanceof TargetNotEmpty ? occupied(error) : error;
  });
  if (result.alreadyDone) throw occupied();
  if (plan.write !== "insert" || totalOf(result.tables, ({ skipped }) => skipped) === 0)
    return { ...result, conflicts: 0 };
  const { tables } = await verifyOperation(operation, true, options);
  const conflicts = totalOf(tables, ({ different }) => different);
  const differing = tables.flatMap(({ differences }) => differences.filter(({ kind }) => kind === "different"));
  const conflictingIds = differing.flatMap(({ id }) => id ?? []);
  const spoilt = conflicts > 0 && { ok: false, allArrived: false };
  return { ...result, ...spoilt, conflicts, conflictingIds };
}
