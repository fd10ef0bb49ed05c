import { quoteText } from "../../../expressions/postgres/terms.js";
import { type Database, inGroups } from "../database.js";
import { BOOKKEEPING_SCHEMA as OURS } from "../names.js";
import { createSchemasAndSequences, createTable } from "./create-statements.js";
import type { ExistingForeignKey } from "./existing.js";
import type { Mapping } from "./layout.js";
import { GIVE_WAY, runPack } from "./packs.js";

/** A dropped table's number may be given to another. */
const FORGET_DROPPED = `
  DELETE FROM ${OURS}.tables WHERE relation::oid NOT IN (SELECT oid FROM pg_class);
  DELETE FROM ${OURS}.set_aside WHERE child::oid NOT IN (SELECT oid FROM pg_class)`;

const saving = (keys: readonly ExistingForeignKey[]): string => `
  SET LOCAL search_path = pg_catalog;
  INSERT INTO ${OURS}.set_aside
  SELECT conrelid, confrelid, conname, regexp_replace(pg_get_constraintdef(oid), ' NOT VALID$', ''), convalidated, obj_description(oid, 'pg_constraint')
  FROM pg_constraint WHERE oid IN (${keys.map(({ oid }) => oid).join(", ")}) ORDER BY oid
  RETURNING format('ALTER TABLE %s DROP CONSTRAINT %I', child, name) AS statement`;

/** Each is saved in the transaction that drops it, so that it comes back after any crash. */
export async function setAside(database: Database, keys: readonly ExistingForeignKey[]): Promise<void> {
  const drop = (some: readonly ExistingForeignKey[], first = ""): Promise<void> =>
    database.transaction(async (transaction) => {
      const saved = await transaction.query<{ statement: string }>(first + saving(some));
      await transaction.query(saved.map(({ statement }) => statement).join(";\n"));
    });
  for (const pack of inGroups(keys))
    await runPack(
      pack,
      (some) => drop(some, GIVE_WAY),
      (key) => drop([key]),
    );
}

/** No CASCADE, here or anywhere: what depends on these tables is not ours to remove. */
export function emptyTables({ layouts }: Mapping): string[] {
  const kept = layouts.filter(({ action }) => action === "keep");
  const restart = kept.every(({ existing }) => existing?.made && existing.owned) ? " RESTART IDENTITY" : "";
  return kept.length === 0 ? [] : [`TRUNCATE ${kept.map(({ quoted }) => quoted).join(", ")}${restart}`];
}

export async function makeTables(database: Database, mapping: Mapping, replace: boolean): Promise<void> {
  const wanted = mapping.layouts.filter(({ action }) => action !== "keep");
  for (const [index, group] of (wanted.length === 0 ? [[]] : inGroups(wanted)).entries()) {
    const statements = group.flatMap((layout) => {
      const { quoted, source, design, existing } = layout;
      const making = [
        ...createTable(layout, mapping),
        `INSERT INTO ${OURS}.tables VALUES (${[quoted, source, design.definition].map(quoteText).join(", ")})`,
      ];
      if (existing === undefined) return making;
      const repoint = `UPDATE ${OURS}.set_aside SET parent = ${quoteText(quoted)} WHERE parent::oid = ${existing.oid}`;
      return [`DROP TABLE ${quoted}`, ...making, repoint];
    });
    const sql = [...(index === 0 ? [FORGET_DROPPED, ...createSchemasAndSequences(mapping)] : []), ...statements].join(
      ";\n",
    );
    await database.query(group.some(({ existing }) => existing) ? `${sql};${FORGET_DROPPED}` : sql);
  }
  for (const statement of replace ? emptyTables(mapping) : []) await database.query(statement);
}
