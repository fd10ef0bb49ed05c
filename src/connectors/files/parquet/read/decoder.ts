import type { RowGroup } from "hyparquet";
import pLimit from "p-limit";
import type { ShapedBatch } from "../../../../model/batch.js";
import type { ConnectorContext } from "../../../../model/connector.js";
import type { KnownField } from "../../../../model/document-source.js";
import { ValueError } from "../../../../model/errors.js";
import { DecodedBatches } from "../../decoded-batches.js";
import type { Decoder } from "../../format.js";
import type { StoredFile } from "../../place.js";
import { Cutter, type Span } from "../../spans.js";
import { RowAssembler } from "./assembler.js";
import { ColumnReader, spanOf } from "./column-reader.js";
import { explainFault, Unsupported } from "../faults.js";
import { type Footer, readBytes, readFooter } from "../footer.js";
import { sqlTypeOf } from "../meaning.js";

const FOOTERS_AT_ONCE = 8;
/** A row group up to this size is fetched in one request. */
const WHOLE_GROUP_BYTES = 16 * 1024 * 1024;

export async function openDecoder(files: readonly StoredFile[], { signal }: ConnectorContext): Promise<Decoder> {
  const schemas = new Map<string, KnownField[]>();
  let estimatedDocuments = 0;
  await pLimit(FOOTERS_AT_ONCE).map(files, async (file) => {
    const footer = await readFooter(file);
    const fields = fieldsOf(footer);
    schemas.set(JSON.stringify(fields), fields);
    for (const { num_rows } of footer.rowGroups) estimatedDocuments += Number(num_rows);
  });
  const [fields, other] = schemas.values();
  // A file's spans come one after another, and its footer may be large.
  let latest: readonly [StoredFile, Footer] | undefined;
  const footerOf = async (file: StoredFile): Promise<Footer> =>
    latest?.[0] === file ? latest[1] : (latest = [file, await readFooter(file)])[1];
  return {
    fields: other === undefined ? fields : undefined,
    estimatedDocuments,
    async *decode(file, span) {
      yield* decode(file, signal, span, await footerOf(file));
    },
    whyWhole: async (file) => ((await footerOf(file)).rowGroups.length > 1 ? undefined : "it has only one row group"),
    async cut(file) {
      const { rowGroups } = await footerOf(file);
      const cutter = new Cutter(file);
      let [row, bytes] = [1, 0];
      for (const [index, group] of rowGroups.entries()) {
        cutter.see(index, row, bytes);
        row += Number(group.num_rows);
        bytes += group.columns.map(spanOf).reduce((sum, { start, end }) => sum + end - start, 0);
      }
      return cutter.spans(rowGroups.length);
    },
  };
}

function fieldsOf({ root, meanings }: Footer): KnownField[] {
  return Array.from(root.members, ([name, { kind, first, optional }]) => ({
    path: [name],
    type: kind === "leaf" ? sqlTypeOf(meanings[first]) : { name: "json" },
    nullable: optional,
  }));
}

export async function* decode(
  file: StoredFile,
  signal: AbortSignal,
  span?: Span,
  known?: Footer,
): AsyncIterable<ShapedBatch> {
  const footer = known ?? (await readFooter(file));
  const budget = { columns: footer.leaves.length, heldBytes: 0 };
  const columns = footer.leaves.map((leaf) => new ColumnReader(file, leaf, budget));
  const batches = new DecodedBatches();
  let row = (span?.line ?? 1) - 1;
  try {
    const assembler = new RowAssembler(batches.out, footer, columns);
    for (const group of footer.rowGroups.slice(span?.start, span?.end)) {
      const end = row + Number(group.num_rows);
      if (end > row) await startGroup(file, group, columns);
      while (row < end) {
        for (const column of columns) await column.fill();
        const rows = columns.reduce((least, column) => Math.min(least, column.rows), end - row);
        for (const column of columns) column.rows -= rows;
        for (const stop = row + rows; row < stop; row++) {
          const reason = assembler.writeRow();
          if (reason === undefined) batches.accept();
          else {
            const text = batches.out.bytes.toString("utf8", batches.documentStart, batches.out.length);
            batches.reject({ reason, place: `${file.shown} row ${row + 1}`, text });
          }
          if (batches.count > 0) continue;
          signal.throwIfAborted();
          yield* batches.drain();
        }
      }
      if (!columns.every((column) => column.finished)) throw new Error("a column has more rows than its row group");
    }
  } catch (error) {
    signal.throwIfAborted();
    const fault = error instanceof ValueError ? new Unsupported(error.message, "Write it with smaller rows.") : error;
    throw explainFault(fault, file, `row ${row + 1}`);
  }
  batches.flush();
  yield* batches.drain();
}

async function startGroup(file: StoredFile, group: RowGroup, columns: readonly ColumnReader[]): Promise<void> {
  const spans = group.columns.map(spanOf);
  const start = spans.reduce((least, span) => Math.min(least, span.start), Infinity);
  const end = spans.reduce((most, span) => Math.max(most, span.end), 0);
  const whole = end - start <= WHOLE_GROUP_BYTES ? await readBytes(file, start, end) : Buffer.alloc(0);
  columns.forEach((column, index) => column.start(group.columns[index], whole.subarray(spans[index].start - start)));
}
