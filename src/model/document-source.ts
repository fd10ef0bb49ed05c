import type { ShapedBatch } from "./batch.js";
import type { Connector, Json, Slice } from "./connector.js";
import type { Finding } from "./events.js";
import type { SqlType } from "./schema.js";

/** A property whose type is known. Its values have the JSON form of that SQL type, or are numbers where that form is a string of digits. */
export interface KnownField {
  readonly path: readonly string[];
  readonly type: SqlType;
  readonly nullable: boolean;
}

/** A container, a collection, an index, or the files that one address names. */
export interface Collection {
  readonly name: string;
  /**
   * - `unique`: every document has an `id` that is text, and no two share one.
   * - `unique-in-partition`: the same, but only among documents with equal values at `partitionKey`.
   * - `unknown`: anything goes. Such a collection is read once, without slices, into files from which it is loaded.
   */
  readonly ids: "unique" | "unique-in-partition" | "unknown";
  /** A new container gets it too, unless the plan names another. */
  readonly partitionKey?: readonly string[];
  /** What else a copy should have, such as an indexing policy. Only a target of the same dialect understands it. */
  readonly blueprint?: Json;
  /** Every property, in order, where the source has a schema. */
  readonly fields?: readonly KnownField[];
  /** Its format, like CSV, has no sure way to tell empty text from no value. */
  readonly blanksMayBeNull?: boolean;
  readonly estimatedDocuments?: number;
  readonly estimatedBytes?: number;
}

/** What the plan asks of a collection. */
export interface DocumentRequest {
  /** In the source's own language. Without a slice, an unchanged source gives the same documents for it in any order. */
  readonly query?: string;
  /** The target's. A source of the same dialect marks each value with its own type, so that the copy has that type too. */
  readonly dialect?: string;
}

export interface DocumentSelection extends DocumentRequest {
  readonly collection: Collection;
}

/** Names a document in its source. */
export interface DocumentKey {
  readonly id: string;
  /** Only its source understands it. Unset: every document with this id. */
  readonly partition?: string;
}

/** Names the documents that were written. It need not show deletes. Only its source understands a position. */
export interface DocumentChanges {
  /** Whether the selection gives stored documents, each judged by itself. The feed is asked of no other. */
  follows(selection: DocumentSelection): boolean;
  /** A position after every write that has been acknowledged. */
  head(selection: DocumentSelection): Promise<string>;
  /** The keys of all documents written after `from` and up to `to`, and perhaps of others. */
  keys(selection: DocumentSelection, from: string, to: string): AsyncIterable<DocumentKey[]>;
  /** Whether the writes after this position can no longer be read. */
  lost(selection: DocumentSelection, position: string): Promise<boolean>;
  /** Slices for `read` that give those documents with these keys that a selection has now. */
  slicesOf(keys: readonly DocumentKey[]): Slice[];
  /** A cheap mark that differs after a delete. Undefined where the source cannot tell. */
  mark(selection: DocumentSelection): Promise<string | undefined>;
}

/** Failures are `RowferryError`s. The caller retries a transient one by reading the slice again. */
export interface DocumentSource extends Connector {
  readonly gives: "documents";
  /** How many reads are worth running at once. */
  readonly concurrency: number;
  /** A digest of a source that cannot change in place, such as a file: another value means that it was replaced. */
  readonly contentDigest?: string;
  /** Its numbers are doubles, so a target of doubles rounds none. */
  readonly holdsDoubles?: boolean;
  /** With it, `sync` can follow the source. */
  readonly changes?: DocumentChanges;
  /** Cheap: it reads no documents. */
  names(): Promise<string[]>;
  /** The collection as this request will give it: a query may change its ids and fields. */
  describe(name: string, request: DocumentRequest): Promise<Collection>;
  /** A query with which a user can count these documents, where one does. */
  countQuery?(selection: DocumentSelection): string | undefined;
  /** What would make a copy wrong or fail. */
  check?(selections: readonly DocumentSelection[]): Promise<Finding[]>;
  /** Slices that together hold each document once, of about `documentsPerSlice` where the source can choose. */
  split(selection: DocumentSelection, documentsPerSlice: number): Promise<Slice[]>;
  /**
   * Batches of up to about 256 KB, read no faster than they are taken. Without a slice, all documents. The caller may stop early.
   * A document is a valid JSON object in UTF-8, with no white space between tokens. What cannot become one is rejected
   * with its place and its text.
   */
  read(selection: DocumentSelection, slice?: Slice): AsyncIterable<ShapedBatch>;
}
