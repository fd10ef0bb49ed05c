import { RowferryError } from "../model/errors.js";
import type { ColumnOptions, Plan } from "../model/plan.js";
import { type Column, qualifiedName, type SqlTypeName, type Table } from "../model/schema.js";
import type { Field } from "./job.js";
import { displacedName, findColumn, matchName, propertyName } from "./names.js";

const TEXT_TYPES: readonly SqlTypeName[] = ["char", "varchar", "text", "nchar", "nvarchar", "ntext", "json"];
const NAIVE_TIME_TYPES: readonly SqlTypeName[] = ["datetime", "datetime2", "smalldatetime"];

/** The columns to read from a table, gathered as the plan asks for them. */
export class ColumnList {
  readonly names: string[] = [];

  positionOf(column: Column): number {
    const position = this.names.indexOf(column.name);
    return position >= 0 ? position : this.names.push(column.name) - 1;
  }
}

/** `taken` are top-level names that something else uses. A column that would get one is renamed. */
export function resolveFields(
  table: Table,
  options: ColumnOptions,
  plan: Plan,
  columns: ColumnList,
  taken: readonly string[],
): Field[] {
  checkColumnNames(table);
  const chosen = chooseColumns(table, options);
  const paths = nameColumns(table, chosen, options, plan, taken);
  checkClashes(table, chosen, paths, taken);
  const jsonColumns = jsonColumnsOf(table, options);
  const zoneOf = timeZones(table, options, plan);
  const zoneless = { decimals: options.decimals ?? plan.decimals };
  return chosen.map((column, index) => ({
    path: paths[index],
    column: columns.positionOf(column),
    holdsJson: jsonColumns.includes(column),
    options: zoneOf(column) === undefined ? zoneless : { timeZone: zoneOf(column), ...zoneless },
  }));
}

export function checkColumnNames(table: Table): void {
  const seen = new Set<string>();
  for (const [index, { name }] of table.columns.entries()) {
    if (name === "" || seen.has(name)) {
      const fault =
        name === ""
          ? `Column ${index + 1} of ${qualifiedName(table)} has no name.`
          : `${qualifiedName(table)} has two columns named "${name}".`;
      throw new RowferryError("usage", fault, { hint: "Give each column its own alias with AS." });
    }
    seen.add(name);
  }
}

export function chooseColumns(table: Table, { include, exclude = [] }: ColumnOptions): Column[] {
  const excluded = exclude
    .filter((name) => matchName(name, table.unreadable, (column) => column.name) === undefined)
    .map((name) => findColumn(table, name));
  const included = include?.map((name) => findColumn(table, name)) ?? table.columns;
  return [...new Set(included)].filter((column) => !excluded.includes(column));
}

/** The unreadable columns that the plan would have kept. `include` cannot name one. */
export function missedColumns({ unreadable }: Table, { include, exclude = [] }: ColumnOptions): string[] {
  const excluded = exclude.map((name) => matchName(name, unreadable, (column) => column.name));
  return include === undefined ? unreadable.filter((column) => !excluded.includes(column)).map(({ name }) => name) : [];
}

function nameColumns(
  table: Table,
  chosen: readonly Column[],
  options: ColumnOptions,
  plan: Plan,
  taken: readonly string[],
): string[][] {
  const separator = plan.separator ?? ".";
  const split = (name: string): string[] => (separator === "" ? [name] : name.split(separator));
  const renamed = new Map(
    Object.entries(options.rename ?? {}).map(([name, to]) => [findColumn(table, name), split(to)]),
  );
  const own = chosen.map((column) => (table.kind === "table" ? [column.name] : split(column.name)));
  const styled = own.map((path) => path.map((name) => propertyName(name, plan.names)));
  const uses = new Map<string, number>();
  for (const path of styled) uses.set(JSON.stringify(path), (uses.get(JSON.stringify(path)) ?? 0) + 1);
  const inUse = new Set([...taken, ...styled.map(([first]) => first), ...own.map(([first]) => first)]);

  return chosen.map((column, index) => {
    const explicit = renamed.get(column);
    if (explicit !== undefined) return explicit;
    // Columns that only the style would merge keep their own spelling.
    const [first, ...rest] = uses.get(JSON.stringify(styled[index])) === 1 ? styled[index] : own[index];
    if (!taken.includes(first)) return [first, ...rest];
    let name = displacedName(first, plan.names);
    while (inUse.has(name)) name += "_";
    if (rest.length === 0) inUse.add(name);
    return [name, ...rest];
  });
}

function checkClashes(
  table: Table,
  chosen: readonly Column[],
  paths: readonly string[][],
  taken: readonly string[],
): void {
  const refuse = (message: string): never => {
    throw new RowferryError("usage", `In ${qualifiedName(table)}, ${message}.`, {
      hint: "Give it another alias, or another name under rename.",
    });
  };
  const owners = new Map<string, { readonly column: string; readonly leaf: boolean }>();
  for (const [index, path] of paths.entries()) {
    const column = chosen[index].name;
    if (path.includes("")) refuse(`"${column}" would give a property with an empty name`);
    if (taken.includes(path[0])) refuse(`"${column}" cannot become "${path[0]}", which the document uses already`);
    for (let depth = 1; depth <= path.length; depth++) {
      const place = JSON.stringify(path.slice(0, depth));
      const owner = owners.get(place);
      const leaf = depth === path.length;
      if (owner !== undefined && (owner.leaf || leaf)) {
        refuse(
          `"${column}" clashes with "${owner.column}": both need the property "${path.slice(0, depth).join(".")}"`,
        );
      }
      owners.set(place, { column, leaf });
    }
  }
}

export function jsonColumnsOf(table: Table, { jsonColumns = [] }: ColumnOptions): Column[] {
  return jsonColumns.map((name) => columnOfType(table, name, TEXT_TYPES, "jsonColumns"));
}

function columnOfType(table: Table, name: string, types: readonly SqlTypeName[], setting: string): Column {
  const column = findColumn(table, name);
  if (types.includes(column.type.name)) return column;
  throw new RowferryError(
    "usage",
    `${setting} does not apply to ${qualifiedName(table)}.${column.name}, which is ${column.type.name}.`,
    {
      hint: `It is for ${types.join(", ")}.`,
    },
  );
}

export function timeZones(table: Table, options: ColumnOptions, plan: Plan): (column: Column) => string | undefined {
  const zones = options.timeZone ?? plan.timeZone;
  if (typeof zones !== "object") return (column) => (NAIVE_TIME_TYPES.includes(column.type.name) ? zones : undefined);
  const byColumn = new Map(
    Object.entries(zones).map(([name, zone]) => [columnOfType(table, name, NAIVE_TIME_TYPES, "timeZone"), zone]),
  );
  return (column) => byColumn.get(column) ?? (NAIVE_TIME_TYPES.includes(column.type.name) ? plan.timeZone : undefined);
}
