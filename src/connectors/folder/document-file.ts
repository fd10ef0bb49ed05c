import { stat } from "node:fs/promises";
import type { Slice } from "../../model/connector.js";
import type { Destination } from "../../model/target.js";
import { type OpenFiles, renameDurably, sizeOf, unlessAbsent } from "./disk.js";
import type { Lines } from "./line-matcher.js";
import { type ByteRange, hasContent, readLines } from "./lines.js";

const SLICE_BYTES = 32 * 1024 * 1024;

/** The file that holds one destination's documents. An absent one reads as empty. */
export interface DocumentFile {
  readonly shown: string;
  /** Differs after any write. Undefined where the file is absent. */
  mark(): Promise<string | undefined>;
  hasContent(): Promise<boolean>;
  count(): Promise<number>;
  split(): Promise<Slice[]>;
  lines(slice?: Slice): Lines;
  /** Unset where the file is the lines themselves, so that parts need only be joined. */
  encode?(documents: () => Lines): AsyncIterable<Buffer>;
  /** Puts a whole draft in the file's place, and uses the draft up. */
  replaceWith(draft: string): Promise<void>;
}

/** Which file each destination has. */
export interface FileSet {
  readonly identity: string;
  /** Holds unfinished work, on this machine. */
  readonly workFolder: string;
  /** Why no other machine can reach that folder, if none can. */
  readonly oneMachine?: string;
  /** Tells a destination's work from all other in that folder. */
  workName(destination: Destination): string;
  /** Is told of all the destinations before any is written. */
  expect(destinations: readonly Destination[]): void;
  fileOf(destination: Destination): Promise<DocumentFile>;
}

export function bytesOf(file: DocumentFile, documents: () => Lines): AsyncIterable<Buffer> {
  return file.encode?.(documents) ?? lineBytes(documents());
}

export async function* lineBytes(lines: Lines): AsyncIterable<Buffer> {
  for await (const { bytes } of lines) yield bytes;
}

/** JSON Lines on this machine. */
export class LinesFile implements DocumentFile {
  readonly shown: string;
  readonly #files: OpenFiles;

  constructor(files: OpenFiles, path: string) {
    this.shown = path;
    this.#files = files;
  }

  async mark(): Promise<string | undefined> {
    const file = await unlessAbsent(stat(this.shown, { bigint: true }));
    return file && [file.ino, file.size, file.mtimeNs, file.ctimeNs].join();
  }

  hasContent(): Promise<boolean> {
    return hasContent(this.#files, this.shown);
  }

  async count(): Promise<number> {
    let count = 0;
    for await (const batch of this.lines()) count += batch.count;
    return count;
  }

  async split(): Promise<Slice[]> {
    const size = (await sizeOf(this.shown)) ?? 0;
    const slices: Slice[] = [];
    let start = 0;
    for (; start + SLICE_BYTES < size; start += SLICE_BYTES) {
      slices.push({ bounds: { start, end: start + SLICE_BYTES } });
    }
    return [...slices, { bounds: { start } }];
  }

  lines(slice?: Slice): Lines {
    return readLines(this.#files, this.shown, slice?.bounds as unknown as ByteRange | undefined);
  }

  replaceWith(draft: string): Promise<void> {
    return renameDurably(draft, this.shown);
  }
}
