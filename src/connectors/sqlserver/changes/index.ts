import type { ChangeMethod, Changes, Tracker } from "../../../model/changes.js";
import type { Server } from "../server.js";
import { looksBeyondRow } from "../user-text.js";
import { changeDataCapture } from "./cdc.js";
import { changeTracking } from "./change-tracking.js";
import { type Method, probeChanges } from "./method.js";
import { modifiedDate } from "./modified-date.js";
import { rowversion } from "./rowversion.js";
import { disabling, enabling } from "./switches.js";

// The change tables of CDC are among these, so a new or dropped capture instance shows too.
const SCHEMA_MARK = "SELECT COUNT(*) AS tables, MAX(modify_date) AS altered FROM sys.objects WHERE type IN ('U', 'V')";

export function changesOn(server: Server): Changes {
  const methods = {
    cdc: changeDataCapture(server),
    "change-tracking": changeTracking(server),
    rowversion: rowversion(server),
    "modified-date": modifiedDate(server),
  } as Record<ChangeMethod, Method>;

  /** Asks each method about its own items, and gives the answers in the order of the items. */
  async function byMethod<Item, Answer>(
    items: readonly Item[],
    trackerOf: (item: Item) => Tracker,
    ask: (method: Method, own: Item[]) => Promise<Answer[]>,
  ): Promise<Answer[]> {
    const answers = new Map<Item, Answer>();
    for (const [name, method] of Object.entries(methods)) {
      const own = items.filter((item) => trackerOf(item).method === name);
      if (own.length > 0) (await ask(method, own)).forEach((answer, index) => answers.set(own[index], answer));
    }
    return items.map((item) => answers.get(item) as Answer);
  }

  return {
    async survey(tables, modifiedColumns) {
      const best = new Map<Tracker["table"], Tracker>();
      for (const method of Object.values(methods)) {
        const left = tables.filter((table) => table.kind === "table" && !best.has(table));
        if (left.length === 0) break;
        for (const tracker of await method.survey(left, modifiedColumns)) best.set(tracker.table, tracker);
      }
      return tables.flatMap((table) => best.get(table) ?? []);
    },
    heads: (trackers) =>
      byMethod(
        trackers,
        (tracker) => tracker,
        (method, own) => method.heads(own),
      ),
    read: (from, ...rest) => methods[from.tracker.method].read(from, ...rest),
    mayHaveChanged: (spans) =>
      byMethod(
        spans,
        ({ from }) => from.tracker,
        (method, own) => probeChanges(server, method, own),
      ),
    lost: (cursors) =>
      byMethod(
        cursors,
        ({ tracker }) => tracker,
        (method, own) => method.lost(own),
      ),
    async barrier(trackers) {
      const pending = new Set<() => Promise<boolean>>();
      for (const name of new Set(trackers.map(({ method }) => method)))
        pending.add(await methods[name].barrier(trackers.filter(({ method }) => method === name)));
      return async () => {
        for (const passed of pending) if (await passed()) pending.delete(passed);
        return pending.size === 0;
      };
    },
    schemaMark: async () => JSON.stringify(await server.records({ text: SCHEMA_MARK }, { subject: "the catalog" })),
    looksBeyondRow,
    enabling: (method, tables) => enabling(server, method, tables),
    disabling: (trackers) => disabling(server, trackers),
  };
}
