import type { Rejection } from "../../model/batch.js";
import type { TableTarget } from "../../model/table-target.js";
import { keyOfId } from "../../shape/id-rule.js";
import type { Job } from "../../shape/job.js";
import type { Session } from "../session.js";
import { hashOf, rowIds } from "./document-view.js";
import { pickRows } from "./pick-rows.js";
import { readRows } from "../read-rows.js";

/** Up to here rows are looked up by key. More are quicker to pick from one scan. */
const FEW_IDS = 2000;

/**
 * Reads the source's rows with these ids again and upserts them, in one transaction. Without a key, each id stands
 * for one more copy of its row.
 */
export async function rewriteRows(
  session: Session,
  target: TableTarget,
  job: Job,
  ids: readonly string[],
): Promise<{ written: number; rejected: Rejection[] }> {
  const keyed = job.id.template !== undefined;
  const wanted = new Map<string, number>();
  for (const name of keyed ? ids : ids.map(hashOf)) wanted.set(name, (wanted.get(name) ?? 0) + 1);
  const keys =
    keyed && ids.length <= FEW_IDS ? ids.map((id) => keyOfId(job, id)).filter((key) => key !== undefined) : [];
  // A look-up misses a row whose key lost something on its way, so a scan follows for whatever is left.
  const slices = [...((keys.length > 0 && session.source.slicesOfKeys?.(job.selection, keys)) || []), undefined];

  const result = { written: 0, rejected: [] as Rejection[] };
  const writer = await target.openChunk(job.destination, { kind: "upsert" });
  try {
    for (const slice of slices) {
      if (wanted.size === 0) break;
      for await (const { batch, ids: found } of rowIds(job, readRows(session, job, slice))) {
        const rows = [...found.keys()].filter((row) => takeOne(wanted, keyed ? found[row] : hashOf(found[row])));
        if (rows.length === 0) continue;
        const { rejected } = await writer.write(pickRows(batch, rows));
        result.written += rows.length - rejected.length;
        for (const rejection of rejected) result.rejected.push(rejection);
        if (wanted.size === 0) break;
      }
    }
    await writer.commit();
    return result;
  } catch (error) {
    await writer.abort();
    throw error;
  }
}

function takeOne(counts: Map<string, number>, name: string): boolean {
  const count = counts.get(name) ?? 0;
  if (count > 1) counts.set(name, count - 1);
  else counts.delete(name);
  return count > 0;
}
