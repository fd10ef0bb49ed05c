import { formatDuration } from "../../../model/format.js";
import type { Server } from "../server.js";
import { quoteName, quoteTable } from "../sql.js";
import { fromHex, type Method, selectChanged, STALLED_AFTER_SECONDS, stepped, toHex } from "./method.js";

const ROWVERSION_BYTES = 8;
const GREATEST = `0x${"FF".repeat(ROWVERSION_BYTES)}`;
const COUNTER = `SELECT ${toHex("MIN_ACTIVE_ROWVERSION()")} AS firstOpen, ${toHex("CONVERT(binary(8), @@DBTS)")} AS lastUsed`;

/** A value is taken when a row is written, not when it commits. So a position is the first one that is still open. */
export function rowversion(server: Server): Method {
  const readCounter = async (): Promise<{ firstOpen: string; lastUsed: string }> =>
    (
      await server.records<{ firstOpen: string; lastUsed: string }>({ text: COUNTER }, { subject: "the rowversion" })
    )[0];
  let held = { at: "", since: 0 };

  return {
    survey: async (tables) =>
      tables.flatMap((table) => {
        const column = table.columns.find(({ type }) => type.name === "rowversion");
        return column ? { table, method: "rowversion", via: column.name, blindTo: [], missesRows: true } : [];
      }),

    async heads(trackers) {
      const { firstOpen, lastUsed } = await readCounter();
      if (firstOpen !== held.at || firstOpen > lastUsed) held = { at: firstOpen, since: Date.now() };
      const delaySeconds = (Date.now() - held.since) / 1000;
      const stall =
        delaySeconds > STALLED_AFTER_SECONDS
          ? `A transaction has been open for ${formatDuration(delaySeconds)}, and holds back all later rowversions. Find it with: DBCC OPENTRAN;`
          : undefined;
      return trackers.map(() => ({ position: firstOpen, delaySeconds, stall }));
    },

    read({ tracker, position }, to, columns, eager) {
      const column = `c.${quoteName(tracker.via ?? "")}`;
      const range = `${column} >= ${fromHex("@p0", ROWVERSION_BYTES)} AND ${column} < ${fromHex("@p1", ROWVERSION_BYTES)}`;
      return selectChanged(server, tracker, columns, `${quoteTable(tracker.table)} AS c WHERE ${range}`, [
        position,
        eager ? GREATEST : to,
      ]);
    },

    async lost(cursors) {
      const next = stepped((await readCounter()).lastUsed, 1n);
      return cursors.map(({ position }) => position > next);
    },

    async barrier() {
      const { lastUsed } = await readCounter();
      return async () => (await readCounter()).firstOpen > lastUsed;
    },
  };
}
