import { hash } from "node:crypto";
import type { ShapedBatch } from "../../model/batch.js";
import type { ConnectorContext, Slice } from "../../model/connector.js";
import type { Collection, DocumentSelection, DocumentSource } from "../../model/document-source.js";
import { RowferryError } from "../../model/errors.js";
import type { SourceSettings } from "../../model/plan.js";
import type { FileFormatName } from "../../model/settings/files.js";
import type { Sharing } from "../../model/sharing.js";
import { expandEnvironment } from "../environment.js";
import { nameParts } from "./endings.js";
import { findFiles, type FoundFile } from "./find-files.js";
import type { Decoder } from "./format.js";
import { FORMATS } from "./formats.js";
import type { Place, StoredFile } from "./place.js";
import { openPlace } from "./places.js";
import { type Input, recognise } from "./recognise.js";
import { isWorthCutting, type Span, SPAN_BYTES } from "./spans.js";
import { Spool } from "./spool.js";

interface Reading {
  readonly file: StoredFile;
  readonly format: FileFormatName;
  readonly decoder: Decoder;
}

/** Files from one up to another, or a span of one. A number is one file, as the first releases saved it. */
type Bounds = number | { readonly from: number; readonly to: number } | { readonly file: number; readonly span: Span };

export async function openFileSource(settings: SourceSettings, context: ConnectorContext): Promise<DocumentSource> {
  const more = (settings.files?.more ?? []).map((address) => expandEnvironment(address, context.env));
  const places: Place[] = [];
  try {
    const found = new Map<string, FoundFile>();
    for (const address of [settings.connection, ...more]) {
      const place = await openPlace(address, "source", context);
      places.push(place);
      for (const each of await findFiles(place, settings.files)) found.set(each.file.shown, each);
    }
    if (settings.csv !== undefined) refuseUnlessCsv([...found.values()], settings);
    return new FileSource(places, [...found.values()], settings, context);
  } catch (error) {
    await Promise.allSettled(places.map((place) => place.close()));
    throw error;
  }
}

/** A name without an ending may still turn out to be CSV. */
function refuseUnlessCsv(found: readonly FoundFile[], { files }: SourceSettings): void {
  const formats = found.map(({ file }) => files?.format ?? nameParts(file.path).format);
  if (formats.length > 0 && !formats.some((format) => format === undefined || isCsv(format)))
    throw notCsv(found[0].file);
}

const isCsv = (format: FileFormatName): boolean => format === "csv" || format === "tsv";

function notCsv({ shown }: StoredFile): RowferryError {
  return new RowferryError("usage", `${shown} is not CSV, so source.csv does not apply.`, {
    hint: "Remove source.csv, or the flags that set it. If the file is CSV after all, say so with source.files.format.",
  });
}

/** Files that would share a name are told apart by their endings. Those of one name in different folders are one table. */
function collectionsOf(found: readonly FoundFile[], name: string | undefined): Map<string, StoredFile[]> {
  const spellings = new Map<string, Set<string>>();
  for (const each of found) {
    const { stem } = nameParts(each.name);
    spellings.set(stem, (spellings.get(stem) ?? new Set<string>()).add(each.name));
  }
  const collections = new Map<string, StoredFile[]>();
  for (const each of found) {
    const { stem } = nameParts(each.name);
    const key = name ?? ((spellings.get(stem)?.size === 1 ? stem : each.name).replaceAll("/", ".") || "data");
    if (collections.get(key)?.push(each.file) === undefined) collections.set(key, [each.file]);
  }
  return collections;
}

class FileSource implements DocumentSource {
  readonly gives = "documents";
  readonly concurrency = 2;
  readonly identity: string;
  readonly contentDigest: string;
  readonly sharing: Sharing;
  readonly #places: readonly Place[];
  readonly #collections: ReadonlyMap<string, readonly StoredFile[]>;
  readonly #settings: SourceSettings;
  readonly #context: ConnectorContext;
  readonly #spool: Spool;
  readonly #readings = new Map<string, Promise<Reading[]>>();
  /** Those of the collections that have been described. */
  readonly #opened: Reading[] = [];

  constructor(places: Place[], found: FoundFile[], settings: SourceSettings, context: ConnectorContext) {
    this.identity = places.map((place) => place.show(place.path)).join(", ");
    this.contentDigest = hash("sha256", JSON.stringify(found.map(({ file, name }) => [name, file.version])));
    this.#places = places;
    this.#collections = collectionsOf(found, settings.files?.name);
    this.#settings = settings;
    this.#context = context;
    this.#spool = new Spool(context);
    const opened = this.#opened;
    const whyCopied = (): string | undefined => opened.find(({ file }) => file.whyCopied)?.file.whyCopied;
    this.sharing = {
      get oneThread() {
        return whyCopied() !== undefined;
      },
      oneMachine: () => whyCopied() ?? (opened.length === 1 ? opened[0].decoder.whyWhole(opened[0].file) : undefined),
    };
  }

  async names(): Promise<string[]> {
    return [...this.#collections.keys()];
  }

  async describe(name: string, { query }: { readonly query?: string }): Promise<Collection> {
    if (query !== undefined) {
      throw new RowferryError("usage", "Files cannot be queried.", {
        hint: "Leave the query out. A module can drop or change documents.",
      });
    }
    const [first, ...others] = new Set((await this.#readingsOf(name)).map(({ decoder }) => decoder));
    const { fields, estimatedDocuments }: Partial<Decoder> = others.length === 0 ? first : {};
    const estimatedBytes = this.#filesOf(name).reduce((sum, { size = 0 }) => sum + size, 0);
    const blanksMayBeNull = (await this.#readingsOf(name)).every(({ format }) => isCsv(format));
    return { name, ids: "unknown", fields, blanksMayBeNull, estimatedDocuments, estimatedBytes };
  }

  /** Large files are cut where they can be, and small neighbours go together. */
  async split({ collection }: DocumentSelection): Promise<Slice[]> {
    const stored = this.#filesOf(collection.name);
    const all: Bounds[] = [];
    let together = { from: 0, to: 0 };
    let bytes = Infinity;
    for (const [index, { file, decoder }] of (await this.#readingsOf(collection.name)).entries()) {
      const divisible = isWorthCutting(file) && (await decoder.whyWhole(file)) === undefined;
      const spans = divisible ? await decoder.cut(file) : [];
      for (const span of spans) all.push({ file: index, span });
      if (spans.length > 0) bytes = Infinity;
      else {
        const { size = Infinity } = stored[index];
        if ((bytes += size) > SPAN_BYTES) {
          all.push((together = { from: index, to: index }));
          bytes = size;
        }
        together.to++;
      }
    }
    return all.map((bounds) => ({ bounds }));
  }

  async *read({ collection }: DocumentSelection, slice?: Slice): AsyncIterable<ShapedBatch> {
    const readings = await this.#readingsOf(collection.name);
    const bounds = (slice?.bounds ?? { from: 0, to: readings.length }) as Bounds;
    const { from, to, span } = rangeOf(bounds);
    for (const { file, decoder } of readings.slice(from, to)) yield* decoder.decode(file, span);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#places, this.#spool].map((each) => each.close()));
  }

  #filesOf(name: string): readonly StoredFile[] {
    const files = this.#collections.get(name);
    if (files === undefined) throw new RowferryError("usage", `${this.identity} has no file for the table ${name}.`);
    return files;
  }

  #readingsOf(name: string): Promise<Reading[]> {
    const readings =
      this.#readings.get(name) ??
      this.#open(name, this.#filesOf(name)).catch((error: unknown) => {
        this.#readings.delete(name);
        throw error;
      });
    this.#readings.set(name, readings);
    return readings;
  }

  /** The files of one format share a decoder, so that a column has one type in them all. */
  async #open(collection: string, stored: readonly StoredFile[]): Promise<Reading[]> {
    const inputs: Input[] = [];
    for (const each of stored) {
      const { file, format } = await recognise(each, this.#settings.files);
      inputs.push({ format, file: (await FORMATS[format].load()).seeks ? await this.#spool.seekable(file) : file });
    }
    const isAll = this.#collections.size === 1;
    if (this.#settings.csv !== undefined && isAll && !inputs.some(({ format }) => isCsv(format)))
      throw notCsv(stored[0]);
    const decoders = new Map<FileFormatName, Decoder>();
    for (const name of new Set(inputs.map(({ format }) => format))) {
      const files = inputs.filter(({ format }) => format === name).map(({ file }) => file);
      const key = `${name} ${collection} ${this.contentDigest}`;
      decoders.set(name, await (await FORMATS[name].load()).decoder(files, this.#settings, this.#context, key));
    }
    const readings = inputs.map(({ file, format }) => ({ file, format, decoder: decoders.get(format) as Decoder }));
    for (const reading of readings) this.#opened.push(reading);
    return readings;
  }
}

function rangeOf(bounds: Bounds): { from: number; to: number; span?: Span } {
  if (typeof bounds === "number") return { from: bounds, to: bounds + 1 };
  return "span" in bounds ? { from: bounds.file, to: bounds.file + 1, span: bounds.span } : bounds;
}
