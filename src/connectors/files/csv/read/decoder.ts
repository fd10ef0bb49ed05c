import type { ConnectorContext } from "../../../../model/connector.js";
import type { KnownField } from "../../../../model/document-source.js";
import { listNames } from "../../../../model/nearest.js";
import type { SourceSettings } from "../../../../model/plan.js";
import { learnOnce } from "../../../../model/sharing.js";
import type { Decoder } from "../../format.js";
import { changed, type StoredFile } from "../../place.js";
import { whyTextIsWhole } from "../../text-window.js";
import { sqlTypeOf } from "./column-type.js";
import { pathOf } from "../nesting.js";
import { type Column, RowWriter } from "./row-writer.js";
import type { Row } from "../row.js";
import { type FileSurvey, type SurveyedColumn, surveyFile } from "./survey.js";
import { readTable } from "./table-rows.js";
import { textDecoder } from "./text-decoder.js";

/** What reading all of a collection's files has shown. */
interface Findings {
  readonly fields: readonly KnownField[];
  readonly columns: readonly Column[];
  /** With their columns by name. */
  readonly files: readonly (Omit<FileSurvey, "columns"> & { readonly names: readonly (string | null)[] })[];
}

export async function csvDecoder(
  files: readonly StoredFile[],
  usualDelimiter: string,
  settings: SourceSettings,
  context: ConnectorContext,
  key: string,
): Promise<Decoder> {
  const { csv = {} } = settings;
  const whyWhole: Decoder["whyWhole"] = (file) => whyTextIsWhole(file, settings.files?.encoding);
  if (csv.allText && csv.types === undefined) return { ...textDecoder(usualDelimiter, settings, context), whyWhole };
  const found = await learnOnce(context, key, () => surveyAll(files, usualDelimiter, settings, context));
  const columns = new Map(found.columns.map((column) => [column.name, column]));
  const surveys = new Map(files.map((file, index) => [file.shown, found.files[index]]));
  const surveyOf = (file: StoredFile): Findings["files"][number] =>
    surveys.get(file.shown) as Findings["files"][number];
  return {
    fields: found.fields,
    estimatedDocuments: found.files.reduce((sum, { rows }) => sum + rows, 0),
    whyWhole,
    cut: async (file) => surveyOf(file).spans,
    async *decode(file, span) {
      const { layout, names, rows: all } = surveyOf(file);
      const expected = span?.records ?? all;
      const writer = new RowWriter(file.shown, csv);
      const write = writer.with(names.map((name) => (name === null ? undefined : columns.get(name))));
      let rows = 0;
      const data = (row: Row): void => {
        if (++rows > expected || row.width > names.length) throw changed(file.shown);
        write(row);
      };
      yield* writer.batchesOf(readTable(file, layout, csv, { data }, span));
      if (rows < expected) throw changed(file.shown);
    },
  };
}

async function surveyAll(
  files: readonly StoredFile[],
  usualDelimiter: string,
  settings: SourceSettings,
  context: ConnectorContext,
): Promise<Findings> {
  const { csv = {} } = settings;
  const surveys: FileSurvey[] = [];
  const alike = new Map<string, SurveyedColumn[]>();
  for (const file of files) {
    const survey = await surveyFile(file, usualDelimiter, settings, context);
    surveys.push(survey);
    for (const column of survey.columns) {
      if (column && alike.get(column.name)?.push(column) === undefined) alike.set(column.name, [column]);
    }
  }
  const unknown = Object.keys(csv.types ?? {}).filter((name) => !alike.has(name));
  if (unknown.length > 0) {
    const message = `source.csv.types names ${listNames(unknown)}, which ${files[0].shown} does not have.`;
    context.emit({ type: "notice", level: "warning", message });
  }

  const names = new Set(alike.keys());
  const columns: Column[] = [];
  const fields = Array.from(alike, ([name, surveyed]) => {
    const types = [...new Set(surveyed.flatMap(({ type }) => type ?? []))];
    const column = {
      name,
      path: pathOf(name, csv.nesting ?? ".", names),
      type: types.length === 1 ? types[0] : "text",
    };
    columns.push(column);
    const evidence = surveyed.map((each) => each.evidence);
    return { path: column.path, type: sqlTypeOf(column.type, evidence), nullable: true };
  });
  const byName = ({ columns: own, ...rest }: FileSurvey): Findings["files"][number] => ({
    ...rest,
    names: own.map((column) => column?.name ?? null),
  });
  return { fields, columns, files: surveys.map(byName) };
}
