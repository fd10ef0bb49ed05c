import { posix } from "node:path";
import type { ConnectorContext } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import { listNames } from "../../model/nearest.js";
import type { TargetSettings } from "../../model/plan.js";
import type { Compression, FileFormatName } from "../../model/settings/files.js";
import type { Destination } from "../../model/target.js";
import type { OpenFiles } from "../folder/disk.js";
import { type DocumentFile, LinesFile, type FileSet } from "../folder/document-file.js";
import { FileNames } from "../folder/file-names.js";
import { EncodedFile, type FileKind } from "./encoded-file.js";
import type { Encoder, Format } from "./format.js";
import type { Place } from "./place.js";
import { LocalPlace } from "./places/local.js";
import { Spool } from "./spool.js";

/** What a target's address and settings ask for. */
export interface Output {
  readonly place: Place;
  /** A `*` in its last part stands for the table's name. */
  readonly path: string;
  readonly formatName: FileFormatName;
  readonly format: Format;
  readonly compression: Compression;
  /** Where the parts wait if the place is not a disk. */
  readonly unsentFolder: string;
}

interface Entry {
  readonly file: DocumentFile;
  readonly encoder: Encoder;
  readonly encoded: EncodedFile;
}

/** One file, or a file for each table. */
export class EncodedFileSet implements FileSet {
  readonly identity: string;
  readonly workFolder: string;
  readonly oneMachine: string | undefined;
  readonly #output: Output;
  readonly #settings: TargetSettings;
  readonly #context: ConnectorContext;
  readonly #files: OpenFiles;
  readonly #kind: FileKind;
  readonly #folder: string;
  /** Unset for one file. */
  readonly #names: FileNames | undefined;
  readonly #entries = new Map<string, Entry>();
  #listed: Promise<void> | undefined;

  constructor(output: Output, files: OpenFiles, settings: TargetSettings, context: ConnectorContext) {
    const { place, path, format, compression, unsentFolder } = output;
    const [before, after] = posix.basename(path).split("*");
    this.identity = place.show(path);
    this.#folder = path.slice(0, path.lastIndexOf("/") + 1);
    this.workFolder = place.local ? place.show(this.#folder) : unsentFolder;
    this.oneMachine = place.local ? undefined : "its parts wait on this machine, and are sent from here in order";
    this.#output = output;
    this.#settings = settings;
    this.#context = context;
    this.#files = files;
    this.#names = after === undefined ? undefined : new FileNames(before, after);
    const spool = format.seeks ? new Spool(context) : undefined;
    this.#kind = { place, compression, spool, disk: new LocalPlace(this.workFolder, context.signal) };
  }

  workName({ name }: Destination): string {
    const { place, path } = this.#output;
    // A local folder may be moved with its unfinished work.
    return `${place.local ? posix.basename(path) : this.identity}\0${this.#names ? name : ""}`;
  }

  expect(destinations: readonly Destination[]): void {
    const names = [...new Set(destinations.map(({ name }) => name))];
    this.#names?.expect(names);
    if (this.#names !== undefined || names.length <= 1) return;
    const message = `One file holds one table, and ${this.identity} would get ${names.length}: ${listNames(names)}.`;
    throw new RowferryError("usage", message, {
      hint: `Give a pattern in quotes, such as "out/*.${this.#output.formatName}", or choose one with --table.`,
    });
  }

  async fileOf(destination: Destination): Promise<DocumentFile> {
    return (await this.entryOf(destination)).file;
  }

  async entryOf(destination: Destination): Promise<Entry> {
    if (this.#names !== undefined) await (this.#listed ??= this.#list(this.#names));
    const entry = this.#entries.get(destination.name) ?? this.#newEntry(destination);
    this.#entries.set(destination.name, entry);
    return entry;
  }

  async close(): Promise<void> {
    const { place, disk, spool } = this.#kind;
    await Promise.allSettled([place.close(), disk.close(), spool?.close()]);
  }

  #newEntry(destination: Destination): Entry {
    const { place, format, formatName, compression } = this.#output;
    const path = this.#names ? this.#folder + this.#names.choose(destination.name) : this.#output.path;
    const encoder = format.encoder(destination, this.#settings, this.#context);
    const encoded = new EncodedFile(path, encoder, this.#kind);
    const plain = place.local && formatName === "jsonl" && compression === "none";
    return { encoder, encoded, file: plain ? new LinesFile(this.#files, place.show(path)) : encoded };
  }

  async #list(names: FileNames): Promise<void> {
    const present: string[] = [];
    for await (const { path } of this.#output.place.list?.(this.#folder, { deep: false }) ?? []) {
      present.push(path.slice(this.#folder.length));
    }
    names.see(present);
  }
}
