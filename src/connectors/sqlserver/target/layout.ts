import type { CellFormat } from "../../../model/batch.js";
import { RowferryError, ValueError } from "../../../model/errors.js";
import type { Plan } from "../../../model/plan.js";
import { type Catalog, type Column, qualifiedName, type SqlType, type TableName } from "../../../model/schema.js";
import type { TableRequest } from "../../../model/table-target.js";
import { cellOf } from "../../../shape/collections/document-cells.js";
import { matchName } from "../../../shape/names.js";
import { ByteWriter } from "../../../values/byte-writer.js";
import { sqlServerWriterFor } from "../../../values/sqlserver/writer.js";
import { type PlacedColumn, type PlacedPlan, type PlacedTable, requestedFields } from "../../relational/layout.js";
import { matchTables } from "../../relational/match-tables.js";
import { quoteTable } from "../sql.js";
import { limitsOf, newColumn, widestLike } from "./column-types.js";
import type { Existing, ExistingTable } from "./existing.js";
import { namespace, namingOf, shownName, styled } from "./names.js";

export type ColumnLayout = Column & PlacedColumn;

/** A column that the source lacks, and that the plan gives a value. */
export interface Constant extends Column {
  readonly cell: (format: CellFormat) => Buffer;
}

export interface Layout extends PlacedTable<ColumnLayout, ExistingTable> {
  readonly constants: readonly Constant[];
}

export type Mapping = PlacedPlan<Layout, Existing>;

export function mapTables(
  requests: readonly TableRequest[],
  catalog: Catalog,
  plan: Plan,
  existing: Existing,
): Mapping {
  const names = matchTables(requests, catalog, existing.tables, namingOf(plan.names));
  const layouts = requests.map((request, index) => layOut(request, names[index], plan, existing));
  const columns = layouts.flatMap((layout) => [...layout.columns, ...layout.constants]);
  const unused = Object.keys(plan.target.defaults ?? {}).find((name) => !columns.some((each) => isNamed(each, name)));
  if (unused === undefined) return { plan, catalog, existing, layouts };
  throw new RowferryError("usage", `target.defaults names "${unused}", which is a column of no target table.`, {
    hint: "Give the column's name in the target.",
  });
}

const isNamed = (column: Column, name: string): boolean => column.name.toLowerCase() === name.toLowerCase();

/** The plan's default for a target column, as a cell of `type`. */
function defaultCell(column: Column, type: SqlType, plan: Plan): Constant["cell"] | undefined {
  const [, value] = Object.entries(plan.target.defaults ?? {}).find(([name]) => isNamed(column, name)) ?? [];
  if (value === undefined) return undefined;
  const json = Buffer.from(JSON.stringify(value));
  const { format: own, write } = cellOf(widestLike(type));
  const cell = (format: CellFormat): Buffer => {
    const [parsed, out] = [new ByteWriter(), new ByteWriter()];
    try {
      write(parsed, json, 0, json.length);
      const convert = sqlServerWriterFor(own, { type, format });
      if (convert === undefined) throw new ValueError(`${type.name} takes no default`);
      convert(out, parsed.bytes, 0, parsed.length);
      return out.view();
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      throw new RowferryError("usage", `The default for ${column.name} does not fit: ${error.message}.`, {
        hint: "Correct it in target.defaults.",
      });
    }
  };
  cell(own);
  return cell;
}

function layOut(request: TableRequest, { schema, name }: TableName, plan: Plan, { tables }: Existing): Layout {
  const existing = tables.find((table) => table.schema === schema && table.name === name);
  const { indexes, foreignKeys } = request.table;
  const keyed = new Set([
    ...(request.key ?? []),
    ...indexes.flatMap(({ unique, columns }) => (unique ? columns.map((column) => column.name) : [])),
    ...foreignKeys.flatMap(({ columns }) => columns),
  ]);
  const claim = namespace();
  const columns = request.columns.map((each): ColumnLayout => {
    const own = each.column.name;
    const designed = newColumn(each, claim(each.name ?? styled(own, plan.names)), keyed.has(own));
    const find = (wanted: string): Column | undefined => matchName(wanted, existing?.columns ?? [], ({ name }) => name);
    const found = existing ? (find(designed.name) ?? find(each.name ?? own)) : designed;
    if (found === undefined) return { ...designed, request: each, limits: undefined };
    const limits = limitsOf(each, found.type);
    return {
      ...found,
      nullable: found.nullable && (existing !== undefined || request.key?.includes(own) !== true),
      request: each,
      limits: limits && { ...limits, whenNull: defaultCell(found, each.column.type, plan) },
    };
  });
  const constants = (existing?.columns ?? []).flatMap((column) => {
    const cell = columns.some(({ name }) => name === column.name) ? undefined : defaultCell(column, column.type, plan);
    return cell === undefined ? [] : { ...column, cell };
  });
  const source = qualifiedName(request.table);
  return {
    ...requestedFields(request, columns),
    schema,
    name,
    existing,
    constants,
    shown: shownName({ schema, name }),
    quoted: quoteTable({ schema, name }),
    unfinished: existing === undefined || (existing.record?.source === source && !existing.record.finalised),
  };
}

/** The server computes the others. */
export const writtenColumns = ({ columns, constants }: Layout): (ColumnLayout | Constant)[] =>
  [...columns, ...constants].filter(({ computed }) => computed === undefined);
