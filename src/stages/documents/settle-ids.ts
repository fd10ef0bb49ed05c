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
import { drained, readStaged, stageDocuments } from "./staging.js";
import { Clashes } from "./unique-ids.js";

const HASHED_END = new RegExp(`^[0-9a-f]{${HASH_DIGITS}}${FIRST_OCCURRENCE}"$`);
/** Whether an id, before its occurrence is numbered, was made from the content. */
export const isHashedId = (id: string): boolean => HASHED_END.test(`${id}"`);
const HASHED_LENGTH = HASH_DIGITS + FIRST_OCCURRENCE.length + 1;
const [HASHED, OWN] = [0, 1];
/** Documents are renumbered by blocks of this many, which bounds what is held of their numbers. */
const BLOCK = 2 ** 16;

/** A document that equals an earlier one: how many documents come before it, and its occurrence number. */
export type Repeat = readonly [ordinal: number, occurrence: number];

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
  const census = new IdCensus(context, job);
  try {
    const slices = await stageDocuments(census.noting(batches), folder, name);
    await census.settle();
    return await census.numberStaged(slices, folder, name);
  } finally {
    await census.dispose();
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

/** `occurrenceOf` is asked of each document in turn, and gives 0 for one that is the first of its kind. */
export function numbered(
  batches: AsyncIterable<ShapedBatch>,
  occurrenceOf: (ordinal: number) => number,
): AsyncIterable<ShapedBatch> {
  const edited = new DocumentBatchBuilder();
  let ordinal = 0;
  return editDocuments(batches, (batch: DocumentBatch) => {
    for (let index = 0; index < batch.count; index++) {
      const quote = endOfId(batch, index) - 1;
      const number = occurrenceOf(ordinal++);
      edited.out.copy(batch.bytes, batch.offsets[index], number === 0 ? quote : quote - FIRST_OCCURRENCE.length);
      if (number > 0) edited.out.ascii(`-${number}`);
      edited.add(batch.bytes, quote, batch.offsets[index + 1] - 1);
    }
    return edited.take();
  });
}

/** Is shown all of a job's documents in order, and finds those whose ids are the same. */
export class IdCensus {
  /** The documents so far. */
  count = 0;
  readonly #context: ReadContext;
  readonly #job: Job;
  readonly #ids: Buckets;
  /** The occurrence number of each later equal, by block. */
  readonly #repeats: Buckets;
  #hashed = 0;
  #repeated = 0;

  constructor(context: ReadContext, job: Job) {
    this.#context = context;
    this.#job = job;
    [this.#ids, this.#repeats] = [0, 1].map(() => new Buckets({ folder: context.scratchFolder }));
  }

  async *noting(batches: AsyncIterable<ShapedBatch>): AsyncIterable<ShapedBatch> {
    const { destination, passing, id } = this.#job;
    const partitioned = new PartitionedIds(destination);
    const hashedLength = passing?.id ? 0 : 1 + Buffer.byteLength(stringContent(id.prefix)) + HASHED_LENGTH;
    const ordinal = Buffer.alloc(6);
    for await (const batch of batches) {
      const { documents } = batch;
      const marked = partitioned.mark(documents);
      for (let index = 0; index < documents.count; index++) {
        const end = endOfId(documents, index);
        const hashed =
          end - documents.offsets[index] - ID_OFFSET === hashedLength &&
          HASHED_END.test(documents.bytes.toString("latin1", end - HASHED_LENGTH, end));
        this.#hashed += Number(hashed);
        ordinal.writeUIntLE(this.count++, 0, 6);
        const [keyStart, keyEnd] = [
          marked.offsets[index] + ID_OFFSET,
          marked === documents ? end : endOfId(marked, index),
        ];
        this.#ids.add(marked.bytes, keyStart, keyEnd, ordinal, 0, 6, hashed ? HASHED : OWN);
      }
      await this.#ids.ready();
      yield batch;
    }
  }

  /** Refuses an id of their own that documents share. Returns how many of the others repeat an earlier one. */
  async settle(): Promise<number> {
    const clashes = new Clashes();
    const entry = Buffer.alloc(12);
    let occurrence = 0;
    for await (const page of this.#ids.read()) {
      while (page.next()) {
        occurrence = page.first ? 1 : occurrence + 1;
        if (page.tag === OWN) clashes.see(page);
        if (page.tag === OWN || occurrence === 1) continue;
        const ordinal = page.bytes.readUIntLE(page.payloadStart, 6);
        entry.writeUInt32LE(Math.floor(ordinal / BLOCK), 0);
        entry.writeUInt16LE(ordinal % BLOCK, 4);
        entry.writeUIntLE(occurrence, 6, 6);
        this.#repeats.add(entry, 0, 4, entry, 4, 12);
        this.#repeated++;
      }
      await this.#repeats.ready();
    }
    await this.#ids.dispose();
    await clashes.refuse(this.#context, this.#job);
    return this.#repeated;
  }

  /** After `settle`, where they are few: the repeats in order. */
  async list(): Promise<Repeat[]> {
    const repeats: Repeat[] = [];
    await this.#eachRepeat((block, place, occurrence) => repeats.push([block * BLOCK + place, occurrence]));
    return repeats.sort(([a], [b]) => a - b);
  }

  /** After `settle`, in place of `list`: puts the occurrence numbers into the staged documents. */
  async numberStaged(slices: Slice[], folder: string, name: string): Promise<Slice[]> {
    // Buckets give blocks in no order, so each waits in a file.
    const scratch = join(this.#context.scratchFolder, randomUUID());
    if (this.#repeated > 0) await mkdir(scratch, { recursive: true, mode: 0o700 });
    const blocks = new Set<number>();
    const numbers = new Float64Array(this.#repeated > 0 ? BLOCK : 0);
    await this.#eachRepeat((block, place, occurrence, last) => {
      numbers[place] = occurrence;
      if (!last) return;
      blocks.add(block);
      writeFileSync(join(scratch, String(block)), numbers, { mode: 0o600 });
      numbers.fill(0);
    });
    if (this.#repeated === 0) return slices;
    const occurrenceOf = (ordinal: number): number => {
      const block = ordinal / BLOCK;
      if (blocks.has(block)) readFileSync(join(scratch, String(block))).copy(Buffer.from(numbers.buffer));
      else if (Number.isInteger(block)) numbers.fill(0);
      return numbers[ordinal % BLOCK];
    };
    return stageDocuments(numbered(drained(folder, slices), occurrenceOf), folder, `${name}n`);
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#ids.dispose(), this.#repeats.dispose()]);
  }

  /** The ids are now as they will stay, so it also says how many were made up. */
  async #eachRepeat(take: (block: number, place: number, occurrence: number, last: boolean) => void): Promise<void> {
    if (this.#hashed > 0) reportHashed(this.#context, this.#job, this.#hashed);
    for await (const page of this.#repeats.read()) {
      while (page.next()) {
        const { bytes, keyStart, payloadStart, last } = page;
        take(
          bytes.readUInt32LE(keyStart),
          bytes.readUInt16LE(payloadStart),
          bytes.readUIntLE(payloadStart + 2, 6),
          last,
        );
      }
    }
  }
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
