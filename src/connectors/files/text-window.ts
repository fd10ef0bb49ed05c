import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding.js";
import { RowferryError } from "../../model/errors.js";
import { ByteWriter } from "../../values/byte-writer.js";
import { giveBack } from "../../values/spare-buffers.js";
import type { ByteSpan, StoredFile } from "./place.js";

export const MAX_RECORD_MEGABYTES = 64;
export const ENCODING_HINT =
  "Save it as UTF-8, or name its encoding, as in --encoding windows-1252 (source.files.encoding in a plan).";

const BOM_BYTES = 3;

/** A file's text as UTF-8, seen through a window that holds what a parser has not yet used. */
export class TextWindow {
  /** Overwritten by the next `advance`. */
  bytes: Buffer = Buffer.alloc(0);
  /** How much came before `bytes`. */
  offset: number;
  /** The window reaches to the end of the file, or of the span. */
  last = false;
  readonly #held = new ByteWriter();
  readonly #pieces: AsyncIterator<Buffer>;

  /** A span is of a file in UTF-8. Only the file's first bytes can be a byte order mark. */
  constructor(file: StoredFile, encoding = "utf-8", span?: ByteSpan) {
    this.offset = span?.start ?? 0;
    this.#pieces = this.offset > 0 ? file.read(span)[Symbol.asyncIterator]() : utf8Pieces(file, encoding, span);
  }

  /** Whether what is left after `used` is more than one document or row may be. */
  overflows(used: number): boolean {
    return this.bytes.length - used > MAX_RECORD_MEGABYTES * 1024 * 1024;
  }

  /** Drops `used` bytes and reads on. What is left is at least doubled, so a long record is parsed only a few times. */
  async advance(used: number, atLeast = 1): Promise<void> {
    const held = this.#held;
    held.bytes.copyWithin(0, used, held.length);
    const rest = (held.length -= used);
    const wanted = Math.max(Math.min(rest, MAX_RECORD_MEGABYTES * 1024 * 1024 - rest), atLeast);
    while (held.length - rest < wanted && !this.last) {
      const next = await this.#pieces.next();
      if (next.done) this.last = true;
      else {
        held.copy(next.value);
        giveBack(next.value);
      }
    }
    this.offset += used;
    this.bytes = held.view();
  }

  async close(): Promise<void> {
    await this.#pieces.return?.();
  }
}

/** A byte order mark overrules `encoding`. UTF-8 is passed on unchecked, so that a parser can name the line of a fault. */
async function* utf8Pieces(
  file: StoredFile,
  encoding: string,
  span?: ByteSpan,
): AsyncGenerator<Buffer, void, undefined> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (let piece of withWholeMark(file.read(span))) {
    if (decoder === undefined) {
      const marked = getBOMEncoding(piece);
      decoder = decoderOf(marked ?? encoding);
      if (marked === "utf-8") piece = piece.subarray(BOM_BYTES);
    }
    yield decoder.encoding === "utf-8" ? piece : transcoded(file, decoder, piece);
  }
  if (decoder !== undefined) yield transcoded(file, decoder);
}

async function markedEncoding(file: StoredFile): Promise<string | null> {
  const span = { start: 0, end: Math.min(BOM_BYTES, file.size ?? 0) };
  if (span.end > 0) for await (const piece of withWholeMark(file.read(span))) return getBOMEncoding(piece);
  return null;
}

/** Why a place in the text does not lead to a place in the file, if it does not. */
export async function whyTextIsWhole(file: StoredFile, encoding = "utf-8"): Promise<string | undefined> {
  if (file.size === undefined) return "a compressed file can be read only from its start";
  const actual = decoderOf((await markedEncoding(file)) ?? encoding).encoding;
  return actual === "utf-8" ? undefined : `text in ${actual} is read only from its start`;
}

/** Where the text of any other file starts. */
export async function startOfText(file: StoredFile): Promise<number> {
  return (await markedEncoding(file)) === null ? 0 : BOM_BYTES;
}

async function* withWholeMark(pieces: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let start: Buffer | undefined = Buffer.alloc(0);
  for await (const piece of pieces) {
    if (start === undefined) yield piece;
    else if ((start = Buffer.concat([start, piece])).length >= BOM_BYTES) {
      yield start;
      start = undefined;
    }
  }
  if (start !== undefined) yield start;
}

function decoderOf(encoding: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(encoding, { fatal: true });
  } catch (cause) {
    throw new RowferryError("usage", `The encoding "${encoding}" is not known.`, {
      hint: "Give a name such as utf-8, utf-16le, windows-1252 or shift_jis.",
      cause,
    });
  }
}

function transcoded(file: StoredFile, decoder: InstanceType<typeof TextDecoder>, piece?: Buffer): Buffer {
  try {
    return Buffer.from(decoder.decode(piece, { stream: piece !== undefined }));
  } catch (cause) {
    throw new RowferryError("source", `${file.shown} is not valid ${decoder.encoding} text.`, {
      hint: ENCODING_HINT,
      cause,
    });
  }
}

export function countLineFeeds(bytes: Buffer, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) if (bytes[at] === 0x0a) count++;
  return count;
}
