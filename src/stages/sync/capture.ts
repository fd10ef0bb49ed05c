import pLimit from "p-limit";
import type { Changes, Head, Tracker } from "../../model/changes.js";
import { isTransient } from "../../model/errors.js";
import { qualifiedName } from "../../model/schema.js";
import type { Session } from "../session.js";
import { keyLines } from "./keys.js";
import type { TableSync } from "./table-sync.js";

export interface Captured {
  readonly stall?: string;
  /** Tables whose next changes the source no longer has. Their positions stay where they were. */
  readonly overtaken: readonly TableSync[];
}

export function trackersOf(tables: readonly TableSync[]): Tracker[] {
  return [...new Set(tables.flatMap(({ route }) => route.watches.map(({ tracker }) => tracker)))];
}

/** Puts the keys of all new changes on disk, and moves the positions on, also where there were none. */
export async function capture(
  { source, signal }: Session,
  changes: Changes,
  tables: readonly TableSync[],
  onKeys: (table: TableSync) => void,
): Promise<Captured> {
  const startedAt = Date.now();
  const trackers = trackersOf(tables);
  const heads = new Map((await changes.heads(trackers)).map((head, index) => [trackers[index], head]));
  const watched = tables.flatMap((table) =>
    table.route.watches.map((watch) => ({
      table,
      watch,
      from: table.cursorOf(watch),
      head: heads.get(watch.tracker) as Head,
    })),
  );

  const moved = watched.flatMap(({ head: { position: to }, ...each }) =>
    to === undefined || to === each.from.position ? [] : { ...each, to },
  );
  // A head moves with any table's changes. A few reads go side by side, in the time that asking first would take.
  const changed = moved.length > source.concurrency ? await changes.mayHaveChanged?.(moved) : undefined;
  const wanted = moved.filter((_, index) => changed?.[index] ?? true);
  const failures = new Map<TableSync, unknown>();
  await pLimit(source.concurrency).map(wanted, async ({ table, watch, from, to }) => {
    const origin = { before: table.state.positions, since: table.state.seenAsOf };
    const lines = keyLines(changes.read(from, to, watch.columns));
    await table.queue.add(watch.hop, origin, lines, () => onKeys(table)).catch((error) => failures.set(table, error));
  });
  signal.throwIfAborted();

  // Only now, since cleanup may have run during the reads. It is also what a refused read mostly means.
  const lost = await changes.lost(watched.map(({ from }) => from));
  const overtaken = new Set(watched.filter((_, index) => lost[index]).map(({ table }) => table));
  for (const { table, watch, head } of watched) {
    if (overtaken.has(table) || failures.has(table) || head.position === undefined) continue;
    const { table: read, method, via } = watch.tracker;
    table.state.positions = {
      ...table.state.positions,
      [qualifiedName(read)]: { method, via, position: head.position },
    };
  }
  for (const table of tables) {
    if (overtaken.has(table) || failures.has(table) || table.route.watches.length === 0) continue;
    const delay = Math.max(...table.route.watches.map(({ tracker }) => heads.get(tracker)?.delaySeconds ?? 0));
    table.state.seenAsOf = Math.max(table.state.seenAsOf, startedAt - delay * 1000);
  }
  for (const [table, error] of failures) if (isTransient(error) || !overtaken.has(table)) throw error;
  return { stall: [...heads.values()].find(({ stall }) => stall)?.stall, overtaken: [...overtaken] };
}
