import type { Column } from "../../../model/schema.js";
import type { WriteKind } from "../../../model/target.js";
import { incomingName } from "../../relational/ledger.js";
import { BOOKKEEPING_SCHEMA as OURS } from "../catalog-queries.js";
import { hasKeyText, keyToText } from "../key-text.js";
import { quoteName } from "../sql.js";
import { declared, holdsText } from "./column-types.js";
import { type Layout, writtenColumns } from "./layout.js";
import { listOf } from "./names.js";

const STAGE = "#rowferry_stage";

/** The statements by which a chunk's rows reach their table. */
export interface Intake {
  /** Run before the transaction. It leaves the connection unfit for other work. */
  readonly setUp?: string;
  /** Where the bulk load puts the rows. */
  readonly table: string;
  /** Where that is a stage: what moves them on, and gives the number of rows that were new as `added`. */
  readonly merge?: { readonly move: string; readonly clear: string; readonly countsSkipped: boolean };
}

function createLike(layout: Layout, table: string, checks: readonly string[] = []): string {
  const columns = writtenColumns(layout).map((column) => `${quoteName(column.name)} ${declared(column)} NULL`);
  return `CREATE TABLE ${table} (${[...columns, ...checks].join(", ")})`;
}

const keepIdentity = (layout: Layout): string =>
  writtenColumns(layout).some(({ identity }) => identity) ? `SET IDENTITY_INSERT ${layout.quoted} ON;` : "";

/** An update that is repeated does no harm, so a failed insert needs no savepoint before it. */
export function keyedIntake(layout: Layout, key: readonly Column[], kind: WriteKind): Intake {
  const { quoted } = layout;
  const columns = writtenColumns(layout);
  const equal = ({ name }: Column): string => `t.${quoteName(name)} = s.${quoteName(name)}`;
  const sameKey = key.map(equal).join(" AND ");
  const changed = columns.filter(({ identity }) => !identity && kind === "upsert").map(equal);
  const update = `UPDATE t SET ${changed.join(", ")} FROM ${quoted} AS t JOIN ${STAGE} AS s ON ${sameKey};`;
  const absent = `FROM ${STAGE} AS s WHERE NOT EXISTS (SELECT 1 FROM ${quoted} AS t WHERE ${sameKey})`;
  return {
    setUp: `${keepIdentity(layout)} ${createLike(layout, STAGE)}`,
    table: STAGE,
    merge: {
      move: `${changed.length > 0 ? update : ""} INSERT INTO ${quoted} (${listOf(columns)}) SELECT ${listOf(columns, "s.")} ${absent}; SELECT @@ROWCOUNT AS added`,
      clear: `TRUNCATE TABLE ${STAGE}`,
      countsSkipped: kind === "insert",
    },
  };
}

export const incomingTable = (layout: Layout): string => `${OURS}.${incomingName(layout)}`;

/** It gets the table's checks, so that a row which breaks one is rejected on its own. */
export function createIncoming(layout: Layout): string {
  const written = new Set(writtenColumns(layout).map(({ name }) => name));
  const others = layout.existing?.columns.filter(({ name }) => !written.has(name)) ?? [];
  const checks = (layout.existing?.checks ?? []).flatMap(({ expression, disabled }) =>
    disabled || !expression || others.some(({ name }) => expression.includes(quoteName(name)))
      ? []
      : `CHECK (${expression})`,
  );
  return createLike(layout, incomingTable(layout), checks);
}

export const dropIncoming = (layout: Layout): string =>
  `IF OBJECT_ID('${incomingTable(layout)}') IS NOT NULL DROP TABLE ${incomingTable(layout)}`;

/** The same for two rows of `t` only if all their bytes are, which equality in SQL does not ask. */
export function digestOf({ columns }: Layout): string {
  const parts = columns
    .filter(({ computed }) => computed === undefined)
    .map(({ name, type }) => {
      let value = `t.${quoteName(name)}`;
      if (holdsText(type)) value = `CONVERT(nvarchar(max), ${value})`;
      else if (hasKeyText(type) && !/real|float|binary/.test(type.name)) value = keyToText(value, type);
      return `ISNULL(CONVERT(char(64), HASHBYTES('SHA2_256', CONVERT(varbinary(max), ${value})), 2), '')`;
    });
  return `CONVERT(char(64), HASHBYTES('SHA2_256', CONVERT(varchar(max), '') + ${parts.join(" + ',' + ")}), 2)`;
}

/** Adds as many of each row as the table has too few, and gives the number of the others as `skipped`. */
export function insertAbsent(layout: Layout): string {
  const columns = writtenColumns(layout);
  const [digest, incoming] = [digestOf(layout), incomingTable(layout)];
  return `${keepIdentity(layout)}
INSERT INTO ${layout.quoted} (${listOf(columns)})
SELECT ${listOf(columns, "i.")} FROM (
  SELECT d.*, ROW_NUMBER() OVER (PARTITION BY d.rowferry_digest ORDER BY d.rowferry_digest) AS rowferry_occurrence
  FROM (SELECT ${listOf(columns, "t.")}, ${digest} AS rowferry_digest FROM ${incoming} AS t) AS d) AS i
LEFT JOIN (SELECT d.digest, COUNT_BIG(*) AS held FROM (SELECT ${digest} AS digest FROM ${layout.quoted} AS t) AS d GROUP BY d.digest) AS h
  ON h.digest = i.rowferry_digest
WHERE i.rowferry_occurrence > ISNULL(h.held, 0);
DECLARE @added bigint = ROWCOUNT_BIG();
SELECT COUNT_BIG(*) - @added AS skipped FROM ${incoming}`;
}
