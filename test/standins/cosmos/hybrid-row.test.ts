import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { allCreated, countDocuments, isHybridRow } from "./hybrid-row.js";

// What the .NET SDK 3.48.1 sent for dmt with AllowBulkExecution, to create the three documents that are spelt out here.
// The second is long enough for a length of two bytes.
const hex = (text: string) => Buffer.from(text, "hex");
const SEGMENT = hex("81f0d8ff7f010a000000");
const RECORDS = [
  ["81f1d8ff7f210000003607af8c817054e17f470000000002000000055b2261225d0a", '{"id":"a"}'],
  ["81f1d8ff7fae00000094d863b0817054e17f470000000002000000055b2262225d9601", `{"id":"b","note":"${"x".repeat(130)}"}`],
  ["81f1d8ff7f210000003571cf71817054e17f470000000002000000055b2263225d0a", '{"id":"c"}'],
].map(([head, document]) => Buffer.concat([hex(head), Buffer.from(document), hex("030c")]));
const BATCH = Buffer.concat([SEGMENT, ...RECORDS]);

test("the sink counts the documents in a batch of the .NET SDK, and refuses one that is cut short", () => {
  expect([isHybridRow(BATCH), isHybridRow(Buffer.from("[{}]"))]).toEqual([true, false]);
  expect(countDocuments(BATCH)).toBe(3);
  expect(() => countDocuments(BATCH.subarray(0, -1))).toThrow(/HybridRow/);
});

test("its answer is framed as the SDK frames a batch", () => {
  const answer = allCreated(1);
  expect(answer.subarray(0, SEGMENT.length + 5)).toEqual(BATCH.subarray(0, SEGMENT.length + 5));
  for (const record of [RECORDS[0], answer.subarray(SEGMENT.length)]) {
    const row = record.subarray(13);
    expect([record.readUInt32LE(5), record.readUInt32LE(9)]).toEqual([row.length, crc32(row)]);
  }
});
