import { HEX_DIGITS, MINUS, QUOTE } from "../ascii.js";
import type { ByteWriter } from "../byte-writer.js";
import { wrongWidth } from "../cell-writer.js";

/** As documents spell it. */
export const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
export const GUID_IN_ANY_CASE = new RegExp(GUID, "i");

/** Where each stored byte goes in the quoted text: the first three groups are little-endian. */
const PLACES = Uint8Array.of(7, 5, 3, 1, 12, 10, 17, 15, 20, 22, 25, 27, 29, 31, 33, 35);
const PLACES_IN_ORDER = PLACES.toSorted();

export function writeGuidJson(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  if (end - start !== 16) throw wrongWidth("uniqueidentifier", end - start);
  writeDigits(out, bytes, start, PLACES);
}

/** Of 16 bytes in the order in which they are written. */
export function writeUuidJson(out: ByteWriter, bytes: Uint8Array): void {
  writeDigits(out, bytes, 0, PLACES_IN_ORDER);
}

function writeDigits(out: ByteWriter, bytes: Uint8Array, start: number, places: Uint8Array): void {
  const target = out.reserve(38);
  const at = out.length;
  target[at] = target[at + 37] = QUOTE;
  target[at + 9] = target[at + 14] = target[at + 19] = target[at + 24] = MINUS;
  for (let index = 0; index < 16; index++) {
    const byte = bytes[start + index];
    const place = at + places[index];
    target[place] = HEX_DIGITS[byte >> 4];
    target[place + 1] = HEX_DIGITS[byte & 15];
  }
  out.length = at + 38;
}

/** Of 16 bytes in the order in which they are written, which is not SQL Server's. */
export function uuidText(bytes: Buffer): string {
  const hex = bytes.toString("hex");
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
