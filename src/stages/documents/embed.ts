import type { RowBatch, ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { DocumentWriter } from "../../shape/document-writer.js";
import type { Embed, Nest } from "../../shape/embed/resolve.js";
import { EMBEDDED, Join } from "../../shape/embed/join.js";
import { type Outlet, type RecordOptions, RecordWriter, type RowText } from "../../shape/embed/records.js";
import type { Job } from "../../shape/job.js";
import { membersWriter } from "../../shape/object-writer.js";
import { Buckets } from "../../spill/buckets.js";
import { joinStep, reportOrphans } from "./embed-orphans.js";
import { BucketOutlet, DocumentOutlet, type Work } from "./embed-outlets.js";
import type { ReadContext } from "../read-context.js";

/** Several slices are joined at once, but whole tables one job at a time. Either has two sets of buckets per level. */
const SLICE_MEMORY_BYTES = 8 * 1024 * 1024;
const WHOLE_MEMORY_BYTES = 32 * 1024 * 1024;
/** A slice of this size is joined without the disk, even if it was underestimated. */
export const EMBEDDING_SLICE_BYTES = 3 * 1024 * 1024;

/**
 * The documents of a job that embeds tables, in no particular order. A source that can join does so for the slice.
 * From any other, the embedded tables are read whole and matched here, so the job should not be sliced.
 */
export function embedSlice(context: ReadContext, job: Job, slice?: Slice): AsyncIterable<ShapedBatch> {
  return new Assembly(context, job, slice).documents();
}

/** Works from the leaves up: the rows of a table pass through one join per embed, then on to their own parents. */
class Assembly {
  readonly #context: ReadContext;
  readonly #job: Job;
  readonly #slice: Slice | undefined;
  readonly #options: RecordOptions;
  readonly #documents: DocumentOutlet;
  readonly #buckets: Buckets[] = [];

  constructor(context: ReadContext, job: Job, slice: Slice | undefined) {
    this.#context = context;
    this.#job = job;
    this.#slice = slice;
    this.#options = { joined: context.source.join !== undefined, maxBytes: context.settings.maxDocumentBytes };
    this.#documents = new DocumentOutlet(job, context.settings);
  }

  async *documents(): AsyncIterable<ShapedBatch> {
    const { shaped } = this.#documents;
    const work = this.#assemble([], this.#documents);
    try {
      while (!(await work.next()).done) yield shaped.take();
      if (!shaped.empty) yield shaped.take();
    } finally {
      await work.return();
      await Promise.all(this.#buckets.map((buckets) => buckets.dispose()));
    }
  }

  /** Sends the rows at the end of `path`, with all that they embed, to the outlet. */
  async *#assemble(path: readonly Embed[], outlet: Outlet): Work {
    const nest: Nest = path.at(-1) ?? this.#job;
    let source = (to: Outlet): Work => this.#read(path, to);
    for (const [index, embed] of nest.embeds.entries()) {
      const memoryBytes = this.#slice === undefined ? WHOLE_MEMORY_BYTES : SLICE_MEMORY_BYTES;
      const buckets = new Buckets({ folder: this.#context.scratchFolder, memoryBytes });
      this.#buckets.push(buckets);
      await new BucketOutlet(buckets, EMBEDDED).fill((to) => this.#assemble([...path, embed], to));
      await new BucketOutlet(buckets, 0).fill(source);
      source = (to) => this.#join(nest, index, buckets, to);
    }
    yield* source(outlet);
  }

  async *#read(path: readonly Embed[], outlet: Outlet): Work {
    const { source, settings } = this.#context;
    const job = this.#job;
    const embed = path.at(-1);
    const nest = embed ?? job;
    const textOf = ({ formats }: RowBatch): RowText => {
      if (embed === undefined) return new DocumentWriter(job, formats, settings);
      const write = membersWriter(embed, formats);
      return {
        open: (out, { bytes, cells }, row) => write(out, bytes, cells, 2 * row * formats.length),
        idOf: () => undefined,
      };
    };
    const steps = path.map((each, depth) => joinStep(path[depth - 1] ?? job, each));
    const rows =
      embed === undefined
        ? source.read(job.selection, this.#slice)
        : (source.join?.read(job.selection, this.#slice, steps) ?? source.read(embed.selection));
    let writer: RecordWriter | undefined;
    for await (const batch of this.#context.pace(rows)) {
      writer ??= new RecordWriter(nest, batch.formats, textOf(batch), this.#options);
      for (let row = 0; row < batch.count;) {
        row = writer.write(outlet, batch, row);
        if (outlet.full) yield;
      }
    }
  }

  async *#join(nest: Nest, index: number, buckets: Buckets, outlet: Outlet): Work {
    const join = new Join(nest, index, this.#options, nest === this.#job ? this.#documents.closing.length : 1);
    for await (const page of buckets.read()) while (!join.run(page, outlet)) yield;
    await buckets.dispose();
    if (!this.#options.joined) await reportOrphans(this.#context, this.#job, nest, nest.embeds[index], join.orphans);
  }
}
