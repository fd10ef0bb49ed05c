import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { DocumentBatch, ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { plural } from "../../model/format.js";
import { FIRST_OCCURRENCE, HASH_DIGITS } from "../../shape/generated-ids.js";
import { editDocuments, PartitionedIds } from "../../shape/id-edits.js";
import type { Job } from "../../shape/job.js";
import { stringContent } from "../../shape/template-writer.js";
import { Buckets } from "../../spill/buckets.js";
import { DocumentBatchBuilder, endOfId, ID_OFFSET } from "../../values/document-batch.js";
import type { ReadContext } from "../read-context.js";
import { readStaged, removeStaged, stageDocuments } from "./staging.js";
import { Clashes } from "./unique-ids.js";

const HASHED_END = new RegExp(`^[0-9a-f]{${HASH_DIGITS}}${FIRST_OCCURRENCE}"$`);
/** Whether an id, before its occurrence is numbered, was made from the content. */
export const isHashedId = (id: string): boolean => HASHED_END.test(`${id}"`);
const HASHED_LENGTH = HASH_DIGITS + FIRST_OCCURRENCE.length + 1;
const [HASHED, OWN] = [0, 1];
/** Documents are renumbered by blocks of this many, which bounds what is held of their numbers. */
const BLOCK = 2 ** 16;

/**
 * Stages a source's documents, in their order. Equal documents without an id of their own get occurrence numbers;
 * an id that two others share is refused. It reads the source once.
 */
export async function stageWithIds(
  context: ReadContext,
  job: Job,
  batches: AsyncIterable<ShapedBatch>,
  folder: string,
  name: string,
): Promise<Slice[]> {
  const [ids, repeats] = [0, 1].map(() => new Buckets({ folder: context.scratchFolder }));
  try {
    const counts = { all: 0, hashed: 0 };
    const slices = await stageDocuments(noteIds(job, batches, ids, counts), folder, name);
    const found = await findRepeats(context, job, ids, repeats);
    if (counts.hashed > 0) reportHashed(context, job, counts.hashed);
    return found === 0 ? slices : await renumber(context, slices, repeats, folder, name);
  } finally {
    await Promise.all([ids.dispose(), repeats.dispose()]);
  }
}

/** The same documents as `stageWithIds` gives, for a caller that reads them once. */
export async function* withSettledIds(
  context: ReadContext,
  job: Job,
  batches: AsyncIterable<ShapedBatch>,
): AsyncIterable<ShapedBatch> {
  const folder = join(context.scratchFolder, randomUUID());
  try {
    for (const slice of await stageWithIds(context, job, batches, folder, "ids")) yield* readStaged(folder, slice);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function* noteIds(
  job: Job,
  batches: AsyncIterable<ShapedBatch>,
  ids: Buckets,
  counts: { all: number; hashed: number },
): AsyncIterable<ShapedBatch> {
  const partitioned = new PartitionedIds(job.destination);
  const hashedLength = job.passing?.id ? 0 : 1 + Buffer.byteLength(stringContent(job.id.prefix)) + HASHED_LENGTH;
  const ordinal = Buffer.alloc(6);
  for await (const batch of batches) {
    const { documents } = batch;
    const marked = partitioned.mark(documents);
    for (let index = 0; index < documents.count; index++) {
      const end = endOfId(documents, index);
      const hashed =
        end - documents.offsets[index] - ID_OFFSET === hashedLength &&
        HASHED_END.test(documents.bytes.toString("latin1", end - HASHED_LENGTH, end));
      counts.hashed += Number(hashed);
      ordinal.writeUIntLE(counts.all++, 0, 6);
      ids.add(
        marked.bytes,
        marked.offsets[index] + ID_OFFSET,
        endOfId(marked, index),
        ordinal,
        0,
        6,
        hashed ? HASHED : OWN,
      );
    }
    await ids.ready();
    yield batch;
  }
}

/** Puts the occurrence number of each later equal into `repeats`, by block. Returns how many there are. */
async function findRepeats(context: ReadContext, job: Job, ids: Buckets, repeats: Buckets): Promise<number> {
  const clashes = new Clashes();
  const entry = Buffer.alloc(12);
  let [found, occurrence] = [0, 0];
  for await (const page of ids.read()) {
    while (page.next()) {
      occurrence = page.first ? 1 : occurrence + 1;
      if (page.tag === OWN) clashes.see(page);
      if (page.tag === OWN || occurrence === 1) continue;
      const ordinal = page.bytes.readUIntLE(page.payloadStart, 6);
      entry.writeUInt32LE(Math.floor(ordinal / BLOCK), 0);
      entry.writeUInt16LE(ordinal % BLOCK, 4);
      entry.writeUIntLE(occurrence, 6, 6);
      repeats.add(entry, 0, 4, entry, 4, 12);
      found++;
    }
    await repeats.ready();
  }
  await clashes.refuse(context, job);
  return found;
}

function reportHashed({ emit }: ReadContext, { source, id }: Job, count: number): void {
  emit({
    type: "finding",
    finding: {
      severity: "info",
      code: "generated-ids",
      table: source,
      message: `In ${source}, ${plural(count, "document")} got an id made from the content, so one that changes gets another.`,
      remedy: id.like ? undefined : "--key names the properties that tell documents apart.",
    },
  });
}

async function renumber(
  context: ReadContext,
  slices: readonly Slice[],
  repeats: Buckets,
  folder: string,
  name: string,
): Promise<Slice[]> {
  // Buckets give blocks in no order, so each waits in a file.
  const scratch = join(context.scratchFolder, randomUUID());
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  const blocks = new Set<number>();
  const numbers = new Float64Array(BLOCK);
  for await (const page of repeats.read()) {
    while (page.next()) {
      if (page.first) numbers.fill(0);
      numbers[page.bytes.readUInt16LE(page.payloadStart)] = page.bytes.readUIntLE(page.payloadStart + 2, 6);
      if (!page.last) continue;
      const block = page.bytes.readUInt32LE(page.keyStart);
      blocks.add(block);
      writeFileSync(join(scratch, String(block)), numbers, { mode: 0o600 });
    }
  }
  let ordinal = 0;
  const numbered = new DocumentBatchBuilder();
  const edit = (batch: DocumentBatch): DocumentBatch => {
    for (let index = 0; index < batch.count; index++, ordinal++) {
      const block = ordinal / BLOCK;
      if (blocks.has(block)) readFileSync(join(scratch, String(block))).copy(Buffer.from(numbers.buffer));
      else if (Number.isInteger(block)) numbers.fill(0);
      const quote = endOfId(batch, index) - 1;
      const number = numbers[ordinal % BLOCK];
      numbered.out.copy(batch.bytes, batch.offsets[index], number === 0 ? quote : quote - FIRST_OCCURRENCE.length);
      if (number > 0) numbered.out.ascii(`-${number}`);
      numbered.add(batch.bytes, quote, batch.offsets[index + 1] - 1);
    }
    return numbered.take();
  };
  async function* drained(): AsyncIterable<ShapedBatch> {
    for (const slice of slices) {
      yield* readStaged(folder, slice);
      await removeStaged(folder, slice);
    }
  }
  return stageDocuments(editDocuments(drained(), edit), folder, `${name}n`);
}
