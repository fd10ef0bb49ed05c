import type { ChangeSpan } from "../../../model/changes.js";
import type { Table } from "../../../model/schema.js";
import type { Server } from "../server.js";
import { quoteTable } from "../sql.js";
import { isTable, type Method, selectChanged } from "./method.js";

const SUBJECT = { subject: "the state of Change Tracking" };

interface Tracked {
  readonly schemaName: string;
  readonly name: string;
  readonly allowed: number;
  readonly latest: string | null;
  readonly oldest: string | null;
  readonly began: string | null;
}

const TRACKED = `
SELECT SCHEMA_NAME(t.schema_id) AS schemaName, t.name,
  HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(t.schema_id)) + N'.' + QUOTENAME(t.name), 'OBJECT', 'VIEW CHANGE TRACKING') AS allowed,
  CONVERT(varchar(20), CHANGE_TRACKING_CURRENT_VERSION()) AS latest,
  CONVERT(varchar(20), CHANGE_TRACKING_MIN_VALID_VERSION(t.object_id)) AS oldest,
  CONVERT(varchar(20), c.begin_version) AS began
FROM sys.change_tracking_tables AS c JOIN sys.tables AS t ON t.object_id = c.object_id`;

/** By table. Undefined for one that is not tracked. */
export async function readTracked(server: Server, tables: readonly Table[]): Promise<(Tracked | undefined)[]> {
  const all = (await server.recordsIfAllowed<Tracked>({ text: TRACKED }, SUBJECT)) ?? [];
  return tables.map((table) => all.find(({ schemaName, name }) => isTable(table, schemaName, name)));
}

export function primaryKeyOf(table: Table): string[] | undefined {
  return table.indexes.find(({ role }) => role === "primary-key")?.columns.map(({ name }) => name);
}

/** Not bounded by `to`: a key has one row, with its latest version, so a busy row would be put off for ever. */
function changesIn({ from: { tracker, position } }: ChangeSpan): string {
  return `CHANGETABLE(CHANGES ${quoteTable(tracker.table)}, ${BigInt(position.split("/")[0])}) AS c`;
}

/** A position is a version, then the version at which tracking began: TRUNCATE leaves no change, but resets that. */
export function changeTracking(server: Server): Method {
  return {
    async survey(tables) {
      const tracked = await readTracked(server, tables);
      return tables
        .filter((_, index) => tracked[index]?.allowed === 1)
        .map((table) => ({ table, method: "change-tracking", remembers: primaryKeyOf(table), blindTo: [] }));
    },

    async heads(trackers) {
      const tables = trackers.map(({ table }) => table);
      return (await readTracked(server, tables)).map((each) => ({
        position: each?.latest ? `${each.latest}/${each.began}` : undefined,
        delaySeconds: 0,
      }));
    },

    changesIn,
    read: (from, to, columns) => selectChanged(server, from.tracker, columns, changesIn({ from, to }), []),

    async lost(cursors) {
      const tables = cursors.map(({ tracker }) => tracker.table);
      return (await readTracked(server, tables)).map((now, index) => {
        const [version, began] = cursors[index].position.split("/");
        if (!now?.latest || now.oldest === null || String(now.began) !== began) return true;
        return BigInt(version) < BigInt(now.oldest) || BigInt(version) > BigInt(now.latest);
      });
    },

    // A transaction records its changes itself.
    barrier: async () => async () => true,
  };
}
