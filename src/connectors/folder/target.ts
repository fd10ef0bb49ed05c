import { access, constants, mkdir, rm, stat } from "node:fs/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { DocumentBatch } from "../../model/batch.js";
import type { ConnectorContext, Slice } from "../../model/connector.js";
import { explainDiskError } from "../../model/disk-errors.js";
import type { Sharing } from "../../model/sharing.js";
import type {
  ChunkOptions,
  ChunkWriter,
  Committed,
  Destination,
  FinishOptions,
  Gathering,
  Inspection,
  Target,
} from "../../model/target.js";
import { documentId } from "../../values/document-batch.js";
import { type OpenFiles, sizeOf, unlessAbsent } from "./disk.js";
import { bytesOf, type DocumentFile, type FileSet } from "./document-file.js";
import type { Seen } from "./join.js";
import { checkedId, contentKey } from "./line-keys.js";
import { LineMatcher, type Lines, type Matches } from "./line-matcher.js";
import { keepLines } from "./lines.js";
import { unmatched } from "./merge.js";
import { PartWriter } from "./part-writer.js";
import { isOnlyJoined, WorkArea } from "./work-area.js";

/** Keeps each destination in a file. Chunks are written as parts, which become the file once all are there. */
export class FileSetTarget implements Target {
  readonly identity: string;
  readonly durableWrites = false;
  readonly takesAnyDocument = true;
  readonly holdsRepeatedIds = true;
  readonly sharing: Sharing;
  readonly gathering: Gathering = {
    join: (destination, options) =>
      this.#changing(destination, (file) => {
        const { name } = destination;
        return this.#workArea(destination).gather(
          file,
          options,
          this.#replacing.has(name),
          this.#seenOf(name, options),
        );
      }),
    flush: (destination, { passId, chunk }) => this.#explained(() => this.#workArea(destination).flush(passId, chunk)),
  };
  readonly #fileSet: FileSet;
  readonly #scratchFolder: string;
  readonly #files: OpenFiles;
  /** Containers whose old file reads as empty, although it stays until the new one is whole. */
  readonly #replacing = new Set<string>();
  readonly #seen = new Map<string, Seen & { readonly passId: string }>();
  /** Files whose every line was counted as it was joined, which spares reading them again. */
  readonly #counted = new Map<string, { readonly mark: string | undefined; readonly lines: number }>();
  /** One file is rewritten at a time, which bounds memory and spare disk. Joining needs little of either. */
  readonly #rewrites = pLimit(1);
  /** By work name, so that no two changes to a file undo each other. */
  readonly #turns = new Map<string, LimitFunction>();

  constructor(fileSet: FileSet, files: OpenFiles, context: ConnectorContext) {
    this.identity = fileSet.identity;
    // A shared disk gives a folder the same number on each machine, wherever it is mounted.
    const fingerprint = async (): Promise<string> =>
      String((await unlessAbsent(stat(fileSet.workFolder, { bigint: true })))?.ino);
    this.sharing = { fingerprint, oneMachine: () => fileSet.oneMachine };
    this.#fileSet = fileSet;
    this.#scratchFolder = context.scratchFolder;
    this.#files = files;
  }

  inspect(destinations: readonly Destination[]): Promise<Inspection> {
    return this.#explained(async () => {
      this.#fileSet.expect(destinations);
      const occupied = new Set<string>();
      for (const destination of destinations) {
        if (await this.#withFile(destination, (file) => file.hasContent())) occupied.add(destination.name);
      }
      return { occupied, findings: [] };
    });
  }

  prepare(destinations: readonly Destination[], { replace }: { readonly replace: boolean }): Promise<void> {
    return this.#explained(async () => {
      this.#fileSet.expect(destinations);
      await mkdir(this.#fileSet.workFolder, { recursive: true });
      await access(this.#fileSet.workFolder, constants.W_OK);
      for (const destination of replace ? destinations : []) {
        await this.#workArea(destination).allowReplacing();
        this.#replacing.add(destination.name);
      }
    });
  }

  openChunk(destination: Destination, { passId, chunk, flushedLater = false }: ChunkOptions): Promise<ChunkWriter> {
    return this.#explained(async () => {
      const part = await this.#workArea(destination).placeForPart(passId, chunk);
      return PartWriter.open(this.#files, part, this.identity, !flushedLater);
    });
  }

  finish(destination: Destination, options: FinishOptions): Promise<ReadonlyMap<number, number>> {
    return this.#changing(destination, async (file) => {
      const { name } = destination;
      const seen = this.#seenOf(name, options);
      const afresh = this.#replacing.has(name);
      const finish = (): Promise<ReadonlyMap<number, number>> =>
        this.#workArea(destination).finish(file, options, afresh, seen);
      const skipped = await ((await isOnlyJoined(file, afresh)) ? finish() : this.#rewrites(finish));
      this.#replacing.delete(name);
      if (seen.bytes > 0 && seen.bytes === (await sizeOf(file.shown)))
        this.#counted.set(name, { mark: await file.mark(), lines: seen.lines });
      return skipped;
    });
  }

  tidy(destination: Destination): Promise<void> {
    return this.#inTurn(destination, () => this.#explained(() => this.#workArea(destination).clear()));
  }

  holdsChunks(destination: Destination, committed: Committed): Promise<boolean> {
    return this.#withFile(destination, (file) => this.#workArea(destination).holds(file, committed));
  }

  async count(destination: Destination): Promise<number> {
    if (this.#replacing.has(destination.name)) return 0;
    const counted = this.#counted.get(destination.name);
    return this.#withFile(destination, async (file) =>
      counted && counted.mark === (await file.mark()) ? counted.lines : file.count(),
    );
  }

  split(destination: Destination): Promise<Slice[]> {
    return this.#withFile(destination, (file) => file.split());
  }

  scan(destination: Destination, slice: Slice): AsyncIterable<DocumentBatch> {
    return this.#lines(destination, slice);
  }

  changeMark(destination: Destination): Promise<string | undefined> {
    return this.#withFile(destination, (file) => file.mark());
  }

  async *lookup(destination: Destination, ids: readonly string[]): AsyncIterable<DocumentBatch> {
    if (ids.length === 0) return;
    const wanted = new Set<string | undefined>(ids);
    for await (const batch of this.#lines(destination)) {
      const found = keepLines(
        batch,
        (line) => wanted.has(documentId(batch, line)) && wanted.has(checkedId(batch, line)),
      );
      // A copy, so that a caller who keeps a few lines does not keep all that was read with them.
      if (found.count > 0) yield { ...found, bytes: Buffer.from(found.bytes) };
    }
  }

  /** Lines are told apart by all their bytes: one may have no id, or share it with a line that is to stay. */
  async remove(destination: Destination, documents: Lines): Promise<void> {
    const matcher = new LineMatcher(this.#scratchFolder);
    try {
      if ((await matcher.want(documents, contentKey)) === 0) return;
      await this.#rewriting(destination, async (file) => {
        const matches = await matcher.match(this.#lines(destination), contentKey, { once: true });
        if (matches.count > 0) await this.#rewriteWithout(matches, file, this.#workArea(destination).rewritePath);
      });
    } finally {
      await matcher.dispose();
    }
  }

  close(): Promise<void> {
    return this.#files.closeAll();
  }

  async #rewriteWithout(matches: Matches, file: DocumentFile, draft: string): Promise<void> {
    const remaining = (): Lines => {
      matches.rewind();
      return unmatched(file.lines(), matches);
    };
    try {
      await mkdir(this.#fileSet.workFolder, { recursive: true });
      await this.#files.write(draft, bytesOf(file, remaining));
      await file.replaceWith(draft);
    } finally {
      await rm(draft, { force: true });
    }
  }

  async *#lines(destination: Destination, slice?: Slice): Lines {
    if (this.#replacing.has(destination.name)) return;
    const file = await this.#explained(() => this.#fileSet.fileOf(destination));
    try {
      yield* file.lines(slice);
    } catch (error) {
      throw this.#explain(error, file.shown);
    }
  }

  #rewriting<T>(destination: Destination, work: (file: DocumentFile) => Promise<T>): Promise<T> {
    return this.#changing(destination, (file) => this.#rewrites(work, file));
  }

  #changing<T>(destination: Destination, work: (file: DocumentFile) => Promise<T>): Promise<T> {
    return this.#inTurn(destination, () => this.#withFile(destination, work));
  }

  #inTurn<T>(destination: Destination, work: () => Promise<T>): Promise<T> {
    const name = this.#fileSet.workName(destination);
    const turn = this.#turns.get(name) ?? pLimit(1);
    this.#turns.set(name, turn);
    return turn(work);
  }

  async #withFile<T>(destination: Destination, work: (file: DocumentFile) => Promise<T>): Promise<T> {
    const file = await this.#explained(() => this.#fileSet.fileOf(destination));
    return this.#explained(() => work(file), file.shown);
  }

  #seenOf(name: string, { passId }: FinishOptions): Seen {
    const known = this.#seen.get(name);
    const seen = known?.passId === passId ? known : { passId, bytes: 0, lines: 0 };
    this.#seen.set(name, seen);
    return seen;
  }

  #workArea(destination: Destination): WorkArea {
    return new WorkArea(this.#files, this.#fileSet, destination, this.#scratchFolder);
  }

  async #explained<T>(work: () => Promise<T>, path = this.identity): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw this.#explain(error, path);
    }
  }

  #explain(error: unknown, path: string): unknown {
    // Closing takes files away from work that is under way.
    this.#files.throwIfStopped();
    return explainDiskError(error, path);
  }
}
