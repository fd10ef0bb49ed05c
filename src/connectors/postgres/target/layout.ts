import { postgresTypeName, untranslatable } from "../../../expressions/postgres/terms.js";
import { type PostgresScope, type Translated, translateExpression } from "../../../expressions/postgres/translate.js";
import { ExpressionError } from "../../../expressions/syntax.js";
import type { Plan } from "../../../model/plan.js";
import {
  type Catalog,
  type PostgresOrigin,
  qualifiedName,
  type Sequence,
  type SqlType,
  type Table,
} from "../../../model/schema.js";
import type { ColumnRequest, TableRequest } from "../../../model/table-target.js";
import { matchName } from "../../../shape/names.js";
import type { PostgresType } from "../../../values/postgres/writer.js";
import { type PlacedColumn, type PlacedPlan, type PlacedTable, requestedFields } from "../../relational/layout.js";
import { matchTables } from "../../relational/match-tables.js";
import { limitsOf, newColumnType, parseType } from "../column-types.js";
import {
  Namespace,
  namespaces,
  quote,
  quoteRelation,
  type Relation,
  schemaName,
  shortened,
  shownName,
  styled,
  SYSTEM_COLUMNS,
} from "../names.js";
import type { Existing, ExistingTable } from "./existing.js";
import { keptOrigin } from "./kept-types.js";
import { namingOf } from "./match-tables.js";

/** A column of the target. */
export interface Slot {
  readonly name: string;
  readonly declared: string;
  /** The server computes it, so COPY leaves it out. */
  readonly generated: boolean;
  /** Of a generated column that we make. */
  readonly formula?: string;
  readonly alwaysIdentity?: boolean;
}

export interface ColumnLayout extends Slot, PlacedColumn {
  readonly type: PostgresType;
  /** Set where its values come as text, which the server turns back into this type. */
  readonly castFrom?: PostgresOrigin;
}

export interface Layout extends PlacedTable<ColumnLayout, ExistingTable> {
  /** The table as we would make it. Unless it exists already, `columns` are these. */
  readonly design: Design;
  /** `create`: it is absent. `recreate`: we made it for another source schema, and `replace` starts afresh. */
  readonly action: "create" | "recreate" | "keep";
}

export interface Design {
  readonly columns: readonly ColumnLayout[];
  /** Computed columns for which the source has no values. */
  readonly computed: readonly (Slot & { readonly source: string })[];
  /** By source column: why a computed one is not generated. */
  readonly notGenerated: ReadonlyMap<string, string>;
  readonly scope: PostgresScope;
  /** Changes when the columns do. */
  readonly definition: string;
}

export interface SequenceLayout extends Relation {
  readonly source: Sequence;
}

export interface Mapping extends PlacedPlan<Layout, Existing> {
  readonly sequences: readonly SequenceLayout[];
  /** The sequences of the identity columns of tables that are yet to be made. */
  readonly counters: ReadonlyMap<ColumnLayout, Relation>;
}

type Surroundings = Omit<Mapping, "layouts" | "counters">;

export function mapTables(
  requests: readonly TableRequest[],
  catalog: Catalog,
  plan: Plan,
  existing: Existing,
): Mapping {
  const relations = matchTables(requests, catalog, existing.tables, namingOf(plan.names));
  const namespaceOf = namespaces([...relations, ...existing.relations.filter(({ kind }) => kind !== "S")]);
  const defaults = requests.flatMap(({ columns }) => columns.map(({ column }) => column.default?.toLowerCase() ?? ""));
  const sequences = catalog.sequences
    .filter(
      ({ name }) =>
        plan.tables === undefined ||
        defaults.some((text) => text.includes("next value for") && text.includes(name.toLowerCase())),
    )
    .map((source) => {
      const schema = schemaName(source.schema, plan.names);
      return { source, schema, name: namespaceOf(schema).claim(styled(source.name, plan.names)) };
    });
  const surroundings = { plan, catalog, existing, sequences };
  const layouts = requests.map((request, index) => layOut(request, relations[index], surroundings));
  return { ...surroundings, layouts, counters: nameCounters(layouts, surroundings) };
}

/** Left to the server, such a name could be the one that a later table or index needs. */
function nameCounters(layouts: readonly Layout[], { existing, sequences }: Surroundings): Mapping["counters"] {
  const made = layouts.filter(({ action }) => action !== "keep");
  const dropped = new Set<number | null | undefined>(made.map((layout) => layout.existing?.oid));
  const staying = existing.relations.filter(({ owner, table }) => !dropped.has(owner ?? table));
  const namespaceOf = namespaces([...layouts, ...sequences, ...staying]);
  return new Map(
    made.flatMap(({ schema, name, design }) =>
      design.columns
        .filter(({ request }) => request.column.identity !== undefined)
        .map((column) => [column, { schema, name: namespaceOf(schema).claim(`${name}_${column.name}_seq`) }] as const),
    ),
  );
}

function layOut(request: TableRequest, { schema, name }: Relation, surroundings: Surroundings): Layout {
  const existing = surroundings.existing.tables.find((table) => table.schema === schema && table.name === name);
  const design = designTable(request, surroundings);
  const made = existing?.made?.source === qualifiedName(request.table) ? existing.made : undefined;
  const outdated = made !== undefined && made.definition !== design.definition;
  const { write, only } = surroundings.plan;
  const action =
    existing === undefined ? "create" : outdated && write === "replace" && only !== "data" ? "recreate" : "keep";
  const columns =
    existing === undefined || action !== "keep"
      ? design.columns
      : design.columns.map((column) => inExisting(column, existing));
  return {
    schema,
    name,
    existing,
    design,
    action,
    shown: shownName({ schema, name }),
    quoted: quoteRelation({ schema, name }),
    unfinished: action !== "keep" || made?.finalised === false,
    ...requestedFields(request, columns),
  };
}

function inExisting(designed: ColumnLayout, table: ExistingTable): ColumnLayout {
  const { request } = designed;
  const found =
    matchName(designed.name, table.columns, ({ name }) => name) ??
    matchName(request.name ?? request.column.name, table.columns, ({ name }) => name);
  if (found === undefined) return { ...designed, limits: undefined };
  const { name, generated, alwaysIdentity } = found;
  return {
    request,
    name,
    generated,
    alwaysIdentity,
    declared: found.type,
    ...intakeOf(request, found.type, found.isEnum),
  };
}

function intakeOf(
  request: ColumnRequest,
  base: string,
  isEnum = false,
): Pick<ColumnLayout, "type" | "limits" | "castFrom"> {
  const origin = request.column.postgres;
  if (origin?.base === base && origin.form !== "cell") return { type: { kind: "text" }, limits: {}, castFrom: origin };
  const type = parseType(base, isEnum);
  return { type, limits: limitsOf(request, type) };
}

/** The result, or why there is none. */
export function tryTranslating(translate: () => Translated): Translated | string {
  try {
    return translate();
  } catch (error) {
    if (error instanceof ExpressionError) return error.message;
    throw error;
  }
}

function designTable(request: TableRequest, surroundings: Surroundings): Design {
  const { plan, existing } = surroundings;
  const { table, key } = request;
  const names = new Namespace(SYSTEM_COLUMNS);
  const nameFor = (name: string): string => names.claim(name, `${name}_`);
  const plain = request.columns.map((column): ColumnLayout => {
    const origin = keptOrigin(column, existing);
    const declared = origin?.type ?? newColumnType(column, existing.postgis);
    const name = nameFor(column.name === undefined ? styled(column.column.name, plan.names) : shortened(column.name));
    return { request: column, name, declared, generated: false, ...intakeOf(column, origin?.base ?? declared) };
  });
  const scope = scopeOf(table, plain, surroundings);
  const notGenerated = new Map<string, string>();

  /** Values that the source holds are copied, unless the server would compute the very same. */
  function formulaOf(name: string, expression: string, held?: SqlType): Translated | undefined {
    let result = tryTranslating(() => translateExpression(expression, scope, held));
    if (typeof result !== "string" && result.mutable)
      result = "PostgreSQL computes a stored column only from immutable functions";
    if (typeof result !== "string" && result.approximate && held) result = "PostgreSQL might compute other values";
    if (typeof result !== "string") return result;
    notGenerated.set(name, result);
    return undefined;
  }

  const columns = plain.map((layout) => {
    const { name, computed, type } = layout.request.column;
    if (computed === undefined) return layout;
    const copied =
      key?.includes(name) ||
      layout.declared !== postgresTypeName(type) ||
      plain.every((each) => each.request.column.computed);
    if (copied) notGenerated.set(name, "it is part of the key, or the plan changes it");
    const formula = copied ? undefined : formulaOf(name, computed.expression, type)?.sql;
    return { ...layout, formula, generated: formula !== undefined };
  });
  const computed = table.unreadable.flatMap(({ name, expression }) => {
    const formula =
      expression !== undefined && request.unreadable.includes(name) ? formulaOf(name, expression) : undefined;
    if (formula === undefined) return [];
    return [
      {
        source: name,
        name: nameFor(styled(name, plan.names)),
        declared: postgresTypeName(formula.type),
        formula: formula.sql,
        generated: true,
      },
    ];
  });
  const definition = JSON.stringify([
    key,
    columns.map(({ name, declared, formula, request }) => [name, declared, formula, request.column.nullable]),
  ]);
  return { columns, computed, notGenerated, scope, definition };
}

function scopeOf(table: Table, columns: readonly ColumnLayout[], { catalog, sequences }: Surroundings): PostgresScope {
  const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
  return {
    collation: catalog.collation ?? "",
    column(name) {
      const found = matchName(name, columns, ({ request }) => request.column.name);
      if (found === undefined) throw new ExpressionError(`the target has no values for ${name}`);
      const { type, collation } = found.request.column;
      if (found.declared !== postgresTypeName(type)) untranslatable(`the use of ${name} as ${found.declared}`);
      return { sql: quote(found.name), type, collation };
    },
    sequence(name, schema) {
      const found = [schema ?? table.schema, schema ?? "dbo"].flatMap((each) =>
        sequences.filter(({ source }) => same(source.schema, each) && same(source.name, name)),
      );
      return quoteRelation(found[0] ?? untranslatable(`the unknown sequence ${name}`));
    },
  };
}
