import type { Format } from "../format.js";
import { csvDecoder } from "./read/decoder.js";
import { CsvEncoder } from "./write/encoder.js";

function delimitedBy(usual: string): Format {
  return {
    decoder: (files, settings, context, key) => csvDecoder(files, usual, settings, context, key),
    encoder: (destination, { csv }) => new CsvEncoder(destination, usual, csv),
  };
}

export const CSV_FORMAT = delimitedBy(",");
export const TSV_FORMAT = delimitedBy("\t");
