import { extname } from "node:path";
import type { Translation } from "../compat/translation.js";
import { messageOf, RowferryError } from "../model/errors.js";
import { formatCount, plural } from "../model/format.js";
import type { Operation } from "../model/operation.js";
import { shellWord } from "../runtime/shell-word.js";
import { isProven } from "../stages/load/result.js";
import { checkOperation, inOperation } from "../stages/operations/check.js";
import { verifyOperation } from "../stages/operations/perform.js";
import { type Outcome, runOperations, sharesTarget } from "../stages/operations/run-operations.js";
import type { StageOptions } from "../stages/session.js";
import { previewJson, printLoad, printPreview } from "./load-summary.js";
import { checkOutputPath, writeOutput } from "./output-file.js";
import { checkPlanPath, planText } from "./plan-file.js";
import { EXIT_CODES, hideSecretsOf, reportError } from "./report-error.js";
import { type RunFlags, runStage } from "./run-stage.js";
import { print, printJson } from "./terminal.js";
import { printVerification } from "./verify-summary.js";

export interface DropInFlags extends RunFlags {
  readonly out?: string;
  readonly dryRun?: boolean;
  readonly verify?: boolean;
  readonly verifyOnly?: boolean;
  readonly restart?: boolean;
  readonly encoding?: string;
}

/** Does what the flags ask with the operations of `run` or `dt`. It gives outcomes if they were run. */
export async function dropIn(
  translation: Translation,
  name: string,
  flags: DropInFlags,
): Promise<Outcome[] | undefined> {
  const { operations } = translation;
  if (flags.encoding !== undefined) readAs(flags.encoding, operations);
  hideSecretsOf(...Object.values(translation.env));
  const staged = <T>(stage: (options: StageOptions) => Promise<T>): Promise<T> =>
    runStage(flags, (options) => stage({ ...options, env: { ...process.env, ...translation.env } }));
  await staged(({ onEvent }) =>
    Promise.resolve(translation.notices.forEach((notice) => onEvent?.({ type: "notice", ...notice }))),
  );
  const announce = (index: number): void => {
    const { reads, writes } = operations[index];
    if (!flags.json && operations.length > 1)
      print(`${index > 0 ? "\n" : ""}Operation ${index + 1} of ${operations.length}: ${reads} -> ${writes}`, "bold");
  };
  const each = async <T>(
    stage: (operation: Operation, index: number, options: StageOptions) => Promise<T>,
  ): Promise<T[]> => {
    const results = [];
    for (const [index, operation] of operations.entries()) {
      announce(index);
      const failed = (error: unknown): never => {
        throw inOperation(error, index, operations.length);
      };
      results.push(await staged((options) => stage(operation, index, options)).catch(failed));
    }
    return results;
  };

  if (flags.out !== undefined) await writePlans(translation, flags.out, flags);
  else if (flags.dryRun) {
    const previews = await each(async (operation, index, options) => {
      const previewed = await checkOperation(operation, operations.slice(0, index), options);
      if (!flags.json && previewed) printPreview(previewed);
      else if (!flags.json) print("An earlier operation writes its source, so only its target was checked.");
      return previewed ?? { tables: [], findings: [] };
    });
    const [tables, findings] = [previews.flatMap((one) => one.tables), previews.flatMap((one) => one.findings)];
    if (flags.json) printJson(previewJson({ tables, findings }));
  } else if (flags.verifyOnly) {
    const results = await each(async (operation, _, options) => {
      const result = await verifyOperation(operation, sharesTarget(operation, operations), options);
      if (!flags.json) printVerification(result, { advice: false });
      return result;
    });
    const ok = results.every((result) => result.ok);
    if (flags.json) printJson({ ok, tables: results.flatMap(({ tables }) => tables), operations: results });
    process.exitCode = ok ? EXIT_CODES.done : EXIT_CODES.incomplete;
  } else return staged((options) => load(translation, flags, { ...options, name, onStart: announce }));
  return undefined;
}

function readAs(encoding: string, operations: Operation[]): void {
  if (operations.every(({ plan }) => plan.source.files === undefined))
    throw new RowferryError("usage", "--encoding is for files that are read.", { hint: "Leave it out." });
  for (const [index, operation] of operations.entries()) {
    const { plan } = operation;
    const source = { ...plan.source, files: { ...plan.source.files, encoding } };
    if (plan.source.files !== undefined) operations[index] = { ...operation, plan: { ...plan, source } };
  }
}

async function load(
  { operations, notices }: Translation,
  { json, yes, verify, restart }: DropInFlags,
  options: Parameters<typeof runOperations>[1],
): Promise<Outcome[]> {
  const onOutcome = (outcome: Outcome, index: number): void => {
    if (operations.length === 1 && outcome.loaded === undefined) throw outcome.error;
    if (outcome.error !== undefined) reportError(inOperation(outcome.error, index, operations.length), false);
    if (!json) printOutcome(outcome);
  };
  const outcomes = await runOperations(operations, { ...options, anyCost: yes, verify, restart, onOutcome });
  const unfinished = outcomes.filter(({ state }) => state === "failed" || state === "held-back").length;
  const ok = outcomes.every(isOk);
  process.exitCode = unfinished > 0 ? EXIT_CODES.failed : ok ? EXIT_CODES.done : EXIT_CODES.incomplete;
  if (json) printJson({ ok, tables: outcomes.flatMap(tablesOf), operations: outcomes.map(outcomeJson), notices });
  else if (unfinished > 0)
    print(
      `\n${formatCount(unfinished)} of ${plural(operations.length, "operation")} did not finish. Run the same command again to go on.`,
      "red",
    );
  return outcomes;
}

const isOk = ({ loaded, verification, error }: Outcome): boolean =>
  loaded !== undefined && isProven(loaded, verification) && error === undefined;

function printOutcome({ state, loaded, verification }: Outcome): void {
  if (state === "held-back")
    print("Not run, since it shares a container, table or file with one that failed.", "yellow");
  if (state === "done-before") print("Done before this start. --restart does every operation again.");
  else if (loaded !== undefined) printLoad(loaded);
  if (loaded?.conflicts)
    print(
      `${plural(loaded.conflicts, "id")} existed already with other values, which an insert leaves as they are. An upsert overwrites them.`,
      "yellow",
    );
  if (verification !== undefined) printVerification(verification, { brief: true, advice: false });
}

function tablesOf({ loaded, verification }: Outcome): object[] {
  return (loaded?.tables ?? []).map((table, index) => {
    const { compared, missing, extra, different } = verification?.tables[index] ?? {};
    return { ...table, compared, missing, extra, different };
  });
}

function outcomeJson(outcome: Outcome): object {
  const { operation, state, loaded, verification, error } = outcome;
  const { code = "internal", hint = undefined } = error instanceof RowferryError ? error : {};
  return {
    ...loaded,
    ok: isOk(outcome),
    source: operation.reads,
    target: operation.writes,
    state,
    verification,
    error: error === undefined ? undefined : { code, message: messageOf(error), hint },
  };
}

/** One plan for each operation: plan.json, or plan-1.json, plan-2.json and so on. */
async function writePlans(
  { operations, variables }: Translation,
  out: string,
  { json, yes }: DropInFlags,
): Promise<void> {
  await checkOutputPath(out, "--out", "plan.json");
  const stem = out.slice(0, out.length - extname(out).length);
  const paths = operations.map((_, index) => (operations.length === 1 ? out : `${stem}-${index + 1}${extname(out)}`));
  for (const path of paths) await checkPlanPath(path, yes);
  for (const [index, path] of paths.entries()) await writeOutput(path, planText(operations[index].plan), 0o644);
  const environment = Array.from(variables, ([name, { holds }]) => ({ name, holds }));
  if (json) return printJson({ ok: true, tables: [], plans: paths, environment });
  print("Nothing was migrated. A plan holds no secret.");
  for (const { name, holds } of environment)
    if (process.env[name]?.trim() !== variables.get(name)?.value) print(`Set ${name} to the value of ${holds}.`);
  for (const path of paths) print(`  rowferry migrate ${shellWord(path)}`);
}
