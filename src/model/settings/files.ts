import * as z from "zod";

const text = z.string().min(1);

export const FILE_FORMATS = ["json", "jsonl", "csv", "tsv", "parquet"] as const;
const COMPRESSIONS = ["none", "gzip", "brotli", "deflate"] as const;
const CSV_TYPES = ["text", "number", "boolean", "json"] as const;

const format = z.enum(FILE_FORMATS).optional().describe("Default: by the ending of the file's name.");
const compression = z
  .enum(COMPRESSIONS)
  .optional()
  .describe("Default: by the ending .gz, .gzip, .br or .zz. deflate is raw, without a header.");
const locale = text.optional().describe("How numbers are spelt, such as de-DE. The machine's own plays no part.");
const nesting = z.string().optional().describe("Separates the levels of a header. Default is a dot; empty is none.");

const filesIn = z
  .strictObject({
    format,
    compression,
    more: z.array(text).optional().describe("Further files, folders, patterns or addresses, read after connection."),
    deep: z.boolean().optional().describe("Search a folder's subfolders too."),
    matching: text.optional().describe("Regular expression that a file's path under the folder must match."),
    name: text.optional().describe("Read all the files as one table of this name. Default: a table for each file."),
    encoding: text.optional().describe("Of text without a byte order mark, such as windows-1252. Default utf-8."),
  })
  .describe("Which files are read, and how.");

const csvIn = z
  .strictObject({
    delimiter: text.optional().describe("Default: comma, semicolon, tab or |, whichever the file has."),
    header: z.boolean().optional().describe("false: the first row is data. true: it is the header, never a title."),
    skipRows: z.int().min(0).optional().describe("Rows to pass over, above the header."),
    columnName: text.optional().describe("Name of a column without a header; {0} counts from 0. Default column_{0}."),
    nesting,
    allText: z.boolean().optional().describe("Every value is text, and an empty field is empty text."),
    unquotedNulls: z.boolean().optional().describe("The word null without quotes, in any case, is NULL."),
    trim: z.enum(["unquoted", "all"]).optional().describe("Remove white space around these fields."),
    types: z.record(z.string(), z.enum(CSV_TYPES)).optional().describe("Type by header. Default: what all values fit."),
    locale,
  })
  .describe("How CSV is read.");

const filesOut = z
  .strictObject({
    format,
    compression,
    indent: z.boolean().optional().describe("Spread a JSON array over indented lines."),
    omitNulls: z.boolean().optional().describe("Leave out JSON properties that are null, at any depth."),
  })
  .describe("How files are written.");

const csvOut = z
  .strictObject({
    delimiter: text.optional().describe("Default: a comma, or a tab for .tsv."),
    header: z.boolean().optional().describe("false writes no header."),
    nesting,
    locale,
    bom: z.boolean().optional().describe("Start with a byte order mark, by which Excel knows UTF-8."),
  })
  .describe("How CSV is written.");

/** Settings of file formats in a plan's source and target. */
export const FILES_SOURCE = { files: filesIn.optional(), csv: csvIn.optional() };
export const FILES_TARGET = { files: filesOut.optional(), csv: csvOut.optional() };

export type FileFormatName = (typeof FILE_FORMATS)[number];
export type Compression = (typeof COMPRESSIONS)[number];
export type CsvType = (typeof CSV_TYPES)[number];
export type CsvReadSettings = z.infer<typeof csvIn>;
export type CsvWriteSettings = z.infer<typeof csvOut>;
