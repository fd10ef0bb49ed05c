import type { Index, Routine, TableName } from "../../model/schema.js";
import { quoteName, quoteTable } from "../sqlserver/sql.js";

/** No target gets a view, so an index on one is listed with the code that stays behind. */
export function viewIndexRoutine(
  view: TableName,
  { name, unique, clustered, columns, included, filter }: Index,
): Routine {
  const kind = `${unique ? "UNIQUE " : ""}${clustered ? "" : "NON"}CLUSTERED`;
  const keys = columns.map((column) => quoteName(column.name) + (column.descending ? " DESC" : ""));
  const parts = [
    `CREATE ${kind} INDEX ${quoteName(name)} ON ${quoteTable(view)} (${keys.join(", ")})`,
    ...(included.length > 0 ? [`INCLUDE (${included.map(quoteName).join(", ")})`] : []),
    ...(filter === undefined ? [] : [`WHERE ${filter}`]),
  ];
  return { kind: "index definition", schema: view.schema, name: `${view.name}.${name}`, definition: parts.join(" ") };
}
