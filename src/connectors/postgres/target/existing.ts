import type { Database } from "../database.js";
import { BOOKKEEPING_SCHEMA, type Relation } from "../names.js";

export interface ExistingColumn {
  readonly name: string;
  /** As `format_type` gives it, with a domain resolved to its base type. */
  readonly type: string;
  readonly isEnum: boolean;
  /** NOT NULL, and without a default. */
  readonly required: boolean;
  readonly generated: boolean;
  readonly alwaysIdentity: boolean;
  readonly inPrimaryKey: boolean;
}

export interface ExistingTable extends Relation {
  readonly oid: number;
  readonly columns: readonly ExistingColumn[];
  /** The first column of each index that covers every row. */
  readonly indexed: readonly string[];
  readonly owned: boolean;
  /** Of SELECT, INSERT, UPDATE, DELETE and TRUNCATE. */
  readonly privileges: readonly string[];
  readonly rowSecurity: boolean;
  readonly unlogged: boolean;
  readonly triggers: readonly string[];
  /** Tables that inherit from it without being its partitions. */
  readonly hasHeirs: boolean;
  /** Set if rowferry made it. */
  readonly made?: { readonly source: string; readonly definition: string; readonly finalised: boolean };
}

export interface ExistingForeignKey {
  readonly oid: number;
  readonly name: string;
  readonly child: number;
  readonly childName: string;
  readonly parent: number;
  /** We own both tables, so we can drop it and add it again. */
  readonly movable: boolean;
}

/** What the database holds, and what this role may do there. */
export interface Existing {
  readonly version: number;
  readonly encoding: string;
  readonly role: string;
  readonly database: string;
  readonly readOnly: boolean;
  readonly mayCreateSchemas: boolean;
  readonly hasBookkeeping: boolean;
  /** The quoted schema of PostGIS, if it is installed. */
  readonly postgis: string | null;
  /** Those that are not built in. */
  readonly types: readonly string[];
  readonly schemas: readonly { readonly name: string; readonly mayCreate: boolean }[];
  /** Everything that has a name in a schema. `table` is an index's table. */
  readonly relations: readonly (Relation & {
    readonly oid: number;
    readonly kind: string;
    readonly table: number | null;
    /** The table with which a sequence is dropped. */
    readonly owner: number | null;
  })[];
  readonly tables: readonly ExistingTable[];
  readonly foreignKeys: readonly ExistingForeignKey[];
}

const USER_SCHEMA = `n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '${BOOKKEEPING_SCHEMA}')`;

/** So that every name outside pg_catalog comes with its schema. */
const FULL_NAMES = "SET LOCAL search_path = pg_catalog";

const SERVER = `
  SELECT current_setting('server_version_num')::int AS version, current_setting('server_encoding') AS encoding,
    current_user AS role, current_database() AS database, current_setting('transaction_read_only')::bool AS "readOnly",
    has_database_privilege(current_database(), 'CREATE') AS "mayCreateSchemas",
    EXISTS (SELECT FROM pg_tables WHERE schemaname = '${BOOKKEEPING_SCHEMA}' AND tablename = 'passes') AS "hasBookkeeping",
    ARRAY(SELECT format_type(oid, NULL) FROM pg_type WHERE typnamespace <> 'pg_catalog'::regnamespace AND typcategory <> 'A') AS types,
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis') AS postgis`;

const SCHEMAS = `SELECT nspname AS name, has_schema_privilege(oid, 'CREATE') AS "mayCreate" FROM pg_namespace`;

const RELATIONS = `
  SELECT c.oid, n.nspname AS schema, c.relname AS name, c.relkind AS kind, i.indrelid AS table,
    (SELECT min(refobjid::bigint)::oid FROM pg_depend WHERE c.relkind = 'S' AND classid = 'pg_class'::regclass AND objid = c.oid
      AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')) AS owner
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_index i ON i.indexrelid = c.oid
  WHERE ${USER_SCHEMA}`;

const TABLES = `
  SELECT c.oid, n.nspname AS schema, c.relname AS name, pg_has_role(c.relowner, 'USAGE') AS owned,
    row_security_active(c.oid) AS "rowSecurity", c.relpersistence = 'u' AS unlogged,
    c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS "hasHeirs",
    ARRAY(SELECT p FROM unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) p WHERE has_table_privilege(c.oid, p)) AS privileges,
    ARRAY(SELECT tgname::text FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled <> 'D') AS triggers,
    ARRAY(SELECT a.attname::text FROM pg_index i JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[0]
      WHERE i.indrelid = c.oid AND i.indpred IS NULL AND i.indisvalid) AS indexed,
    (SELECT coalesce(json_agg(json_build_object('name', a.attname,
        'type', (WITH RECURSIVE under (id, modifier, depth) AS (SELECT a.atttypid, a.atttypmod, 0
          UNION ALL SELECT typbasetype, typtypmod, depth + 1 FROM under JOIN pg_type ON oid = id WHERE typtype = 'd')
          SELECT format_type(id, modifier) FROM under ORDER BY depth DESC LIMIT 1),
        'isEnum', t.typtype = 'e', 'required', a.attnotnull AND NOT a.atthasdef AND a.attidentity = '' AND t.typdefault IS NULL,
        'generated', a.attgenerated <> '', 'alwaysIdentity', a.attidentity = 'a',
        'inPrimaryKey', EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND a.attnum = ANY (conkey))) ORDER BY a.attnum), '[]')
      FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped) AS columns
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND ${USER_SCHEMA}
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`;

// A partitioned table cannot take a foreign key back as NOT VALID.
const FOREIGN_KEYS = `
  SELECT k.oid, k.conname AS name, k.conrelid AS child, k.conrelid::regclass::text AS "childName", k.confrelid AS parent,
    pg_has_role(c.relowner, 'USAGE') AND pg_has_role(p.relowner, 'USAGE') AND c.relkind = 'r' AS movable
  FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid JOIN pg_class p ON p.oid = k.confrelid
  WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.oid`;

const MADE = `SELECT relation::oid AS oid, source, definition, finalised FROM ${BOOKKEEPING_SCHEMA}.tables`;

export async function readExisting(database: Database): Promise<Existing> {
  const [, [server], schemas, relations, tables, foreignKeys] = await database.askAll<
    [
      [],
      [Omit<Existing, "schemas" | "relations" | "tables" | "foreignKeys">],
      Existing["schemas"][number][],
      Existing["relations"][number][],
      ExistingTable[],
      ExistingForeignKey[],
    ]
  >([FULL_NAMES, SERVER, SCHEMAS, RELATIONS, TABLES, FOREIGN_KEYS]);
  const made = server.hasBookkeeping
    ? await database.ask<NonNullable<ExistingTable["made"]> & { oid: number }>(MADE)
    : [];
  const madeByOid = new Map(made.map((each) => [each.oid, each]));
  return {
    ...server,
    schemas,
    relations,
    tables: tables.map((table) => ({ made: madeByOid.get(table.oid), ...table })),
    foreignKeys,
  };
}
