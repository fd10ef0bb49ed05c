import { pipeline, Readable, type Transform } from "node:stream";
import * as zlib from "node:zlib";
import { messageOf, RowferryError } from "../../model/errors.js";
import type { Compression } from "../../model/settings/files.js";
import type { StoredFile } from "./place.js";

const chunkSize = 256 * 1024;
/** Brotli's default is too slow for data: about a megabyte a second. */
const BROTLI_PARAMS = { [zlib.constants.BROTLI_PARAM_QUALITY]: 4 };

const CODECS: Record<Exclude<Compression, "none">, Record<"pack" | "unpack", () => Transform>> = {
  gzip: { pack: () => zlib.createGzip({ chunkSize }), unpack: () => zlib.createGunzip({ chunkSize }) },
  deflate: { pack: () => zlib.createDeflateRaw({ chunkSize }), unpack: () => zlib.createInflateRaw({ chunkSize }) },
  brotli: {
    pack: () => zlib.createBrotliCompress({ chunkSize, params: BROTLI_PARAMS }),
    unpack: () => zlib.createBrotliDecompress({ chunkSize }),
  },
};

function through(pieces: AsyncIterable<Buffer>, transform: Transform): AsyncIterable<Buffer> {
  // Whoever reads the last stream gets the failure of either.
  return pipeline(Readable.from(pieces, { objectMode: false }), transform, () => undefined);
}

export function packed(pieces: AsyncIterable<Buffer>, compression: Compression): AsyncIterable<Buffer> {
  return compression === "none" ? pieces : through(pieces, CODECS[compression].pack());
}

export function unpacked(file: StoredFile, compression: Compression): StoredFile {
  if (compression === "none") return file;
  const { path, shown, version, whyCopied } = file;
  const { unpack } = CODECS[compression];
  async function* read(): AsyncIterable<Buffer> {
    let offset = 0;
    try {
      for await (const piece of through(file.read(), unpack())) {
        offset += piece.length;
        yield piece;
      }
    } catch (cause) {
      if (cause instanceof RowferryError) throw cause;
      const message = `${shown} cannot be unpacked as ${compression} after ${offset} bytes: ${messageOf(cause)}.`;
      throw new RowferryError("source", message, {
        hint: "Get the file again, or name its compression in the plan's files.compression.",
        cause,
      });
    }
  }
  return { path, shown, version, whyCopied, read };
}
