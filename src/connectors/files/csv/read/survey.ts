import type { ConnectorContext } from "../../../../model/connector.js";
import type { SourceSettings } from "../../../../model/plan.js";
import type { CsvType } from "../../../../model/settings/files.js";
import type { StoredFile } from "../../place.js";
import type { Span } from "../../spans.js";
import { isWord } from "../cells.js";
import { ColumnEvidence, hasDecimalMark } from "./column-type.js";
import { Header, Irregularities } from "../header.js";
import { findLayout, type Layout } from "./layout.js";
import { Spelling } from "../numbers.js";
import type { Row } from "../row.js";
import { readTable, rowCutter, trimCell } from "./table-rows.js";

export interface SurveyedColumn {
  readonly name: string;
  /** Undefined where it has no values. */
  readonly type: CsvType | undefined;
  readonly evidence: ColumnEvidence;
}

export interface FileSurvey {
  readonly layout: Layout;
  readonly rows: number;
  readonly spans: readonly Span[];
  /** By position. One with neither a header nor a value is no column. */
  readonly columns: readonly (SurveyedColumn | undefined)[];
}

/** Reads a whole file to learn its columns and their types. */
export async function surveyFile(
  file: StoredFile,
  usualDelimiter: string,
  settings: SourceSettings,
  { emit }: ConnectorContext,
): Promise<FileSurvey> {
  const { csv = {} } = settings;
  const layout = await findLayout(file, usualDelimiter, settings, emit);
  const cutter = await rowCutter(file, layout);
  const spelling = new Spelling(csv.locale);
  const localSpelling = csv.locale === undefined ? undefined : spelling;
  const delimiter = Buffer.from(layout.delimiter);
  const given = new Map(Object.entries(csv.types ?? {}));
  const irregular = new Irregularities();
  const evidence: ColumnEvidence[] = [];
  const forced: boolean[] = [];
  let header = new Header(csv);
  let rows = 0;
  /** Where every cell is in quotes, as PowerShell writes them, those say nothing about its type. */
  let quotesTell = false;

  const widen = (width: number): void => {
    while (evidence.length < width) {
      forced.push(given.get(header.nameAt(evidence.length)) === "number");
      evidence.push(new ColumnEvidence());
    }
  };
  function see(row: Row, cell: number): void {
    const { bytes, starts, ends, quoted } = row;
    const column = evidence[cell];
    if (!quoted[cell]) quotesTell ||= starts[cell] < ends[cell];
    if (!column.numbers && !column.booleans) return;
    if (quoted[cell]) column.quoted ||= !bytes.subarray(starts[cell], ends[cell]).includes(delimiter);
    trimCell(row, cell);
    if (starts[cell] === ends[cell] || (csv.unquotedNulls && isNullWord(row, cell))) return;
    column.see(bytes, starts[cell], ends[cell], row.line, forced[cell] ? spelling : localSpelling, forced[cell]);
  }
  const reading = readTable(file, layout, csv, {
    header(row) {
      header = new Header(csv, row);
      quotesTell = header.cells.some((name, cell) => name !== "" && !row.quoted[cell]);
      widen(row.width);
    },
    empty: () => irregular.emptyRows++,
    data(row) {
      rows++;
      cutter?.see(row);
      widen(row.width);
      irregular.see(row, header);
      for (let cell = 0; cell < row.width; cell++) see(row, cell);
    },
  });
  for await (const last of reading) if (last) break;

  const tell = (message: string): void =>
    emit({ type: "notice", level: "warning", message: `${file.shown}: ${message}` });

  function typeOf(name: string, column: ColumnEvidence): CsvType | undefined {
    if (csv.allText || (column.quoted && quotesTell)) return "text";
    if (!column.filled) return undefined;
    if (!column.numbers && !column.grouped) return column.booleans ? "boolean" : "text";
    const decimal = column.grouped ? undefined : hasDecimalMark(column, evidence, layout.delimiter);
    if (decimal === undefined) {
      tell(
        `"${name}" stays text: ${column.example} ${column.grouped ? "is a number only in some countries" : "may have decimals or thousands"}. Say which with --locale, such as de-DE or en-US (source.csv.locale in a plan).`,
      );
    }
    return decimal ? "number" : "text";
  }
  const columns = evidence.map((column, cell) => {
    const name = header.nameAt(cell);
    if (csv.header !== false && !header.cells[cell] && !column.filled) return undefined;
    return { name, type: given.get(name) ?? typeOf(name, column), evidence: column };
  });
  irregular.sentences(header, (cell) => columns[cell] !== undefined).forEach(tell);
  if (evidence.length === 0) tell("it is empty, without even a header.");
  return { layout, rows, spans: cutter?.spans() ?? [], columns };
}

export function isNullWord({ bytes, starts, ends, quoted }: Row, cell: number): boolean {
  return !quoted[cell] && isWord(bytes, starts[cell], ends[cell], "null");
}
