import fc from "fast-check";
import { expect, test } from "vitest";
import type { TableDefinition } from "../../src/demo/bacpac-writer.js";
import { escapeIdPart, idFault, unescapeIdPart } from "../../src/shape/ids.js";
import { bacpacOf, rowsOf } from "../support/database.js";

const awkward = fc.string({ unit: fc.constantFrom(...'ab ./\\?#%~|u2F0"\n\0é😀', "\ud800", "\udc00"), maxLength: 6 });

test("an escaped key reads back, and is an id that survives a URL", () => {
  const property = fc.property(awkward, (key) => {
    const id = escapeIdPart(key);
    expect(unescapeIdPart(id)).toBe(key);
    expect(idFault(id)).toBeUndefined();
    expect(decodeURIComponent(new URL(`http://host/docs/${encodeURI(id)}`).pathname)).toBe(`/docs/${id}`);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("different composite keys never give one id", async () => {
  const keys = [
    ...new Map(
      fc.sample(fc.tuple(awkward, awkward), { seed: 2, numRuns: 3000 }).map((key) => [JSON.stringify(key), key]),
    ).values(),
  ];
  const db = await bacpacOf({
    name: "T",
    columns: { A: "nvarchar(20)", B: "nvarchar(20)" },
    primaryKey: ["A", "B"],
    rows: keys,
  });
  await db.migrate();
  const documents = db.documents().T;
  expect(new Set(documents.map(({ id }) => id)).size).toBe(keys.length);
  for (const { id, A, B } of documents) expect(id.split("|").map(unescapeIdPart)).toEqual([A, B]);
});

test("keys with URL punctuation get readable, distinct ids", async () => {
  const rows = ["a/b", "a%2Fb", "a\\b", "a?b", "a#b"].map((key) => [key]);
  const db = await bacpacOf({ name: "T", columns: { K: "varchar(9)" }, primaryKey: ["K"], rows });
  await db.migrate();
  expect(db.documents().T.map(({ id }) => id)).toEqual(["a~23b", "a~252Fb", "a~2Fb", "a~3Fb", "a~5Cb"]);
});

test("without a primary key, a unique constraint over NOT NULL columns is the key", async () => {
  const db = await bacpacOf({
    name: "T",
    columns: { Maybe: "int", Code: "char(2) not null" },
    unique: [["Maybe"], ["Code"]],
    rows: [[null, "DE"]],
  });
  await db.migrate();
  expect(db.documents().T).toEqual([{ id: "DE", Maybe: null, Code: "DE" }]);
});

test("without any key, identical rows all arrive, with ids that do not depend on the order of the rows", async () => {
  const table = (rows: TableDefinition["rows"]): TableDefinition => ({
    name: "T",
    columns: { N: "int", Note: "nvarchar(9)" },
    rows,
  });
  const rows = rowsOf(3000, (n) => [n % 250, n % 2 ? null : "x"]);
  const [first, second] = [await bacpacOf(table(rows)), await bacpacOf(table(rows.toReversed()))];
  await first.migrate();
  await second.migrate();
  const documents = first.documents().T;
  expect(new Set(documents.map(({ id }) => id)).size).toBe(3000);
  expect(documents.filter(({ N }) => N === 7)).toHaveLength(12);
  expect(second.documents().T).toEqual(documents);
});

test("a key that is not unique is refused with the clashing rows, before anything is written", async () => {
  const db = await bacpacOf({
    name: "T",
    columns: { N: "int", V: "int" },
    rows: [
      [1, 10],
      [2, 20],
      [2, 21],
    ],
  });
  await expect(db.migrate({ tables: [{ table: "T", key: "n" }] })).rejects.toMatchObject({
    code: "refused",
    message: expect.stringMatching(/N = 2: 2 rows\n.*"V":20.*\n.*"V":21/),
  });
  expect(db.documents()).toEqual({});
});

test("an id template that runs two keys together is refused", async () => {
  const db = await bacpacOf({
    name: "T",
    columns: { A: "int", B: "int" },
    primaryKey: ["A", "B"],
    rows: [
      [1, 11],
      [11, 1],
    ],
  });
  await expect(db.migrate({ tables: [{ table: "T", id: "{A}{B}" }] })).rejects.toThrow(/id = 111: 2 rows/);
  await db.migrate({ tables: [{ table: "T", id: "t-{A}-{B}" }] });
  expect(db.documents().T.map(({ id }) => id)).toEqual(["t-1-11", "t-11-1"]);
});
