import { RowferryError } from "../../../model/errors.js";
import type { Finding } from "../../../model/events.js";
import type { SourceSettings } from "../../../model/plan.js";
import { qualifiedName, type TableName } from "../../../model/schema.js";
import type { Selection } from "../../../model/source.js";
import { isPermissionDenied, isRefusal } from "../failures.js";
import { readOrder } from "../key-range.js";
import { relationOf, runsVerbatim } from "../selection-sql.js";
import type { Server } from "../server.js";
import { quoteName, quoteTable } from "../sql.js";
import { readsUncommitted } from "../user-text.js";
import { guardFindings, readHazards } from "./guards.js";

const ROWS_FOR_ONE_READ = 10_000;
const SEES_DEFINITIONS = "SELECT HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION') AS granted";
const SELECTABLE = `
SELECT SCHEMA_NAME(schema_id) AS [schema], name FROM sys.tables
WHERE HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(schema_id)) + '.' + QUOTENAME(name), 'OBJECT', 'SELECT') = 1`;

export async function checkSelections(
  server: Server,
  selections: readonly Selection[],
  accepted: SourceSettings["accept"] = [],
): Promise<Finding[]> {
  const small = selections.every(({ table }) => (table.estimatedRows ?? Infinity) <= ROWS_FOR_ONE_READ);
  // A sign-in takes six round trips, and reading is about to begin.
  server.openAhead(small ? selections.length : Infinity);
  const options = { subject: "this login's permissions", together: true };
  const [rights, tables, hazards] = await Promise.all([
    server.recordsIfAllowed<{ granted: number | null }>({ text: SEES_DEFINITIONS }, options),
    server.recordsIfAllowed<TableName>({ text: SELECTABLE }, options),
    readHazards(server),
  ]);
  const seesDefinitions = rights?.[0].granted === 1;
  const selectable = new Set(tables?.map(quoteTable));
  const doubtful = selections.filter(({ table, filter }) => filter !== undefined || !selectable.has(quoteTable(table)));

  const findings = (await Promise.all(doubtful.map((selection) => tryOut(server, selection)))).flat();
  if (!seesDefinitions) {
    findings.push({
      severity: "warning",
      code: "view-definition",
      message:
        "Tables that this login has no right on are left out of the catalog without a trace, and so are defaults and formulas.",
      remedy: `Run GRANT VIEW DEFINITION TO ${quoteName(server.facts.user)};`,
    });
  }
  return [...findings, ...(await guardFindings(server, hazards, selections, accepted, seesDefinitions))];
}

/** Has the server compile the read and check its permissions, without reading a row. */
async function tryOut(server: Server, selection: Selection): Promise<Finding[]> {
  const { table, filter } = selection;
  const subject = qualifiedName(table);
  try {
    if (!runsVerbatim(table) || filter !== undefined) {
      const { prefix, from, userText } = relationOf(selection, "t");
      const names = new Set([...selection.columns, ...readOrder(selection).map(({ name }) => name)]);
      const list = [...names].map((name) => `t.${quoteName(name)}`).join(", ") || "1";
      await server.records({ text: `${prefix}SELECT TOP (0) ${list} FROM ${from}` }, { subject, userText });
    }
  } catch (error) {
    if (!isRefusal(error) && !(error instanceof RowferryError && error.code === "usage")) throw error;
    const denied = isPermissionDenied(error);
    const grant = `Run GRANT SELECT ON ${quoteTable(table)} TO ${quoteName(server.facts.user)};`;
    return [
      {
        severity: "blocking",
        code: denied ? "missing-select" : filter === undefined ? "unreadable" : "bad-filter",
        table: subject,
        message: error.message,
        remedy: denied && table.kind !== "query" ? grant : error.hint,
      },
    ];
  }
  if (![table.query, filter].some((text) => text !== undefined && readsUncommitted(text))) return [];
  return [
    {
      severity: "warning",
      code: "dirty-read",
      table: subject,
      message: "The query or filter reads past locks, which can miss rows, repeat them or copy uncommitted ones.",
      remedy: "Remove NOLOCK, READPAST or READ UNCOMMITTED from it.",
    },
  ];
}
