import { parseFloat16 } from "hyparquet/src/convert.js";
import { UTF8_CODE_PAGE } from "../../../../model/batch.js";
import { ValueError } from "../../../../model/errors.js";
import { QUOTE } from "../../../../values/ascii.js";
import { writeBinaryJson } from "../../../../values/types/binary.js";
import type { ByteWriter } from "../../../../values/byte-writer.js";
import { skipSpace } from "../../../../values/json-scan.js";
import { DAY_1970, DAY_SECONDS, LAST_DAY, TICKS_PER_SECOND } from "../../../../values/types/calendar.js";
import { writeUnits } from "../../../../values/types/decimal.js";
import { writeUuidJson } from "../../../../values/types/guid.js";
import { writeUtc } from "../../../../values/types/temporal.js";
import { checkUtf8, textJsonWriter } from "../../../../values/types/text.js";
import { Compactor } from "../../json/compactor.js";
import type { Meaning } from "../meaning.js";
import type { Stored } from "./page.js";
import { dateText, floatJson, integerJson, signedOf, timeJson, timestampJson } from "../spelling.js";

/** Throws a `ValueError` for a value that has no JSON form. */
export type ValueWriter = (out: ByteWriter, value: Stored) => void;

const JULIAN_1970 = 2_440_588;
const DAY_MICROSECONDS = 86_400_000_000n;
const MOST_DECIMAL_BYTES = 1024;

const writeText = textJsonWriter(UTF8_CODE_PAGE);

export function asBuffer(value: Stored): Buffer {
  const { buffer, byteOffset, length } = value as Uint8Array;
  return Buffer.from(buffer, byteOffset, length);
}

/** With `asNumber`, long integers and decimals are not quoted. */
export function valueWriter(meaning: Meaning, asNumber = false): ValueWriter {
  switch (meaning.kind) {
    case "boolean":
      return (out, value) => out.ascii(value ? "true" : "false");
    case "integer": {
      const { signed } = meaning;
      const long = asNumber ? String : integerJson;
      return (out, value) => {
        const near = Number(value);
        if (Number.isSafeInteger(near) && (signed || near >= 0)) writeUnits(out, near, 0);
        else if (typeof value === "bigint") out.ascii(long(signed ? value : BigInt.asUintN(64, value)));
        else writeUnits(out, near >>> 0, 0);
      };
    }
    case "float": {
      const { bits } = meaning;
      return (out, value) =>
        out.ascii(floatJson((bits === 16 ? parseFloat16(asBuffer(value)) : value) as number, bits));
    }
    case "decimal":
      return (out, value) => {
        const units = unscaledOf(value);
        if (!asNumber) out.byte(QUOTE);
        writeUnits(out, units, meaning.scale);
        if (!asNumber) out.byte(QUOTE);
      };
    case "date":
      return (out, value) => out.ascii(`"${dateText(value as number)}"`);
    case "time":
      return (out, value) => out.ascii(timeJson(BigInt(value as number), meaning.digits));
    case "timestamp":
      return timestampWriter(meaning.digits);
    case "int96":
      return (out, value) => out.ascii(timestampJson(int96Nanoseconds(asBuffer(value)), 9));
    case "uuid":
      return (out, value) => writeUuidJson(out, value as Uint8Array);
    case "interval":
      return (out, value) => {
        const [months, days, milliseconds] = [0, 4, 8].map((at) => asBuffer(value).readUInt32LE(at));
        out.ascii(JSON.stringify({ months, days, milliseconds }));
      };
    case "text":
      // It only indexes the bytes, unless they are not ASCII.
      return (out, value) => writeText(out, value as Buffer, 0, (value as Uint8Array).length);
    case "binary":
      return (out, value) => writeBinaryJson(out, asBuffer(value), 0, (value as Uint8Array).length);
    case "json":
      return jsonWriter();
  }
}

function unscaledOf(value: Stored): number | bigint {
  if (typeof value !== "object") return value as number | bigint;
  if (value.length > MOST_DECIMAL_BYTES) throw new ValueError(`a decimal has ${value.length} bytes`);
  let near = (value[0] << 24) >> 24;
  for (let at = 1; at < value.length; at++) near = near * 256 + value[at];
  // A product that was rounded is far past this.
  return Math.abs(near) < Number.MAX_SAFE_INTEGER / 2 ? near : signedOf(asBuffer(value));
}

/** What `datetime2` could hold needs neither strings nor long arithmetic. */
function timestampWriter(digits: number): ValueWriter {
  const perSecond = 10 ** digits;
  return (out, value) => {
    const ticks = Number(value);
    const rest = ((ticks % perSecond) + perSecond) % perSecond;
    const seconds = (ticks - rest) / perSecond;
    const days = Math.floor(seconds / DAY_SECONDS);
    const day = days + DAY_1970;
    if (digits > 7 || Math.abs(ticks) > Number.MAX_SAFE_INTEGER / 2 || day < 0 || day > LAST_DAY)
      out.ascii(timestampJson(BigInt(value as number), digits));
    else writeUtc(out, day, seconds - days * DAY_SECONDS, rest * (TICKS_PER_SECOND / perSecond));
  };
}

/** Spark counts in microseconds, and lets far dates overflow on their way to a Julian day. */
function int96Nanoseconds(bytes: Buffer): bigint {
  const nanoseconds = bytes.readBigInt64LE(0);
  const microseconds = BigInt(bytes.readInt32LE(8) - JULIAN_1970) * DAY_MICROSECONDS + nanoseconds / 1000n;
  return BigInt.asIntN(64, microseconds) * 1000n + (nanoseconds % 1000n);
}

function jsonWriter(): ValueWriter {
  const compactor = new Compactor();
  return (out, value) => {
    // The line feed ends a bare number.
    const bytes = Buffer.concat([value as Uint8Array, Buffer.of(0x0a)]);
    checkUtf8(bytes, 0, bytes.length);
    const end = compactor.copy(bytes, skipSpace(bytes, 0, bytes.length), bytes.length, out);
    if (end < 0 || skipSpace(bytes, end, bytes.length) < bytes.length)
      throw new ValueError("the text is not valid JSON");
  };
}
