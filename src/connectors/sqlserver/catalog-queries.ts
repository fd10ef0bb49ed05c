import type { TypeRecord } from "./column-type.js";

// Each query covers the whole database. Outer joins throughout: a catalog view leaves out, without a word,
// what this login has no right on, such as an alias type.

export const SQL_SERVER_2016 = 13;
const SQL_SERVER_2017 = 14;
/** Where a load into this database keeps its record. */
export const BOOKKEEPING_SCHEMA = "rowferry";

export interface OfObject {
  readonly objectId: number;
}

export interface ObjectRecord extends OfObject {
  readonly schemaName: string;
  readonly name: string;
  readonly type: string;
  readonly definition: string | null;
}

export const OBJECTS = `
SELECT o.object_id AS objectId, SCHEMA_NAME(o.schema_id) AS schemaName, o.name, RTRIM(o.type) AS type, m.definition
FROM sys.objects AS o
LEFT JOIN sys.sql_modules AS m ON m.object_id = o.object_id
WHERE o.is_ms_shipped = 0 AND o.type IN ('U', 'V', 'P', 'PC', 'FN', 'IF', 'TF', 'FS', 'FT', 'AF', 'TR', 'TA')
ORDER BY SCHEMA_NAME(o.schema_id), o.name`;

/** A built-in type goes by its own name, since json, vector and the spatial types have no base type that tells. */
const typeName = `CASE WHEN ut.is_user_defined = 0 THEN ut.name ELSE st.name END AS typeName`;
const typeJoins = (alias: string): string => `
LEFT JOIN sys.types AS ut ON ut.user_type_id = ${alias}.user_type_id
LEFT JOIN sys.types AS st ON st.user_type_id = ${alias}.system_type_id`;

export interface ColumnRecord extends OfObject, TypeRecord {
  readonly columnId: number;
  readonly name: string;
  readonly nullable: boolean;
  readonly collationName: string | null;
  readonly isComputed: boolean;
  readonly expression: string | null;
  readonly persisted: boolean | null;
  readonly isDeterministic: number | null;
  readonly defaultValue: string | null;
  readonly seed: string | null;
  readonly increment: string | null;
  readonly lastValue: string | null;
  readonly encryption: number | null;
  /** A column set repeats the sparse columns, and the hidden columns of a graph table its $node_id or $edge_id. */
  readonly redundant: number;
}

export const columnsQuery = (version: number): string => `
SELECT c.object_id AS objectId, c.column_id AS columnId, c.name, ${typeName},
  c.max_length AS maxLength, c.precision AS [precision], c.scale, c.is_nullable AS nullable, c.collation_name AS collationName,
  c.is_computed AS isComputed, cc.definition AS expression, cc.is_persisted AS [persisted],
  CASE WHEN c.is_computed = 1 THEN COLUMNPROPERTY(c.object_id, c.name, 'IsDeterministic') END AS isDeterministic,
  d.definition AS defaultValue,
  CONVERT(nvarchar(40), i.seed_value) AS seed, CONVERT(nvarchar(40), i.increment_value) AS increment,
  CONVERT(nvarchar(40), i.last_value) AS lastValue,
  ${version >= SQL_SERVER_2016 ? "c.encryption_type" : "CONVERT(int, NULL)"} AS [encryption],
  CASE WHEN c.is_column_set = 1${version >= SQL_SERVER_2017 ? " OR (c.graph_type IS NOT NULL AND c.is_hidden = 1)" : ""} THEN 1 ELSE 0 END AS redundant
FROM sys.columns AS c
JOIN sys.objects AS o ON o.object_id = c.object_id${typeJoins("c")}
LEFT JOIN sys.computed_columns AS cc ON cc.object_id = c.object_id AND cc.column_id = c.column_id
LEFT JOIN sys.identity_columns AS i ON i.object_id = c.object_id AND i.column_id = c.column_id
LEFT JOIN sys.default_constraints AS d ON d.parent_object_id = c.object_id AND d.parent_column_id = c.column_id
WHERE o.is_ms_shipped = 0 AND o.type IN ('U', 'V')
ORDER BY c.object_id, c.column_id`;

export interface IndexRecord extends OfObject {
  readonly indexId: number;
  readonly name: string;
  readonly type: number;
  readonly isUnique: boolean;
  readonly isPrimaryKey: boolean;
  readonly isConstraint: boolean;
  readonly isDisabled: boolean;
  readonly hasFilter: boolean;
  readonly filter: string | null;
  readonly columnId: number;
  readonly keyOrdinal: number;
  readonly descending: boolean;
  readonly included: boolean;
}

/** Clustered, nonclustered and hash indexes. The other kinds have no key. */
export const INDEXES = `
SELECT i.object_id AS objectId, i.index_id AS indexId, i.name, i.type, i.is_unique AS isUnique,
  i.is_primary_key AS isPrimaryKey, i.is_unique_constraint AS isConstraint, i.is_disabled AS isDisabled,
  i.has_filter AS hasFilter, i.filter_definition AS [filter],
  ic.column_id AS columnId, ic.key_ordinal AS keyOrdinal, ic.is_descending_key AS descending, ic.is_included_column AS included
FROM sys.indexes AS i
JOIN sys.objects AS o ON o.object_id = i.object_id
JOIN sys.index_columns AS ic ON ic.object_id = i.object_id AND ic.index_id = i.index_id
WHERE o.type IN ('U', 'V') AND i.type IN (1, 2, 7) AND i.is_hypothetical = 0
ORDER BY i.object_id, i.index_id, ic.key_ordinal, ic.index_column_id`;

export interface ForeignKeyRecord extends OfObject {
  readonly keyId: number;
  readonly name: string;
  readonly parentId: number;
  readonly onDelete: number;
  readonly onUpdate: number;
  readonly notTrusted: boolean;
  readonly isDisabled: boolean;
  readonly columnId: number;
  readonly parentColumnId: number;
}

export const FOREIGN_KEYS = `
SELECT f.parent_object_id AS objectId, f.object_id AS keyId, f.name, f.referenced_object_id AS parentId,
  f.delete_referential_action AS onDelete, f.update_referential_action AS onUpdate,
  f.is_not_trusted AS notTrusted, f.is_disabled AS isDisabled,
  fc.parent_column_id AS columnId, fc.referenced_column_id AS parentColumnId
FROM sys.foreign_keys AS f
JOIN sys.foreign_key_columns AS fc ON fc.constraint_object_id = f.object_id
ORDER BY f.name, f.object_id, fc.constraint_column_id`;

export interface CheckRecord extends OfObject {
  readonly name: string;
  readonly expression: string | null;
  readonly disabled: boolean;
}

export const CHECKS = `
SELECT parent_object_id AS objectId, name, definition AS expression, is_disabled AS [disabled]
FROM sys.check_constraints ORDER BY name`;

export interface AmountRecord extends OfObject {
  readonly amount: number;
}

export const ROW_COUNTS = `
SELECT object_id AS objectId, CONVERT(float, SUM(rows)) AS amount
FROM sys.partitions WHERE index_id IN (0, 1) GROUP BY object_id`;

/** Unlike sys.dm_db_partition_stats, this needs no right of its own. Large values hang on partition_id. */
export const PAGE_COUNTS = `
SELECT p.object_id AS objectId, CONVERT(float, SUM(a.used_pages)) AS amount
FROM sys.partitions AS p
JOIN sys.allocation_units AS a ON a.container_id = p.partition_id
WHERE p.index_id IN (0, 1) GROUP BY p.object_id`;

export interface PropertyRecord extends OfObject {
  readonly columnId: number;
  readonly name: string;
  readonly value: string | null;
}

const COMMENT = "MS_Description";
/** Marks what Management Studio keeps its diagrams in. */
export const TOOL_SUPPORT = "microsoft_database_tools_support";

export const PROPERTIES = `
SELECT major_id AS objectId, minor_id AS columnId, name, CONVERT(nvarchar(4000), value) AS value
FROM sys.extended_properties WHERE class = 1 AND name IN ('${COMMENT}', '${TOOL_SUPPORT}')`;

export interface SequenceRecord extends TypeRecord {
  readonly schemaName: string;
  readonly name: string;
  readonly startValue: string;
  readonly increment: string;
  readonly minimum: string | null;
  readonly maximum: string | null;
  readonly cycles: boolean;
  readonly lastValue: string | null;
}

/** Before 2017 an unused sequence cannot be told from one used once. Taking it as used skips a number at worst. */
export const sequencesQuery = (version: number): string => `
SELECT SCHEMA_NAME(s.schema_id) AS schemaName, s.name, ${typeName}, 0 AS maxLength, s.precision AS [precision], 0 AS scale,
  CONVERT(nvarchar(40), s.start_value) AS startValue, CONVERT(nvarchar(40), s.increment) AS increment,
  CONVERT(nvarchar(40), s.minimum_value) AS minimum, CONVERT(nvarchar(40), s.maximum_value) AS maximum, s.is_cycling AS cycles,
  CONVERT(nvarchar(40), s.${version >= SQL_SERVER_2017 ? "last_used_value" : "current_value"}) AS lastValue
FROM sys.sequences AS s${typeJoins("s")}
ORDER BY SCHEMA_NAME(s.schema_id), s.name`;
