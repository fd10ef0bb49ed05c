import { groupBy } from "../../model/lists.js";
import type {
  Catalog,
  Column,
  ForeignKey,
  Index,
  ReferentialAction,
  Routine,
  Sequence,
  Table,
} from "../../model/schema.js";
import { viewIndexRoutine } from "../relational/view-indexes.js";
import * as sys from "./catalog-queries.js";
import { sqlTypeOf } from "./column-type.js";
import type { Server } from "./server.js";

const PAGE_BYTES = 8192;
const CLUSTERED = 1;
const ACTIONS: readonly ReferentialAction[] = ["no action", "cascade", "set null", "set default"];
const ROUTINE_KINDS: Partial<Record<string, Routine["kind"]>> = {
  V: "view",
  P: "procedure",
  PC: "procedure",
  TR: "trigger",
  TA: "trigger",
};
/** In place of a definition that needs VIEW DEFINITION. It is no valid T-SQL, so nothing takes it for the real one. */
const HIDDEN = "<hidden from this login>";

function byObject<Item extends sys.OfObject>(items: readonly Item[] = []): (objectId: number) => Item[] {
  const groups = groupBy(items, ({ objectId }) => objectId);
  return (objectId) => groups.get(objectId) ?? [];
}

function columnOf(record: sys.ColumnRecord, comment: string | undefined): Column {
  const { seed, increment, isDeterministic } = record;
  return {
    name: record.name,
    // Without its key, an encrypted column gives ciphertext whatever type it declares.
    type: record.encryption === null ? sqlTypeOf(record) : { name: "varbinary", length: "max" },
    nullable: record.nullable,
    collation: record.collationName ?? undefined,
    identity:
      seed === null || increment === null ? undefined : { seed, increment, last: record.lastValue ?? undefined },
    computed: record.isComputed
      ? {
          expression: record.expression ?? HIDDEN,
          persisted: record.persisted === true,
          deterministic: isDeterministic === null ? undefined : isDeterministic === 1,
        }
      : undefined,
    default: record.isComputed ? undefined : (record.defaultValue ?? undefined),
    comment,
  };
}

function indexOf(parts: readonly sys.IndexRecord[], columnName: (columnId: number) => string): Index {
  const [index] = parts;
  return {
    name: index.name,
    role: index.isPrimaryKey ? "primary-key" : index.isConstraint ? "unique-constraint" : "index",
    unique: index.isUnique,
    clustered: index.type === CLUSTERED,
    columns: parts
      .filter(({ keyOrdinal, included }) => keyOrdinal > 0 && !included)
      .map(({ columnId, descending }) => ({ name: columnName(columnId), descending })),
    included: parts.filter(({ included }) => included).map(({ columnId }) => columnName(columnId)),
    filter: index.hasFilter ? (index.filter ?? HIDDEN) : undefined,
    disabled: index.isDisabled,
  };
}

function sequenceOf(record: sys.SequenceRecord): Sequence {
  return {
    schema: record.schemaName,
    name: record.name,
    type: sqlTypeOf(record),
    start: record.startValue,
    increment: record.increment,
    minimum: record.minimum ?? undefined,
    maximum: record.maximum ?? undefined,
    cycle: record.cycles,
    last: record.lastValue ?? undefined,
  };
}

export async function readCatalog(server: Server): Promise<Catalog> {
  const { database, productVersion, version, collation } = server.facts;
  const needed = <Row>(text: string): Promise<Row[]> =>
    server.records<Row>({ text }, { subject: "the catalog", together: true });
  const optional = <Row>(text: string, subject: string): Promise<Row[] | undefined> =>
    server.recordsIfAllowed<Row>({ text }, { subject, together: true });
  const [allObjects, columns, indexes, foreignKeys, checks, rows, pages, properties, sequences] = await Promise.all([
    needed<sys.ObjectRecord>(sys.OBJECTS),
    needed<sys.ColumnRecord>(sys.columnsQuery(version)).then(byObject),
    needed<sys.IndexRecord>(sys.INDEXES).then(byObject),
    needed<sys.ForeignKeyRecord>(sys.FOREIGN_KEYS).then(byObject),
    needed<sys.CheckRecord>(sys.CHECKS).then(byObject),
    optional<sys.AmountRecord>(sys.ROW_COUNTS, "row counts").then(byObject),
    optional<sys.AmountRecord>(sys.PAGE_COUNTS, "table sizes").then(byObject),
    optional<sys.PropertyRecord>(sys.PROPERTIES, "comments").then(byObject),
    optional<sys.SequenceRecord>(sys.sequencesQuery(version), "sequences"),
  ]);

  const hasBookkeeping = allObjects.some(
    ({ schemaName, name }) => schemaName === sys.BOOKKEEPING_SCHEMA && name === "passes",
  );
  const objects = allObjects.filter(
    ({ objectId, schemaName }) =>
      !(hasBookkeeping && schemaName === sys.BOOKKEEPING_SCHEMA) &&
      !properties(objectId).some(({ name }) => name === sys.TOOL_SUPPORT),
  );
  const objectById = new Map(objects.map((object) => [object.objectId, object]));
  const columnName = (objectId: number, id: number): string =>
    columns(objectId).find(({ columnId }) => columnId === id)?.name ?? HIDDEN;

  const indexesOf = (objectId: number): Index[] =>
    [...groupBy(indexes(objectId), ({ indexId }) => indexId).values()].map((parts) =>
      indexOf(parts, (id) => columnName(objectId, id)),
    );

  function routinesOf({ objectId, schemaName: schema, name, type, definition }: sys.ObjectRecord): Routine[] {
    const kind = ROUTINE_KINDS[type] ?? "function";
    const ownIndexes = indexesOf(objectId).map((index) => viewIndexRoutine({ schema, name }, index));
    return [{ kind, schema, name, definition: definition ?? undefined }, ...ownIndexes];
  }

  function foreignKeyOf(parts: readonly sys.ForeignKeyRecord[]): ForeignKey[] {
    const [key] = parts;
    const parent = objectById.get(key.parentId);
    if (parent === undefined) return [];
    return [
      {
        name: key.name,
        columns: parts.map(({ columnId }) => columnName(key.objectId, columnId)),
        parent: { schema: parent.schemaName, name: parent.name },
        parentColumns: parts.map(({ parentColumnId }) => columnName(key.parentId, parentColumnId)),
        onDelete: ACTIONS[key.onDelete],
        onUpdate: ACTIONS[key.onUpdate],
        trusted: !key.notTrusted,
        disabled: key.isDisabled,
      },
    ];
  }

  function tableOf({ objectId, schemaName, name, type }: sys.ObjectRecord): Table {
    const comment = (id: number): string | undefined =>
      properties(objectId).find(({ columnId }) => columnId === id)?.value ?? undefined;
    const pageCount = pages(objectId).at(0)?.amount;
    return {
      kind: type === "V" ? "view" : "table",
      schema: schemaName,
      name,
      columns: columns(objectId)
        .filter(({ redundant }) => redundant === 0)
        .map((column) => columnOf(column, comment(column.columnId))),
      unreadable: [],
      // An index would give a view a key, and so change the ids that its rows have had.
      indexes: type === "V" ? [] : indexesOf(objectId),
      foreignKeys: [...groupBy(foreignKeys(objectId), ({ keyId }) => keyId).values()].flatMap(foreignKeyOf),
      checks: checks(objectId).map(({ name, expression, disabled }) => ({
        name,
        expression: expression ?? HIDDEN,
        disabled,
      })),
      comment: comment(0),
      estimatedRows: rows(objectId).at(0)?.amount,
      estimatedBytes: pageCount === undefined ? undefined : pageCount * PAGE_BYTES,
    };
  }

  return {
    database,
    serverVersion: productVersion,
    collation: collation ?? undefined,
    tables: objects.filter(({ type }) => type === "U" || type === "V").map(tableOf),
    sequences: (sequences ?? []).map(sequenceOf),
    routines: objects.filter(({ type }) => type !== "U").flatMap(routinesOf),
  };
}
