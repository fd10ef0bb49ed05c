import fc from "fast-check";
import { expect, test } from "vitest";
import type { Meaning } from "../../src/connectors/files/parquet/meaning.js";
import { valueWriter } from "../../src/connectors/files/parquet/read/value-writer.js";
import { storageOf } from "../../src/connectors/files/parquet/write/storage.js";
import { ByteWriter } from "../../src/values/byte-writer.js";

const number = fc.stringMatching(/^-?\d{1,11}(\.\d{0,6})?$/);
const numbers = fc.oneof(
  number,
  number.map((text) => `"${text}"`),
  fc.constantFrom("0", "-0", "-0.0", "0.10", "255", "256", "1e3", "999999999999999", '""', '"-"', "true"),
);
const moments = fc.stringMatching(
  /^"(0001|1900|1969|2000|2024|2111|9999)-(0[0-3]|1[23])-(01|2[89]|3[01])([T ](00|2[34]):[056]9:[56]0(\.[01]{0,10})?Z?)?"$/,
);

test.each<[Meaning, fc.Arbitrary<string>]>([
  [{ kind: "integer", bits: 8, signed: false }, numbers],
  [{ kind: "integer", bits: 64, signed: true }, numbers],
  [{ kind: "float", bits: 64 }, numbers],
  [{ kind: "decimal", precision: 9, scale: 2 }, numbers],
  [{ kind: "decimal", precision: 19, scale: 4 }, numbers],
  [{ kind: "date" }, moments],
  [{ kind: "timestamp", digits: 6 }, moments],
])("in %j, the quick ways to store and to read a value agree with its text", (meaning, texts) => {
  const { usual, spell, store } = storageOf(meaning, false)!;
  const write = valueWriter(meaning);
  let taken = 0;
  for (const json of fc.sample(texts, { seed: 1, numRuns: 600 })) {
    const bytes = Buffer.from(`:${json},1`);
    const value = usual!(bytes, 1, bytes.length - 2);
    if (value === undefined) continue;
    const out = new ByteWriter();
    write(out, value);
    expect([json, value, out.view().toString()]).toEqual([json, store(bytes, 1, bytes.length - 2), spell(json)]);
    taken++;
  }
  expect(taken).toBeGreaterThan(5);
});
