import { hash } from "node:crypto";
import { qualifiedName, type Table } from "../../../model/schema.js";
import type { Server } from "../server.js";

interface CountRecord {
  readonly schemaName: string;
  readonly name: string;
  readonly amount: number;
}

const perTable = (amount: string, view: string, condition: string): string => `
SELECT SCHEMA_NAME(t.schema_id) AS schemaName, t.name, CONVERT(float, SUM(v.${amount})) AS amount
FROM sys.tables AS t JOIN sys.${view} AS v ON v.object_id = t.object_id
WHERE t.is_ms_shipped = 0 AND ${condition}
GROUP BY t.schema_id, t.name ORDER BY t.schema_id, t.name`;

const ROWS = perTable("rows", "partitions", "v.index_id IN (0, 1)");
// Reading a table gives it a row here too, with no updates.
const WRITES = perTable("user_updates", "dm_db_index_usage_stats", "v.database_id = DB_ID() AND v.user_updates > 0");

/** The row count, which anyone may read, and the count of writing statements, which needs VIEW SERVER STATE. */
export async function readActivity(server: Server, tables: readonly Table[]): Promise<string[]> {
  const amounts = (await readCounts(server)).map(
    (records = []) =>
      new Map(records.map(({ schemaName, name, amount }) => [qualifiedName({ schema: schemaName, name }), amount])),
  );
  // A view or query may read any table.
  const everything = amounts.map((byTable) => [...byTable.values()].reduce((sum, amount) => sum + amount, 0)).join("/");
  return tables.map((table) =>
    table.kind === "table" ? amounts.map((byTable) => byTable.get(qualifiedName(table)) ?? 0).join("/") : everything,
  );
}

/** Undefined without the counts of writes, since an update leaves the row counts as they were. */
export async function readChangeMark(server: Server): Promise<string | undefined> {
  const counts = await readCounts(server);
  return counts.includes(undefined) ? undefined : hash("sha256", JSON.stringify(counts));
}

function readCounts(server: Server): Promise<(CountRecord[] | undefined)[]> {
  return Promise.all(
    [ROWS, WRITES].map((text) =>
      server.recordsIfAllowed<CountRecord>({ text }, { subject: "table activity", together: true }),
    ),
  );
}
