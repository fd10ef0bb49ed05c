import { randomBytes } from "node:crypto";
import type { BigIntStats } from "node:fs";
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { dirname, join, normalize, resolve, sep } from "node:path";
import { explainDiskError } from "../../../model/disk-errors.js";
import { OpenFiles, renameDurably, unlessAbsent } from "../../folder/disk.js";
import { borrowBytes } from "../../../values/spare-buffers.js";
import { type ByteSpan, changed, type OpenPlace, type Place, type StoredFile } from "../place.js";

const READ_BYTES = 256 * 1024;

export const openLocal: OpenPlace = async (address, _role, { signal }) => new LocalPlace(address, signal);

/** This machine's disks. */
export class LocalPlace implements Place {
  readonly path: string;
  readonly local = true;
  readonly #files: OpenFiles;

  constructor(address: string, signal: AbortSignal) {
    this.path = resolve(address).replaceAll(sep, "/");
    this.#files = new OpenFiles(signal);
  }

  show(path: string): string {
    return normalize(path);
  }

  async file(path: string): Promise<StoredFile | undefined> {
    const shown = this.show(path);
    const found = await this.#explained(path, unlessAbsent(stat(path, { bigint: true })));
    if (!found?.isFile()) return undefined;
    // Copying and unpacking can keep the time of modification, but not that of the last change.
    const version = `${found.size}-${found.mtimeNs}-${found.ctimeNs}`;
    return { path, shown, size: Number(found.size), version, read: (span) => this.#read(path, found, span) };
  }

  async *list(folder: string, { deep }: { readonly deep: boolean }): AsyncIterable<StoredFile> {
    const entries = await this.#explained(folder, unlessAbsent(readdir(folder, { withFileTypes: true })));
    for (const entry of entries ?? []) {
      if (entry.isDirectory()) {
        if (deep && !entry.name.startsWith(".")) yield* this.list(`${folder}${entry.name}/`, { deep });
        continue;
      }
      const file = await this.file(folder + entry.name);
      if (file !== undefined) yield file;
    }
  }

  async write(path: string, pieces: AsyncIterable<Buffer>): Promise<void> {
    const draft = join(dirname(path), `.rowferry-${randomBytes(6).toString("hex")}`);
    try {
      await this.#explained(path, mkdir(dirname(path), { recursive: true }));
      await this.#explained(path, this.#files.write(draft, pieces));
      await this.#explained(path, renameDurably(draft, path));
    } finally {
      await Promise.allSettled([rm(draft, { force: true })]);
    }
  }

  close(): Promise<void> {
    return this.#files.closeAll();
  }

  async *#read(path: string, found: BigIntStats, span?: ByteSpan): AsyncIterable<Buffer> {
    const handle = await this.#explained(path, this.#files.open(path, "r"));
    try {
      // What an earlier read has shown, such as where its rows start, would no longer hold.
      const now = await this.#explained(path, handle.stat({ bigint: true }));
      if (now.size !== found.size || now.mtimeNs !== found.mtimeNs) throw changed(this.show(path));
      yield* readSpan((buffer, position) => {
        this.#files.throwIfStopped();
        return this.#explained(path, handle.read(buffer, 0, buffer.length, position));
      }, span);
    } finally {
      await this.#files.close(handle);
    }
  }

  async #explained<T>(path: string, work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      this.#files.throwIfStopped();
      throw explainDiskError(error, this.show(path));
    }
  }
}

export async function* readSpan(
  fill: (buffer: Buffer, position: number) => Promise<{ readonly bytesRead: number }>,
  { start, end }: ByteSpan = { start: 0, end: Infinity },
): AsyncIterable<Buffer> {
  for (let position = start; position < end;) {
    const buffer = end - position < READ_BYTES ? Buffer.allocUnsafeSlow(end - position) : borrowBytes(READ_BYTES);
    const { bytesRead } = await fill(buffer, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}
