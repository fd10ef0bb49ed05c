import type { DocumentBatch, Rejection, ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import { plural } from "../../model/format.js";
import { Buckets } from "../../spill/buckets.js";
import { ShapedBatchBuilder } from "../../shape/shaped-batch.js";
import { documentId } from "../../values/document-batch.js";
import type { Container } from "../containers.js";
import { underComparedIds, comparedTarget } from "../documents/compared-target.js";
import { readStaged, stageDocuments } from "../documents/staging.js";
import type { Session } from "../session.js";

const IN_SOURCE = 0;
const IN_TARGET = 1;
/** In the source, and rejected before a module had said which id it has. */
const UNSHAPED = 2;
const SHOWN_IDS = 5;
const ABSENT_AT_ONCE = 10_000;

/** The documents of a container that the source no longer has. */
export interface Surplus {
  readonly container: Container;
  readonly count: number;
  readonly exampleIds: readonly string[];
  documents(): AsyncIterable<DocumentBatch>;
}

/** A document that cannot be read has no id to spare its older copy by. */
export function refuseIfNameless(name: string, rejected: readonly Partial<Rejection>[]): void {
  const nameless = rejected.find(({ id }) => id === undefined);
  if (nameless === undefined) return;
  const cause = [nameless.place, nameless.reason].filter((part) => part !== undefined).join(": ");
  throw new RowferryError(
    "refused",
    `Part of the source cannot be read, so mirror cannot tell what to delete from ${name}. ${cause}`,
    {
      hint: "Mend it, or use --write upsert, which deletes nothing.",
    },
  );
}

function mayBeRenamed(name: string, rejected: number): RowferryError {
  return new RowferryError(
    "refused",
    `With ${plural(rejected, "row")} rejected, and a module that may change ids, mirror cannot tell what to delete from ${name}.`,
    { hint: "Use --write upsert, which deletes nothing and lists the rejected rows. Mend them, then mirror." },
  );
}

/** `onAbsent` is told of the opposite: ids that only the source has. */
export async function findSurplus(
  session: Session,
  container: Container,
  sourceIds: readonly AsyncIterable<ShapedBatch>[],
  onAbsent?: (ids: string[]) => Promise<void>,
): Promise<Surplus> {
  const { scratchFolder } = session;
  const { destination, idPrefixes } = container;
  const target = comparedTarget(session.target, destination);
  const buckets = new Buckets({ folder: scratchFolder });
  const add = (id: string | undefined, tag: number, bytes: Buffer, start = 0, end = 0): void => {
    if (id === undefined) return;
    const key = Buffer.from(id);
    buckets.add(key, 0, key.length, bytes, start, end, tag);
  };
  const exampleIds: string[] = [];
  let count = 0;
  /** Rejected rows that have no document under their own id. */
  let unplaced = 0;
  const rejectedTag = container.jobs.some((job) => session.jobs[job].module !== undefined) ? UNSHAPED : IN_SOURCE;

  async function* unmatched(): AsyncIterable<ShapedBatch> {
    const shaped = new ShapedBatchBuilder(Infinity);
    let inSource = false;
    let previous = IN_SOURCE;
    let alone: string | undefined;
    const absent: string[] = [];
    for await (const page of buckets.read()) {
      while (page.next()) {
        if (page.first) inSource = page.tag !== IN_TARGET;
        if (page.tag === UNSHAPED) unplaced++;
        if (!page.first && previous === UNSHAPED) unplaced--;
        previous = page.tag;
        if (onAbsent !== undefined) {
          if (page.first && alone !== undefined) absent.push(alone);
          if (absent.length >= ABSENT_AT_ONCE) await onAbsent(absent.splice(0));
          alone = page.tag !== IN_TARGET ? page.bytes.toString("utf8", page.keyStart, page.keyEnd) : undefined;
        }
        if (inSource) continue;
        if (++count <= SHOWN_IDS) exampleIds.push(page.bytes.toString("utf8", page.keyStart, page.keyEnd));
        shaped.documents.add(page.bytes, page.payloadStart, page.payloadEnd);
        if (shaped.full) yield shaped.take();
      }
    }
    if (alone !== undefined) absent.push(alone);
    if (absent.length > 0) await onAbsent?.(absent);
    if (!shaped.empty) yield shaped.take();
  }

  let slices: Slice[];
  try {
    for (const batches of sourceIds) {
      for await (const { documents, rejected } of underComparedIds(destination, batches)) {
        if (session.source.documents !== undefined) refuseIfNameless(destination.name, rejected);
        for (let index = 0; index < documents.count; index++)
          add(documentId(documents, index), IN_SOURCE, documents.bytes);
        // A rejected row is still in the source, so its older document stays.
        for (const { id } of rejected) add(id, rejectedTag, documents.bytes);
        await buckets.ready();
      }
    }
    for (const slice of await session.target.split(destination)) {
      for await (const batch of target.scan(destination, slice, { keysOnly: true })) {
        for (let index = 0; index < batch.count; index++) {
          const id = documentId(batch, index);
          if (idPrefixes?.some((prefix) => id?.startsWith(prefix)) === false) continue;
          add(id, IN_TARGET, batch.bytes, batch.offsets[index], batch.offsets[index + 1] - 1);
        }
        await buckets.ready();
      }
    }
    slices = await stageDocuments(unmatched(), scratchFolder, `surplus-${container.jobs[0]}`);
  } finally {
    await buckets.dispose();
  }
  if (count > 0 && unplaced > 0) throw mayBeRenamed(destination.name, unplaced);
  return {
    container,
    count,
    exampleIds,
    async *documents() {
      for (const slice of slices) for await (const { documents } of readStaged(scratchFolder, slice)) yield documents;
    },
  };
}
