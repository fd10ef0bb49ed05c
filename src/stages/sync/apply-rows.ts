import type { TableChanges, TableTarget } from "../../model/table-target.js";
import { idOfKey } from "../../shape/id-rule.js";
import { escapeIdPart } from "../../shape/ids.js";
import { DocumentWriter } from "../../shape/document-writer.js";
import type { Job } from "../../shape/job.js";
import { keyValuesOf } from "../rows/document-view.js";
import { rowsWhere } from "../rows/pick-rows.js";
import { readRows } from "../read-rows.js";
import type { Session } from "../session.js";
import { type Applied, Delivery, type Dirty } from "./apply.js";
import type { Key } from "./keys.js";

const NEW_COLUMNS = "Each start of sync chooses the columns again.";

/** Makes the rows of these keys what the source now says, in one transaction with what `position` returns. */
export async function applyRows(
  session: Session,
  { changes }: TableTarget,
  { job, deletes, passId }: { readonly job: Job; readonly deletes: boolean; readonly passId: string },
  dirty: Dirty,
  position: (applied: Applied) => object,
): Promise<Applied> {
  const writer = await (changes as TableChanges).openBatch(job.destination, passId);
  const delivery = new Delivery(session, writer);
  const present: string[] = [];
  try {
    const gone = await delivery.run(job, dirty, async (slice) => {
      let ids: DocumentWriter | undefined;
      for await (const batch of readRows(session, job, slice)) {
        for (const { text, reason } of batch.rejected ?? []) {
          const id = escapeIdPart(String((JSON.parse(text ?? "{}") as { id?: string }).id));
          if (delivery.isFirstSight(id)) delivery.rejected.push({ id, reason: `${reason} ${NEW_COLUMNS}` });
        }
        ids ??= new DocumentWriter(job, batch.formats, session.settings);
        const isNew = (row: number): boolean => {
          const id = ids?.idOf(batch, row);
          return id === undefined || (delivery.isFirstSight(id) && present.push(id) > 0);
        };
        await delivery.send(rowsWhere(batch, isNew));
      }
    });
    const deleted =
      deletes && gone.length > 0 ? await writer.remove(gone.map(keyValuesOf), present.map(keyValuesOf)) : 0;
    const rejected = delivery.rejected.map(({ id, key, reason }) => ({
      id: key ? idOfKey(job, key as Key) : id,
      reason,
    }));
    const applied = { written: delivery.written, deleted, rejected };
    await writer.commit(position(applied));
    return applied;
  } catch (error) {
    await writer.abort();
    throw error;
  }
}
