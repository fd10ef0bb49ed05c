import type { DocumentBatch, Rejection } from "./batch.js";
import type { Connector, Json, Slice } from "./connector.js";
import type { KnownField } from "./document-source.js";
import type { Finding } from "./events.js";
import type { AccountSurvey } from "./evidence.js";
import type { ChangeFeed, SteadyState } from "./going-live.js";
import type { Indexing, Steady, Throughput } from "./plan.js";
import type { TableTarget } from "./table-target.js";

/** A container, the file that stands for one, or a table. */
export interface Destination {
  readonly name: string;
  /** Paths such as `/address/postalCode`. Unset: an existing container's own, else `/id`. */
  readonly partitionKey?: readonly string[];
  /** Paths whose value follows from the id. Under any other key a document can move between partitions. */
  readonly stablePaths: readonly string[];
  /** Every path that the documents can have, where that is known: an existing container's key must be among them. */
  readonly knownPaths?: readonly string[];
  /** Every property but `id` and our metadata, in order, where the source has a schema. */
  readonly fields?: readonly KnownField[];
  /** Documents may share an id. They are then told apart by `partitionKey`, and none replaces one in another partition. */
  readonly idsRepeat?: boolean;
  /** Documents may lack an id, and are not told apart: `insert` appends them, and nothing looks them up. */
  readonly withoutIds?: boolean;
  /** The source collection's own. */
  readonly blueprint?: Json;
  /** A new container gets none of the blueprint's policies and scripts. */
  readonly documentsOnly?: boolean;
  readonly throughput?: Throughput;
  readonly indexing?: Indexing;
  /** What the cut-over changes those two to. */
  readonly steady?: Steady;
  /** The documents carry a `ttl`, which acts only where the container has time to live on. */
  readonly expires: boolean;
  /** Destinations that must be loaded before this one. */
  readonly after?: readonly string[];
  readonly estimatedDocuments: number;
  readonly estimatedBytes: number;
}

export interface Inspection {
  /** Names of the destinations that hold documents. */
  readonly occupied: ReadonlySet<string>;
  /** Names of those that do not exist, where an empty one is worth having. */
  readonly absent?: ReadonlySet<string>;
  readonly findings: readonly Finding[];
  /** Where the target charges: what `prepare` would add to the bill, and sentences on cost, duration and going faster. */
  readonly cost?: { readonly dollarsPerHour: number; readonly summary: readonly string[] };
}

/**
 * - `create`: a first load. Nothing but this run's own earlier attempt can be in the way, and that counts as written.
 * - `insert`: a document whose id is there already, in any partition, is left alone.
 * - `upsert`: afterwards the id is there once, with this content.
 */
export type WriteKind = "create" | "insert" | "upsert";

export interface ChunkOptions {
  /** Unique among all passes of all runs, and the same after a restart. Safe in a file name. */
  readonly passId: string;
  /** Unique within the pass, and the same after a restart. A file keeps its chunks in this order. */
  readonly chunk: readonly [job: number, slice: number];
  readonly kind: WriteKind;
  /** An earlier attempt may have written some of this chunk, perhaps with older values. */
  readonly replay: boolean;
  /** `commit` need not outlast a power cut, since `Gathering.flush` follows on this machine. */
  readonly flushedLater?: boolean;
}

/** Documents not listed or counted here were written. */
export interface WriteOutcome {
  readonly rejected: readonly Rejection[];
  /** Left alone by `insert`. */
  readonly skipped: number;
  readonly requestUnits: number;
}

export interface ChunkWriter<Batch = DocumentBatch> {
  /** Set if an earlier attempt did commit: the record that it saved in the ledger. Nothing may be written then. */
  readonly committed?: Json;
  /** When a write is done with the bytes of its batch, which the caller may then fill again. Unset: no promise. */
  readonly freesBytes?: "at-once" | "once-settled";
  /** Settles once the target has answered for every document. Callers do not wait for one write before the next. */
  write(batch: Batch): Promise<WriteOutcome>;
  /** Where a ledger keeps rejections: saves with the chunk these that the source made. */
  noteRejected?(rejected: readonly Rejection[]): void;
  /** Back-pressure: awaited before each write. */
  ready(): Promise<void>;
  /** Called when every write has settled. Afterwards the chunk survives a power cut, as does `record` in a ledger. */
  commit(record?: object): Promise<void>;
  /** Drops what is not yet sent, and resolves when nothing of this chunk is in flight. Unsettled writes reject. */
  abort(): Promise<void>;
}

export interface FinishOptions {
  readonly passId: string;
  readonly kind: WriteKind;
  /** The chunks that were committed, so that a target which keeps parts can tell that none was lost. */
  readonly chunks: readonly (readonly [job: number, slice: number])[];
}

export interface Committed extends Omit<FinishOptions, "kind"> {
  /** The destination's other chunks. Some may have been joined just before a crash. */
  readonly pending?: FinishOptions["chunks"];
}

/** For a target that joins its chunks in order. It then gets them in that order. */
export interface Gathering {
  /** Is told of the first few committed chunks while later ones are being written. That leaves `finish` less to do. */
  join(destination: Destination, options: FinishOptions): Promise<void>;
  /** Afterwards the chunk survives a power cut, whether it was joined or not. */
  flush(destination: Destination, options: Pick<ChunkOptions, "passId" | "chunk">): Promise<void>;
}

export interface ScannedBatch extends DocumentBatch {
  /** What is left of the slice after this batch, where a long scan can go on from here after a restart. */
  readonly rest?: Slice;
  readonly requestUnits?: number;
}

/** Where embedded rows lie in a document, and the properties that tell them apart. */
export interface Nesting {
  readonly path: readonly { readonly name: string; readonly form: "array" | "object" }[];
  readonly properties: readonly string[];
}

/** What a target does whether it takes documents or rows. An absent destination reads as empty. */
export interface TargetBase extends Connector {
  /** How many destinations may be counted or finished at once, where that is only to wait for a server. */
  readonly destinationsAtOnce?: number;
  /** Changes nothing. With `replace`, it judges the destinations as they would be made anew. */
  inspect(destinations: readonly Destination[], options: { readonly replace: boolean }): Promise<Inspection>;
  /** Creates what is absent. With `replace`, it first removes these destinations' documents. Harmless to repeat. */
  prepare(destinations: readonly Destination[], options: { readonly replace: boolean }): Promise<void>;
  /**
   * Called once all of a destination's chunks are committed, and perhaps again after a restart.
   * Returns, per job, the documents that `insert` turned out to skip but that `write` could not yet count.
   */
  finish(destination: Destination, options: FinishOptions): Promise<ReadonlyMap<number, number>>;
  count(destination: Destination): Promise<number>;
  /** Slices that together hold each document once. They stay valid after a restart or a partition split. */
  split(destination: Destination): Promise<Slice[]>;
}

/** A target of documents retries by itself. An error that it throws is a `RowferryError`, and ends the run. */
export interface Target extends TargetBase {
  /** Set where these documents are only a view of tables. Writes then go there, as rows, and not to `openChunk`. */
  readonly rows?: TableTarget;
  /** Whether a settled write survives a restart before its chunk is committed. */
  readonly durableWrites: boolean;
  /** It keeps each number as a double, and may give 0.1 back as 0.10000000000000001. */
  readonly holdsDoubles?: boolean;
  /** It overwrites `_ts`, `_etag` and the like in what it is sent. */
  readonly setsSystemProperties?: boolean;
  /** Names its own spelling of typed values and blueprints, for a source of the same kind. */
  readonly dialect?: string;
  /** It honours `Destination.idsRepeat`. A target with `partitionKeyOf` does so anyway. */
  readonly holdsRepeatedIds?: boolean;
  /** It can hold documents without ids. */
  readonly takesAnyDocument?: boolean;
  /** The size that it holds, where that is not the limit of Cosmos DB. */
  readonly maxDocumentBytes?: number;
  /**
   * For a target that holds less than JSON can tell apart, such as CSV: what `scan` must give for these documents, in the
   * same order. Verify compares with that. It may blur spelling, and never a value: that is a rejection by `write`.
   */
  expected?(destination: Destination, documents: DocumentBatch): DocumentBatch | Promise<DocumentBatch>;
  /** The partition key that the destination has now, if it exists and has one. */
  partitionKeyOf?(name: string): Promise<readonly string[] | undefined>;
  /** Waits while the destination has work enough, so that the source is not kept waiting in mid-read. */
  openChunk(destination: Destination, options: ChunkOptions): Promise<ChunkWriter>;
  readonly gathering?: Gathering;
  /** Removes what was kept so that `finish` could be repeated. Called once its result is recorded. Harmless to repeat. */
  tidy?(destination: Destination): Promise<void>;
  /** For a target that keeps parts until `finish`: whether those of these committed chunks are still there. */
  holdsChunks?(destination: Destination, options: Committed): Promise<boolean>;

  /** With `keysOnly`, a document may hold just what `remove` needs. */
  scan(destination: Destination, slice: Slice, options?: { readonly keysOnly?: boolean }): AsyncIterable<ScannedBatch>;
  /** A cheap mark that differs after any write to the destination. Undefined where the target cannot be sure of that. */
  changeMark?(destination: Destination): Promise<string | undefined>;
  /** Every document with one of these ids, in whatever partition. */
  lookup(destination: Destination, ids: readonly string[]): AsyncIterable<DocumentBatch>;
  /** At least the ids of the documents that embed a row with one of these keys. Undefined where only a scan can tell. */
  holding?(
    destination: Destination,
    nesting: Nesting,
    keys: readonly (readonly Json[])[],
  ): AsyncIterable<DocumentBatch> | undefined;
  /** Deletes documents that `scan` or `lookup` gave. One that is gone already is no error. */
  remove(destination: Destination, documents: AsyncIterable<DocumentBatch>): Promise<void>;
  /** A query with which a user can count the documents whose id has this prefix, where the target takes one. */
  countQuery?(destination: Destination, idPrefix: string): string | undefined;
  /** Where throughput is paid for: the account as it is. Changes nothing. */
  survey?(): Promise<AccountSurvey>;
  readonly steady?: SteadyState;
  /** Of any container, whether a plan names it or not. */
  changeFeed?(name: string): Promise<ChangeFeed>;
}
