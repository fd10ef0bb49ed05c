import { RowferryError } from "../model/errors.js";
import type { Plan, TablePlan } from "../model/plan.js";
import { type Catalog, naturalKey, qualifiedName, type Table } from "../model/schema.js";
import type { ColumnLimits, Placement, TableRequest } from "../model/table-target.js";
import type { Loss } from "../values/losses.js";
import { expandEntries } from "./choose-tables.js";
import { checkColumnNames, chooseColumns, ColumnList, jsonColumnsOf, missedColumns, timeZones } from "./fields.js";
import { keyColumns, resolveId } from "./id-rule.js";
import type { Job } from "./job.js";
import { displacedName, findColumn, RESERVED_PROPERTIES } from "./names.js";

const TYPICAL_CELL_BYTES = 12;
const PLAIN = {};

/** Binds a plan to a source's tables, for a target that takes rows. */
export function requestTables(plan: Plan, catalog: Catalog, queries: ReadonlyMap<TablePlan, Table>): TableRequest[] {
  return expandEntries(plan, catalog, queries).map(({ table, entry }) => {
    checkColumnNames(table);
    const chosen = chooseColumns(table, entry);
    const renamed = new Map(Object.entries(entry.rename ?? {}).map(([name, to]) => [findColumn(table, name), to]));
    const asText = (entry.asText ?? []).map((name) => findColumn(table, name));
    const json = jsonColumnsOf(table, entry);
    const zoneOf = timeZones(table, entry, plan);

    const key = entry.key === undefined ? naturalKey(table) : keyColumns(table, entry.key)?.map(({ name }) => name);
    const absent = key?.find((name) => !chosen.some((column) => column.name === name));
    if (chosen.length === 0 || (absent !== undefined && entry.key !== undefined)) {
      const what = chosen.length === 0 ? "every column" : `the key column ${absent}`;
      throw new RowferryError("usage", `The plan leaves out ${what} of ${qualifiedName(table)}.`, {
        hint: "Exclude fewer columns, or leave the table out.",
      });
    }
    return {
      table,
      name: entry.name,
      filter: entry.filter,
      key: absent === undefined ? key : undefined,
      unreadable: missedColumns(table, entry),
      columns: chosen.map((column) => ({
        column,
        name: renamed.get(column),
        asText: asText.includes(column),
        holdsJson: json.includes(column),
        timeZone: zoneOf(column),
      })),
    };
  });
}

/** The job's rows go to the target as they are. Its fields and id say how both sides look as documents, to be compared. */
export function rowJob({ table, columns, key, filter }: TableRequest, placement: Placement, plan: Plan): Job {
  const list = new ColumnList();
  const fields = columns.map(({ column, holdsJson, timeZone }, index) => ({
    path: [comparedName(table, column.name)],
    column: list.positionOf(column),
    holdsJson,
    options:
      timeZone === undefined && !placement.limits[index].asText
        ? PLAIN
        : { timeZone, asText: placement.limits[index].asText },
  }));
  const all = columns.flatMap(({ column }, index) => lossesOf(column.name, placement.limits[index]));
  const isAccepted = ({ kind }: Loss): boolean => plan.target.acceptLoss?.includes(kind) === true;
  const losses = { accepted: all.filter(isAccepted), refused: all.filter((loss) => !isAccepted(loss)) };
  const fills = placement.limits.flatMap(({ whenNull }, index) =>
    whenNull ? [[columns[index].column.name, whenNull] as const] : [],
  );
  const id = key && resolveId(table, { key: [...key] }, undefined, list);
  // Two keys can become one by what they lose, or by a change of the clocks.
  const mayMerge =
    losses.accepted.some(({ column, kind }) => kind === "time-precision" && key?.includes(column)) ||
    columns.some(({ column, timeZone }) => timeZone !== undefined && key?.includes(column.name));
  const { estimatedRows = 0, estimatedBytes = 0 } = table;
  return {
    source: qualifiedName(table),
    selection: { table, columns: list.names, filter, key: id?.key },
    fields,
    omitNulls: false,
    id: id ? (mayMerge ? { ...id.rule, guaranteed: false } : id.rule) : { prefix: "", guaranteed: true },
    constants: [],
    synthetic: [],
    embeds: [],
    losses,
    fills: fills.length > 0 ? new Map(fills) : undefined,
    estimatedDocumentBytes: estimatedBytes / (estimatedRows || Infinity) || columns.length * TYPICAL_CELL_BYTES,
    destination: {
      name: placement.name,
      after: placement.after,
      stablePaths: ["/id"],
      expires: false,
      estimatedDocuments: estimatedRows,
      estimatedBytes,
    },
  };
}

function comparedName(table: Table, column: string): string {
  if (!RESERVED_PROPERTIES.includes(column)) return column;
  let name = displacedName(column, "default");
  while (table.columns.some((other) => other.name === name)) name += "_";
  return name;
}

function lossesOf(column: string, { fractionDigits, dropsOffset, validTextOnly }: ColumnLimits): Loss[] {
  const losses: Loss[] = [];
  if (fractionDigits !== undefined) losses.push({ column, kind: "time-precision", digits: fractionDigits });
  if (dropsOffset) losses.push({ column, kind: "time-offset" });
  if (validTextOnly) losses.push({ column, kind: "invalid-text" });
  return losses;
}
