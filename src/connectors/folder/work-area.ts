import { mkdir, readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { RowferryError } from "../../model/errors.js";
import type { Committed, Destination, FinishOptions } from "../../model/target.js";
import { entriesOf, type OpenFiles, renameDurably, sizeOf, syncFolder, unlessAbsent } from "./disk.js";
import { bytesOf, type DocumentFile, type FileSet } from "./document-file.js";
import { nameDigest } from "./file-names.js";
import { joinParts, type JoinProgress, joinProgress, type Seen } from "./join.js";
import { linesOfParts, mergeParts, type Part } from "./merge.js";

type Chunk = FinishOptions["chunks"][number];
type Skipped = ReadonlyMap<number, number>;

const ENTRIES = ["replace", "rewrite", "passes"] as const;

/**
 * Written once the new file is whole: its name in the pass's folder, and what `finish` is to return. It outlives the
 * rename, so that a finished pass can be told from one whose parts were deleted while an older file lay there.
 */
interface Receipt {
  readonly whole: string;
  readonly size?: number;
  /** The mark of the file that it is to replace. */
  readonly replaces?: string;
  readonly skipped: readonly (readonly [job: number, count: number])[];
}

/**
 * The hidden entries beside one container's file: a folder of parts for each pass, and a mark while it is to be replaced.
 * Every step leaves them in a state from which `finish` can go on.
 */
export class WorkArea {
  readonly #files: OpenFiles;
  readonly #destination: Destination;
  readonly #folder: string;
  readonly #prefix: string;
  readonly #scratchFolder: string;

  constructor(files: OpenFiles, fileSet: FileSet, destination: Destination, scratchFolder: string) {
    this.#files = files;
    this.#destination = destination;
    this.#folder = fileSet.workFolder;
    this.#prefix = `.rowferry-${nameDigest(fileSet.workName(destination))}-`;
    this.#scratchFolder = scratchFolder;
  }

  /** For a copy of the file that is to take its place. */
  get rewritePath(): string {
    return this.#entry("rewrite");
  }

  async allowReplacing(): Promise<void> {
    await this.#files.write(this.#entry("replace"), []);
    await syncFolder(this.#folder);
  }

  async placeForPart(passId: string, chunk: Chunk): Promise<string> {
    await this.#makePassFolder(passId);
    return this.#partPath(passId, chunk);
  }

  /** Whether these chunks are still there: as parts, joined, or in the finished file. */
  async holds(file: DocumentFile, { passId, chunks, pending = [] }: Committed): Promise<boolean> {
    const receipt = await this.#receipt(passId);
    if (receipt !== undefined) {
      const size = await sizeOf(this.#wholePath(passId, receipt));
      return size === undefined ? isInPlace(file, receipt) : size === (receipt.size ?? size);
    }
    const { parts, progress } = await this.#survey({ passId, chunks: [...chunks, ...pending] });
    const needed = new Set(chunks.map((chunk) => this.#partPath(passId, chunk)));
    for (const { path } of parts.slice(progress.parts))
      if (needed.has(path) && !(await this.#isWhole(path))) return false;
    return true;
  }

  /** Joins the first parts ahead of `finish`, if that is all it would do with them. */
  async gather(file: DocumentFile, options: FinishOptions, afresh: boolean, seen: Seen): Promise<void> {
    if (!(await isOnlyJoined(file, afresh))) return;
    const { parts, progress, lost } = await this.#survey(options);
    if (lost !== undefined) throw vanished(file.shown, lost);
    const paths = parts.map(({ path }) => path);
    // The first is not copied, but renamed.
    if (progress.parts === 0) await this.#files.flush(paths[0]);
    await joinParts(this.#files, this.#passFolder(options.passId), paths, progress, seen);
  }

  /** A part that has gone was joined, which flushed its lines. If it has vanished, `finish` says so. */
  async flush(passId: string, chunk: Chunk): Promise<void> {
    await unlessAbsent(this.#files.flush(this.#partPath(passId, chunk)));
    await syncFolder(this.#passFolder(passId));
  }

  /** With `afresh`, the old file's lines count for nothing, whatever the kind of write. */
  async finish(file: DocumentFile, options: FinishOptions, afresh: boolean, seen: Seen): Promise<Skipped> {
    let receipt = await this.#receipt(options.passId);
    if (receipt === undefined) {
      const made = await this.#assemble(file, options, afresh, seen);
      receipt = { ...made, size: await sizeOf(this.#wholePath(options.passId, made)), replaces: await file.mark() };
      const path = this.#receiptPath(options.passId);
      await this.#files.write(`${path}.draft`, [Buffer.from(JSON.stringify(receipt))]);
      await renameDurably(`${path}.draft`, path);
    }
    const whole = this.#wholePath(options.passId, receipt);
    if ((await sizeOf(whole)) !== undefined) await file.replaceWith(whole);
    else if (!(await isInPlace(file, receipt))) throw vanished(file.shown, whole);
    return new Map(receipt.skipped);
  }

  /** Removes the receipt, and what abandoned passes left. */
  async clear(): Promise<void> {
    for (const name of ENTRIES) await rm(this.#entry(name), { recursive: true, force: true, maxRetries: 5 });
  }

  async #receipt(passId: string): Promise<Receipt | undefined> {
    const text = await unlessAbsent(readFile(this.#receiptPath(passId), "utf8"));
    // One that was cut short proves nothing.
    return text?.endsWith("}") ? (JSON.parse(text) as Receipt) : undefined;
  }

  async #isWhole(part: string): Promise<boolean> {
    const size = await sizeOf(part);
    if (size === undefined || size === 0) return size === 0;
    const file = await this.#files.open(part, "r");
    const { buffer } = await file.read(Buffer.alloc(1), 0, 1, size - 1).finally(() => this.#files.close(file));
    return buffer.toString() === "\n";
  }

  async #survey({ passId, chunks }: Committed): Promise<{ parts: Part[]; progress: JoinProgress; lost?: string }> {
    const pass = this.#passFolder(passId);
    const parts = chunks
      .toSorted((a, b) => a[0] - b[0] || a[1] - b[1])
      .map((chunk) => ({ path: this.#partPath(passId, chunk), job: chunk[0] }));
    const progress = await joinProgress(pass);
    const present = new Set(await entriesOf(pass));
    const lost = parts.slice(progress.parts).find(({ path }) => !present.has(basename(path)));
    return { parts, progress, lost: lost?.path };
  }

  async #assemble(
    file: DocumentFile,
    { passId, kind, chunks }: FinishOptions,
    afresh: boolean,
    seen: Seen,
  ): Promise<Receipt> {
    const pass = this.#passFolder(passId);
    const { parts, progress, lost } = await this.#survey({ passId, chunks });
    if (lost !== undefined) throw vanished(file.shown, lost);

    const occupied = !afresh && (await file.hasContent());
    // Parts that are half joined can no longer be merged.
    const merging = occupied && kind !== "create" && progress.parts === 0;
    if (occupied && !merging && (await sizeOf(this.#entry("replace"))) === undefined) {
      throw new RowferryError("target", `${file.shown} was written by something else while this run was under way.`, {
        hint: "Move that file away and run the same command again.",
      });
    }
    await this.#makePassFolder(passId);
    if (!merging && parts.length > 0 && file.encode === undefined) {
      const paths = parts.map(({ path }) => path);
      return { whole: basename(await joinParts(this.#files, pass, paths, progress, seen)), skipped: [] };
    }
    const output = join(pass, "whole");
    if (!merging) {
      await this.#files.write(
        output,
        bytesOf(file, () => linesOfParts(this.#files, parts)),
      );
      return { whole: basename(output), skipped: [] };
    }
    const merge = { kind, destination: this.#destination, file, parts, output, scratchFolder: this.#scratchFolder };
    return { whole: basename(output), skipped: [...(await mergeParts(this.#files, merge))] };
  }

  async #makePassFolder(passId: string): Promise<void> {
    const made = await mkdir(this.#passFolder(passId), { recursive: true, mode: 0o700 });
    if (made !== undefined) await Promise.all([this.#entry("passes"), this.#folder].map(syncFolder));
  }

  #entry(name: (typeof ENTRIES)[number]): string {
    return join(this.#folder, this.#prefix + name);
  }

  #passFolder(passId: string): string {
    return join(this.#entry("passes"), passId);
  }

  #receiptPath(passId: string): string {
    return join(this.#passFolder(passId), "receipt");
  }

  #wholePath(passId: string, { whole }: Receipt): string {
    return join(this.#passFolder(passId), basename(whole));
  }

  #partPath(passId: string, [job, slice]: Chunk): string {
    return join(this.#passFolder(passId), `${job}-${slice}.part`);
  }
}

/** Whether the new file, which has left the pass's folder, went where it belongs. */
async function isInPlace(file: DocumentFile, { replaces }: Receipt): Promise<boolean> {
  const mark = await file.mark();
  return mark !== undefined && mark !== replaces;
}

/** Whether the parts, end to end, are the new file. */
export async function isOnlyJoined(file: DocumentFile, afresh: boolean): Promise<boolean> {
  return file.encode === undefined && (afresh || !(await file.hasContent()));
}

function vanished(file: string, part: string): RowferryError {
  return new RowferryError("target", `${file} cannot be finished: ${part} was written earlier and has vanished.`, {
    hint: "Run the same command again, and leave the hidden .rowferry-* folders in place until it ends.",
  });
}
