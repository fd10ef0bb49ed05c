import { randomBytes } from "node:crypto";
import { type FileHandle, rm } from "node:fs/promises";
import type { DocumentBatch } from "../../model/batch.js";
import { explainDiskError } from "../../model/disk-errors.js";
import type { ChunkWriter, WriteOutcome } from "../../model/target.js";
import { type OpenFiles, renameDurably, renameOver, stopped, writeAt } from "./disk.js";

const WRITTEN: WriteOutcome = { rejected: [], skipped: 0, requestUnits: 0 };
const MAX_QUEUED_BYTES = 2 * 1024 * 1024;

/** Writes one chunk under a name of its own, and gives it the part's name once it is whole. */
export class PartWriter implements ChunkWriter {
  readonly freesBytes = "once-settled";
  readonly #files: OpenFiles;
  readonly #handle: FileHandle;
  readonly #draft: string;
  readonly #part: string;
  readonly #shownPath: string;
  readonly #durable: boolean;
  /** The last write. Once one fails, so do all after it, and the commit. */
  #queue: Promise<unknown> = Promise.resolve();
  #queuedBytes = 0;
  #position = 0;
  #aborted = false;

  static async open(files: OpenFiles, part: string, shownPath: string, durable: boolean): Promise<PartWriter> {
    const draft = `${part}.${randomBytes(6).toString("hex")}`;
    return new PartWriter(files, await files.open(draft, "wx"), draft, part, shownPath, durable);
  }

  private constructor(
    files: OpenFiles,
    handle: FileHandle,
    draft: string,
    part: string,
    shownPath: string,
    durable: boolean,
  ) {
    this.#files = files;
    this.#handle = handle;
    this.#draft = draft;
    this.#part = part;
    this.#shownPath = shownPath;
    this.#durable = durable;
  }

  write({ bytes }: DocumentBatch): Promise<WriteOutcome> {
    this.#queuedBytes += bytes.length;
    return this.#enqueue(async () => {
      this.#position = await writeAt(this.#handle, bytes, this.#position);
      this.#queuedBytes -= bytes.length;
      return WRITTEN;
    });
  }

  async ready(): Promise<void> {
    if (this.#queuedBytes >= MAX_QUEUED_BYTES) await this.#queue;
  }

  commit(): Promise<void> {
    return this.#enqueue(async () => {
      if (this.#durable) await this.#handle.sync();
      await this.#files.close(this.#handle);
      await (this.#durable ? renameDurably : renameOver)(this.#draft, this.#part);
    });
  }

  async abort(): Promise<void> {
    this.#aborted = true;
    // A draft that cannot be removed now is harmless, and goes with its folder when the file is finished.
    await Promise.allSettled([this.#queue]);
    await Promise.allSettled([this.#files.close(this.#handle)]);
    await Promise.allSettled([rm(this.#draft, { force: true })]);
  }

  #enqueue<T>(step: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(async () => {
      if (this.#aborted) throw stopped();
      try {
        this.#files.throwIfStopped();
        return await step();
      } catch (error) {
        this.#files.throwIfStopped();
        throw explainDiskError(error, this.#shownPath);
      }
    });
    this.#queue = result;
    return result;
  }
}
