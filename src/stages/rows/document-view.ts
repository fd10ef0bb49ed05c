import type { DocumentBatch, RowBatch } from "../../model/batch.js";
import { RowferryError, ValueError } from "../../model/errors.js";
import type { KeyValues, TableTarget } from "../../model/table-target.js";
import type { Destination, Target } from "../../model/target.js";
import { DocumentWriter } from "../../shape/document-writer.js";
import { FIRST_OCCURRENCE } from "../../shape/generated-ids.js";
import { ID_JOINER, unescapeIdPart } from "../../shape/ids.js";
import type { Job } from "../../shape/job.js";
import { DocumentBatchBuilder, documentId, documentText } from "../../values/document-batch.js";
import { cellJson } from "../../values/json.js";
import { documentsWithIds } from "../documents/compared-target.js";

const KEYS_AT_ONCE = 5000;
/** Without a key, each group of rows to delete costs a scan. */
const HASHES_AT_ONCE = 200_000;
const NO_LIMIT = { maxDocumentBytes: Infinity };

export const hashOf = (id: string): string => id.slice(0, id.lastIndexOf("-"));
export const keyValuesOf = (id: string): KeyValues => id.split(ID_JOINER).map(unescapeIdPart);

/** Shows tables as the documents that their source rows make, so that one comparison serves every target. */
export function documentView(rows: TableTarget, jobs: readonly Job[]): Target {
  const byName = new Map(jobs.map((job) => [job.destination.name, job]));
  const jobOf = ({ name }: Destination): Job => asReadBack(byName.get(name) as Job);

  async function* allRows(destination: Destination): AsyncIterable<RowBatch> {
    for (const slice of await rows.split(destination)) yield* rows.read(destination, slice);
  }

  async function* lookup(destination: Destination, ids: readonly string[]): AsyncIterable<DocumentBatch> {
    const job = jobOf(destination);
    const wanted = new Set(ids);
    const found = job.id.template
      ? rows.read(destination, { keys: [...wanted].map(keyValuesOf) })
      : allRows(destination);
    for await (const batch of documentsOf(job, found)) {
      const kept = documentsWithIds(batch, wanted);
      if (kept.count > 0) yield kept;
    }
  }

  /** Equal rows cannot be told apart, so as many are deleted as there are ids with their hash. */
  async function removeEqualRows(destination: Destination, ids: readonly string[]): Promise<void> {
    const left = new Map<string, number>();
    for (const id of ids) left.set(hashOf(id), (left.get(hashOf(id)) ?? 0) + 1);
    const locators: KeyValues[] = [];
    for await (const { batch, ids: found } of rowIds(jobOf(destination), allRows(destination))) {
      for (const [row, id] of found.entries()) {
        const count = left.get(hashOf(id)) ?? 0;
        if (count === 0) continue;
        left.set(hashOf(id), count - 1);
        locators.push([JSON.parse(cellJson(batch, row, batch.formats.length - 1)) as string]);
      }
    }
    await rows.remove(destination, locators);
  }

  async function remove(destination: Destination, documents: AsyncIterable<DocumentBatch>): Promise<void> {
    const keyed = jobOf(destination).id.template !== undefined;
    const ids: string[] = [];
    const flush = (): Promise<void> =>
      keyed ? rows.remove(destination, ids.splice(0).map(keyValuesOf)) : removeEqualRows(destination, ids.splice(0));
    for await (const batch of documents) {
      for (let index = 0; index < batch.count; index++) ids.push(documentId(batch, index) ?? "");
      if (ids.length >= (keyed ? KEYS_AT_ONCE : HASHES_AT_ONCE)) await flush();
    }
    if (ids.length > 0) await flush();
  }

  return {
    rows,
    identity: rows.identity,
    durableWrites: false,
    destinationsAtOnce: rows.destinationsAtOnce,
    close: () => rows.close(),
    inspect: (destinations, options) => rows.inspect(destinations, options),
    prepare: (destinations, options) => rows.prepare(destinations, options),
    finish: (destination, options) => rows.finish(destination, options),
    count: (destination) => rows.count(destination),
    split: (destination) => rows.split(destination),
    scan: (destination, slice) => documentsOf(jobOf(destination), rows.read(destination, slice)),
    openChunk: () => Promise.reject(new RowferryError("usage", `${rows.identity} takes rows, not documents.`)),
    lookup,
    remove,
  };
}

/** The target's values have been through their conversions already. */
function asReadBack(job: Job): Job {
  return { ...job, fields: job.fields.map((field) => ({ ...field, options: {} })) };
}

/** The id of each row that has one. Without a key it is that of the first of its equals. */
export async function* rowIds(
  job: Job,
  batches: AsyncIterable<RowBatch>,
): AsyncIterable<{ batch: RowBatch; ids: string[] }> {
  const documents = new DocumentBatchBuilder();
  let writer: DocumentWriter | undefined;
  for await (const batch of batches) {
    writer ??= new DocumentWriter(job, batch.formats, NO_LIMIT);
    for (let row = 0; row < batch.count; row++) writeRow(documents, writer, batch, row);
    const written = documents.take();
    yield { batch, ids: Array.from({ length: batch.count }, (_, row) => documentId(written, row) ?? "") };
  }
}

async function* documentsOf(job: Job, batches: AsyncIterable<RowBatch>): AsyncIterable<DocumentBatch> {
  const documents = new DocumentBatchBuilder();
  const number = job.id.template === undefined ? occurrenceNumberer() : undefined;
  let writer: DocumentWriter | undefined;
  for await (const batch of batches) {
    writer ??= new DocumentWriter(job, batch.formats, NO_LIMIT);
    for (let row = 0; row < batch.count; row++) writeRow(documents, writer, batch, row);
    yield number === undefined ? documents.take() : number(documents.take());
  }
}

/** A row that no source could have given, such as one with NaN, must still be seen, as different or extra. */
function writeRow(documents: DocumentBatchBuilder, writer: DocumentWriter, batch: RowBatch, row: number): void {
  try {
    writer.open(documents.out, batch, row);
    writer.close(documents.out);
    documents.endDocument();
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    documents.discardDocument();
    documents.addText(JSON.stringify({ id: writer.idOf(batch, row) ?? `~${FIRST_OCCURRENCE}`, fault: error.message }));
  }
}

/** Equal rows are neighbours, so one look back is enough to count them. */
function occurrenceNumberer(): (batch: DocumentBatch) => DocumentBatch {
  const numbered = new DocumentBatchBuilder();
  let previous = "";
  let occurrence = 0;
  return (batch) => {
    for (let index = 0; index < batch.count; index++) {
      const text = documentText(batch, index);
      occurrence = text === previous ? occurrence + 1 : 1;
      previous = text;
      numbered.addText(occurrence === 1 ? text : text.replace(`${FIRST_OCCURRENCE}"`, `-${occurrence}"`));
    }
    return numbered.take();
  };
}
