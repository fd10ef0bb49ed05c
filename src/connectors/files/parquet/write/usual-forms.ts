import { COLON, MINUS, POINT, QUOTE, ZERO } from "../../../../values/ascii.js";
import { DAY_1970, dayNumber, isDate } from "../../../../values/types/calendar.js";
import { DOUBLE_DIGITS } from "../../../../values/types/float.js";

// Nearly all values have one of a few forms, which are read here from their bytes. Any other is left to `Storage.spell`.

const [LETTER_T, LETTER_Z] = Buffer.from("TZ");
const NANOSECOND_DIGITS = 9;

export const POWERS_OF_TEN = Array.from({ length: DOUBLE_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

/** NaN unless all are digits. */
function digitsAt(bytes: Buffer, start: number, count: number): number {
  let value = 0;
  for (let at = start; at < start + count; at++) {
    const digit = bytes[at] - ZERO;
    if (!(digit >= 0 && digit <= 9)) return NaN;
    value = value * 10 + digit;
  }
  return value;
}

/** A number with no exponent or needless leading zero, and so few digits that a double holds them. */
export class ShortNumber {
  /** Its digits as one integer, with its sign. */
  units = 0;
  /** How many are before the point, of which a lone zero is none, and after it. */
  whole = 0;
  fraction = 0;

  read(bytes: Buffer, start: number, end: number, mayBeQuoted = false): boolean {
    const quotes = Number(mayBeQuoted && bytes[start] === QUOTE);
    const negative = bytes[start + quotes] === MINUS;
    const [first, last] = [start + quotes + Number(negative), end - quotes];
    if (last - first > DOUBLE_DIGITS) return false;
    let point = first;
    while (point < last && bytes[point] !== POINT) point++;
    if (point === first || point === last - 1 || (bytes[first] === ZERO && point > first + 1)) return false;
    this.whole = bytes[first] === ZERO ? 0 : point - first;
    this.fraction = Math.max(0, last - point - 1);
    const size =
      digitsAt(bytes, first, point - first) * POWERS_OF_TEN[this.fraction] + digitsAt(bytes, point + 1, this.fraction);
    this.units = negative ? -size : size;
    return size > 0 || (size === 0 && !negative);
  }
}

/** The days from 1970 of `2014-06-01`, or NaN. */
export function dayAt(bytes: Buffer, at: number): number {
  const [year, month, day] = [digitsAt(bytes, at, 4), digitsAt(bytes, at + 5, 2), digitsAt(bytes, at + 8, 2)];
  const exists = bytes[at + 4] === MINUS && bytes[at + 7] === MINUS && isDate(year, month, day);
  return exists ? dayNumber(year, month, day) - DAY_1970 : NaN;
}

/** Of `"2014-06-01T09:30:00.1270000Z"`, in units with this many digits of a second, unless those would round it. */
export function ticksAt(bytes: Buffer, start: number, end: number, digits: number): bigint | undefined {
  const last = bytes[end - 2] === LETTER_Z ? end - 2 : end - 1;
  const given = last - start - 21;
  const marked = bytes[start + 11] === LETTER_T && bytes[start + 14] === COLON && bytes[start + 17] === COLON;
  if (bytes[start] !== QUOTE || !marked || given > NANOSECOND_DIGITS) return undefined;
  if (given !== -1 && !(given > 0 && bytes[start + 20] === POINT)) return undefined;
  const hour = digitsAt(bytes, start + 12, 2);
  const minute = digitsAt(bytes, start + 15, 2);
  const second = digitsAt(bytes, start + 18, 2);
  const seconds = ((dayAt(bytes, start + 1) * 24 + hour) * 60 + minute) * 60 + second;
  const nanoseconds = given > 0 ? digitsAt(bytes, start + 21, given) * POWERS_OF_TEN[NANOSECOND_DIGITS - given] : 0;
  const fraction = nanoseconds / POWERS_OF_TEN[NANOSECOND_DIGITS - digits];
  const ticks = seconds * POWERS_OF_TEN[digits] + fraction;
  const valid = hour < 24 && minute < 60 && second < 60 && Number.isInteger(fraction);
  // Half the range leaves room for the rounding of a product that is past it.
  return valid && Math.abs(ticks) < Number.MAX_SAFE_INTEGER / 2 ? BigInt(ticks) : undefined;
}
