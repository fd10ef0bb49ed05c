import { RowferryError } from "../../../../model/errors.js";
import type { CsvReadSettings } from "../../../../model/settings/files.js";
import type { StoredFile } from "../../place.js";
import { Cutter, isWorthCutting, type Span } from "../../spans.js";
import { startOfText, whyTextIsWhole } from "../../text-window.js";
import { isSpace } from "../cells.js";
import type { Layout } from "./layout.js";
import { readRows } from "../read-rows.js";
import type { Row } from "../row.js";

export interface RowHandlers {
  header?(row: Row): void;
  /** A row with delimiters and nothing else, as Excel saves an empty one. */
  empty?(): void;
  data(row: Row): void;
}

/** The rows of a file's table, trimmed as the plan asks. Every pass over a file sees them through this. */
export function readTable(
  file: StoredFile,
  layout: Layout,
  { header = true, trim = layout.padded ? "unquoted" : undefined, allText }: CsvReadSettings,
  handlers: RowHandlers,
  span?: Span,
): AsyncIterable<boolean> {
  header &&= !span?.start;
  const see = (row: Row): void => {
    if (row.line < layout.firstLine) return;
    if (isEmpty(row) && (header || !allText || row.width === 1)) {
      if (row.width > 1 && !header) handlers.empty?.();
      return;
    }
    if (trim !== undefined) trimCells(row, trim === "all");
    if (!header) return handlers.data(row);
    if (row.malformed) {
      throw new RowferryError("source", `${file.shown}: the header on line ${row.line} has a stray quote.`, {
        hint: "Mend it, or name the file's delimiter in source.csv.delimiter.",
      });
    }
    header = false;
    handlers.header?.(row);
  };
  return readRows(file, layout, see, span);
}

export interface RowCutter {
  see(row: Row): void;
  spans(): Span[];
}

/** For a pass that sees every data row. Only such a pass can tell a line break in quotes from one between rows. */
export async function rowCutter(file: StoredFile, { encoding }: Layout): Promise<RowCutter | undefined> {
  if (!isWorthCutting(file) || (await whyTextIsWhole(file, encoding)) !== undefined) return undefined;
  const [cutter, origin] = [new Cutter(file), await startOfText(file)];
  return {
    see: (row) => cutter.see(origin + row.offset + row.start, row.line),
    spans: () => cutter.spans(file.size ?? 0),
  };
}

function isEmpty({ bytes, starts, ends, quoted, width, malformed }: Row): boolean {
  for (let cell = 0; cell < width; cell++) {
    if (quoted[cell]) return false;
    for (let at = starts[cell]; at < ends[cell]; at++) if (!isSpace(bytes[at])) return false;
  }
  return !malformed;
}

export function trimCell({ bytes, starts, ends }: Row, cell: number): void {
  while (starts[cell] < ends[cell] && isSpace(bytes[starts[cell]])) starts[cell]++;
  while (starts[cell] < ends[cell] && isSpace(bytes[ends[cell] - 1])) ends[cell]--;
}

function trimCells(row: Row, quotedToo: boolean): void {
  for (let cell = 0; cell < row.width; cell++) if (quotedToo || !row.quoted[cell]) trimCell(row, cell);
}
