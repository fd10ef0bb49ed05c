import type { Positions, SavedPosition, Tracker } from "../model/changes.js";
import { RowferryError } from "../model/errors.js";
import type { Plan } from "../model/plan.js";
import { type Catalog, qualifiedName, type Table } from "../model/schema.js";
import { tablesOf } from "../shape/embed/resolve.js";
import { findTable } from "../shape/find-tables.js";
import { findColumn } from "../shape/names.js";
import type { Session } from "./session.js";

export function modifiedColumnsOf(plan: Plan, catalog: Catalog): Map<Table, string | null> {
  const entries = Object.entries(plan.sync?.modifiedColumns ?? {}).map(([name, column]) => {
    const table = findTable(catalog, name);
    return [table, column === null ? null : findColumn(table, column).name] as const;
  });
  return new Map(entries);
}

/** Whether a sync or a cut-over could go on from a load of this plan. */
export function canBeFollowed({ source, target, plan }: Session): boolean {
  const takesChanges = target.rows === undefined || target.rows.changes !== undefined;
  const keepsIds = plan.addIds !== false && !plan.target.deleteListed && plan.target.connection !== "-";
  return source.changes !== undefined && takesChanges && keepsIds && plan.only !== "schema";
}

/** The trackers of the tables that the plan reads. */
export async function surveyTrackers({ source, jobs, plan, catalog }: Session): Promise<Tracker[]> {
  return (await source.changes?.survey([...new Set(tablesOf(jobs))], modifiedColumnsOf(plan, catalog))) ?? [];
}

/** Where the trackers stand now. One whose capture has not begun is left out. */
export async function readPositions({ source }: Session, trackers: readonly Tracker[]): Promise<Positions> {
  const heads = (await source.changes?.heads(trackers)) ?? [];
  return Object.fromEntries(
    trackers.flatMap(({ table, method, via }, index) => {
      const { position } = heads[index];
      return position === undefined ? [] : [[qualifiedName(table), { method, via, position }]];
    }),
  );
}

export function isPositionOf(tracker: Tracker, saved: SavedPosition | undefined): saved is SavedPosition {
  return saved?.method === tracker.method && saved.via === tracker.via;
}

/** Taken before a load reads its first row, for `sync` to go on from. A load does not fail for want of them. */
export async function positionsBeforeLoad(session: Session): Promise<Positions | undefined> {
  try {
    // A modified date would cost a scan of its table, and sync compares such a table anyway.
    const trackers = (await surveyTrackers(session)).filter(({ method }) => method !== "modified-date");
    return trackers.length === 0 ? undefined : await readPositions(session, trackers);
  } catch (error) {
    if (!(error instanceof RowferryError) || error.code !== "source" || error.transient) throw error;
    session.emit({ type: "detail", message: `No change position was saved: ${error.message}` });
    return undefined;
  }
}
