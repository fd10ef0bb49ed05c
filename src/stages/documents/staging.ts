import { mkdir, open, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { Rejection, ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import { rowsIn } from "../../shape/shaped-batch.js";
import { ByteWriter } from "../../values/byte-writer.js";
import { borrowCopy, giveBack } from "../../values/spare-buffers.js";

const FILE_BYTES = 4 * 1024 * 1024;
const USUAL_FILE_BYTES = 1.125 * FILE_BYTES;
const LINE_FEED = 0x0a;

/** Fresh buffers of this size pile up until the whole heap is collected. */
const spareRooms: WeakRef<ByteWriter>[] = [];

type StagedBounds = { readonly file: string; readonly checksum: number };

/** The line before each batch's documents. */
interface BatchHead {
  readonly count: number;
  readonly rejected: readonly Rejection[];
  readonly dropped: number;
}

/** Saves finished documents in files, each of which is then a slice that can be written alone and again. */
export async function stageDocuments(
  batches: AsyncIterable<ShapedBatch>,
  folder: string,
  name: string,
): Promise<Slice[]> {
  const slices: Slice[] = [];
  // One file is filled while the one before goes to the disk.
  let [out, spare] = [new ByteWriter(), new ByteWriter()];
  let saving: Promise<void> | undefined;
  let rows = 0;
  const save = async (): Promise<void> => {
    const bounds: StagedBounds = { file: `${name}-${slices.length}.jsonl`, checksum: crc32(out.view()) };
    await (saving ?? mkdir(folder, { recursive: true, mode: 0o700 }));
    saving = writeFile(join(folder, bounds.file), out.view(), { mode: 0o600, flush: true });
    saving.catch(() => undefined);
    slices.push({ bounds, estimatedRows: rows });
    [out, spare] = [spare, out];
    out.length = rows = 0;
  };
  try {
    for await (const batch of batches) {
      const head: BatchHead = { count: batch.documents.count, rejected: batch.rejected, dropped: batch.dropped };
      out.utf8(`${JSON.stringify(head)}\n`);
      out.copy(batch.documents.bytes);
      giveBack(batch.documents.bytes);
      rows += rowsIn(batch);
      if (out.length >= FILE_BYTES) await save();
    }
    if (out.length > 0) await save();
  } finally {
    await saving;
  }
  return slices;
}

/** Reads staged documents for the last time. */
export async function* drained(folder: string, slices: readonly Slice[]): AsyncIterable<ShapedBatch> {
  for (const slice of slices) {
    yield* readStaged(folder, slice);
    await rm(join(folder, (slice.bounds as StagedBounds).file));
  }
}

export async function* readStaged(folder: string, slice: Slice): AsyncIterable<ShapedBatch> {
  const { file, checksum } = slice.bounds as StagedBounds;
  const path = join(folder, file);
  const room = spareRooms.pop()?.deref() ?? new ByteWriter();
  try {
    const bytes = await readInto(room, path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if (bytes === undefined || crc32(bytes) !== checksum) {
      throw new RowferryError("disk", `The staged documents in ${path} are missing or damaged.`, {
        hint: "Delete the state folder, and run again with --write replace.",
      });
    }
    yield* batchesIn(bytes);
  } finally {
    spareRooms.push(new WeakRef(room));
  }
}

async function readInto(room: ByteWriter, path: string): Promise<Buffer> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    room.length = 0;
    const bytes = room.reserve(Math.max(size, Math.min(2 * size, USUAL_FILE_BYTES)));
    for (let read = -1; read !== 0 && room.length < size; room.length += read)
      read = (await file.read(bytes, room.length, size - room.length)).bytesRead;
    return room.view();
  } finally {
    await file.close();
  }
}

function* batchesIn(bytes: Buffer): Iterable<ShapedBatch> {
  for (let at = 0; at < bytes.length;) {
    const start = bytes.indexOf(LINE_FEED, at) + 1;
    const { count, rejected, dropped } = JSON.parse(bytes.toString("utf8", at, start)) as BatchHead;
    const offsets = new Int32Array(count + 1);
    for (let index = 0; index < count; index++)
      offsets[index + 1] = bytes.indexOf(LINE_FEED, start + offsets[index]) + 1 - start;
    at = start + offsets[count];
    yield { documents: { count, bytes: borrowCopy([bytes.subarray(start, at)]), offsets }, rejected, dropped };
  }
}
