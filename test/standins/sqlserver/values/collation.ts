import iconv from "iconv-lite";
import { fail } from "../sql-error.ts";

export interface Collation {
  readonly name: string;
  readonly codePage: number;
  readonly lcid: number;
  readonly version: number;
  readonly wire: Buffer;
  readonly binary: boolean;
  readonly ignoreCase: boolean;
  readonly ignoreAccents: boolean;
}

/** Locale id and code page. */
const locales = {
  latin1_general: [0x409, 1252],
  french: [0x40c, 1252],
  modern_spanish: [0xc0a, 1252],
  finnish_swedish: [0x40b, 1252],
  danish_norwegian: [0x406, 1252],
  polish: [0x415, 1250],
  czech: [0x405, 1250],
  hungarian: [0x40e, 1250],
  cyrillic_general: [0x419, 1251],
  ukrainian: [0x422, 1251],
  greek: [0x408, 1253],
  turkish: [0x41f, 1254],
  hebrew: [0x40d, 1255],
  arabic: [0x401, 1256],
  lithuanian: [0x427, 1257],
  vietnamese: [0x42a, 1258],
  thai: [0x41e, 874],
  japanese: [0x411, 932],
  japanese_xjis: [0x411, 932],
  chinese_prc: [0x804, 936],
  korean_wansung: [0x412, 949],
  chinese_taiwan_stroke: [0x404, 950],
};
const sortIds = {
  cp437_bin: 30,
  cp437_cs_as: 31,
  cp437_ci_as: 32,
  cp850_bin: 40,
  cp850_bin2: 40,
  cp850_cs_as: 41,
  cp850_ci_as: 42,
  cp850_ci_ai: 44,
  cp1_cs_as: 51,
  cp1_ci_as: 52,
  cp1_ci_ai: 54,
  cp1250_cs_as: 81,
  cp1250_ci_as: 82,
  cp1251_cs_as: 105,
  cp1251_ci_as: 106,
  cp1253_cs_as: 113,
  cp1253_ci_as: 114,
  cp1254_cs_as: 129,
  cp1254_ci_as: 130,
  cp1255_cs_as: 137,
  cp1255_ci_as: 138,
  cp1256_cs_as: 145,
  cp1256_ci_as: 146,
  cp1257_cs_as: 153,
  cp1257_ci_as: 154,
};
const known = new Map<string, Collation>();

export function findCollation(name: string): Collation | undefined {
  const lower = name.toLowerCase();
  if (known.has(lower)) return known.get(lower);
  const parts = /^(sql_)?(.+?)(?:_(90|100|140))?_((?:cp(\d+)_)?(?:bin2?|c[is]_a[is]))(?:_ks|_ws|_sc|_vss|_utf8)*$/.exec(
    lower,
  );
  const locale = parts && locales[parts[2]];
  const sortId = parts?.[1] ? sortIds[parts[4]] : 0;
  if (!parts || !locale || sortId === undefined) return undefined;
  const has = (flag: string) => lower.split("_").includes(flag);
  const binary = has("bin") || has("bin2");
  const version = ["90", "100", "140"].indexOf(parts[3]) + 1;
  const flags = [
    has("ci"),
    has("ai"),
    !binary && !has("ks"),
    !binary && !has("ws"),
    has("bin"),
    has("bin2"),
    has("utf8"),
  ];
  const wire = Buffer.alloc(5, sortId);
  wire.writeUInt32LE(flags.reduce((bits, on, at) => bits | (Number(on) << (20 + at)), locale[0] | (version << 28)));
  const codePage = has("utf8") ? 65001 : Number(parts[5]) > 1 ? Number(parts[5]) : locale[1];
  known.set(lower, {
    name,
    codePage,
    lcid: locale[0],
    version,
    wire,
    binary,
    ignoreCase: has("ci"),
    ignoreAccents: has("ai"),
  });
  return known.get(lower);
}

export const collationNamed = (name: string) => findCollation(name) ?? fail(448, `Invalid collation '${name}'.`);
const defaultCollation = collationNamed("SQL_Latin1_General_CP1_CI_AS");
export const collationOfWire = (wire: Buffer, otherwise = defaultCollation) =>
  [...known.values()].find((each) => each.wire.equals(wire)) ?? otherwise;

const isAscii = (text: string) => !/[\u0080-\uffff]/.test(text);
const singleBytePages = new Map<number, { characters: string; bytes: Map<string, number> }>();

/** Windows maps the bytes that a code page leaves unassigned to the code points of the same number. */
function singleBytePage(codePage: number) {
  if ([65001, 932, 936, 949, 950].includes(codePage)) return undefined;
  if (!singleBytePages.has(codePage)) {
    const characters = iconv
      .decode(Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), `cp${codePage}`)
      .replace(/\ufffd/g, (_, byte) => String.fromCharCode(byte));
    singleBytePages.set(codePage, { characters, bytes: new Map([...characters].map((each, byte) => [each, byte])) });
  }
  return singleBytePages.get(codePage);
}

export function encodeText(text: string, { codePage }: Collation): Buffer {
  if (codePage === 65001 || isAscii(text)) return Buffer.from(text);
  const page = singleBytePage(codePage);
  return page
    ? Buffer.from(text.split("").map((each) => page.bytes.get(each) ?? 0x3f))
    : iconv.encode(text, `cp${codePage}`);
}

export function decodeText(bytes: Buffer, { codePage }: Collation): string {
  if (codePage === 65001) return bytes.toString();
  const page = singleBytePage(codePage);
  if (!page) return iconv.decode(bytes, `cp${codePage}`);
  return bytes.toString("latin1").replace(/[\x80-\xff]/g, (each) => page.characters[each.charCodeAt(0)]);
}

export function trimEnd(text: string) {
  let end = text.length;
  while (text.charCodeAt(end - 1) === 32) end--;
  return text.slice(0, end);
}

/** Removes the differences that the collation ignores, keeping the length. */
export function fold(text: string, collation: Collation) {
  const plain = collation.ignoreAccents ? text.replace(/[\u00c0-\u024f]/g, (each) => each.normalize("NFD")[0]) : text;
  return collation.ignoreCase ? plain.replaceAll("\u0130", "I").toLowerCase() : plain;
}

/** Bytes that order as the text does: punctuation, digits, letters; then accents; then lower before upper case. */
export function sortKey(given: string, collation: Collation): Buffer {
  const text = trimEnd(given);
  if (collation.binary) return Buffer.from(text, "utf16le").swap16();
  const lower = isAscii(text) ? text.toLowerCase() : text.toLowerCase().normalize("NFD");
  const letters = lower.replace(/[\u0300-\u036f]/g, "").replace(/[0-9a-z]/g, (each) => `\u007f${each}`);
  const accents = collation.ignoreAccents || isAscii(lower) ? "" : lower;
  const cases = collation.ignoreCase ? "" : text.replace(/[^]/g, (each) => (each === each.toLowerCase() ? "0" : "1"));
  return Buffer.from(`${letters}\0${accents}\0${cases}`, "utf16le").swap16();
}
