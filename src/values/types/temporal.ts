import { ValueError } from "../../model/errors.js";
import { COLON, MINUS, PLUS, POINT, QUOTE, ZERO } from "../ascii.js";
import type { ByteWriter } from "../byte-writer.js";
import { type CellWriter, wrongWidth } from "../cell-writer.js";
import { DAY_1753, DAY_1900, DAY_SECONDS, LAST_DAY } from "./calendar.js";
import { int32At } from "./magnitude.js";
import type { TimeZone } from "./time-zone.js";

// Days count from 0001-01-01, and fractions are in 100 ns.
const MAX_SCALE = 7;
const MAX_OFFSET_MINUTES = 840;
export const DATE_WIDTH = 3;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;

export function writeDateJson(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  if (end - start !== DATE_WIDTH) throw wrongWidth("date", end - start);
  const target = out.reserve(12);
  target[out.length] = target[out.length + 11] = QUOTE;
  putDate(target, out.length + 1, uint24At(bytes, start));
  out.length += 12;
}

/** For `datetime` and `smalldatetime`. */
export function datetimeJsonWriter(zone: TimeZone | undefined): CellWriter {
  return (out, bytes, start, end) => {
    if (end - start === 8) {
      const day = int32At(bytes, start) + DAY_1900;
      const ticks = int32At(bytes, start + 4);
      if (day < DAY_1753 || day > LAST_DAY || ticks < 0 || ticks >= DAY_SECONDS * 300) throw outOfRange();
      const second = (ticks / 300) | 0;
      writeUtc(out, day, second, shownMilliseconds(ticks - second * 300) * 10_000, zone);
    } else if (end - start === 4) {
      const second = uint16At(bytes, start + 2) * 60;
      if (second >= DAY_SECONDS) throw outOfRange();
      writeUtc(out, uint16At(bytes, start) + DAY_1900, second, 0, zone);
    } else throw wrongWidth("datetime", end - start);
  };
}

export function timeJsonWriter(scale: number): CellWriter {
  const time = new TimeReader("time", scale, 0);
  return (out, bytes, start, end) => {
    time.read(bytes, start, end);
    const target = out.reserve(18);
    target[out.length] = target[out.length + 17] = QUOTE;
    putTime(target, out.length + 1, time.second, time.fraction);
    out.length += 18;
  };
}

export function datetime2JsonWriter(scale: number, zone: TimeZone | undefined): CellWriter {
  const time = new TimeReader("datetime2", scale, DATE_WIDTH);
  return (out, bytes, start, end) => {
    time.read(bytes, start, end);
    const day = uint24At(bytes, end - DATE_WIDTH);
    if (day > LAST_DAY) throw outOfRange();
    writeUtc(out, day, time.second, time.fraction, zone);
  };
}

export function datetimeoffsetJsonWriter(scale: number): CellWriter {
  const time = new TimeReader("datetimeoffset", scale, DATE_WIDTH + 2);
  return (out, bytes, start, end) => {
    time.read(bytes, start, end);
    const offset = (uint16At(bytes, end - 2) << 16) >> 16;
    const minutes = Math.abs(offset);
    if (minutes > MAX_OFFSET_MINUTES) throw outOfRange();
    const target = out.reserve(35);
    const at = out.length;
    target[at] = target[at + 34] = QUOTE;
    putDateTime(target, at + 1, uint24At(bytes, end - 2 - DATE_WIDTH), time.second + offset * 60, time.fraction);
    target[at + 28] = offset < 0 ? MINUS : PLUS;
    putPair(target, at + 29, (minutes / 60) | 0);
    target[at + 31] = COLON;
    putPair(target, at + 32, minutes % 60);
    out.length = at + 35;
  };
}

/** Reads the time of day with which `time`, `datetime2` and `datetimeoffset` begin. */
export class TimeReader {
  second = 0;
  fraction = 0;
  readonly #type: string;
  readonly #timeWidth: number;
  readonly #cellWidth: number;
  readonly #unitsPerSecond: number;
  readonly #fractionPerUnit: number;

  constructor(type: string, scale: number, trailingBytes: number) {
    if (scale > MAX_SCALE) throw new ValueError(`${scale} is not a valid scale of ${type}`);
    this.#type = `${type}(${scale})`;
    this.#timeWidth = timeWidth(scale);
    this.#cellWidth = this.#timeWidth + trailingBytes;
    this.#unitsPerSecond = 10 ** scale;
    this.#fractionPerUnit = 10 ** (MAX_SCALE - scale);
  }

  read(bytes: Buffer, start: number, end: number): void {
    if (end - start !== this.#cellWidth) throw wrongWidth(this.#type, end - start);
    const high = this.#timeWidth === 5 ? uint16At(bytes, start + 3) : this.#timeWidth === 4 ? bytes[start + 3] : 0;
    const units = high * 0x1000000 + uint24At(bytes, start);
    const second = Math.floor(units / this.#unitsPerSecond);
    if (second >= DAY_SECONDS) throw outOfRange();
    this.second = second | 0;
    this.fraction = ((units - second * this.#unitsPerSecond) * this.#fractionPerUnit) | 0;
  }
}

/** The bytes of a time of day with this many digits of a second. */
export function timeWidth(scale: number): number {
  return scale <= 2 ? 3 : scale <= 4 ? 4 : 5;
}

/** `datetime` counts in 1/300 s, which SQL Server shows as milliseconds that end in 0, 3 or 7. */
export function shownMilliseconds(ticks: number): number {
  return ((ticks * 10 + 1) / 3) | 0;
}

export function outOfRange(): ValueError {
  return new ValueError("the date or time is out of range");
}

export function uint16At(bytes: Buffer, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8);
}

export function uint24At(bytes: Buffer, at: number): number {
  return uint16At(bytes, at) | (bytes[at + 2] << 16);
}

export function writeUtc(out: ByteWriter, day: number, second: number, fraction: number, zone?: TimeZone): void {
  const target = out.reserve(30);
  const at = out.length;
  target[at] = target[at + 29] = QUOTE;
  putDateTime(target, at + 1, day, zone === undefined ? second : second - zone.offsetAtLocal(day, second), fraction);
  target[at + 28] = LETTER_Z;
  out.length = at + 30;
}

/** `second` may lie in the day before or after. */
function putDateTime(target: Buffer, at: number, day: number, second: number, fraction: number): void {
  const carry = second < 0 ? -1 : second >= DAY_SECONDS ? 1 : 0;
  putDate(target, at, day + carry);
  target[at + 10] = LETTER_T;
  putTime(target, at + 11, second - carry * DAY_SECONDS, fraction);
}

function putDate(target: Buffer, at: number, day: number): void {
  if (day < 0 || day > LAST_DAY) throw new ValueError("the date falls outside the years 1 to 9999");
  // With years that begin in March the leap day comes last, and centuries, years and months each follow by division.
  const quarterDays = 4 * (day + 306) + 3;
  const century = (quarterDays / 146_097) | 0;
  const inCentury = (quarterDays - century * 146_097) | 3;
  const yearOfCentury = (inCentury / 1461) | 0;
  const dayOfYear = (inCentury - yearOfCentury * 1461) >> 2;
  const fromMarch = ((5 * dayOfYear + 2) / 153) | 0;
  const year = century * 100 + yearOfCentury + (fromMarch >= 10 ? 1 : 0);
  putPair(target, at, (year / 100) | 0);
  putPair(target, at + 2, year % 100);
  target[at + 4] = target[at + 7] = MINUS;
  putPair(target, at + 5, fromMarch >= 10 ? fromMarch - 9 : fromMarch + 3);
  putPair(target, at + 8, dayOfYear - (((153 * fromMarch + 2) / 5) | 0) + 1);
}

function putTime(target: Buffer, at: number, second: number, fraction: number): void {
  const minute = (second / 60) | 0;
  putPair(target, at, (minute / 60) | 0);
  putPair(target, at + 3, minute % 60);
  putPair(target, at + 6, second - minute * 60);
  target[at + 2] = target[at + 5] = COLON;
  target[at + 8] = POINT;
  const milliseconds = (fraction / 10_000) | 0;
  const rest = fraction - milliseconds * 10_000;
  target[at + 9] = ZERO + ((milliseconds / 100) | 0);
  putPair(target, at + 10, milliseconds % 100);
  putPair(target, at + 12, (rest / 100) | 0);
  putPair(target, at + 14, rest % 100);
}

function putPair(target: Buffer, at: number, value: number): void {
  // Equal to a division by ten for every value below 100.
  const tens = (value * 103) >> 10;
  target[at] = ZERO + tens;
  target[at + 1] = ZERO + value - tens * 10;
}
