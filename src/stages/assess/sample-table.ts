import type { Rejection, RowBatch, ShapedBatch } from "../../model/batch.js";
import type { DocumentSource } from "../../model/document-source.js";
import type { Finding } from "../../model/events.js";
import type { Sample, SampleLimits } from "../../model/evidence.js";
import { estimateWriteUnits } from "../../model/request-units.js";
import { type Column, isLargeType } from "../../model/schema.js";
import type { Selection } from "../../model/source.js";
import type { Job, Template } from "../../shape/job.js";
import { shapeRows } from "../../shape/shape-rows.js";
import { formatPath, pathSteps } from "../../values/json-scan.js";
import { passSample } from "../collections/pass-slice.js";
import { asBatches, sampleCollection } from "../collections/sample.js";
import type { ReadContext } from "../read-context.js";
import { shapeSlice } from "../documents/shape-slice.js";
import { applyModule } from "../documents/user-module.js";
import type { KeySample } from "./advise-key.js";
import { columnsOf } from "./collection-facts.js";
import { TIME_TYPES } from "./judge-key.js";
import type { DocumentSizes } from "./result.js";
import type { KeyValue } from "./statistics.js";

const SAMPLE_BYTES = 8 * 1024 * 1024;
/** A file costs no server anything to read, so it is counted and sampled evenly up to this size. */
const SCANNED_FILE_BYTES = 128 * 1024 * 1024;
const NARROW_ROWS = 5000;
const EMBEDDING_SLICES = 4;
const EMBEDDING_SLICE_ROWS = 20_000;

/** A sample's rows as the documents that the load would make of them. */
export interface ShapedSample extends KeySample {
  readonly rows: number;
  /** How many rows `documents` and `rejected` rest on. They are fewer than `rows` where they are large. */
  readonly shaped: number;
  readonly documents: DocumentSizes;
  readonly rejected: readonly Rejection[];
  /** Of a collection: its properties, and what shaping had to say. */
  readonly columns?: readonly Column[];
  readonly findings?: readonly Finding[];
}

interface Shaped {
  readonly parsed: unknown[];
  readonly sizes: number[];
  readonly rejected: Rejection[];
  units: number;
}

async function takeSample(
  context: ReadContext,
  selection: Selection,
  rows: number,
  bytes = SAMPLE_BYTES,
): Promise<Sample> {
  // A table that cannot be read is judged by its schema.
  if (rows === 0) return { method: "first", batches: [], population: selection.table.estimatedRows ?? 0, blockRows: 1 };
  const limits: SampleLimits = { rows, bytes, pace: context.pace };
  if (context.source.evidence !== undefined) return context.source.evidence.sample(selection, limits);
  const batches = [];
  let count = 0;
  for await (const batch of context.pace(context.source.read(selection))) {
    batches.push(batch);
    if ((count += batch.count) < rows) continue;
    return { method: "first", batches, population: Math.max(count, selection.table.estimatedRows ?? 0), blockRows: 1 };
  }
  return { method: "all", batches, population: count, blockRows: 1 };
}

async function* each(batches: readonly RowBatch[]): AsyncIterable<RowBatch> {
  yield* batches;
}

async function collect(context: ReadContext, job: Job, batches: AsyncIterable<ShapedBatch>): Promise<Shaped> {
  const shaped: Shaped = { parsed: [], sizes: [], rejected: [], units: 0 };
  const finished = job.module === undefined ? batches : applyModule(job, job.module, batches, context.settings);
  for await (const { documents, rejected } of finished) {
    shaped.rejected.push(...rejected);
    for (let index = 0; index < documents.count; index++) {
      const document = documents.bytes.subarray(documents.offsets[index], documents.offsets[index + 1] - 1);
      shaped.parsed.push(JSON.parse(document.toString()));
      shaped.sizes.push(document.length);
      shaped.units += estimateWriteUnits(document);
    }
  }
  return shaped;
}

/** A server is asked to join a few slices, and each only up to its first documents. */
async function* embeddedDocuments(context: ReadContext, job: Job): AsyncIterable<ShapedBatch> {
  const rowsPerSlice = Math.max(EMBEDDING_SLICE_ROWS, (job.selection.table.estimatedRows ?? 0) / 1000);
  const slices =
    context.source.join === undefined ? [undefined] : await context.source.split(job.selection, rowsPerSlice);
  const stride = Math.ceil(slices.length / EMBEDDING_SLICES);
  for (const slice of slices.filter((_, index) => index % stride === 0)) {
    let bytes = 0;
    for await (const batch of shapeSlice(context, job, slice)) {
      yield batch;
      if ((bytes += batch.documents.bytes.length) > SAMPLE_BYTES / EMBEDDING_SLICES) break;
    }
  }
}

function valueAt(document: unknown, steps: readonly string[]): KeyValue | undefined {
  let value = document;
  for (const step of steps) value = (value as Record<string, unknown> | null | undefined)?.[step];
  return typeof value === "object" && value !== null ? JSON.stringify(value) : (value as KeyValue | undefined);
}

/** By the column that best tells when a row was added. */
function orderByAge(job: Job, valuesOf: (column: string) => readonly KeyValue[] | undefined): number[] | undefined {
  const { table, key } = job.selection;
  const clock =
    table.columns.find(({ identity }) => identity) ??
    table.columns.find(({ name, type }) => key?.length === 1 && key[0] === name && /int$/.test(type.name)) ??
    table.columns.find(({ type, nullable }) => !nullable && type.name !== "time" && TIME_TYPES.includes(type.name));
  const times = clock && valuesOf(clock.name);
  return times
    ?.map((_, row) => row)
    .sort((a, b) => ((times[a] ?? 0) < (times[b] ?? 0) ? -1 : Number(times[a] !== times[b])));
}

/** The job without its large values, which would leave room for too few rows to judge a key by. */
function narrowed(job: Job): Job | undefined {
  const { table, columns } = job.selection;
  const templates = [job.id.template ?? [], ...job.synthetic.map(([, template]) => template)];
  const large = new Set(table.columns.filter(({ type }) => isLargeType(type)).map(({ name }) => name));
  const kept = columns.filter((name, at) => !large.has(name) || templates.some((template) => template.includes(at)));
  if (kept.length === 0 || kept.length === columns.length || job.module !== undefined) return undefined;
  const moved = (column: number): number => kept.indexOf(columns[column]);
  const move = (template: Template): Template =>
    template.map((part) => (typeof part === "number" ? moved(part) : part));
  return {
    ...job,
    selection: { ...job.selection, columns: kept },
    fields: job.fields.map((field) => ({ ...field, column: moved(field.column) })).filter(({ column }) => column >= 0),
    id: { ...job.id, template: job.id.template && move(job.id.template) },
    synthetic: job.synthetic.map(([name, template]) => [name, move(template)]),
  };
}

const rowsIn = ({ batches }: Sample): number => batches.reduce((sum, { count }) => sum + count, 0);

const average = (sizes: readonly number[]): number => sizes.reduce((sum, size) => sum + size, 0) / (sizes.length || 1);

function sizesOf({ sizes, units }: Shaped, outlier: Shaped): DocumentSizes {
  return {
    averageBytes: Math.round(average(sizes)),
    largestBytes: [...sizes, ...outlier.sizes].reduce((most, size) => Math.max(most, size), 0),
    averageRequestUnits: units / (sizes.length || 1),
  };
}

function keyMaterial(
  { parsed }: Shaped,
  paths: ReadonlyMap<string, string>,
  names: readonly string[],
): Pick<KeySample, "paths" | "freeName" | "valuesAt"> {
  let freeName = "partitionKey";
  while (names.includes(freeName)) freeName += "_";
  const columns = new Set(paths.values());
  function valuesAt(path: string): readonly KeyValue[] | undefined {
    const steps = pathSteps(path);
    const values = parsed.map((document) => valueAt(document, steps));
    return columns.has(path) || values.some((value) => value !== undefined)
      ? values.map((value) => value ?? null)
      : undefined;
  }
  return { paths, freeName, valuesAt };
}

async function samplePassing(context: ReadContext, job: Job, rows: number): Promise<ShapedSample> {
  const { table } = job.selection;
  const source = context.source.documents as DocumentSource;
  const scannedBytes = source.contentDigest === undefined ? undefined : SCANNED_FILE_BYTES;
  const { method, population, documents, rejected, widest } =
    rows === 0
      ? {
          method: "first" as const,
          population: table.estimatedRows ?? 0,
          documents: [],
          rejected: [],
          widest: undefined,
        }
      : await sampleCollection(source, table, {
          documents: rows,
          bytes: SAMPLE_BYTES,
          scannedBytes,
          pace: context.pace,
        });
  const findings: Finding[] = [];
  const emit: ReadContext["emit"] = (event) => void (event.type === "finding" && findings.push(event.finding));
  const shape = (some: readonly Buffer[]): Promise<Shaped> =>
    collect(context, job, passSample({ ...context, emit }, job, asBatches(some)));
  const sampled = await shape(documents);
  const outlier = await shape(widest === undefined ? [] : [widest]);
  const { columns, paths } = columnsOf(sampled.parsed);
  const count = documents.length + rejected.length;
  return {
    method,
    population,
    blockRows: 1,
    rows: count,
    shaped: count,
    sizes: sampled.sizes,
    ...keyMaterial(sampled, paths, [...paths.keys()]),
    documents: sizesOf(sampled, outlier),
    rejected: [...rejected, ...(sampled.rejected.length > 0 ? sampled : outlier).rejected],
    columns,
    findings,
  };
}

export async function sampleDocuments(context: ReadContext, job: Job, rows: number): Promise<ShapedSample> {
  if (job.passing !== undefined) return samplePassing(context, job, rows);
  // The user's module expects what is embedded, so it does not see documents without it.
  const flat = job.embeds.length === 0 ? job : { ...job, embeds: [], module: undefined };
  const shape = (own: Job, batches: readonly RowBatch[]): Promise<Shaped> =>
    collect(context, own, shapeRows(own, each(batches), context.settings));
  let sample = await takeSample(context, job.selection, rows);
  let sampled = await shape(flat, sample.batches);
  const outlier = await shape(flat, sample.widest === undefined ? [] : [sample.widest]);
  const whole = flat === job || rows === 0 ? sampled : await collect(context, job, embeddedDocuments(context, job));
  const wanted = Math.min(rows, NARROW_ROWS);
  const narrow = sample.method !== "all" && rowsIn(sample) < wanted / 2 ? narrowed(flat) : undefined;
  if (narrow !== undefined) {
    sample = await takeSample(context, narrow.selection, wanted, Infinity);
    sampled = await shape(narrow, sample.batches);
  }
  const { method, population, blockRows, covered } = sample;
  const scale = average(whole.sizes) / average(sampled.sizes) || 1;
  const paths = new Map(job.fields.map(({ column, path }) => [job.selection.columns[column], formatPath(path)]));
  const material = keyMaterial(sampled, paths, [
    ...job.fields.map(({ path }) => path[0]),
    ...[...job.constants, ...job.synthetic].map(([name]) => name),
  ]);
  return {
    method,
    population,
    blockRows,
    covered,
    rows: rowsIn(sample),
    shaped: whole.sizes.length + whole.rejected.length + Number(outlier.rejected.length > 0),
    sizes: sampled.sizes.map((size) => size * scale),
    byAge: orderByAge(job, (column) => material.valuesAt(paths.get(column) ?? "/")),
    ...material,
    documents: sizesOf(whole, outlier),
    rejected: [...whole.rejected, ...outlier.rejected],
  };
}
