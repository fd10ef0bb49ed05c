import type { ShapedBatch } from "../../../../model/batch.js";
import type { ConnectorContext } from "../../../../model/connector.js";
import type { Emit } from "../../../../model/events.js";
import type { SourceSettings } from "../../../../model/plan.js";
import type { Decoder } from "../../format.js";
import type { StoredFile } from "../../place.js";
import { type Span, SPAN_BYTES } from "../../spans.js";
import { Header, Irregularities } from "../header.js";
import { pathOf } from "../nesting.js";
import type { Row } from "../row.js";
import { findLayout, type Layout } from "./layout.js";
import { RowWriter } from "./row-writer.js";
import { readTable, rowCutter } from "./table-rows.js";

const MAX_WIDTHS = 50;
/** To cut such a file takes a pass of its own, which a smaller one does not repay. */
const LEAST_BYTES_TO_CUT = 64 * SPAN_BYTES;

/** With no type to decide, one pass does. A field beyond the header is then only in the documents that have it. */
export function textDecoder(
  usualDelimiter: string,
  settings: SourceSettings,
  context: ConnectorContext,
): Pick<Decoder, "decode" | "cut"> {
  const { csv = {} } = settings;

  /** The warnings about a file come from a pass over all of it. */
  async function* pass(
    file: StoredFile,
    layout: Layout,
    data: (row: Row, header: Header) => void,
    span?: Span,
  ): AsyncIterable<boolean> {
    const irregular = new Irregularities();
    let header = span?.start ? await headerOf(file, layout) : new Header(csv);
    const handlers = {
      header: (row: Row) => (header = new Header(csv, row)),
      empty: () => irregular.emptyRows++,
      data(row: Row) {
        irregular.see(row, header);
        data(row, header);
      },
    };
    yield* readTable(file, layout, csv, handlers, span);
    for (const sentence of span ? [] : irregular.sentences(header, () => true))
      context.emit({ type: "notice", level: "warning", message: `${file.shown}: ${sentence}` });
  }

  async function headerOf(file: StoredFile, layout: Layout): Promise<Header> {
    let header = csv.header === false ? new Header(csv) : undefined;
    const handlers = { header: (row: Row) => (header = new Header(csv, row)), data: () => undefined };
    for await (const last of readTable(file, layout, csv, handlers)) if (last || header !== undefined) break;
    return header ?? new Header(csv);
  }

  async function* decode(file: StoredFile, span?: Span): AsyncIterable<ShapedBatch> {
    const writer = new RowWriter(file.shown, csv);
    const byWidth = new Map<number, (row: Row) => void>();
    function writerOf(width: number, header: Header): (row: Row) => void {
      const names = new Set(Array.from({ length: width }, (_, cell) => header.nameAt(cell)));
      const write = writer.with(
        Array.from(names, (name) => ({ name, path: pathOf(name, csv.nesting ?? ".", names), type: "text" })),
      );
      if (byWidth.size >= MAX_WIDTHS) byWidth.clear();
      byWidth.set(width, write);
      return write;
    }
    const write = (row: Row, header: Header): void => {
      const width = Math.max(row.width, header.cells.length);
      (byWidth.get(width) ?? writerOf(width, header))(row);
    };
    const emit: Emit = span ? () => undefined : context.emit;
    yield* writer.batchesOf(pass(file, await findLayout(file, usualDelimiter, settings, emit), write, span));
  }

  async function cut(file: StoredFile): Promise<Span[]> {
    if ((file.size ?? 0) < LEAST_BYTES_TO_CUT) return [];
    const layout = await findLayout(file, usualDelimiter, settings, context.emit);
    const cutter = await rowCutter(file, layout);
    for await (const last of pass(file, layout, (row) => cutter?.see(row))) if (!last) context.signal.throwIfAborted();
    return cutter?.spans() ?? [];
  }

  return { decode, cut };
}
