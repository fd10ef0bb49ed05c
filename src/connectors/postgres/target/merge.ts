import { quoteText } from "../../../expressions/postgres/terms.js";
import type { WriteKind } from "../../../model/target.js";
import { incomingName } from "../../relational/ledger.js";
import { BOOKKEEPING_SCHEMA, quote, quoteAll } from "../names.js";
import type { ColumnLayout, Layout } from "./layout.js";

const STAGE = "pg_temp.rowferry_stage";

/** The statements by which a chunk's rows reach their table. */
export interface Intake {
  /** Run once in the transaction. */
  readonly setUp?: string;
  /** Where COPY puts the rows. */
  readonly table: string;
  /** Where that is a stage: what moves them on. The count of `insert` is the rows that were new. */
  readonly merge?: {
    readonly update?: string;
    readonly insert: string;
    readonly clear: string;
    readonly countsSkipped: boolean;
  };
}

export const writtenColumns = ({ columns }: Layout): ColumnLayout[] => columns.filter(({ generated }) => !generated);
export const columnList = (layout: Layout): string => quoteAll(writtenColumns(layout).map(({ name }) => name));
const emptyCopyOf = (layout: Layout): string => `AS SELECT ${columnList(layout)} FROM ${layout.quoted} WITH NO DATA`;

/** By key, in plain statements: ON CONFLICT would need a unique index on just these columns. */
export function keyedIntake(layout: Layout, key: readonly ColumnLayout[], kind: WriteKind): Intake {
  const { quoted, existing, unfinished } = layout;
  const sameKey = key.map(({ name }) => `t.${quote(name)} = s.${quote(name)}`).join(" AND ");
  const changed = writtenColumns(layout)
    .filter(({ alwaysIdentity }) => !alwaysIdentity)
    .map(({ name }) => `${quote(name)} = s.${quote(name)}`);
  // The stage has no statistics, and a wrong guess would scan the whole table for each batch.
  const indexed = unfinished || key.some(({ name }) => existing?.indexed.includes(name));
  return {
    setUp: `CREATE TEMP TABLE ${STAGE} ON COMMIT DROP ${emptyCopyOf(layout)}${indexed ? "; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off" : ""}`,
    table: STAGE,
    merge: {
      update:
        kind === "upsert" && changed.length > 0
          ? `UPDATE ${quoted} t SET ${changed.join(", ")} FROM ${STAGE} s WHERE ${sameKey}`
          : undefined,
      insert: `INSERT INTO ${quoted} (${columnList(layout)}) OVERRIDING SYSTEM VALUE SELECT * FROM ${STAGE} s WHERE NOT EXISTS (SELECT FROM ${quoted} t WHERE ${sameKey})`,
      clear: `TRUNCATE ${STAGE}`,
      countsSkipped: kind === "insert",
    },
  };
}

export const incomingTable = (layout: Layout): string => `${BOOKKEEPING_SCHEMA}.${incomingName(layout)}`;

/** It gets the table's checks, so that a row which breaks one is rejected on its own. A trigger might have mended that row. */
export function createIncoming(layout: Layout): string {
  const [incoming, table] = [incomingTable(layout), `${quoteText(layout.quoted)}::regclass`];
  const names = writtenColumns(layout).map(({ name }) => quoteText(name));
  const written = `pg_attribute WHERE attrelid = ${table} AND attname = ANY (ARRAY[${names.join(", ")}]::name[])`;
  const copyChecks = `DECLARE clause text; BEGIN
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = ${table} AND NOT tgisinternal) THEN RETURN; END IF;
    FOR clause IN SELECT format('ALTER %I SET NOT NULL', attname) FROM ${written} AND attnotnull
      UNION ALL SELECT 'ADD ' || pg_get_constraintdef(oid) FROM pg_constraint
      WHERE conrelid = ${table} AND contype = 'c' AND convalidated AND conkey <@ ARRAY(SELECT attnum FROM ${written})
    LOOP EXECUTE ${quoteText(`ALTER TABLE ${incoming} `)} || clause; END LOOP; END`;
  return `CREATE TABLE ${incoming} ${emptyCopyOf(layout)}; DO ${quoteText(copyChecks)}`;
}

export const dropIncoming = (layouts: readonly Layout[]): string =>
  `DROP TABLE IF EXISTS ${layouts.map(incomingTable).join(", ")}`;

/** Adds as many of each row as the table has too few. Rows are compared as text, since xml and json have no equality. */
export function insertAbsent(layout: Layout): string {
  const columns = columnList(layout);
  const digest = `sha256(convert_to(ROW(${columns})::text, 'UTF8'))`;
  return `
    INSERT INTO ${layout.quoted} (${columns}) OVERRIDING SYSTEM VALUE
    SELECT (i.whole).* FROM (
      SELECT ROW(${columns})::${incomingTable(layout)} AS whole, ${digest} AS digest, row_number() OVER (PARTITION BY ${digest}) AS occurrence
      FROM ${incomingTable(layout)}) i
    LEFT JOIN (SELECT ${digest} AS digest, count(*) AS held FROM ${layout.quoted} GROUP BY 1) t USING (digest)
    WHERE i.occurrence > coalesce(t.held, 0)`;
}
