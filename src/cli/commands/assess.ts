import { resolve } from "node:path";
import * as z from "zod";
import { RowferryError } from "../../model/errors.js";
import type { Plan } from "../../model/plan.js";
import { COSMOS_PRICES, type Prices } from "../../model/prices.js";
import { assessReport } from "../../report/assess-report.js";
import { shellWord } from "../../runtime/shell-word.js";
import { assess } from "../../stages/assess/assess.js";
import type { Assessment } from "../../stages/assess/result.js";
import { TARGET_VARIABLE } from "../../stages/portable-plan.js";
import { printAssessment } from "../assess-summary.js";
import { checkOutputPath, writeOutput } from "../output-file.js";
import { checkPlanPath, planText } from "../plan-file.js";
import { type PlanFlags, planFromFlags } from "../plan-from-flags.js";
import { readJson } from "../read-file.js";
import { EXIT_CODES } from "../report-error.js";
import { type RunFlags, runStage } from "../run-stage.js";
import { print, printJson } from "../terminal.js";

export interface AssessFlags extends RunFlags {
  readonly out?: string;
  readonly report?: string;
  readonly window?: string;
  readonly prices?: string;
}

const UNIT_SECONDS: Record<string, number> = { d: 86_400, h: 3600, m: 60 };

export async function assessCommand(planFile: string | undefined, flags: PlanFlags & AssessFlags): Promise<void> {
  const to = flags.to ?? (planFile === undefined ? `env:${TARGET_VARIABLE}` : undefined);
  const result = await runAssess(await planFromFlags(planFile, { ...flags, to }), flags);
  if (flags.json) printJson(result);
  else if (result.plan && flags.out === undefined)
    print("Add --out plan.json for the plan, and --report assess.html for the evidence.");
  else if (result.plan) {
    for (const { name, holds } of result.environment) print(`Set ${name} to ${holds}.`);
    print(result.ok ? `Then: rowferry migrate ${shellWord(flags.out ?? "")}` : "Mend what blocks, then assess again.");
  }
  process.exitCode = result.ok ? EXIT_CODES.done : EXIT_CODES.incomplete;
}

/** Assesses, prints the summary unless JSON is wanted, and writes the plan and the report. */
export async function runAssess(plan: Plan, flags: AssessFlags, { brief = false } = {}): Promise<Assessment> {
  const { out, report, json } = flags;
  const windowSeconds = flags.window === undefined ? undefined : secondsIn(flags.window);
  const prices = flags.prices === undefined ? undefined : await readPrices(flags.prices);
  if (out !== undefined && report !== undefined && resolve(out) === resolve(report))
    throw new RowferryError("usage", "--out and --report name one file.", { hint: "Give each its own." });
  await checkOutputPath(report, "--report", "assess.html");
  await checkOutputPath(out, "--out", "plan.json");
  const overwrites = out !== undefined && (await checkPlanPath(out, flags.yes));

  const result = await runStage(flags, (options) => assess(plan, { ...options, windowSeconds, prices }));
  if (!json) printAssessment(result, { brief });
  if (report !== undefined) {
    await writeOutput(report, assessReport(result));
    if (!json) print(`The report is in ${report}`);
  }
  if (out !== undefined && result.plan !== undefined) {
    await writeOutput(out, planText(result.plan), 0o644);
    if (!json) print(`The plan is in ${out}${overwrites ? ", in place of the edited file" : ""}`);
  }
  return result;
}

function secondsIn(window: string): number {
  const parts = /^(\d+(\.\d+)?(d|h|m|min))+$/i.test(window)
    ? [...window.toLowerCase().matchAll(/([\d.]+)([dhm])/g)]
    : [];
  const seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_SECONDS[unit], 0);
  if (seconds >= 60 && Number.isFinite(seconds)) return seconds;
  throw new RowferryError("usage", `--window cannot be "${window}".`, {
    hint: "Give a minute or more, as in 90m, 4h, 1h30m or 2d.",
  });
}

async function readPrices(path: string): Promise<Partial<Prices>> {
  const shape = Object.entries(COSMOS_PRICES).map(([name, price]) => [
    name,
    typeof price === "string" ? z.string() : z.number().nonnegative(),
  ]);
  const parsed = z
    .strictObject(Object.fromEntries(shape))
    .partial()
    .safeParse(await readJson(path, "price file"));
  if (parsed.success) return parsed.data;
  const [{ path: place, message }] = parsed.error.issues;
  throw new RowferryError("usage", `The price file ${path} has a mistake: ${[...place, message].join(": ")}.`, {
    hint: `Give any of these, with prices in dollars: ${JSON.stringify(COSMOS_PRICES)}`,
  });
}
