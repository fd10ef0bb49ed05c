import type { DocumentBatch, ShapedBatch } from "../../model/batch.js";
import { ValueError } from "../../model/errors.js";
import { MAX_ID_BYTES } from "../../model/limits.js";
import { COMMA, QUOTE } from "../../values/ascii.js";
import type { ByteWriter } from "../../values/byte-writer.js";
import { documentText, ID_OFFSET } from "../../values/document-batch.js";
import * as json from "../../values/json-members.js";
import { formatPath, NOT_FOUND, PropertyFinder } from "../../values/json-scan.js";
import { giveBack } from "../../values/spare-buffers.js";
import { checkIdLength, closingOf } from "../document-writer.js";
import { HASH_PLACEHOLDER, writeContentHash } from "../generated-ids.js";
import { escapeIdPart } from "../ids.js";
import type { Job, ShapeSettings } from "../job.js";
import { displacedName, RUN_PROPERTIES, SYSTEM_PROPERTIES } from "../names.js";
import { memberStart } from "../object-writer.js";
import { isKept, type Passing, type PathTemplate } from "./passing.js";
import { ShapedBatchBuilder } from "../shaped-batch.js";
import { stringContent } from "../template-writer.js";

const DISPLACED_ID = displacedName("id", "default");
const DISPLACED_START = memberStart(DISPLACED_ID);

/**
 * What becomes of a top-level property that the plan bears on.
 * - `clash`: the plan gives its name to another.
 * - `displaces`: it is kept, but has the name under which the document's own id would be.
 * - `system`: it has one of Cosmos DB's own names, and is renamed unless the document came from there.
 * - A buffer: it is renamed, and this is its new `,"name":`.
 */
type Fate = "id" | "keep" | "drop" | "clash" | "displaces" | "system" | Buffer;
type Template = (bytes: Buffer, start: number, end: number) => string;

/** One document for each of the source's. `onQuoted` is told of each number that becomes a string. */
export async function* passDocuments(
  job: Job,
  batches: AsyncIterable<ShapedBatch>,
  settings: ShapeSettings,
  onQuoted: () => void,
): AsyncIterable<ShapedBatch> {
  const shaped = new ShapedBatchBuilder(settings.maxDocumentBytes);
  const writer = new PassingWriter(job, job.passing as Passing, settings, onQuoted);
  for await (const batch of batches) {
    shaped.carry(batch);
    for (let index = 0; index < batch.documents.count || shaped.full;) {
      index = writer.fill(shaped, batch.documents, index);
      if (shaped.full) yield shaped.take();
    }
    giveBack(batch.documents.bytes);
  }
  if (!shaped.empty) yield shaped.take();
}

class PassingWriter {
  readonly #job: Job;
  readonly #passing: Passing;
  readonly #fates: json.NameTable<Fate>;
  readonly #cursor = new json.MemberCursor();
  readonly #ownId: PropertyFinder;
  readonly #resourceId = new PropertyFinder(["_rid"]);
  readonly #id: Template | undefined;
  readonly #synthetic: readonly (readonly [start: Buffer, text: Template])[];
  readonly #start: Buffer;
  readonly #end: Buffer;
  readonly #adjustments: json.Adjustments;
  /** How many of a document's members can have a fate or be adjusted. Those after the last need no look. */
  readonly #mostAffected: number;
  /** Where the id of the document being written ends, once it is final. */
  #idEnd = NOT_FOUND;

  constructor(job: Job, passing: Passing, settings: ShapeSettings, onQuoted: () => void) {
    this.#job = job;
    this.#passing = passing;
    this.#adjustments = { omitNulls: job.omitNulls, onQuoted: passing.throughDoubles ? onQuoted : undefined };
    const idName = passing.rename.find(([, to]) => to === "id")?.[0] ?? "id";
    const fates = fatesOf(job, passing, settings, idName);
    this.#fates = new json.NameTable(fates);
    const known = passing.include || job.omitNulls || passing.throughDoubles ? undefined : namesInSource(job);
    this.#mostAffected = known ? new Set(fates.map(([name]) => name).filter((name) => known.has(name))).size : Infinity;
    this.#ownId = new PropertyFinder([idName]);
    this.#id = passing.id && templateOf(passing.id, escapeIdPart);
    this.#synthetic = passing.synthetic.map(([name, parts]) => [memberStart(name), templateOf(parts)]);
    this.#start = Buffer.from(`{"id":"${stringContent(job.id.prefix)}`);
    this.#end = closingOf(job, settings);
  }

  fill(shaped: ShapedBatchBuilder, batch: DocumentBatch, index: number): number {
    const { out } = shaped.documents;
    for (; index < batch.count && !shaped.full; index++) {
      const quote = out.length + ID_OFFSET;
      try {
        this.#write(out, batch.bytes, batch.offsets[index], batch.offsets[index + 1] - 1);
        shaped.endDocument();
      } catch (error) {
        const id = this.#idEnd === NOT_FOUND ? undefined : json.textOfValue(out.bytes, quote, this.#idEnd);
        shaped.reject(error, id, id === undefined ? documentText(batch, index) : undefined);
      }
    }
    return index;
  }

  #write(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
    const quote = out.length + ID_OFFSET;
    this.#idEnd = NOT_FOUND;
    out.copy(this.#start);
    const idStart = out.length;
    const origin = this.#job.destination.withoutIds ? "none" : this.#writeId(out, bytes, start, end);
    out.byte(QUOTE);
    const bodyStart = out.length;
    if (bodyStart - quote > MAX_ID_BYTES) checkIdLength(json.textOfValue(out.bytes, quote, bodyStart));
    if (origin === "own" || origin === "made") this.#idEnd = bodyStart;

    this.#writeMembers(out, bytes, start, end, origin === "own");
    for (const [name, text] of this.#synthetic) {
      out.copy(name);
      out.utf8(JSON.stringify(text(bytes, start, end)));
    }
    if (origin === "hash") writeContentHash(out, idStart, bodyStart, this.#job.id);
    out.copy(this.#end);
  }

  /** `own`: it equals the document's own id, which so need not be kept. `made`: by a template. `hash`: yet to be filled in. */
  #writeId(out: ByteWriter, bytes: Buffer, start: number, end: number): "own" | "made" | "hash" {
    const own = this.#ownId;
    const usable = own.find(bytes, start, end) && !json.isNull(bytes, own.start) && !json.isNested(bytes, own.start);
    if (this.#id !== undefined) {
      const id = this.#id(bytes, start, end);
      out.utf8(stringContent(id));
      return usable && json.textOfValue(bytes, own.start, own.end) === id ? "own" : "made";
    }
    if (!usable) {
      out.copy(HASH_PLACEHOLDER);
      return "hash";
    }
    const quotes = Number(json.isString(bytes, own.start));
    // Ids are compared by their bytes, so each has one spelling.
    if (json.hasEscape(bytes, own.start, own.end)) out.utf8(stringContent(json.textOfValue(bytes, own.start, own.end)));
    else out.copy(bytes, own.start + quotes, own.end - quotes);
    return "own";
  }

  #writeMembers(out: ByteWriter, bytes: Buffer, start: number, end: number, idIsKept: boolean): void {
    const cursor = this.#cursor.open(bytes, start, end);
    const adjustments = this.#adjustments;
    let ids = 0;
    let displaced = 0;
    /** Members that stay as they are gather from here, to be copied at once. */
    let run = start + 1;
    const endRun = (until: number): void => {
      if (until <= run) return;
      out.byte(COMMA);
      out.copy(bytes, run, until);
    };
    for (let affected = 0; affected < this.#mostAffected && cursor.next();) {
      let fate = this.#fates.get(bytes, cursor);
      if (fate !== undefined) affected++;
      fate ??= this.#passing.include === undefined ? "keep" : "drop";
      if (fate === "clash") throw new ValueError(`It has a property ${cursor.name()}, a name that the plan gives too.`);
      if (fate === "system")
        fate = this.#resourceId.find(bytes, start, end) ? "keep" : displace(cursor.name(), bytes, start, end);
      if (fate === "id") {
        if (++ids > 1) throw new ValueError("It has two ids.");
        fate = idIsKept || json.isNull(bytes, cursor.valueStart) ? "drop" : DISPLACED_START;
      }
      if ((fate === DISPLACED_START || fate === "displaces") && ++displaced > 1)
        throw new ValueError(`Its own id cannot be kept as ${DISPLACED_ID}, since it has a property of that name.`);
      if (fate === "displaces") fate = "keep";
      const adjusts = json.mayNeedAdjusting(bytes, cursor.valueStart, cursor.valueEnd, adjustments);
      if (fate === "keep" && !adjusts) continue;

      endRun(cursor.nameStart - 1);
      run = cursor.valueEnd + 1;
      if (fate === "drop" || (adjustments.omitNulls && json.isNull(bytes, cursor.valueStart))) continue;
      if (fate === "keep") {
        out.byte(COMMA);
        out.copy(bytes, cursor.nameStart, cursor.valueStart);
      } else out.copy(fate);
      if (!adjusts) out.copy(bytes, cursor.valueStart, cursor.valueEnd);
      else json.copyAdjusted(out, bytes, cursor.valueStart, adjustments);
    }
    endRun(end - 1);
  }
}

/** Every name that a document can have at its top, each once, where the source has a schema. */
function namesInSource({ selection, id }: Job): ReadonlySet<string> | undefined {
  const [only, other] = selection.table.documents ?? [];
  const fields = other === undefined && id.like === undefined ? only?.collection.fields : undefined;
  return fields && new Set(fields.map(({ path }) => path[0]));
}

/** Only for a document without `_rid`. One that has it came out of Cosmos DB, with the service's own properties. */
function displace(name: string, bytes: Buffer, start: number, end: number): Buffer {
  const spare = displacedName(name, "default");
  if (!new PropertyFinder([spare]).find(bytes, start, end)) return memberStart(spare);
  throw new ValueError(`Its ${name} cannot be kept as ${spare}, since it has a property of that name.`);
}

/** A later entry wins. */
function fatesOf(job: Job, passing: Passing, { stamp }: ShapeSettings, idName: string): [string, Fate][] {
  const all = (names: readonly string[], fate: Fate): [string, Fate][] => names.map((name) => [name, fate]);
  const given = [...job.constants, ...passing.synthetic].map(([name]) => name);
  const taken = [...given, ...passing.rename.map(([, to]) => to)].filter((name) => isKept(passing, name));
  const hasIds = job.destination.withoutIds !== true;
  return [
    ...all(passing.include ?? [], "keep"),
    ...all(hasIds && isKept(passing, DISPLACED_ID) ? [DISPLACED_ID] : [], "displaces"),
    ...all(passing.displacesSystemNames ? SYSTEM_PROPERTIES.filter((name) => isKept(passing, name)) : [], "system"),
    ...all(taken, "clash"),
    ...passing.rename.map(([from, to]): [string, Fate] => [from, isKept(passing, from) ? memberStart(to) : "drop"]),
    ...all(hasIds ? [idName] : [], "id"),
    ...all([...passing.exclude, ...(stamp ? RUN_PROPERTIES : [])], "drop"),
  ];
}

function templateOf(parts: PathTemplate, escape = (text: string): string => text): Template {
  const pieces = parts.map((part): Template => {
    if (typeof part === "string") return () => part;
    const finder = new PropertyFinder(part);
    return (bytes, start, end) => {
      if (!finder.find(bytes, start, end) || json.isNull(bytes, finder.start) || json.isNested(bytes, finder.start))
        throw new ValueError(`It has no text, number or boolean at ${formatPath(part)}, which the plan needs.`);
      return escape(json.textOfValue(bytes, finder.start, finder.end));
    };
  });
  return (bytes, start, end) => pieces.reduce((text, piece) => text + piece(bytes, start, end), "");
}
