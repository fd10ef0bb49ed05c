import { ValueError } from "../../model/errors.js";
import { MINUS, POINT, QUOTE, ZERO } from "../ascii.js";
import type { ByteWriter } from "../byte-writer.js";
import { type CellWriter, wrongWidth } from "../cell-writer.js";
import { DOUBLE_DIGITS, survivesDouble } from "./float.js";
import { digits, DIGITS_END, int32At, int64Digits, unsignedDigits } from "./magnitude.js";

export type DecimalForm = "string" | "number";

const MAX_PRECISION = 38;
export const MONEY_SCALE = 4;
/** The digits, two quotes, a sign, a leading zero and the point. */
const MAX_BYTES = DIGITS_END + 5;

export function decimalJsonWriter(scale: number, form: DecimalForm): CellWriter {
  const write = form === "number" ? writeAsNumber : writeAsString;
  return (out, bytes, start, end) => {
    const width = end - start;
    if (width < 5 || width > 17 || (width & 3) !== 1) throw wrongWidth("decimal", width);
    const first = unsignedDigits(bytes, start + 1, end);
    if (bytes[start] > 1 || DIGITS_END - first > MAX_PRECISION || scale > MAX_PRECISION) {
      throw new ValueError("the sign, size or scale of a decimal value is out of range");
    }
    write(out, bytes[start] === 0 && digits[first] !== ZERO, first, scale);
  };
}

export function moneyJsonWriter(form: DecimalForm): CellWriter {
  const write = form === "number" ? writeAsNumber : writeAsString;
  return (out, bytes, start, end) => {
    const width = end - start;
    if (width !== 4 && width !== 8) throw wrongWidth("money", width);
    const low = int32At(bytes, end - 4);
    const high = width === 8 ? int32At(bytes, start) : low >> 31;
    write(out, high < 0, int64Digits(high, low), MONEY_SCALE);
  };
}

function writeAsString(out: ByteWriter, negative: boolean, first: number, scale: number): void {
  const target = out.reserve(MAX_BYTES);
  target[out.length] = QUOTE;
  const end = putScaled(target, out.length + 1, negative, first, scale);
  target[end] = QUOTE;
  out.length = end + 1;
}

function writeAsNumber(out: ByteWriter, negative: boolean, first: number, scale: number): void {
  const target = out.reserve(MAX_BYTES);
  let end = putScaled(target, out.length, negative, first, scale);
  if (scale > 0) {
    while (target[end - 1] === ZERO) end--;
    if (target[end - 1] === POINT) end--;
  }
  let last = DIGITS_END;
  while (last > first && digits[last - 1] === ZERO) last--;
  if (last - first <= DOUBLE_DIGITS || survivesDouble(target.toString("latin1", out.length, end))) out.length = end;
  else writeAsString(out, negative, first, scale);
}

/** Puts the digits from `first`, the last `scale` of them after a point, and returns where they end. */
function putScaled(target: Buffer, at: number, negative: boolean, first: number, scale: number): number {
  const point = DIGITS_END - scale;
  if (negative) target[at++] = MINUS;
  if (first >= point) target[at++] = ZERO;
  for (let from = first; from < point; from++) target[at++] = digits[from];
  if (scale > 0) target[at++] = POINT;
  for (let from = point; from < DIGITS_END; from++) target[at++] = from < first ? ZERO : digits[from];
  return at;
}

/** A count of a number's smallest unit as text: 1234 at scale 2 is `12.34`. */
export function unitsText(units: number | bigint, scale: number): string {
  if (scale === 0) return String(units);
  const text = String(units < 0 ? -units : units).padStart(scale + 1, "0");
  return `${units < 0 ? "-" : ""}${text.slice(0, -scale)}.${text.slice(-scale)}`;
}

/** The same as bytes. */
export function writeUnits(out: ByteWriter, units: number | bigint, scale: number): void {
  const near = Number(units);
  if (!Number.isSafeInteger(near) || !(scale >= 0 && scale <= MAX_PRECISION)) return out.ascii(unitsText(units, scale));
  const first = int64Digits(Math.floor(near / 2 ** 32), near | 0);
  out.length = putScaled(out.reserve(MAX_BYTES), out.length, near < 0, first, scale);
}
