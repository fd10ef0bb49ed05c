import type { Tracker } from "../../model/changes.js";
import { type Catalog, qualifiedName } from "../../model/schema.js";
import { tablesOf } from "../../shape/embed/resolve.js";
import { surveyTrackers } from "../change-positions.js";
import type { Session } from "../session.js";
import type { Outlook } from "./outlook.js";

/** All that the session's jobs and routes were made from. */
function basisOf({ plan, jobs }: Session, catalog: Catalog, trackers: readonly Tracker[]): string {
  const read = new Set(tablesOf(jobs).map(qualifiedName));
  // A query may read any table, and a pattern match any.
  const readsAny = plan.tables?.some(({ table = "*" }) => /[*?]/.test(table)) ?? true;
  return JSON.stringify([
    catalog.tables
      .filter((table) => readsAny || read.has(qualifiedName(table)))
      .map((table) => [
        qualifiedName(table),
        table.columns.map((column) => ({ ...column, identity: undefined })),
        table.indexes.filter(({ unique }) => unique),
      ]),
    trackers.map(({ table, method, via, blindTo, missesRows }) => [
      qualifiedName(table),
      method,
      via,
      blindTo,
      missesRows,
    ]),
  ]);
}

/**
 * The function says whether the source's schema has changed in a way that concerns this session. A rebuilt index or an
 * application's scratch table must not end it, or a long comparison might never finish.
 */
export function watchSchema(session: Session, { changes, trackers, schemaMark }: Outlook): () => Promise<boolean> {
  const basis = basisOf(session, session.catalog, trackers);
  let known = schemaMark;
  return async () => {
    const mark = await changes.schemaMark();
    if (mark === known) return false;
    if (basisOf(session, await session.source.catalog(), await surveyTrackers(session)) !== basis) return true;
    known = mark;
    return false;
  };
}
