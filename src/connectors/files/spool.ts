import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { ConnectorContext } from "../../model/connector.js";
import type { StoredFile } from "./place.js";
import { LocalPlace } from "./places/local.js";

/** Copies files that can be read only from their start to the disk, for a format that seeks. */
export class Spool {
  readonly #folder: string;
  readonly #disk: LocalPlace;
  readonly #copies = new Map<string, Promise<StoredFile>>();

  constructor({ scratchFolder, signal }: ConnectorContext) {
    this.#folder = scratchFolder;
    this.#disk = new LocalPlace(scratchFolder, signal);
  }

  async seekable(file: StoredFile): Promise<StoredFile> {
    if (file.size !== undefined) return file;
    const key = `${file.version} ${file.shown}`;
    const copy = this.#copies.get(key) ?? this.#copy(file);
    this.#copies.set(key, copy);
    return copy.catch((error: unknown) => {
      this.#copies.delete(key);
      throw error;
    });
  }

  close(): Promise<void> {
    return this.#disk.close();
  }

  async #copy(file: StoredFile): Promise<StoredFile> {
    const path = join(this.#folder, `file-${randomUUID()}`);
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await this.#disk.write(path, file.read());
    const { size, read } = (await this.#disk.file(path)) as StoredFile;
    const whyCopied = "it has to be unpacked to the disk first";
    return { path: file.path, shown: file.shown, version: file.version, size, whyCopied, read };
  }
}
