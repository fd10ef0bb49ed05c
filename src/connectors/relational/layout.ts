import type { Plan } from "../../model/plan.js";
import { type Catalog, qualifiedName, type TableName } from "../../model/schema.js";
import type { ColumnLimits, ColumnRequest, TableRequest } from "../../model/table-target.js";

/** A source column, and what its column in the target can hold. */
export interface PlacedColumn {
  readonly request: ColumnRequest;
  /** Unset where the existing table has no such column, or one that cannot take these values. */
  readonly limits: ColumnLimits | undefined;
}

/** One source table and its table in the target. */
export interface PlacedTable<Column extends PlacedColumn = PlacedColumn, ExistingTable = unknown> extends TableName {
  readonly request: TableRequest;
  readonly source: string;
  readonly shown: string;
  readonly quoted: string;
  readonly existing: ExistingTable | undefined;
  /** One for each cell of a row. */
  readonly columns: readonly Column[];
  readonly key: readonly Column[] | undefined;
  /** We made it or will, and have yet to add its indexes and constraints. */
  readonly unfinished: boolean;
}

/** A plan bound to both databases. */
export interface PlacedPlan<Layout, Existing> {
  readonly plan: Plan;
  readonly catalog: Catalog;
  readonly existing: Existing;
  readonly layouts: readonly Layout[];
}

/** What follows from the request, once its columns are placed. */
export function requestedFields<Column extends PlacedColumn>(
  request: TableRequest,
  columns: readonly Column[],
): Pick<PlacedTable<Column>, "request" | "source" | "columns" | "key"> {
  const key = request.key?.map((part) => columns.find((each) => each.request.column.name === part) as Column);
  return { request, source: qualifiedName(request.table), columns, key };
}
