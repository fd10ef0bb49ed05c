import type { DocumentBatch, ShapedBatch } from "../../model/batch.js";
import type { ConnectorContext } from "../../model/connector.js";
import type { KnownField } from "../../model/document-source.js";
import type { SourceSettings, TargetSettings } from "../../model/plan.js";
import type { Destination } from "../../model/target.js";
import type { StoredFile } from "./place.js";
import type { Span } from "./spans.js";

/** Reads the files of one collection. */
export interface Decoder {
  readonly fields?: readonly KnownField[];
  readonly estimatedDocuments?: number;
  /** The documents of one of those files, or of a span of it, as `DocumentSource.read` gives them. */
  decode(file: StoredFile, span?: Span): AsyncIterable<ShapedBatch>;
  /** Why the file can only be read as a whole, if that is so. Cheap. */
  whyWhole(file: StoredFile): Promise<string | undefined>;
  /** For any other: spans that together hold each document once, in order. None, where it is best left whole. */
  cut(file: StoredFile): Promise<readonly Span[]>;
}

/** Writes the file of one destination. */
export interface Encoder {
  /** The whole file. Each call of `documents` starts them again. On a merge, some of them came from `readBack`. */
  encode(documents: () => AsyncIterable<DocumentBatch>): AsyncIterable<Buffer>;
  /** Every document of a file that is in the target. It fails on one that cannot be read, which a rewrite would lose. */
  readBack(file: StoredFile): AsyncIterable<DocumentBatch>;
  /** What `readBack` gives for these documents, where that is not the same JSON. `file` finds the one in the target. */
  expected?(
    documents: DocumentBatch,
    file: () => Promise<StoredFile | undefined>,
  ): DocumentBatch | Promise<DocumentBatch>;
  /** Changes new documents as the settings ask, and leaves alone those that the file has. */
  adapt?(documents: DocumentBatch): DocumentBatch;
  /** Why the format cannot hold this document, if it cannot. It is then rejected, and never reaches `encode`. */
  refusal?(documents: DocumentBatch, index: number): string | undefined;
}

/** A format sees files without their compression. */
export interface Format {
  /** It needs `size` and reads of spans. A file that has neither is first copied to the disk. */
  readonly seeks?: boolean;
  /** `key` names these files, for `learnOnce`. */
  decoder(
    files: readonly StoredFile[],
    settings: SourceSettings,
    context: ConnectorContext,
    key: string,
  ): Promise<Decoder>;
  encoder(destination: Destination, settings: TargetSettings, context: ConnectorContext): Encoder;
}
