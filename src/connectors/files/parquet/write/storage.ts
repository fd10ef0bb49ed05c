import { QUOTE } from "../../../../values/ascii.js";
import { hasEscape, textOfValue } from "../../../../values/json-members.js";
import { DAY_1970, dayNumber, daysInMonth } from "../../../../values/types/calendar.js";
import { DOUBLE_DIGITS, survivesDouble } from "../../../../values/types/float.js";
import { isWellFormed } from "../../../../values/types/text.js";
import type { Meaning } from "../meaning.js";
import type { Stored } from "../read/page.js";
import { floatJson, fractionText } from "../spelling.js";
import { dayAt, POWERS_OF_TEN, ShortNumber, ticksAt } from "./usual-forms.js";

/** How a type of column takes JSON values, other than null. */
export interface Storage {
  /**
   * The value as it will be read back, or undefined if the column cannot hold it exactly. It works on the text alone,
   * so that a fault in `store` or in the reader shows as a difference.
   */
  spell(json: string): string | undefined;
  /** Only of a value that `spell` takes. */
  store(bytes: Buffer, start: number, end: number): Stored;
  /** A quicker way to both, with no string: what `store` gives for a value in its usual form, and else undefined. */
  usual?(bytes: Buffer, start: number, end: number): Stored | undefined;
}

const NUMBER = /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d{1,3}))?$/;
const CLOCK = String.raw`([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d{1,9}))?`;
const DATE = /^"(\d{4})-(\d\d)-(\d\d)"$/;
const TIME = new RegExp(`^"${CLOCK}"$`);
const TIMESTAMP = new RegExp(String.raw`^"(\d{4})-(\d\d)-(\d\d)T${CLOCK}Z?"$`);
const UUID = /^"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"$/;
const NOT_FINITE = /^"(NaN|-?Infinity)"$/;
/** What 64 bits of nanoseconds reach, less the days at each end. */
const NANOSECOND_DAYS = ['"1677-09-22', '"2262-04-11'];

const unquoted = (json: string): string => (json.charCodeAt(0) === QUOTE ? json.slice(1, -1) : json);

const short = new ShortNumber();

function ofText(spell: Storage["spell"], store: (json: string) => Stored, usual?: Storage["usual"]): Storage {
  return { spell, usual, store: (bytes, start, end) => store(bytes.toString("latin1", start, end)) };
}

/** With `asNumber`, integers and decimals are JSON numbers of any length, and never strings. */
export function storageOf(meaning: Meaning, asNumber: boolean): Storage | undefined {
  switch (meaning.kind) {
    case "boolean":
      return {
        spell: (json) => (json === "true" || json === "false" ? json : undefined),
        store: (bytes, start) => bytes[start] === 0x74,
      };
    case "integer":
      return integerStorage(meaning.bits, meaning.signed, asNumber);
    case "float":
      return meaning.bits === 16 ? undefined : floatStorage(meaning.bits);
    case "decimal":
      return decimalStorage(meaning.precision, meaning.scale, asNumber);
    case "date":
      return ofText(
        (json) => (dayOf(DATE.exec(json)) === undefined ? undefined : json),
        (json) => dayOf(DATE.exec(json)) as number,
        (bytes, start, end) => {
          const day = end - start === 12 && bytes[start] === QUOTE ? dayAt(bytes, start + 1) : NaN;
          return Number.isNaN(day) ? undefined : day;
        },
      );
    case "time":
    case "timestamp":
      return clockStorage(meaning.kind === "timestamp", meaning.digits);
    case "uuid":
      return ofText(
        (json) => (UUID.test(json) ? json : undefined),
        (json) => Buffer.from(json.replace(/["-]/g, ""), "hex"),
      );
    case "binary":
      return ofText(
        (json) => (json === `"${Buffer.from(json, "base64").toString("base64")}"` ? json : undefined),
        (json) => Buffer.from(json, "base64"),
      );
    case "text":
      return { spell: spellText, store: storeText };
    case "json":
      return { spell: (json) => json, store: (bytes, start, end) => bytes.subarray(start, end) };
    case "int96":
    case "interval":
      return undefined;
  }
}

function spellText(json: string): string | undefined {
  if (json.charCodeAt(0) !== QUOTE) return undefined;
  if (!json.includes("\\")) return json;
  const text = JSON.parse(json) as string;
  return isWellFormed(text) ? JSON.stringify(text) : undefined;
}

function storeText(bytes: Buffer, start: number, end: number): Stored {
  return hasEscape(bytes, start, end)
    ? Buffer.from(textOfValue(bytes, start, end))
    : new Uint8Array(bytes.buffer, bytes.byteOffset + start + 1, end - start - 2);
}

function integerStorage(bits: number, signed: boolean, asNumber: boolean): Storage {
  const limit = 2n ** BigInt(signed ? bits - 1 : bits);
  const [least, most] = [signed ? -Number(limit) : 0, Number(limit) - 1];
  return ofText(
    (json) => {
      const text = asNumber ? json : unquoted(json);
      if (!/^(0|-?[1-9]\d{0,19})$/.test(text)) return undefined;
      const value = Number(text);
      if (Number.isSafeInteger(value)) return value >= least && value <= most ? text : undefined;
      if (BigInt(text) >= limit || BigInt(text) < (signed ? -limit : 0n)) return undefined;
      return asNumber ? text : `"${text}"`;
    },
    bits === 64 ? (json) => BigInt(unquoted(json)) : (json) => Number(unquoted(json)),
    (bytes, start, end) => {
      if (!short.read(bytes, start, end, !asNumber) || short.fraction > 0) return undefined;
      if (short.units < least || short.units > most) return undefined;
      return bits === 64 ? BigInt(short.units) : short.units;
    },
  );
}

function floatStorage(bits: number): Storage {
  const valueOf = (json: string): number =>
    bits === 32 ? Math.fround(Number(unquoted(json))) : Number(unquoted(json));
  const usual: Storage["usual"] = (bytes, start, end) =>
    bits === 64 && short.read(bytes, start, end) ? short.units / POWERS_OF_TEN[short.fraction] : undefined;
  const spell: Storage["spell"] = (json) => {
    if (NOT_FINITE.test(json)) return json;
    if (!NUMBER.test(json)) return undefined;
    const spelt = floatJson(valueOf(json), bits);
    return spelt === json || (Number(spelt) === Number(json) && survivesDouble(json)) ? spelt : undefined;
  };
  return ofText(spell, valueOf, usual);
}

/** A number's sign, and its digits before and after the point without needless zeros. */
export function decimalParts(text: string): [sign: string, whole: string, fraction: string] | undefined {
  const [, sign, whole, fraction = "", exponent = "0"] = (text.length <= 200 && NUMBER.exec(text)) || [];
  if (whole === undefined) return undefined;
  const point = whole.length + Number(exponent);
  const digits = ("0".repeat(Math.max(0, -point)) + whole + fraction).padEnd(point, "0");
  const cut = Math.max(0, point);
  return [sign, digits.slice(0, cut).replace(/^0+/, ""), digits.slice(cut).replace(/0+$/, "")];
}

function decimalStorage(precision: number, scale: number, asNumber: boolean): Storage {
  const usual = new RegExp(
    String.raw`^-?[1-9]\d{0,${Math.max(0, precision - scale - 1)}}${scale > 0 ? String.raw`\.\d{${scale}}` : ""}$`,
  );
  const atScale = (text: string): string | undefined => {
    if (precision > scale && usual.test(text)) return text;
    const [sign, whole, fraction = ""] = decimalParts(text) ?? [];
    if (whole === undefined || whole.length > precision - scale || fraction.length > scale) return undefined;
    if (sign === "-" && whole + fraction === "") return undefined;
    return `${sign}${whole || "0"}${scale > 0 ? "." : ""}${fraction.padEnd(scale, "0")}`;
  };
  return ofText(
    (json) => {
      const text = atScale(asNumber ? json : unquoted(json));
      return text === undefined || asNumber ? text : `"${text}"`;
    },
    (json) => BigInt((atScale(unquoted(json)) as string).replace(".", "")),
    (bytes, start, end) => {
      if (!short.read(bytes, start, end, !asNumber) || short.fraction > scale) return undefined;
      if (short.whole > precision - scale || short.whole + scale > DOUBLE_DIGITS) return undefined;
      return BigInt(short.units * POWERS_OF_TEN[scale - short.fraction]);
    },
  );
}

function dayOf(match: RegExpExecArray | null): number | undefined {
  if (match === null) return undefined;
  const [year, month, day] = [Number(match[1]), Number(match[2]), Number(match[3])];
  const exists = month >= 1 && month <= 12 && day >= 1 && (day <= 28 || day <= daysInMonth(year, month));
  return exists ? dayNumber(year, month, day) - DAY_1970 : undefined;
}

function clockStorage(dated: boolean, digits: number): Storage {
  const pattern = dated ? TIMESTAMP : TIME;
  const perSecond = 10n ** BigInt(digits);
  const hourAt = dated ? 4 : 1;
  return ofText(
    (json) => {
      const match = pattern.exec(json);
      const fraction = match?.[hourAt + 3] ?? "";
      if (match === null || Number(fraction.slice(digits)) !== 0) return undefined;
      if (!dated) return `${json.slice(0, 9)}.${fractionText(fraction)}"`;
      if (dayOf(match) === undefined) return undefined;
      if (digits === 9 && !(json > NANOSECOND_DAYS[0] && json < NANOSECOND_DAYS[1])) return undefined;
      return `${json.slice(0, 20)}.${fractionText(fraction)}Z"`;
    },
    (json) => {
      const match = pattern.exec(json) as RegExpExecArray;
      const hours = (dated ? (dayOf(match) as number) * 24 : 0) + Number(match[hourAt]);
      const seconds = (hours * 60 + Number(match[hourAt + 1])) * 60 + Number(match[hourAt + 2]);
      return BigInt(seconds) * perSecond + BigInt((match[hourAt + 3] ?? "").padEnd(digits, "0").slice(0, digits));
    },
    dated ? (bytes, start, end) => ticksAt(bytes, start, end, digits) : undefined,
  );
}
