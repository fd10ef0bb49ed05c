import { fail, unsupported } from "../sql-error.ts";
import { decodeText, encodeText, trimEnd } from "./collation.ts";
import { decodePayload, encodePayload, fromVariant, littleEndian, toVariant } from "./payload.ts";
import {
  DAY,
  DAY_1900,
  LEGACY_DAY,
  formatTemporal,
  fromMoment,
  isLegacyTime,
  parseMoment,
  toMoment,
} from "./temporal.ts";
import { abs, hasTimeScale, isExact, isNumeric, isUnicode, pow10, rescale, type SqlType, type Value } from "./types.ts";
import { formatHierarchy, parseHierarchy } from "./hierarchy.ts";

type Converter = (value: any) => Value;
const same: Converter = (value) => value;

/** The conversion of values that are not NULL, as CONVERT does it. */
export function converter(from: SqlType, to: SqlType, style?: number): Converter {
  if (from.family === "variant" && to.family !== "variant") {
    return (bytes) => {
      const { type, value } = fromVariant(bytes);
      return converter(type, to, style)(value);
    };
  }
  const found = converters[to.family](from, to, style);
  return found ?? fail(529, `Explicit conversion from data type ${from.name} to ${to.name} is not allowed.`);
}

export function rangeCheck(type: SqlType): (value: bigint) => bigint {
  if (type.name === "bit") return (value) => (value === 0n ? 0n : 1n);
  const limit = type.family === "decimal" ? pow10(type.precision) : 1n << BigInt(type.length * 8 - 1);
  const [low, high] = type.name === "tinyint" ? [0n, 256n] : [type.family === "decimal" ? 1n - limit : -limit, limit];
  return (value) => (value >= low && value < high ? value : overflow(type));
}

export const overflow = (type: SqlType) =>
  fail(8115, `Arithmetic overflow error converting expression to data type ${type.name}.`);

function formatScaled(value: bigint, scale: number) {
  const digits = String(abs(value)).padStart(scale + 1, "0");
  return (value < 0n ? "-" : "") + (scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

function parseScaled(text: string, from: SqlType, to: SqlType): bigint {
  const trimmed = to.family === "money" ? text.trim().replace(/[$,]/g, "") : text.trim();
  if (to.name === "bit" && /^(true|false)$/i.test(trimmed)) return trimmed.length === 4 ? 1n : 0n;
  const parts = /^([+-]?)(\d*)(?:\.(\d*))?$/.exec(trimmed);
  if (to.family === "integer" && (!parts || parts[3] !== undefined)) {
    fail(245, `Conversion failed when converting the ${from.name} value '${text}' to data type ${to.name}.`);
  }
  if (!parts || (to.family === "decimal" && !/\d/.test(trimmed)))
    fail(8114, `Error converting data type ${from.name} to ${to.name}.`);
  const [, sign, whole, fraction = ""] = parts;
  return rescale(BigInt(`${sign}0${whole}${fraction}`), fraction.length, to.scale);
}

function toExact(from: SqlType, to: SqlType): Converter | undefined {
  const check = rangeCheck(to);
  if (to.name === "bit" && isNumeric(from)) return (value) => (Number(value) === 0 ? 0n : 1n);
  if (from.family === "decimal" && to.family === "integer") return (value) => check(value / pow10(from.scale));
  if (isExact(from)) return (value) => check(rescale(value, from.scale, to.scale));
  if (from.family === "text") return (text) => check(parseScaled(text, from, to));
  if (from.family === "float") {
    return (value) =>
      check(
        to.family === "integer" || Math.abs(value) >= 1e21
          ? BigInt(Math.trunc(value)) * pow10(to.scale)
          : BigInt(value.toFixed(to.scale).replace(".", "")),
      );
  }
  if (isLegacyTime(from))
    return (value) => check(rescale(((value - DAY_1900 * LEGACY_DAY) * pow10(40)) / LEGACY_DAY, 40, to.scale));
  if (from.family !== "binary") return undefined;
  if (to.family === "decimal")
    return (bytes) => check(rescale(decodePayload(bytes, to, 3) as bigint, bytes[1], to.scale));
  return (bytes) => {
    const value = BigInt(`0x0${bytes.subarray(-to.length).toString("hex")}`);
    return check(to.length === 1 ? value : BigInt.asIntN(to.length * 8, value));
  };
}

function toFloat(from: SqlType, to: SqlType): Converter | undefined {
  const narrow = (value: number) => {
    const result = to.name === "real" ? Math.fround(value) : value;
    return Number.isFinite(result) ? result : overflow(to);
  };
  if (from.family === "float") return narrow;
  if (isExact(from)) return (value) => narrow(Number(formatScaled(value, from.scale)));
  if (isLegacyTime(from)) return (value) => narrow(Number(value - DAY_1900 * LEGACY_DAY) / Number(LEGACY_DAY));
  if (from.family !== "text") return undefined;
  return (text) =>
    /^ *([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)? *$/i.test(text)
      ? narrow(Number(text))
      : fail(8114, `Error converting data type ${from.name} to float.`);
}

function formatFloat(value: number, style = 0) {
  const digits = { 0: 6, 1: 8, 2: 16, 3: 17, 126: 16 }[style] ?? unsupported(`float style ${style}`);
  const [mantissa, exponent] = value.toExponential(digits - 1).split("e");
  if (style === 0 && +exponent >= -4 && +exponent < 6) return String(Number(value.toPrecision(6)));
  return `${style === 0 ? Number(mantissa) : mantissa}e${exponent[0]}${exponent.slice(1).padStart(3, "0")}`;
}

function swapGuid(bytes: Buffer) {
  const copy = Buffer.from(bytes);
  for (const [start, end] of [
    [0, 4],
    [4, 6],
    [6, 8],
  ])
    copy.subarray(start, end).reverse();
  return copy;
}
const formatGuid = (bytes: Buffer) =>
  swapGuid(bytes)
    .toString("hex")
    .toUpperCase()
    .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

function formatter(from: SqlType, to: SqlType, style?: number): ((value: any) => string) | undefined {
  switch (from.family) {
    case "text":
    case "xml":
      return (text) => text;
    case "integer":
    case "decimal":
      return (value) => formatScaled(value, from.scale);
    case "money":
      if (style === 2 || style === 126) return (value) => formatScaled(value, 4);
      return (value) => formatScaled(rescale(value, 4, 2), 2).replace(/\B(?=(\d{3})+\.)/g, style === 1 ? "," : "");
    case "float":
      return (value) => formatFloat(value, style);
    case "temporal":
      return (value) => formatTemporal(value, from, style);
    case "guid":
      return formatGuid;
    case "binary":
      if (from.name === "image") return undefined;
      if (style) return (bytes) => (style === 1 ? "0x" : "") + bytes.toString("hex").toUpperCase();
      return (bytes) => decodePayload(bytes, to) as string;
    default:
      return from.name === "hierarchyid" ? formatHierarchy : () => unsupported(`${from.name} as text`);
  }
}

/** Cuts and pads text to its type, and loses the characters that the code page lacks. */
export function fitText(text: string, type: SqlType): string {
  const cut = type.length < 0 ? text : text.slice(0, type.length);
  if (isUnicode(type)) return type.name === "nchar" ? cut.padEnd(type.length) : cut;
  let bytes = encodeText(cut, type.collation!);
  for (let end = cut.length; type.length >= 0 && bytes.length > type.length;) {
    end -= cut.codePointAt(end - 2)! > 0xffff ? 2 : 1;
    bytes = encodeText(cut.slice(0, end), type.collation!);
  }
  return decodeText(bytes, type.collation!) + (type.name === "char" ? " ".repeat(type.length - bytes.length) : "");
}

function toText(from: SqlType, to: SqlType, style?: number): Converter | undefined {
  const format = formatter(from, to, style);
  const mustFit = to.length >= 0 && (isNumeric(from) || from.family === "guid");
  return (
    format &&
    ((value) => {
      const text = format(value);
      if (!mustFit || text.length <= to.length) return fitText(text, to);
      return from.family === "integer" && from.length < 8 && !isUnicode(to) ? fitText("*", to) : overflow(to);
    })
  );
}

function toBinary(from: SqlType, to: SqlType, style?: number): Converter {
  const padded = to.name === "binary" || to.name === "timestamp";
  const fit = (bytes: Buffer) =>
    to.length < 0 || (!padded && bytes.length <= to.length) ? bytes : Buffer.concat([bytes], to.length);
  // Numbers are big-endian, and are cut and padded on the left.
  const fitLeft = (bytes: Buffer) => Buffer.from(fit(bytes)).reverse();
  if (from.family === "text" && style) {
    const form = style === 1 ? /^0x([0-9a-f]*)$/i : /^([0-9a-f]*)$/i;
    return (text) => {
      const digits = form.exec(text)?.[1];
      return digits?.length % 2 === 0
        ? fit(Buffer.from(digits!, "hex"))
        : fail(8114, `Error converting data type ${from.name} to varbinary.`);
    };
  }
  if (from.family === "integer" || from.family === "money") return (value) => fitLeft(littleEndian(value, from.length));
  if (from.family === "float") return (value) => fitLeft(encodePayload(value, from));
  if (isLegacyTime(from)) return (value) => fit(swapHalves(encodePayload(value, from)));
  if (from.family === "decimal") {
    return (value) => {
      const size = Math.ceil(abs(value).toString(16).length / 8) * 4;
      return fit(Buffer.of(from.precision, from.scale, 0, value < 0n ? 0 : 1, ...littleEndian(abs(value), size)));
    };
  }
  if (hasTimeScale(from.name)) return (value) => fit(Buffer.of(from.scale, ...encodePayload(value, from)));
  if (from.family === "xml") return (text) => fit(Buffer.from(`\ufeff${text}`, "utf16le"));
  return (value) => fit(encodePayload(value, from));
}

const swapHalves = (bytes: Buffer) => (bytes.length === 8 ? Buffer.from(bytes).swap32() : Buffer.from(bytes).swap16());

function toTemporal(from: SqlType, to: SqlType): Converter | undefined {
  if (from.family === "text") return (text) => fromMoment(parseMoment(text, to), to);
  if (from.family === "temporal") {
    return [from.name, to.name].sort().join() === "date,time"
      ? undefined
      : (value) => fromMoment(toMoment(value, from), to);
  }
  if (from.family === "binary") {
    if (isLegacyTime(to)) return (bytes) => decodePayload(swapHalves(bytes), to);
    if (to.name === "date") return (bytes) => decodePayload(bytes, to);
    return (bytes) => fromMoment(toMoment(decodePayload(bytes, { ...to, scale: bytes[0] }, 1) as bigint, to), to);
  }
  if (!isNumeric(from) || !isLegacyTime(to)) return undefined;
  const ticks = (days: any) =>
    from.family === "float" ? BigInt(Math.round(days * Number(DAY))) : (days * DAY) / pow10(from.scale);
  return (days) => fromMoment({ ticks: DAY_1900 * DAY + ticks(days), offset: 0 }, to);
}

function toGuid(from: SqlType): Converter | undefined {
  if (from.family === "guid" || from.family === "binary") return (bytes) => Buffer.concat([bytes], 16);
  if (from.family !== "text") return undefined;
  return (text) => {
    const digits = /^\{?([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})/i.exec(text)?.[1];
    if (!digits) fail(8169, "Conversion failed when converting from a character string to uniqueidentifier.");
    return swapGuid(Buffer.from(digits.replaceAll("-", ""), "hex"));
  };
}

const converters: Record<string, (from: SqlType, to: SqlType, style?: number) => Converter | undefined> = {
  integer: toExact,
  money: toExact,
  decimal: toExact,
  float: toFloat,
  text: toText,
  binary: toBinary,
  temporal: toTemporal,
  guid: toGuid,
  variant: (from) => (from.family === "variant" ? same : (value) => toVariant(value, from)),
  xml: (from) => (from.family === "text" || from.family === "xml" ? same : undefined),
  udt: (from, to) => {
    if (from.family === "text")
      return to.name === "hierarchyid" ? parseHierarchy : () => unsupported(`text as ${to.name}`);
    return from.family === "binary" || from.name === to.name ? same : undefined;
  },
};

/** Refuses the conversions that need an explicit CAST. */
export function checkImplicit(from: SqlType, to: SqlType) {
  if (from.family === to.family) return;
  const needsCast =
    ["variant", "xml", "udt"].includes(from.family) ||
    (from.family === "text" && to.family === "binary") ||
    (from.family === "temporal" && isNumeric(to));
  if (needsCast)
    fail(
      257,
      `Implicit conversion from data type ${from.name} to ${to.name} is not allowed. Use the CONVERT function to run this query.`,
    );
}

/** Conversion for storing in a column, where cutting a value is an error. */
export function assigner(from: SqlType, to: SqlType): Converter {
  checkImplicit(from, to);
  const convert = converter(from, to);
  if (from.family !== to.family || !["text", "binary"].includes(to.family) || to.length < 0) return convert;
  const size = (value: any) => (to.family === "text" ? trimEnd(value).length : value.length);
  return (value) => {
    const stored = convert(value);
    return size(stored) < size(value) ? fail(8152, "String or binary data would be truncated.") : stored;
  };
}
