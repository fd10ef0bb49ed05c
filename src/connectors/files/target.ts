import { stat } from "node:fs/promises";
import { join, posix } from "node:path";
import type { DocumentBatch, Rejection } from "../../model/batch.js";
import type { ConnectorContext, Slice } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import type { TargetSettings } from "../../model/plan.js";
import { learnOnce } from "../../model/sharing.js";
import type { ChunkOptions, ChunkWriter, Destination, Target } from "../../model/target.js";
import { documentId } from "../../values/document-batch.js";
import { giveBack } from "../../values/spare-buffers.js";
import { OpenFiles } from "../folder/disk.js";
import { keepLines } from "../folder/lines.js";
import { FileSetTarget } from "../folder/target.js";
import { endingFor, nameParts } from "./endings.js";
import type { Encoder } from "./format.js";
import { FORMATS } from "./formats.js";
import type { Place } from "./place.js";
import { openPlace } from "./places.js";
import { EncodedFileSet, type Output } from "./encoded-file-set.js";
import { MAX_RECORD_MEGABYTES } from "./text-window.js";

const ANY_TABLE: Destination = { name: "", stablePaths: [], expires: false, estimatedDocuments: 0, estimatedBytes: 0 };

/** Opening it creates nothing. */
export async function openFileTarget(settings: TargetSettings, context: ConnectorContext): Promise<Target> {
  const place = await openPlace(settings.connection, "target", context);
  try {
    const files = new OpenFiles(context.signal);
    const { scratchFolder, stateFolder = scratchFolder } = context;
    const unsentFolder = await learnOnce(context, "unsent folder", () => join(stateFolder, "unsent"));
    const output = { ...(await outputOf(place, settings)), unsentFolder };
    // Known before any table is, since verify asks only whether the target has `expected`.
    const respells = output.format.encoder(ANY_TABLE, settings, context).expected !== undefined;
    const fileSet = new EncodedFileSet(output, files, settings, context);
    return new FileTarget(fileSet, files, context, { respells, writeOnly: place.writeOnly ?? false });
  } catch (error) {
    await place.close();
    throw error;
  }
}

async function outputOf(
  place: Place,
  { connection, files = {}, csv }: TargetSettings,
): Promise<Omit<Output, "unsentFolder">> {
  const shown = place.show(place.path);
  const refuse = (fault: string, hint: string): never => {
    throw new RowferryError("usage", `${shown} ${fault}.`, { hint });
  };
  if (place.write === undefined) refuse("can be read, but not written", "Write a file, and upload it.");
  const named = nameParts(place.path);
  const isFolder =
    /(^|\/)$/.test(place.path) ||
    (place.local && (/[/\\]$/.test(connection) || (await stat(shown).catch(() => undefined))?.isDirectory()));
  if (isFolder && named.format !== undefined && !/[/\\]$/.test(connection)) {
    refuse("is a folder, where a file is needed", "Move that folder, or choose another path.");
  }
  const usual = isFolder || place.writeOnly ? (csv ? "csv" : files.indent ? "json" : "jsonl") : undefined;
  const formatName =
    files.format ??
    (isFolder ? undefined : named.format) ??
    usual ??
    refuse("has no ending that tells its format", "End it in .json, .jsonl, .csv, .tsv or .parquet.");
  const compression = files.compression ?? (isFolder ? undefined : named.compression) ?? "none";
  const path = isFolder ? `${place.path.replace(/(?<=[^/])$/, "/")}*${endingFor(formatName, compression)}` : place.path;
  if (/\*.*[*/]/.test(path) || (path.includes("*") && posix.basename(path).includes("?"))) {
    refuse("is not a pattern that can be written", "Give one * in the file's name, for the table: out/*.csv.");
  }
  if (csv !== undefined && formatName !== "csv" && formatName !== "tsv") refuse("is not CSV", "Remove target.csv.");
  if (files.indent && formatName !== "json") refuse("cannot be indented", "Only a .json file can.");
  return { place, path, formatName, compression, format: await FORMATS[formatName].load() };
}

class FileTarget extends FileSetTarget {
  readonly maxDocumentBytes = MAX_RECORD_MEGABYTES * 1024 * 1024;
  readonly expected?: Target["expected"];
  readonly #fileSet: EncodedFileSet;
  readonly #writeOnly: boolean;

  constructor(
    fileSet: EncodedFileSet,
    files: OpenFiles,
    context: ConnectorContext,
    { respells, writeOnly }: Record<"respells" | "writeOnly", boolean>,
  ) {
    super(fileSet, files, context);
    this.#fileSet = fileSet;
    this.#writeOnly = writeOnly;
    if (respells) this.expected = (destination, documents) => this.#expected(destination, documents);
  }

  async #expected(destination: Destination, documents: DocumentBatch): Promise<DocumentBatch> {
    const { encoder, encoded } = await this.#fileSet.entryOf(destination);
    return encoder.expected?.(documents, () => encoded.stored()) ?? documents;
  }

  override async openChunk(destination: Destination, options: ChunkOptions): Promise<ChunkWriter> {
    const { encoder } = await this.#fileSet.entryOf(destination);
    const part = await super.openChunk(destination, options);
    return {
      freesBytes: part.freesBytes,
      async write(batch) {
        const { documents, rejected } = sifted(encoder, batch);
        const adapted = encoder.adapt?.(documents) ?? documents;
        const outcome = await part.write(adapted);
        if (adapted.bytes.buffer !== batch.bytes.buffer) giveBack(adapted.bytes);
        return { ...outcome, rejected };
      },
      ready: () => part.ready(),
      commit: () => part.commit(),
      abort: () => part.abort(),
    };
  }

  override scan(destination: Destination, slice: Slice): AsyncIterable<DocumentBatch> {
    if (!this.#writeOnly) return super.scan(destination, slice);
    throw new RowferryError("usage", `What went to ${this.identity} cannot be read back.`, {
      hint: "Write a file, to verify it.",
    });
  }

  override async close(): Promise<void> {
    await Promise.all([super.close(), this.#fileSet.close()]);
  }
}

function sifted(encoder: Encoder, batch: DocumentBatch): { documents: DocumentBatch; rejected: Rejection[] } {
  const refused = new Map<number, Rejection>();
  for (let index = 0; index < batch.count; index++) {
    const reason = encoder.refusal?.(batch, index);
    if (reason !== undefined) refused.set(index, { id: documentId(batch, index), reason });
  }
  if (refused.size === 0) return { documents: batch, rejected: [] };
  const documents = keepLines({ ...batch, bytes: Buffer.from(batch.bytes) }, (index) => !refused.has(index));
  return { documents, rejected: [...refused.values()] };
}
