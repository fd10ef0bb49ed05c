import type { Column, Routine, Sequence, SqlType, Table } from "../../model/schema.js";
import { viewIndexRoutine } from "../relational/view-indexes.js";
import type { Archive, Entry } from "./archive.js";
import { readConstraints, tableNameOf } from "./model-constraints.js";
import { type ModelElement, readElements } from "./model-elements.js";
import { resolveType } from "./model-types.js";

const ROUTINE_KINDS: Readonly<Record<string, Routine["kind"] | undefined>> = {
  SqlView: "view",
  SqlProcedure: "procedure",
  SqlScalarFunction: "function",
  SqlInlineTableValuedFunction: "function",
  SqlMultiStatementTableValuedFunction: "function",
  SqlDmlTrigger: "trigger",
  SqlDatabaseDdlTrigger: "trigger",
};

const ELEMENT_TYPES = new Set([
  ...Object.keys(ROUTINE_KINDS),
  "SqlDatabaseOptions",
  "SqlTable",
  "SqlUserDefinedDataType",
  "SqlUserDefinedType",
  "SqlPrimaryKeyConstraint",
  "SqlUniqueConstraint",
  "SqlForeignKeyConstraint",
  "SqlCheckConstraint",
  "SqlDefaultConstraint",
  "SqlIndex",
  "SqlSequence",
  "SqlExtendedProperty",
]);

/** A computed column as the model has it: with no type, and no bytes in the data. */
export interface Formula extends Pick<Column, "name" | "comment"> {
  readonly expression: string;
  readonly persisted: boolean;
  readonly notNull: boolean;
}

export interface ModelTable extends Omit<Table, "columns" | "unreadable" | "kind"> {
  /** The columns that have bytes in the data, in the order of those bytes. */
  readonly stored: readonly Column[];
  readonly formulas: readonly Formula[];
  /** The names of both together. */
  readonly columnOrder: readonly string[];
  /** Columns that a bacpac stores in a way that is not known, so that no row of the table can be read. */
  readonly unknown: readonly { readonly name: string; readonly what: string }[];
  readonly masked: readonly string[];
  /** Empty where the model does not say. */
  readonly databaseCollation: string;
}

export interface Model {
  readonly collation?: string;
  readonly tables: readonly ModelTable[];
  readonly sequences: readonly Sequence[];
  readonly routines: readonly Routine[];
}

/** What the top-level elements say about one another, by element name. */
interface Lookups {
  collation?: string;
  readonly userTypes: Map<string, ModelElement>;
  /** By specifier, which columns of one type share. */
  readonly types: Map<ModelElement | undefined, SqlType | undefined>;
  readonly members: Map<string, ModelElement[]>;
  readonly defaults: Map<string | undefined, string | undefined>;
  readonly comments: Map<string | undefined, string | undefined>;
}

export async function readModel(archive: Archive, entry: Entry): Promise<Model> {
  const elements = await readElements(archive, entry, ELEMENT_TYPES);
  const lookups = collectLookups(elements);
  const ofType = (type: string): ModelElement[] => elements.filter((element) => element.type === type);
  return {
    collation: lookups.collation,
    tables: ofType("SqlTable").map((element) => readTable(element, lookups)),
    sequences: ofType("SqlSequence").map((element) => readSequence(element, lookups)),
    routines: [
      ...elements.flatMap(readRoutine),
      ...ofType("SqlView").flatMap((view) => readViewIndexes(view, lookups)),
    ],
  };
}

function collectLookups(elements: readonly ModelElement[]): Lookups {
  const lookups: Lookups = {
    userTypes: new Map(),
    types: new Map(),
    members: new Map(),
    defaults: new Map(),
    comments: new Map(),
  };
  for (const element of elements) {
    const { type, properties } = element;
    const owner = element.one("DefiningTable") ?? element.one("IndexedObject");
    if (type === "SqlDatabaseOptions") lookups.collation = properties.Collation;
    else if (type.startsWith("SqlUserDefined")) lookups.userTypes.set(element.name, element);
    else if (type === "SqlDefaultConstraint") {
      lookups.defaults.set(element.one("ForColumn")?.name, properties.DefaultExpressionScript);
    } else if (type === "SqlExtendedProperty") {
      // An index has a name of the same form as a column's; the first part tells what the host is.
      if (element.ownName !== "MS_Description" || !/Table|Column/.test(element.nameParts[0])) continue;
      const literal = /^N?'(.*)'$/s.exec(properties.Value ?? "");
      lookups.comments.set(element.one("Host")?.name, literal?.[1].replaceAll("''", "'") ?? properties.Value);
    } else if (owner !== undefined) {
      const members = lookups.members.get(owner.name) ?? [];
      members.push(element);
      lookups.members.set(owner.name, members);
    }
  }
  return lookups;
}

function readTable(element: ModelElement, lookups: Lookups): ModelTable {
  const stored: Column[] = [];
  const formulas: Formula[] = [];
  const unknown: ModelTable["unknown"][number][] = [];
  const masked: string[] = [];
  const columnOrder: string[] = [];
  for (const column of element.all("Columns")) {
    const { ownName: name, properties } = column;
    columnOrder.push(name);
    if (column.type === "SqlComputedColumn") {
      const comment = lookups.comments.get(column.name);
      formulas.push({
        name,
        comment,
        expression: properties.ExpressionScript ?? "",
        persisted: column.flag("IsPersisted"),
        notNull: !column.flag("IsPersistedNullable", true),
      });
      continue;
    }
    const read = readColumn(column, lookups);
    const what = unknownStorage(column, read);
    if (what !== undefined) unknown.push({ name, what });
    if (properties.MaskingFunction !== undefined) masked.push(name);
    stored.push(read ?? { name, type: { name: "udt" }, nullable: true });
  }
  const name = tableNameOf(element);
  const { indexes, foreignKeys, checks } = readConstraints(name, lookups.members.get(element.name) ?? []);
  return {
    schema: name.schema,
    name: name.name,
    indexes,
    foreignKeys,
    checks,
    comment: lookups.comments.get(element.name),
    stored: [...stored],
    formulas,
    columnOrder: [...columnOrder],
    unknown,
    masked,
    databaseCollation: lookups.collation ?? "",
  };
}

function readColumn(element: ModelElement, lookups: Lookups): Column | undefined {
  const specifier = element.one("TypeSpecifier");
  if (!lookups.types.has(specifier)) lookups.types.set(specifier, resolveType(specifier, lookups.userTypes));
  const type = lookups.types.get(specifier);
  if (type === undefined) return undefined;
  const { Collation: collation, IdentitySeed: seed = "1", IdentityIncrement: increment = "1" } = element.properties;
  return {
    name: element.ownName,
    type,
    nullable: element.flag("IsNullable", true),
    collation: /char$|text$/.test(type.name) ? (collation ?? lookups.collation) : undefined,
    identity: element.flag("IsIdentity") ? { seed, increment, last: onlineValue(element, "[LastValue]") } : undefined,
    default: lookups.defaults.get(element.name),
    comment: lookups.comments.get(element.name),
  };
}

function unknownStorage(element: ModelElement, column: Column | undefined): string | undefined {
  if (element.type !== "SqlSimpleColumn") return "a column set";
  if (element.one("ColumnEncryptionKey") !== undefined) return "Always Encrypted";
  if (element.flag("IsFileStream")) return "FILESTREAM";
  if (element.properties.GraphType !== undefined) return "a graph column";
  if (column === undefined) return `of type ${element.one("TypeSpecifier")?.one("Type")?.name ?? "unknown"}`;
  return column.type.name === "json" || column.type.name === "vector" ? `of type ${column.type.name}` : undefined;
}

function onlineValue(element: ModelElement, name: string): string | undefined {
  return element.annotations.find((annotation) => annotation.name === name)?.properties.Value;
}

function readSequence(element: ModelElement, lookups: Lookups): Sequence {
  const { StartValue: start, Increment: increment = "1", MinValue: minimum, MaxValue: maximum } = element.properties;
  return {
    ...tableNameOf(element),
    type: resolveType(element.one("TypeSpecifier"), lookups.userTypes) ?? { name: "bigint" },
    start: start ?? minimum ?? "1",
    increment,
    minimum,
    maximum,
    cycle: element.flag("IsCycling"),
    last: onlineValue(element, "[CurrentValue]"),
  };
}

function readViewIndexes(element: ModelElement, { members }: Lookups): Routine[] {
  const view = tableNameOf(element);
  return readConstraints(view, members.get(element.name) ?? []).indexes.map((index) => viewIndexRoutine(view, index));
}

function readRoutine(element: ModelElement): Routine[] {
  const kind = ROUTINE_KINDS[element.type];
  if (kind === undefined) return [];
  const code = element.one("FunctionBody") ?? element;
  const body = code.properties.BodyScript ?? code.properties.QueryScript;
  const around = (code.annotation("SysCommentsObjectAnnotation") ?? element.annotation("SysCommentsObjectAnnotation"))
    ?.properties;
  const header = around?.HeaderContents ?? "";
  const gap = header === "" || /^\s/.test(body ?? "") ? "" : "\n";
  const definition = body === undefined ? undefined : header + gap + body + (around?.FooterContents ?? "");
  return [{ schema: element.nameParts.at(-2) ?? "", name: element.ownName, kind, definition }];
}
