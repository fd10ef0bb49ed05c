import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { RowferryError } from "../../model/errors.js";
import { hasCode } from "../../runtime/replace-file.js";
import { giveBack } from "../../values/spare-buffers.js";

export { renameDurably, renameOver, syncFolder } from "../../runtime/replace-file.js";

const OWNER_ONLY = 0o600;

/** The files that one target has open, so that closing it releases them all. */
export class OpenFiles {
  readonly #handles = new Set<FileHandle>();
  readonly #signal: AbortSignal;
  #closed = false;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  throwIfStopped(): void {
    if (this.#closed || this.#signal.aborted) throw stopped();
  }

  async open(path: string, flags: "r" | "r+" | "w" | "wx"): Promise<FileHandle> {
    this.throwIfStopped();
    const handle = await open(path, flags, OWNER_ONLY);
    this.#handles.add(handle);
    if (!this.#closed) return handle;
    await this.close(handle);
    throw stopped();
  }

  async close(handle: FileHandle): Promise<void> {
    if (this.#handles.delete(handle)) await handle.close();
  }

  async closeAll(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled([...this.#handles].map((handle) => this.close(handle)));
  }

  async flush(path: string): Promise<void> {
    const handle = await this.open(path, "r+");
    await handle.sync().finally(() => this.close(handle));
  }

  /** Writes a whole file and flushes it to the disk. */
  async write(path: string, pieces: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<void> {
    const handle = await this.open(path, "w");
    try {
      let position = 0;
      for await (const piece of pieces) {
        position = await writeAt(handle, piece, position);
        giveBack(piece);
      }
      await handle.sync();
    } finally {
      await this.close(handle);
    }
  }
}

export function stopped(): RowferryError {
  return new RowferryError("cancelled", "The run was stopped.");
}

/** Returns the position after the bytes. A disk that is nearly full takes only some of them at a time. */
export async function writeAt(handle: FileHandle, bytes: Buffer, position: number): Promise<number> {
  for (let done = 0; done < bytes.length;) {
    done += (await handle.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
  }
  return position + bytes.length;
}

export async function unlessAbsent<T>(action: Promise<T>): Promise<T | undefined> {
  try {
    return await action;
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

export async function entriesOf(folder: string): Promise<string[]> {
  return (await unlessAbsent(readdir(folder))) ?? [];
}

export async function sizeOf(path: string): Promise<number | undefined> {
  return (await unlessAbsent(stat(path)))?.size;
}
