import { captureViews } from "../capture/views.ts";
import type { DatabaseObject } from "../engine/database.ts";
import { newScope } from "../engine/scope.ts";
import type { Session } from "../engine/session.ts";
import { moduleQuery } from "../engine/sources.ts";
import type { Column, Index } from "../engine/table.ts";
import { SqlError } from "../sql-error.ts";
import { toVariant } from "../values/payload.ts";
import {
  isLegacyLob,
  maxLength,
  sqlType,
  systemTypeId,
  systemTypes,
  userTypeId,
  type SqlType,
} from "../values/types.ts";
import { workloadViews } from "./workload.ts";
import { sessionViews } from "./session-views.ts";

export interface SystemView {
  /** It changes although the database does not. */
  live?: boolean;
  /** In the notation of shapeOf. */
  columns: string;
  rows(session: Session): object[];
  since?: number;
  permission?: string;
}

const typeDescriptions = {
  U: "USER_TABLE",
  V: "VIEW",
  PK: "PRIMARY_KEY_CONSTRAINT",
  UQ: "UNIQUE_CONSTRAINT",
  F: "FOREIGN_KEY_CONSTRAINT",
  C: "CHECK_CONSTRAINT",
  D: "DEFAULT_CONSTRAINT",
  SO: "SEQUENCE_OBJECT",
  SP: "SECURITY_POLICY",
  TR: "SQL_TRIGGER",
  P: "SQL_STORED_PROCEDURE",
  FN: "SQL_SCALAR_FUNCTION",
  IF: "SQL_INLINE_TABLE_VALUED_FUNCTION",
  TF: "SQL_TABLE_VALUED_FUNCTION",
};
const actions = ["NO_ACTION", "CASCADE", "SET_NULL", "SET_DEFAULT"];
const OBJECT =
  "name:s object_id principal_id? schema_id parent_object_id type:c2 type_desc:n60 create_date:d modify_date:d is_ms_shipped is_published is_schema_published";
const TYPED = "system_type_id:t user_type_id max_length:h precision:t scale:t collation_name:s? is_nullable";
const COLUMN = `object_id name:s column_id ${TYPED} is_ansi_padded is_rowguidcol is_identity is_computed is_filestream is_replicated is_xml_document
  xml_collection_id default_object_id rule_object_id is_sparse is_column_set generated_always_type:t@13 encryption_type?@13
  encryption_type_desc:n64?@13 is_hidden@13 is_masked@13 graph_type?@14`;
const PARTITION = "partition_id:l object_id index_id partition_number";

/** A login sees no table that it may not read, and without VIEW DEFINITION no T-SQL text and no policy. */
export const visibleObjects = (session: Session, ...types: string[]) =>
  session.database
    .objects(...types)
    .filter((each) => each.name[0] !== "#")
    .filter(
      (each) => session.may("VIEW DEFINITION") || (each.type !== "SP" && session.may("SELECT", each.parent ?? each)),
    );
const text = (session: Session, definition?: string) => (session.may("VIEW DEFINITION") ? definition : null);

function objects(
  types: string[],
  columns = "",
  extra: (object: DatabaseObject, session: Session) => object = () => ({}),
): SystemView {
  const rows = (session: Session) =>
    visibleObjects(session, ...types).map((each) => ({
      name: each.name,
      object_id: each.id,
      schema_id: session.database.schemaId(each.schema),
      parent_object_id: each.parent?.id,
      type: each.type,
      type_desc: typeDescriptions[each.type],
      is_ms_shipped: each.shipped,
      modify_date: each.modifiedAt,
      is_system_named: each.systemNamed,
      is_disabled: each.disabled,
      is_not_trusted: each.untrusted,
      parent_column_id: each.column?.id,
      definition: text(session, each.text),
      ...extra(each, session),
    }));
  return { columns: `${OBJECT} ${columns}`, rows };
}

export const typeFields = (type: SqlType) => ({
  system_type_id: systemTypeId(type),
  user_type_id: userTypeId(type),
  max_length: maxLength(type),
  precision: type.precision,
  scale: type.scale,
  collation_name: type.collation?.name,
});

/** A view that the stand-in cannot compile has no columns. */
export function columnsOf(object: DatabaseObject, session: Session): Column[] {
  if (object.type !== "V") return object.table?.columns ?? [];
  try {
    const { columns } = moduleQuery(object, [], { ...newScope(session), privileged: true });
    return columns.map(({ name, type, nullable }, at) => ({
      name: object.columns?.[at] ?? name,
      type,
      nullable,
      id: at + 1,
      slot: at,
    }));
  } catch (error) {
    if (error instanceof SqlError) return [];
    throw error;
  }
}

function columns(extra = "", keep: (column: Column) => unknown = () => true): SystemView {
  const rows = (session: Session) =>
    visibleObjects(session, "U", "V").flatMap((object) => {
      const defaults = session.database.children(object, "D");
      return columnsOf(object, session)
        .filter(keep)
        .map((column) => {
          const { type, identity } = column;
          const variant = (value?: bigint | null) =>
            value === undefined || value === null ? null : toVariant(value, type);
          return {
            ...typeFields(type),
            object_id: object.id,
            name: column.name,
            column_id: column.id,
            is_nullable: column.nullable,
            is_ansi_padded: ["text", "binary"].includes(type.family),
            is_rowguidcol: column.rowguidcol,
            is_identity: !!identity,
            is_computed: !!column.formula,
            is_sparse: column.sparse,
            is_column_set: column.columnSet,
            is_hidden: column.hidden,
            default_object_id: defaults.find((each) => each.column === column)?.id,
            generated_always_type: column.generated,
            encryption_type: column.encryption,
            encryption_type_desc: [null, "DETERMINISTIC", "RANDOMIZED"][column.encryption ?? 0],
            is_masked: !!column.mask,
            masking_function: column.mask,
            definition: text(session, column.formula),
            is_persisted: column.persisted,
            seed_value: variant(identity?.seed),
            increment_value: variant(identity?.increment),
            last_value: variant(identity?.last),
          };
        });
    });
  return { columns: `${COLUMN} ${extra}`, rows };
}

const heap = { id: 0, name: null, keys: [], included: [] } as unknown as Index;

function perIndex(
  spec: string,
  rows: (index: Index, object: DatabaseObject) => object | object[],
  permission?: string,
): SystemView {
  const withHeap = (indexes: Index[]) => (indexes.some((each) => each.id === 1) ? indexes : [heap, ...indexes]);
  const all = (session: Session) =>
    visibleObjects(session, "U").flatMap((object) =>
      withHeap(object.table!.indexes).flatMap((index) => {
        const { rowCount, store } = object.table!;
        const pages =
          rowCount &&
          Math.ceil((index.id <= 1 ? store.size / store.count : 20) * (rowCount / 8060) * session.database.bloat);
        const partition = BigInt(object.id) * 1000n + BigInt(index.id);
        const shared = {
          object_id: object.id,
          index_id: index.id,
          stats_id: index.id,
          name: index.name,
          partition_id: partition,
          container_id: partition,
          allocation_unit_id: partition,
          partition_number: session.database.partitioned.includes(object.name) ? 2 : 1,
          rows: rowCount,
          row_count: rowCount,
        };
        const sizes = [
          "total_pages",
          "used_pages",
          "data_pages",
          "in_row_data_page_count",
          "in_row_used_page_count",
          "used_page_count",
          "reserved_page_count",
        ];
        return [rows(index, object)]
          .flat()
          .map((row) => ({ ...shared, ...Object.fromEntries(sizes.map((name) => [name, pages])), ...row }));
      }),
    );
  return { columns: spec, rows: all, permission };
}

function types({ database }: Session) {
  const builtIn = [...Object.keys(systemTypes), "sysname"].map((name) =>
    sqlType(name, /decimal|numeric/.test(name) ? [38, 38] : [], database.collation),
  );
  return [...builtIn, ...database.aliasTypes].map((type) => ({
    ...typeFields(type),
    name: type.alias?.name ?? type.name,
    schema_id: database.schemaId(type.alias?.schema ?? "sys"),
    is_nullable: type.alias?.nullable ?? type.name !== "timestamp",
    is_user_defined: userTypeId(type) > 256,
    is_assembly_type: type.family === "udt",
    ...(!type.alias && !isLegacyLob(type) && { max_length: systemTypes[type.name][2] }),
  }));
}

export const systemViews: Record<string, SystemView> = {
  objects: objects([]),
  all_objects: objects([]),
  ...workloadViews,
  tables: objects(
    ["U"],
    `lob_data_space_id max_column_id_used uses_ansi_nulls is_replicated is_tracked_by_cdc is_filetable is_memory_optimized@12
    temporal_type:t@13 temporal_type_desc:n60@13 history_table_id?@13 is_external@13 is_node@14 is_edge@14 ledger_type:t@16 is_dropped_ledger_table@16`,
    (each, { database }) => ({
      is_tracked_by_cdc: database.log.job.captures(each),
      max_column_id_used: each.table!.lastColumnId,
      uses_ansi_nulls: true,
      temporal_type_desc: "NON_TEMPORAL_TABLE",
    }),
  ),
  views: objects(["V"], "is_replicated with_check_option:b"),
  procedures: objects(["P"]),
  synonyms: objects(["SN"], "base_object_name:n1035?"),
  triggers: objects(["TR"], "parent_class:t parent_id is_disabled is_instead_of_trigger", (each) => ({
    parent_class: 1,
    parent_id: each.parent?.id,
  })),
  key_constraints: objects(["PK", "UQ"], "unique_index_id is_system_named", (each) => ({
    unique_index_id: each.index.id,
  })),
  default_constraints: objects(["D"], "parent_column_id definition:n? is_system_named"),
  check_constraints: objects(
    ["C"],
    "is_disabled is_not_for_replication is_not_trusted parent_column_id definition:n? is_system_named",
  ),
  foreign_keys: objects(
    ["F"],
    `referenced_object_id key_index_id is_disabled is_not_for_replication is_not_trusted delete_referential_action:t
    delete_referential_action_desc:n60 update_referential_action:t update_referential_action_desc:n60 is_system_named`,
    (each) => ({
      referenced_object_id: each.target.id,
      key_index_id: each.index.id,
      delete_referential_action: each.onDelete,
      update_referential_action: each.onUpdate,
      delete_referential_action_desc: actions[each.onDelete],
      update_referential_action_desc: actions[each.onUpdate],
    }),
  ),
  sequences: objects(
    ["SO"],
    `start_value:v increment:v minimum_value:v maximum_value:v is_cycling is_cached system_type_id:t user_type_id precision:t scale:t
    current_value:v is_exhausted last_used_value:v?@14`,
    (each) => {
      const variant = (value: bigint | null) => (value === null ? null : toVariant(value, each.valueType));
      return {
        ...typeFields(each.valueType),
        start_value: variant(each.start),
        increment: variant(each.increment),
        minimum_value: variant(each.minimum),
        maximum_value: variant(each.maximum),
        is_cycling: each.cycle,
        current_value: variant(each.last ?? each.start),
        last_used_value: variant(each.last),
      };
    },
  ),
  security_policies: {
    ...objects(["SP"], "is_enabled is_not_for_replication is_schema_bound", (each) => ({ is_enabled: each.enabled })),
    since: 13,
  },
  security_predicates: {
    since: 13,
    columns:
      "object_id security_predicate_id target_object_id predicate_definition:n predicate_type predicate_type_desc:n60 operation?",
    rows: (session) =>
      visibleObjects(session, "SP").flatMap((policy) =>
        policy.predicates.map(({ target, call, type }, at) => ({
          object_id: policy.id,
          security_predicate_id: at + 1,
          target_object_id: target.id,
          predicate_definition: `(${call.text})`,
          predicate_type: type !== "FILTER",
          predicate_type_desc: type,
        })),
      ),
  },
  sql_modules: {
    columns: "object_id definition:n? uses_ansi_nulls uses_quoted_identifier is_schema_bound",
    rows: (session) =>
      visibleObjects(session, "V", "P", "TR", "FN", "IF", "TF").map((each) => ({
        object_id: each.id,
        definition: text(session, each.definition),
      })),
  },
  foreign_key_columns: {
    columns:
      "constraint_object_id constraint_column_id parent_object_id parent_column_id referenced_object_id referenced_column_id",
    rows: (session) =>
      visibleObjects(session, "F").flatMap((key) =>
        key.columns.map((column, at) => ({
          constraint_object_id: key.id,
          constraint_column_id: at + 1,
          parent_object_id: key.parent!.id,
          parent_column_id: column.id,
          referenced_object_id: key.target.id,
          referenced_column_id: key.referenced[at].id,
        })),
      ),
  },
  schemas: {
    columns: "name:s schema_id principal_id?",
    rows: ({ database }) => [...database.schemas].map(([id, name]) => ({ name, schema_id: id, principal_id: 1 })),
  },
  types: {
    columns: `name:s ${TYPED} schema_id principal_id? is_user_defined is_assembly_type default_object_id rule_object_id is_table_type`,
    rows: types,
  },
  columns: columns(),
  all_columns: columns(),
  computed_columns: columns("definition:n? uses_database_collation is_persisted", (column) => column.formula),
  identity_columns: columns(
    "seed_value:v? increment_value:v? last_value:v? is_not_for_replication",
    (column) => column.identity,
  ),
  masked_columns: { ...columns("masking_function:n4000?", (column) => column.mask), since: 13 },
  indexes: perIndex(
    `object_id name:s? index_id type:t type_desc:n60 is_unique data_space_id ignore_dup_key:b is_primary_key is_unique_constraint fill_factor:t
    is_padded is_disabled is_hypothetical has_filter filter_definition:n?`,
    (index) => ({
      type: Math.min(index.id, 2),
      type_desc: ["HEAP", "CLUSTERED"][index.id] ?? "NONCLUSTERED",
      is_unique: index.unique,
      data_space_id: 1,
      is_primary_key: index.constraint === "PK",
      is_unique_constraint: index.constraint === "UQ",
      is_disabled: index.disabled,
      has_filter: !!index.filter,
      filter_definition: index.filter,
    }),
  ),
  index_columns: perIndex(
    "object_id index_id index_column_id column_id key_ordinal:t partition_ordinal:t is_descending_key is_included_column",
    ({ keys, included }) =>
      [
        ...keys.map(({ column, descending }, at) => ({
          column_id: column.id,
          key_ordinal: at + 1,
          is_descending_key: descending,
        })),
        ...included.map(({ id }) => ({ column_id: id, is_included_column: true })),
      ].map((row, at) => ({ ...row, index_column_id: at + 1 })),
  ),
  stats: perIndex(
    "object_id name:s stats_id auto_created:b user_created:b no_recompute:b has_filter filter_definition:n?",
    ({ id, filter }) => (id > 0 ? { has_filter: !!filter, filter_definition: filter } : []),
  ),
  stats_columns: perIndex("object_id stats_id stats_column_id column_id", ({ keys }) =>
    keys.map(({ column }, at) => ({ stats_column_id: at + 1, column_id: column.id })),
  ),
  partitions: perIndex(`${PARTITION} hobt_id:l rows:l data_compression:t`, (_, object) => ({ hobt_id: object.id })),
  allocation_units: perIndex(
    "allocation_unit_id:l type:t type_desc:n60 container_id:l total_pages:l used_pages:l data_pages:l",
    () => ({ type: 1, type_desc: "IN_ROW_DATA" }),
  ),
  dm_db_partition_stats: perIndex(
    `${PARTITION} in_row_data_page_count:l in_row_used_page_count:l lob_used_page_count:l row_overflow_used_page_count:l
    used_page_count:l reserved_page_count:l row_count:l`,
    () => ({}),
    "VIEW DATABASE STATE",
  ),
  dm_db_index_usage_stats: perIndex(
    "database_id:h object_id index_id user_seeks:l user_scans:l user_lookups:l user_updates:l last_user_update:d?",
    (_, { writes, lastWrite }) => (writes ? { database_id: 5, user_updates: writes, last_user_update: lastWrite } : []),
    "VIEW SERVER STATE",
  ),
  extended_properties: {
    columns: "class:t class_desc:n60 major_id minor_id name:s value:v?",
    rows: ({ database }) =>
      database.properties.map(({ major, minor, name, value }) => ({
        class: 1,
        class_desc: "OBJECT_OR_COLUMN",
        major_id: major,
        minor_id: minor,
        name,
        value,
      })),
  },
  databases: {
    columns: `name:s database_id source_database_id? create_date:d compatibility_level:t collation_name:s? is_read_only state:t state_desc:n60 snapshot_isolation_state:t
      snapshot_isolation_state_desc:n60 is_read_committed_snapshot_on recovery_model:t recovery_model_desc:n60 is_cdc_enabled is_encrypted is_query_store_on@13`,
    rows: ({ database }) =>
      [
        { name: "master", database_id: 1 },
        {
          name: database.name,
          database_id: database.id,
          snapshot_isolation_state: database.snapshotIsolation,
          is_cdc_enabled: database.log.job.enabled,
          is_read_committed_snapshot_on: database.readCommittedSnapshot,
          is_read_only: database.readOnly,
        },
      ].map((row) => ({
        ...row,
        compatibility_level: database.version * 10,
        collation_name: database.collation.name,
        state_desc: "ONLINE",
        recovery_model: 3,
        recovery_model_desc: "SIMPLE",
        snapshot_isolation_state_desc: row.snapshot_isolation_state ? "ON" : "OFF",
      })),
  },
  ...captureViews,
  ...sessionViews,
};
