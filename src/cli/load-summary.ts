import { formatCount, formatDuration, plural } from "../model/format.js";
import { describeLoss } from "../model/losses.js";
import { listNames } from "../model/nearest.js";
import type { PreviewResult } from "../stages/load/preview.js";
import type { MigrateResult, TableResult } from "../stages/load/result.js";
import { print, printTable } from "./terminal.js";

const ALWAYS_SHOWN = ["read", "written", "rejected"] as const;
const SHOWN_IF_ANY = ["skipped", "dropped", "deleted", "resumed"] as const;
const SHOWN_CHARACTERS = 4000;

export function printLoad({
  tables,
  alreadyDone,
  seconds,
  runId,
  countMismatches,
  rejectsFile,
  findings,
  losses,
  untranslatedFile,
  ok,
  sourceChanged,
  orphaned,
}: MigrateResult): void {
  const total = (figure: keyof Omit<TableResult, "source" | "target">): number =>
    tables.reduce((sum, table) => sum + table[figure], 0);
  const figures = [
    ...ALWAYS_SHOWN,
    ...SHOWN_IF_ANY.filter((figure) => total(figure) > 0 && !(alreadyDone && figure === "resumed")),
  ];
  printTable(
    [
      ["source", "target", ...figures],
      ...tables.map((table) => [table.source, table.target, ...figures.map((figure) => formatCount(table[figure]))]),
    ],
    2,
  );
  print();
  if (alreadyDone)
    print(
      `Run ${runId} had finished already, so nothing was written. To load again, add --write upsert, mirror or replace.`,
    );
  else
    print(
      `${plural(total("written"), "row")} written from ${plural(tables.length, "table")} in ${formatDuration(seconds)}.${ok ? " The target's counts agree." : ""}`,
      ok ? "green" : undefined,
    );
  // The warning itself is above the table, which may be long.
  if (sourceChanged.length > 0)
    print(
      'The source changed during the load, so the copy may differ from it, and nothing will catch up. --verify tells. Where such a copy will do, add "changes" to source.accept in the plan.',
      "red",
    );
  else if (findings.some(({ code }) => code === "source-changed"))
    print("The source changed during the load, so the copy may differ from it.", "yellow");
  if (orphaned.length > 0) print(`Rows of ${listNames(orphaned)} have no parent, and are not in the target.`, "red");
  if (rejectsFile !== undefined)
    print(`${plural(total("rejected"), "row")} rejected. The keys and reasons are in ${rejectsFile}`, "yellow");
  for (const loss of losses) print(`Accepted loss in ${describeLoss(loss)}`);
  if (untranslatedFile !== undefined) print(`The T-SQL that was not translated is in ${untranslatedFile}`);
  for (const { target, expected, actual } of countMismatches) {
    print(
      `${target} holds ${plural(actual, "row")}, not ${formatCount(expected)}. If the source or the target was in use meanwhile, run again with --write mirror.`,
      "red",
    );
  }
}

export function printPreview({ tables, script }: PreviewResult): void {
  if (script !== undefined) return print(`${script}\n-- This was a dry run: nothing was written.`);
  for (const { source, target, partitionKey, estimatedRows, documents, rejections } of tables) {
    const size = estimatedRows === undefined ? "" : `about ${plural(estimatedRows, "row")}, `;
    print(`${source} -> ${target} (${size}partition key ${partitionKey.join(", ")})`, "bold");
    for (const { json, bytes, requestUnits } of documents) {
      print(`  ${formatCount(bytes)} bytes, about ${requestUnits.toFixed(1)} RU to write`, "dim");
      print(
        `  ${json.length > SHOWN_CHARACTERS ? `${json.slice(0, SHOWN_CHARACTERS)}... (--json shows all of it)` : json}`,
      );
    }
    for (const { id, reason } of rejections)
      print(`  Would be rejected${id === undefined ? "" : ` (id ${id})`}: ${reason}`, "yellow");
    if (documents.length + rejections.length === 0) print("  No documents.", "dim");
    print();
  }
  print("This was a dry run: nothing was written.");
}

export function previewJson({ tables, findings, script }: PreviewResult): object {
  const withDocuments = tables.map(({ documents, ...table }) => ({
    ...table,
    read: 0,
    written: 0,
    rejected: 0,
    resumed: 0,
    documents: documents.map(({ json, ...figures }) => ({ ...figures, document: JSON.parse(json) as unknown })),
  }));
  return { ok: true, dryRun: true, tables: withDocuments, findings, script };
}
