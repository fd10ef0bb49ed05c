import type { ShapedBatch } from "../../model/batch.js";
import { RowferryError } from "../../model/errors.js";
import { plural } from "../../model/format.js";
import { keyOfId } from "../../shape/id-rule.js";
import type { Job } from "../../shape/job.js";
import { shapeRows } from "../../shape/shape-rows.js";
import { Buckets, type Page } from "../../spill/buckets.js";
import { documentId, documentText, endOfId, ID_OFFSET } from "../../values/document-batch.js";
import { pathSteps } from "../../values/json-scan.js";
import { passSlice } from "../collections/pass-slice.js";
import { readRows } from "../read-rows.js";
import { underComparedIds } from "./compared-target.js";
import type { ReadContext } from "../read-context.js";

const SHOWN_IDS = 3;
const SHOWN_ROWS = 3;
const SHOWN_CHARACTERS = 300;

/** Documents that hold nothing but their id, and their partition key where ids repeat, from a read of just those columns. */
export function readIds(context: ReadContext, job: Job): AsyncIterable<ShapedBatch> {
  if (job.passing !== undefined) return passSlice(context, job);
  const { idsRepeat, partitionKey = [] } = job.destination;
  const keyFields = job.fields.filter(
    ({ path }) => idsRepeat && partitionKey.some((key) => pathSteps(key)[0] === path[0]),
  );
  const idColumns = job.id.template?.filter((part) => typeof part === "number") ?? [];
  const used = [...new Set([...idColumns, ...keyFields.map(({ column }) => column)])];
  const fields = keyFields.map((field) => ({ ...field, column: used.indexOf(field.column) }));
  const selection = { ...job.selection, columns: used.map((column) => job.selection.columns[column]) };
  const template = job.id.template?.map((part) => (typeof part === "string" ? part : used.indexOf(part)));
  const idsOnly: Job = { ...job, selection, id: { ...job.id, template }, fields, constants: [], synthetic: [] };
  return shapeRows(idsOnly, readRows(context, idsOnly), { maxDocumentBytes: Infinity });
}

/** Counts the ids that several documents have, from buckets whose keys are ids as JSON. */
export class Clashes {
  readonly #examples = new Map<string, number>();
  #rows = 0;
  #repeatedIds = 0;

  see(page: Page): void {
    this.#rows = page.first ? 1 : this.#rows + 1;
    if (page.last && this.#rows > 1 && ++this.#repeatedIds <= SHOWN_IDS)
      this.#examples.set(JSON.parse(page.bytes.toString("utf8", page.keyStart, page.keyEnd)) as string, this.#rows);
  }

  async refuse(context: ReadContext, job: Job): Promise<void> {
    if (this.#repeatedIds > 0) throw await describeClash(context, job, this.#examples, this.#repeatedIds);
  }
}

/** Reads all of `batches`, and refuses if two documents have one id. */
export async function proveUnique(context: ReadContext, job: Job, batches: AsyncIterable<ShapedBatch>): Promise<void> {
  const buckets = new Buckets({ folder: context.scratchFolder });
  const clashes = new Clashes();
  try {
    for await (const { documents } of underComparedIds(job.destination, batches)) {
      const { bytes, offsets, count } = documents;
      for (let index = 0; index < count; index++)
        buckets.add(bytes, offsets[index] + ID_OFFSET, endOfId(documents, index), bytes, 0, 0);
      await buckets.ready();
    }
    for await (const page of buckets.read()) while (page.next()) clashes.see(page);
  } finally {
    await buckets.dispose();
  }
  await clashes.refuse(context, job);
}

async function describeClash(
  context: ReadContext,
  job: Job,
  examples: ReadonlyMap<string, number>,
  repeatedIds: number,
): Promise<RowferryError> {
  const rows =
    job.module === undefined && job.passing === undefined ? await rowsWithIds(context, job, examples) : undefined;
  const lines = [...examples].flatMap(([id, count]) => {
    const key = Object.entries(keyOfId(job, id) ?? { id }).map(([column, value]) => `${column} = ${value}`);
    return [`  ${key.join(", ")}: ${plural(count, "row")}`, ...(rows?.get(id) ?? []).map((row) => `    ${row}`)];
  });
  const message = `The key of ${job.source} is not unique: ${plural(repeatedIds, "id")} would be given to more than one row. Nothing was written.`;
  return new RowferryError("refused", [message, ...lines].join("\n"), {
    hint: remedyFor(job),
  });
}

function remedyFor({ module, passing }: Job): string {
  if (module !== undefined) return "Have the module give each document its own id.";
  return passing !== undefined && passing.id === undefined
    ? "Name the properties that tell documents apart with --key, or one that tells those of an id apart with --partition-key."
    : "Add columns to the key, or remove the extra rows from the source.";
}

async function rowsWithIds(
  context: ReadContext,
  job: Job,
  counts: ReadonlyMap<string, number>,
): Promise<Map<string, string[]>> {
  const found = new Map([...counts.keys()].map((id): [string, string[]] => [id, []]));
  const rows = readRows(context, job);
  for await (const { documents } of shapeRows(job, rows, { maxDocumentBytes: context.settings.maxDocumentBytes })) {
    for (let index = 0; index < documents.count; index++) {
      const shown = found.get(documentId(documents, index) ?? "");
      if (shown === undefined || shown.length === SHOWN_ROWS) continue;
      const text = documentText(documents, index);
      shown.push(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}...` : text);
    }
    if ([...found].every(([id, shown]) => shown.length === Math.min(SHOWN_ROWS, counts.get(id) ?? 0))) break;
  }
  return found;
}
