import type { Json } from "../../../model/connector.js";
import type { Database } from "../database.js";
import type { Layout } from "./layout.js";

/**
 * Each row names the transaction that wrote it, so a snapshot tells the later ones exactly. The server's counters of
 * writes would not: they lag, count what was rolled back, and are lost in a crash.
 */
type Mark = { readonly table: number; readonly snapshot: string };

export async function markWrites(database: Database, layouts: readonly Layout[]): Promise<(Json | undefined)[]> {
  const tables = layouts.flatMap(({ existing }) => existing?.oid ?? []);
  // The rows of a view or a foreign table name no transaction.
  const marks = await database.ask<Mark>(
    `SELECT oid AS table, txid_current_snapshot()::text AS snapshot FROM pg_class WHERE oid = ANY ('{${tables.join()}}') AND relkind IN ('r', 'p')`,
  );
  return layouts.map(({ existing }) => marks.find(({ table }) => table === existing?.oid));
}

export async function isWrittenSince(database: Database, { existing, quoted }: Layout, mark: Json): Promise<boolean> {
  const { table, snapshot } = mark as Mark;
  if (existing?.oid !== table) return true;
  // A row has only the low 32 bits of its transaction's number.
  const rows = await database.ask(
    `SELECT FROM ${quoted} t, txid_snapshot_xmax(txid_current_snapshot()) AS now (next)
     WHERE NOT txid_visible_in_snapshot(now.next - ((now.next - t.xmin::text::bigint) & 4294967295), $1::txid_snapshot) LIMIT 1`,
    [snapshot],
  );
  return rows.length > 0;
}
