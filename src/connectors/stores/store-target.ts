import pLimit from "p-limit";
import type { DocumentBatch, Rejection } from "../../model/batch.js";
import type { Connector, ConnectorContext, Slice } from "../../model/connector.js";
import { RowferryError, ValueError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import type { Sharing } from "../../model/sharing.js";
import type { ChunkOptions, ChunkWriter, Destination, Inspection, Target, WriteOutcome } from "../../model/target.js";
import { DocumentBatchBuilder, documentId, documentText } from "../../values/document-batch.js";
import { shapedBatches } from "./reading.js";
import { SERIAL_BYTES, Serials } from "./serials.js";
import { type Entry, ShelfDocuments } from "./shelf-documents.js";
import { ShelfWriter } from "./shelf-writer.js";
import type { Shelf, Stored } from "./shelf.js";

/** For all threads together. Unless a store has a cap of its own, each takes one connection. */
const BATCHES_IN_FLIGHT = 12;

export interface Store extends Connector {
  readonly dialect: string;
  /** Of a document as JSON. Its shelf knows the real limit. */
  readonly maxDocumentBytes: number;
  shelf(destination: Destination): Promise<Shelf>;
}

interface Opened {
  readonly documents: ShelfDocuments;
  readonly writer: ShelfWriter;
  readonly shelf: Shelf;
}

/** The target of any store that keeps documents by key. */
export class StoreTarget implements Target {
  readonly durableWrites = true;
  readonly takesAnyDocument = true;
  readonly holdsRepeatedIds = true;
  readonly identity: string;
  readonly sharing: Sharing;
  readonly dialect: string;
  readonly maxDocumentBytes: number;
  readonly #store: Store;
  readonly #context: ConnectorContext;
  readonly #opened = new WeakMap<Destination, Promise<Opened>>();
  readonly #inFlight = new Set<Promise<unknown>>();
  #mostInFlight = BATCHES_IN_FLIGHT;

  constructor(store: Store, context: ConnectorContext) {
    this.identity = store.identity;
    const connections = store.sharing?.connections ?? BATCHES_IN_FLIGHT;
    this.sharing = {
      connections,
      keepTo: (share) => {
        this.#mostInFlight = Math.ceil((BATCHES_IN_FLIGHT * share.connections) / connections);
        return store.sharing?.keepTo?.(share);
      },
    };
    this.dialect = store.dialect;
    this.maxDocumentBytes = store.maxDocumentBytes;
    this.#store = store;
    this.#context = context;
  }

  #open(destination: Destination): Promise<Opened> {
    const opened =
      this.#opened.get(destination) ??
      this.#store.shelf(destination).then((shelf) => {
        const documents = new ShelfDocuments(shelf, destination);
        return { shelf, documents, writer: new ShelfWriter(documents, this.#context) };
      });
    this.#opened.set(destination, opened);
    return opened;
  }

  async inspect(destinations: readonly Destination[]): Promise<Inspection> {
    const [occupied, absent] = [new Set<string>(), new Set<string>()];
    const owners = new Map<string, string>();
    const findings = await pLimit(8).map(destinations, async (destination): Promise<Finding[]> => {
      const { shelf } = await this.#open(destination);
      const owner = owners.get(shelf.name.toLowerCase());
      owners.set(shelf.name.toLowerCase(), destination.name);
      if (owner !== undefined) {
        const message = `${owner} and ${destination.name} would both be called ${shelf.name}.`;
        return [{ severity: "blocking", code: "name-clash", message, remedy: "Give one another name in the plan." }];
      }
      const state = await shelf.state();
      if (state !== "empty") (state === "absent" ? absent : occupied).add(destination.name);
      return shelf.check(state === "absent");
    });
    return { occupied, absent, findings: findings.flat() };
  }

  async prepare(destinations: readonly Destination[], { replace }: { readonly replace: boolean }): Promise<void> {
    await pLimit(8).map(destinations, async (destination) => {
      const { shelf } = await this.#open(destination);
      const state = await shelf.state();
      if (state === "absent") await shelf.create();
      else if (state === "occupied" && replace) await shelf.clear();
    });
  }

  async openChunk(destination: Destination, options: ChunkOptions): Promise<ChunkWriter> {
    const opened = await this.#open(destination);
    const ready = async (): Promise<void> => {
      while (this.#inFlight.size >= this.#mostInFlight) await Promise.race(this.#inFlight);
    };
    const own = new Set<Promise<unknown>>();
    const serials = new Serials(options);
    let aborted = false;
    await ready();
    return {
      ready,
      write: async (batch) => {
        if (aborted) throw new RowferryError("cancelled", "The chunk was given up.");
        const outcome = write(opened, batch, options, serials.of(batch));
        const settled: Promise<unknown> = outcome
          .catch(() => undefined)
          .then(() => [own.delete(settled), this.#inFlight.delete(settled)]);
        own.add(settled);
        this.#inFlight.add(settled);
        return outcome;
      },
      // Only this copy knows what it has sent, and it is not asked to finish.
      commit: async () => (this.#context.isCopy ? opened.shelf.finish?.() : undefined),
      async abort() {
        aborted = true;
        await Promise.all(own);
      },
    };
  }

  async finish(destination: Destination): Promise<ReadonlyMap<number, number>> {
    await (await this.#open(destination)).shelf.finish?.();
    return new Map();
  }

  /** A document that would be rejected is given as it is: nothing in the store can equal it. */
  async expected(destination: Destination, batch: DocumentBatch): Promise<DocumentBatch> {
    const { documents } = await this.#open(destination);
    const builder = new DocumentBatchBuilder(batch.bytes.length);
    for (let index = 0; index < batch.count; index++) {
      const text = documentText(batch, index);
      try {
        builder.addText(documents.expectedText(documents.entry(text, () => Buffer.alloc(SERIAL_BYTES))));
      } catch (error) {
        if (!(error instanceof ValueError)) throw error;
        builder.addText(text);
      }
    }
    return builder.take();
  }

  async count(destination: Destination): Promise<number> {
    return (await this.#open(destination)).shelf.count();
  }

  async split(destination: Destination): Promise<Slice[]> {
    return (await this.#open(destination)).shelf.split();
  }

  async *scan(destination: Destination, slice: Slice, { keysOnly = false } = {}): AsyncIterable<DocumentBatch> {
    const { shelf, documents } = await this.#open(destination);
    yield* batchesOf(documents, shelf.scan(slice, keysOnly));
  }

  async *lookup(destination: Destination, ids: readonly string[]): AsyncIterable<DocumentBatch> {
    const { documents } = await this.#open(destination);
    yield* batchesOf(documents, documents.lookup(ids));
  }

  async remove(destination: Destination, batches: AsyncIterable<DocumentBatch>): Promise<void> {
    const { shelf, documents } = await this.#open(destination);
    for await (const batch of batches) {
      const keys = Array.from({ length: batch.count }, (_, index) => documents.keyIn(documentText(batch, index)) ?? []);
      if (batch.count > 0) await shelf.delete([...new Set(keys.flat())]);
    }
  }

  close(): Promise<void> {
    return this.#store.close();
  }
}

async function write(
  { documents, writer }: Opened,
  batch: DocumentBatch,
  { kind, replay }: ChunkOptions,
  serial: (index: number) => Buffer,
): Promise<WriteOutcome> {
  const indexes = new Map<Entry, number>();
  const rejected: Rejection[] = [];
  const reject = (index: number, reason: string): void => {
    const id = documentId(batch, index);
    rejected.push(id === undefined ? { reason, text: documentText(batch, index) } : { id, reason });
  };
  for (let index = 0; index < batch.count; index++) {
    try {
      indexes.set(
        documents.entry(documentText(batch, index), () => serial(index)),
        index,
      );
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      reject(index, error.message);
    }
  }
  let skipped = 0;
  for (const [entry, answer] of await writer.write([...indexes.keys()], kind, replay)) {
    if (typeof answer === "object") reject(indexes.get(entry) ?? 0, answer.reason);
    else skipped++;
  }
  return { rejected, skipped, requestUnits: 0 };
}

async function* batchesOf(documents: ShelfDocuments, pages: AsyncIterable<Stored[]>): AsyncIterable<DocumentBatch> {
  for await (const batch of shapedBatches(pages, (stored) => documents.text(stored))) yield batch.documents;
}
