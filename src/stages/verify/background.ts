import type { Finding } from "../../model/events.js";
import { totalOf } from "../../model/lists.js";
import { listNames } from "../../model/nearest.js";
import { qualifiedName } from "../../model/schema.js";
import type { Selection } from "../../model/source.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import type { Nest } from "../../shape/embed/resolve.js";
import type { Job } from "../../shape/job.js";
import { readRejects } from "../load/rejects.js";
import type { Session } from "../session.js";
import type { RejectedRow, TableVerdict, VerifyResult } from "./result.js";

const MOST_REJECTED_SHOWN = 200;
/** Warnings about speed or rights, which take nothing from the copy. */
const HARMLESS = ["embed-without-index", "view-definition"];

/** What the saved load knows, and the verdicts with its reasons for the rows that it rejected. */
export async function recallLoad(
  run: RunFolder,
  verdicts: readonly TableVerdict[],
): Promise<Pick<VerifyResult, "load" | "tables">> {
  // Verify needs no state, so state that cannot be read does not stop it.
  const pass = await run.read().catch(() => undefined);
  if (pass === undefined) return { tables: verdicts };
  const nameOf = (target: string, id: string | undefined): string => JSON.stringify([target, id]);
  const reasons = new Map<string, string | undefined>(
    verdicts.flatMap(({ target, differences }) =>
      differences.flatMap(({ kind, id, reason }) =>
        kind === "missing" && !reason ? [[nameOf(target, id), undefined]] : [],
      ),
    ),
  );
  const rejected = totalOf([...pass.header.jobs.keys()], (job) => pass.tallyOf(job).rejected);
  const rejectedRows: RejectedRow[] = [];
  const noteReasons = async (): Promise<void> => {
    for await (const [{ table, target, id, reason }] of readRejects(run.rejectsFile)) {
      if (rejectedRows.length < MOST_REJECTED_SHOWN) rejectedRows.push({ table, id, reason });
      if (reasons.has(nameOf(target, id))) reasons.set(nameOf(target, id), `The load rejected it. ${reason}`);
    }
  };
  if (rejected > 0 && pass.finished !== undefined) await noteReasons().catch(() => undefined);
  const { runId, startedAt } = pass.header;
  return {
    load: { runId, startedAt, finishedAt: pass.finished?.at, rejected, rejectedRows },
    tables: verdicts.map((table) => ({
      ...table,
      differences: table.differences.map((each) => ({
        ...each,
        reason: each.reason ?? reasons.get(nameOf(table.target, each.id)),
      })),
    })),
  };
}

/** What is in the source, and by the plan or of necessity in no document. */
export function lossesOf(jobs: readonly Job[], findings: readonly Finding[]): string[] {
  const warnings = findings.filter(({ severity, code }) => severity === "warning" && !HARMLESS.includes(code));
  const modules = jobs.flatMap(({ source, module }) =>
    module === undefined ? [] : [`${source} passes through a module, which may change values or drop rows.`],
  );
  return [
    ...new Set([
      ...warnings.map(({ message }) => message),
      ...jobs.flatMap((job) => (job.passing ? propertiesLeftOut(job) : leftOut(job))),
      ...modules,
    ]),
  ];
}

function propertiesLeftOut({ source, passing }: Job): string[] {
  const { include, exclude = [] } = passing ?? {};
  return [
    ...(include === undefined ? [] : [`${source}: the plan takes only ${listNames(include, 50)}.`]),
    ...(exclude.length === 0 ? [] : [`${source}: the plan leaves out ${listNames(exclude, 50)}.`]),
  ];
}

function leftOut({ selection, fields, embeds }: Nest, junction = false): string[] {
  const name = qualifiedName(selection.table);
  const kept = new Set(fields.map(({ column }) => selection.columns[column]));
  const columns = junction
    ? []
    : selection.table.columns.map((column) => column.name).filter((each) => !kept.has(each));
  return [
    ...(columns.length === 0 ? [] : [`${name}: the plan leaves out ${listNames(columns, 50)}.`]),
    ...(selection.filter === undefined ? [] : [`${name}: the plan takes only the rows where ${selection.filter}`]),
    ...embeds.flatMap((embed) => leftOut(embed, embed.junction)),
  ];
}

export function countQueriesOf(
  { selection, id, destination }: Job,
  { source, target }: Pick<Session, "source" | "target">,
): VerifyResult["countQueries"][number] {
  const { documents } = selection.table;
  const ofDocuments = documents?.length === 1 ? source.documents?.countQuery?.(documents[0]) : undefined;
  return {
    source: documents ? ofDocuments : (source.countQuery?.(selection) ?? countInTransactSql(selection)),
    target: target.rows?.countQuery(destination) ?? target.countQuery?.(destination, id.prefix),
  };
}

function countInTransactSql(selection: Selection): string {
  const { table, filter } = selection;
  const name = [table.schema, table.name].map((part) => `[${part.replaceAll("]", "]]")}]`).join(".");
  const where = filter === undefined ? "" : ` WHERE ${filter}`;
  // Not every query can be a derived table, but one that has a filter can.
  const ofQuery =
    filter === undefined
      ? `${table.query?.trim()}\nSELECT ROWCOUNT_BIG()`
      : `SELECT COUNT_BIG(*) FROM (\n${table.query?.trim()}\n) AS ${name.slice("[].".length)}${where}`;
  return table.kind === "query" ? ofQuery : `SELECT COUNT_BIG(*) FROM ${name}${where}`;
}
