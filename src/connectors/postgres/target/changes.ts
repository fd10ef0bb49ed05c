import { quoteText } from "../../../expressions/postgres/terms.js";
import type { Json } from "../../../model/connector.js";
import type { ChangeBatch } from "../../../model/table-target.js";
import { type Database, inGroups } from "../database.js";
import { arrayOf, BOOKKEEPING_SCHEMA as OURS, quote } from "../names.js";
import { CopyWriter } from "./chunk-writer.js";
import { Finaliser } from "./finalise.js";
import { planFinishing } from "./finish-statements.js";
import type { Layout, Mapping } from "./layout.js";
import { NOTHING_DEFERRED } from "./ledger.js";
import { keyedIntake } from "./merge.js";
import { GIVE_WAY, runPack } from "./packs.js";
import { setAside } from "./prepare.js";
import { hasKeyIn } from "./read-back.js";

const POSITIONS = `CREATE TABLE IF NOT EXISTS ${OURS}.positions (pass text REFERENCES ${OURS}.passes ON DELETE CASCADE, name text, position text NOT NULL, PRIMARY KEY (pass, name))`;

export async function savedPositions(database: Database, passId: string): Promise<Map<string, Json>> {
  const rows = await database.ask<{ name: string; position: string }>(
    `${POSITIONS}; SELECT name, position FROM ${OURS}.positions WHERE pass = ${quoteText(passId)}`,
  );
  return new Map(rows.map(({ name, position }) => [name, JSON.parse(position) as Json]));
}

export async function openBatch(database: Database, layout: Layout, passId: string): Promise<ChangeBatch> {
  const key = layout.key ?? [];
  const transaction = await database.begin();
  const intake = keyedIntake(layout, key, "upsert");
  const writer = new CopyWriter(transaction, layout, intake, undefined, undefined);
  let isSetUp = false;
  return {
    ready() {
      if (!isSetUp) transaction.defer(`${NOTHING_DEFERRED}; ${intake.setUp}`);
      isSetUp = true;
      return writer.ready();
    },
    write: (batch) => writer.write(batch),
    abort: () => writer.abort(),
    remove(keys, present) {
      // Under a collation that ignores case, an old spelling of a key finds the row that has the new one.
      const spare = key.some(({ request }) => request.column.collation)
        ? ` AND NOT (${hasKeyIn(layout, present)})`
        : "";
      return transaction.change(`DELETE FROM ${layout.quoted} WHERE ${hasKeyIn(layout, keys)}${spare}`);
    },
    commit(position) {
      const values = [passId, layout.shown, JSON.stringify(position)].map(quoteText).join(", ");
      transaction.defer(
        `INSERT INTO ${OURS}.positions VALUES (${values}) ON CONFLICT (pass, name) DO UPDATE SET position = excluded.position`,
      );
      return writer.commit();
    },
  };
}

/** Adds the nullable columns that the source has gained. Says whether there were any. */
export async function addNewColumns(database: Database, layouts: readonly Layout[]): Promise<boolean> {
  const statements = layouts.flatMap(({ quoted, existing, columns }) =>
    columns
      .filter(({ name, request }) => request.column.nullable && existing?.columns.every((each) => each.name !== name))
      .map(({ name, declared, formula }) => {
        const generated = formula === undefined ? "" : ` GENERATED ALWAYS AS (${formula}) STORED`;
        return `ALTER TABLE ${quoted} ADD COLUMN ${quote(name)} ${declared}${generated}`;
      }),
  );
  for (const statement of statements) await database.query(statement);
  return statements.length > 0;
}

/** A row whose place in the source's clustered index changed during the load may have been read twice. */
function removeRepeats({ quoted, key = [], request }: Layout): string[] {
  const order = request.table.indexes.find(({ clustered }) => clustered)?.columns;
  if (key.length === 0 || order?.every(({ name }) => request.key?.includes(name))) return [];
  const same = key.map(({ name }) => `a.${quote(name)} = b.${quote(name)}`).join(" AND ");
  return [`DELETE FROM ${quoted} a USING ${quoted} b WHERE a.ctid < b.ctid AND ${same}`];
}

/**
 * Changes arrive by key and table by table, so only keys can hold at every moment. Foreign keys are set aside, and our own
 * other unique indexes dropped; `finalise` brings both back. Every index that refuses nothing is built now.
 */
export async function enforceOnlyKeys(database: Database, mapping: Mapping): Promise<void> {
  const { existing } = mapping;
  const present = mapping.layouts.filter((layout) => layout.existing !== undefined);
  const isSynced = (oid: number): boolean => present.some((layout) => layout.existing?.oid === oid);
  await setAside(
    database,
    existing.foreignKeys.filter(({ child, parent, movable }) => movable && (isSynced(child) || isSynced(parent))),
  );
  const ours = present.filter((layout) => layout.existing?.made?.source === layout.source);
  const tables = arrayOf(
    ours.map(({ quoted }) => quoted),
    "regclass",
  );
  await database.ask(`UPDATE ${OURS}.tables SET finalised = false WHERE relation = ANY (${tables})`);
  const layouts = mapping.layouts.map((layout) => ({ ...layout, unfinished: ours.includes(layout) }));
  const { steps } = planFinishing({ ...mapping, layouts });
  for (const pack of inGroups(steps.flatMap(({ undo }) => undo ?? [])))
    await runPack(
      pack,
      (some) => database.query(GIVE_WAY + some.join(";\n")),
      (undo) => database.query(undo),
    );

  const bare = ours.filter((layout) => layout.existing?.indexed.length === 0);
  for (const statement of bare.flatMap(removeRepeats)) await database.query(statement);
  const indexes = steps.filter(({ phase, undo }) => (phase === "key" || phase === "index") && undo === undefined);
  const finaliser = new Finaliser(database, mapping);
  await finaliser.addAll(indexes);
  await finaliser.analyse(bare.filter(({ key }) => key !== undefined));
}
