import { quoteText } from "../../../expressions/postgres/terms.js";
import {
  type PostgresScope,
  translateCondition,
  translateExpression,
} from "../../../expressions/postgres/translate.js";
import { type ForeignKey, type Index, qualifiedName } from "../../../model/schema.js";
import { matchName } from "../../../shape/names.js";
import { newColumnType } from "../column-types.js";
import { Namespace, namespaces, quote, quoteAll, quoteRelation, styled } from "../names.js";
import { rangeCheckName } from "./create-statements.js";
import { type Layout, type Mapping, tryTranslating } from "./layout.js";

const NULLS_NOT_DISTINCT_FROM = 150_000;

/** One thing that is added to a table after its rows. */
export interface Step {
  readonly phase: "key" | "index" | "column" | "check" | "foreign key";
  readonly table: string;
  /** For messages. */
  readonly what: string;
  readonly sql: string;
  /** Without it the copy is not whole. */
  readonly vital: boolean;
  /** Set for a unique index on other columns than the key, which a sync cannot keep true: what drops it. */
  readonly undo?: string;
  /** The quoted name of the index that it makes. */
  readonly index?: string;
  /** Set where `sql` adds a constraint as NOT VALID. */
  readonly validate?: { readonly table: string; readonly constraint: string };
}

/** Something of the source that the target does not get. */
export interface Omission {
  readonly table: string;
  readonly what: string;
  readonly why: string;
  readonly sql: string;
}

export interface Finishing {
  readonly steps: Step[];
  readonly omissions: Omission[];
}

export const validation = ({ table, constraint }: NonNullable<Step["validate"]>): string =>
  `ALTER TABLE ${table} VALIDATE CONSTRAINT ${quote(constraint)}`;

/** The steps for every unfinished table. Names come out the same after a restart, so a step that is done can be told. */
export function planFinishing(mapping: Mapping): Finishing {
  const { layouts, existing, sequences, counters } = mapping;
  const unfinished = layouts.filter((layout) => layout.unfinished);
  const ours = new Set(unfinished.map((layout) => layout.existing?.oid));
  const namespaceOf = namespaces([
    ...layouts,
    ...sequences,
    ...counters.values(),
    ...existing.relations.filter(({ table }) => table === null || !ours.has(table)),
  ]);
  const finishing: Finishing = { steps: [], omissions: [] };
  for (const layout of unfinished) new TableFinisher(mapping, layout, namespaceOf(layout.schema), finishing).plan();
  return finishing;
}

/** The target's names for source columns, if it has them all. */
function targetNames({ columns, design }: Layout, names: readonly string[]): string[] | undefined {
  const found = names.map(
    (name) =>
      (
        columns.find(({ request }) => request.column.name === name) ??
        design.computed.find(({ source }) => source === name)
      )?.name,
  );
  return found.every((name) => name !== undefined) ? found : undefined;
}

const bracketed = (names: readonly string[]): string => names.map((name) => `[${name}]`).join(", ");

class TableFinisher {
  readonly #mapping: Mapping;
  readonly #layout: Layout;
  readonly #scope: PostgresScope;
  readonly #relations: Namespace;
  readonly #constraints: Namespace;
  readonly #out: Finishing;

  constructor(mapping: Mapping, layout: Layout, relations: Namespace, out: Finishing) {
    this.#mapping = mapping;
    this.#layout = layout;
    this.#scope = layout.design.scope;
    this.#relations = relations;
    this.#constraints = new Namespace(layout.design.columns.flatMap((column) => rangeCheckName(column) ?? []));
    this.#out = out;
  }

  plan(): void {
    const { quoted, key, columns, request } = this.#layout;
    const { indexes, checks, foreignKeys, comment, kind } = request.table;
    if (key !== undefined && !indexes.some(({ unique }) => unique)) {
      const keyColumns = key.map(({ request }) => ({ name: request.column.name, descending: false }));
      this.#index({
        name: `${this.#layout.name}_pkey`,
        role: "primary-key",
        unique: true,
        clustered: false,
        columns: keyColumns,
        included: [],
      });
    }
    for (const index of kind === "table" ? indexes : []) this.#index(index);
    if (comment) this.#add("column", "the comment", `COMMENT ON TABLE ${quoted} IS ${commentText(comment)}`);
    for (const { name, declared, request } of columns) {
      const { comment, default: expression, type, name: source } = request.column;
      if (comment)
        this.#add(
          "column",
          `the comment on ${source}`,
          `COMMENT ON COLUMN ${quoted}.${quote(name)} IS ${commentText(comment)}`,
        );
      if (expression === undefined) continue;
      const result = tryTranslating(() => translateExpression(expression, this.#scope, type));
      const what = `the default of ${source}`;
      if (typeof result === "string") this.#omit(what, result, expression);
      else {
        const changed =
          declared !== newColumnType({ ...request, asText: false, holdsJson: false }, this.#mapping.existing.postgis);
        const sql = changed && request.holdsJson ? `${result.sql}::jsonb` : result.sql;
        this.#add("column", what, `ALTER TABLE ${quoted} ALTER COLUMN ${quote(name)} SET DEFAULT ${sql}`);
      }
    }
    for (const { name, expression, disabled } of checks) {
      const result = disabled ? "it is disabled" : tryTranslating(() => translateCondition(expression, this.#scope));
      if (typeof result === "string") this.#omit(`the check ${name}`, result, expression);
      else this.#constraint("check", name, `CHECK (${result.sql})`, false);
    }
    for (const foreignKey of foreignKeys) this.#foreignKey(foreignKey);
  }

  #index({ name: source, role, unique, columns, included, filter, disabled, nullsDistinct }: Index): void {
    const { quoted, request } = this.#layout;
    const sourceNames = columns.map(({ name }) => name);
    const what = `the ${role.replace("-", " ")} ${source}`;
    const omit = (why: string): void =>
      this.#omit(
        what,
        why,
        `${unique ? "UNIQUE " : ""}INDEX [${source}] (${bracketed(sourceNames)})${filter ? ` WHERE ${filter}` : ""}`,
      );
    const names = targetNames(this.#layout, sourceNames);
    const where = filter === undefined ? undefined : tryTranslating(() => translateCondition(filter, this.#scope));
    if (disabled) return omit("it is disabled");
    if (names === undefined || names.length === 0) return omit("the target lacks one of its columns");
    if (typeof where === "string") return omit(where);

    const wanted = styled(source, this.#mapping.plan.names);
    const name = quote(this.#constraints.claim(this.#relations.claim(wanted, `${this.#layout.name}_${wanted}`)));
    const extra = included.flatMap((column) => targetNames(this.#layout, [column]) ?? []);
    const include = extra.length > 0 ? ` INCLUDE (${quoteAll(extra)})` : "";
    // SQL Server counts NULL as a value.
    const nullable = sourceNames.some(
      (part) => request.table.columns.find((column) => column.name === part)?.nullable !== false,
    );
    const nulls =
      unique && nullable && !nullsDistinct && this.#mapping.existing.version >= NULLS_NOT_DISTINCT_FROM
        ? " NULLS NOT DISTINCT"
        : "";
    const isKey = filter === undefined && request.key?.every((part) => sourceNames.includes(part));
    const undo = (sql: string): string | undefined => (unique && !isKey ? sql : undefined);
    const index = `${quote(this.#layout.schema)}.${name}`;
    const step = { table: this.#layout.source, what, index };
    if (role !== "index") {
      const kind = role === "primary-key" ? "PRIMARY KEY" : `UNIQUE${nulls}`;
      const sql = `ALTER TABLE ${quoted} ADD CONSTRAINT ${name} ${kind} (${quoteAll(names)})${include}`;
      const dropping = `ALTER TABLE ${quoted} DROP CONSTRAINT IF EXISTS ${name}`;
      return void this.#out.steps.push({ phase: "key", sql, vital: true, undo: undo(dropping), ...step });
    }
    const parts = names.map((part, at) => `${quote(part)}${columns[at].descending ? " DESC" : ""}`).join(", ");
    const sql = `CREATE ${unique ? "UNIQUE " : ""}INDEX ${name} ON ${quoted} (${parts})${include}${nulls}${where ? ` WHERE ${where.sql}` : ""}`;
    this.#out.steps.push({ phase: "index", sql, vital: unique, undo: undo(`DROP INDEX IF EXISTS ${index}`), ...step });
  }

  #foreignKey({ name, columns, parent, parentColumns, onDelete, onUpdate, trusted, disabled }: ForeignKey): void {
    const { layouts, existing } = this.#mapping;
    const source = qualifiedName(parent);
    const planned = layouts.find((layout) => layout.source === source);
    const earlier = existing.tables.find(({ made }) => made?.source === source);
    const referenced = planned
      ? targetNames(planned, parentColumns)
      : parentColumns.flatMap((part) => matchName(part, earlier?.columns ?? [], (each) => each.name)?.name ?? []);
    const [own, table] = [targetNames(this.#layout, columns), planned ?? earlier];
    if (disabled || table === undefined || own === undefined || referenced?.length !== own.length) {
      const why = disabled
        ? "it is disabled"
        : table
          ? "the target lacks one of its columns"
          : `${source} is not migrated`;
      return this.#omit(
        `the foreign key ${name}`,
        why,
        `FOREIGN KEY (${bracketed(columns)}) REFERENCES ${source} (${bracketed(parentColumns)})`,
      );
    }
    const actions = Object.entries({ DELETE: onDelete, UPDATE: onUpdate }).map(([event, action]) =>
      action === "no action" ? "" : ` ON ${event} ${action.toUpperCase()}`,
    );
    const sql = `FOREIGN KEY (${quoteAll(own)}) REFERENCES ${quoteRelation(table)} (${quoteAll(referenced)})${actions.join("")}`;
    // A filter on the parent leaves orphans on purpose.
    this.#constraint("foreign key", name, sql, trusted && planned?.request.filter === undefined);
  }

  #constraint(phase: "check" | "foreign key", source: string, definition: string, vital: boolean): void {
    const { quoted: table } = this.#layout;
    const constraint = this.#constraints.claim(styled(source, this.#mapping.plan.names));
    const sql = `ALTER TABLE ${table} ADD CONSTRAINT ${quote(constraint)} ${definition} NOT VALID`;
    this.#out.steps.push({
      phase,
      table: this.#layout.source,
      what: `the ${phase} ${source}`,
      sql,
      vital,
      validate: { table, constraint },
    });
  }

  #add(phase: Step["phase"], what: string, sql: string): void {
    this.#out.steps.push({ phase, table: this.#layout.source, what, sql, vital: false });
  }

  #omit(what: string, why: string, sql: string): void {
    this.#out.omissions.push({ table: this.#layout.source, what, why, sql });
  }
}

function commentText(comment: string): string {
  return quoteText(comment.replaceAll("\0", ""));
}
