import { lineBytes } from "../../folder/document-file.js";
import type { Format } from "../format.js";
import { withoutRejections } from "../decoded-batches.js";
import { whyTextIsWhole } from "../text-window.js";
import { cutLines } from "./cut-lines.js";
import { decodeJson } from "./decode.js";
import { jsonArray, withoutNulls } from "./encode.js";

const NOT_LINES = "only parsing from the start shows where its documents begin, unless it is JSON Lines";

function jsonFormat(lines: boolean): Format {
  return {
    decoder: async (_files, { files }) => ({
      decode: (file, span) => decodeJson(file, lines, files?.encoding, span),
      whyWhole: async (file) => (await whyTextIsWhole(file, files?.encoding)) ?? (lines ? undefined : NOT_LINES),
      cut: cutLines,
    }),
    encoder: (_destination, { files: { indent = false, omitNulls = false } = {} }) => ({
      encode: (documents) => (lines ? lineBytes(documents()) : jsonArray(documents(), indent)),
      readBack: (file) => withoutRejections(decodeJson(file, lines)),
      ...(omitNulls && { adapt: withoutNulls, expected: withoutNulls }),
    }),
  };
}

export const JSON_FORMAT = jsonFormat(false);
export const JSON_LINES_FORMAT = jsonFormat(true);
