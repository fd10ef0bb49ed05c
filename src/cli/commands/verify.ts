import type { Plan } from "../../model/plan.js";
import { isProven, type MigrateResult } from "../../stages/load/result.js";
import type { StageOptions } from "../../stages/session.js";
import type { VerifyLevel, VerifyResult } from "../../stages/verify/result.js";
import { checkOutputPath, writeOutput } from "../output-file.js";
import { type PlanFlags, planFromFlags } from "../plan-from-flags.js";
import { EXIT_CODES } from "../report-error.js";
import { type RunFlags, runStage } from "../run-stage.js";
import { print, printJson } from "../terminal.js";
import { printVerification } from "../verify-summary.js";

export interface VerifyFlags extends RunFlags {
  readonly level?: VerifyLevel;
  readonly repair?: boolean;
  readonly report?: string;
  readonly queue?: string;
}

export async function verifyCommand(planFile: string | undefined, flags: PlanFlags & VerifyFlags): Promise<void> {
  const plan = await planFromFlags(planFile, flags);
  await checkReportPath(flags.report);
  const result = await runVerify(plan, flags);
  if (flags.json) printJson(result);
  process.exitCode = result.ok ? EXIT_CODES.done : EXIT_CODES.incomplete;
}

/** Verifies, prints the summary unless JSON is wanted, and writes the report. `brief` shortens a good summary. */
export async function runVerify(
  plan: Plan,
  flags: VerifyFlags,
  { brief = false, once = (options: StageOptions): StageOptions => options } = {},
): Promise<VerifyResult> {
  const { level, repair, report, json, queue } = flags;
  const { verify } = await import("../../stages/verify/verify.js");
  const result = await runStage(flags, (options) => verify(plan, { ...once(options), level, repair, queue }));
  if (!json) printVerification(result, { brief });
  if (report === undefined) return result;
  const { verifyReport } = await import("../../report/verify-report.js");
  await writeOutput(report, verifyReport(result));
  if (!json) print(`The report is in ${report}`);
  return result;
}

/** A load's result, with the counts of the verification that followed it in each table, and all of that beside them. */
export function withVerification(
  load: MigrateResult,
  verification: VerifyResult,
): MigrateResult & { readonly verification: VerifyResult } {
  const tables = load.tables.map((table, index) => {
    const { compared, missing, extra, different } = verification.tables[index];
    return { ...table, compared, missing, extra, different };
  });
  return { ...load, ok: isProven(load, verification), tables, verification };
}

export const checkReportPath = (path: string | undefined): Promise<void> =>
  checkOutputPath(path, "--report", "verify.html");
