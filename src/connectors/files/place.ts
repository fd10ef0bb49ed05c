import type { Role } from "../../model/connection-form.js";
import type { ConnectorContext } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";

/** From `start` up to, but without, `end`. */
export interface ByteSpan {
  readonly start: number;
  readonly end: number;
}

export interface StoredFile {
  /** Within its place, with `/` between folders. */
  readonly path: string;
  /** As messages show it. Holds no secret. */
  readonly shown: string;
  /** Unknown where the file can be read only from its start. */
  readonly size?: number;
  /** Differs once the content does. */
  readonly version: string;
  /** Set where this is a copy that only this thread has: why it had to be made. */
  readonly whyCopied?: string;
  /** May be called again and again, with a span only if `size` is known. Each piece is the caller's to keep or change. */
  read(span?: ByteSpan): AsyncIterable<Buffer>;
}

/** Where files lie: a disk, a web server, a Blob container, a bucket. Failures are `RowferryError`s. */
export interface Place {
  /** What the address names here: a file, a folder or a pattern. Decoded, with `/` between folders. */
  readonly path: string;
  /** Paths are those of this machine, so unfinished work can be kept beside a file. */
  readonly local?: boolean;
  /** What is written here is gone: it cannot be read back, and each run writes it anew. */
  readonly writeOnly?: boolean;
  /** The full address of a path, the same however it was spelt. Holds no secret. */
  show(path: string): string;
  /** Undefined if there is none, or if it is a folder. */
  file(path: string): Promise<StoredFile | undefined>;
  /** The files of a folder, in any order. `folder` is empty or ends in `/`. Without this, `path` is never a pattern. */
  list?(folder: string, options: { readonly deep: boolean }): AsyncIterable<StoredFile>;
  /** Readers see the old file or the whole new one, never a part. */
  write?(path: string, pieces: AsyncIterable<Buffer>): Promise<void>;
  close(): Promise<void>;
}

export type OpenPlace = (address: string, role: Role, context: ConnectorContext) => Promise<Place>;

export function changed(shown: string): RowferryError {
  return new RowferryError("source", `${shown} changed while it was being read.`, {
    hint: "Run the same command again once it is complete.",
  });
}
