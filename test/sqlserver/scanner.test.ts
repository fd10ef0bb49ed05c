import fc from "fast-check";
import { Request } from "tedious";
import { beforeAll, describe, expect, test } from "vitest";
import { ResultScanner } from "../../src/connectors/sqlserver/tds/result-scanner.js";
import { divertResponses } from "../../src/connectors/sqlserver/tds/tedious-internals.js";
import type { RowBatch } from "../../src/model/batch.js";
import { cellsOf, numbers, plainConnection, useDatabase } from "./harness.js";

function scan(pieces: Iterable<Buffer>) {
  const scanner = new ResultScanner(undefined, () => undefined);
  const batches = [...Array.from(pieces, (piece) => scanner.push(piece)), scanner.finish()];
  return batches.filter((batch) => batch !== undefined) as RowBatch[];
}

function* inPieces(bytes: Buffer, size: number) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

const decode = (batches: RowBatch[]) => batches.flatMap(cellsOf).map((row) => row.map((cell) => JSON.parse(cell)));

describe("against tedious's own parser", () => {
  const database = useDatabase();
  // Types, and values of them, that tedious reads exactly.
  const COLUMNS: [type: string, value: string, form?: (ours: any) => unknown][] = [
    ["int NOT NULL", "n"],
    ["tinyint", "n % 256"],
    ["smallint", "-n"],
    ["bigint", "n * 1000", String],
    ["bit", "n % 2"],
    ["float", "n / 8.0"],
    ["decimal(9,2)", "n / 4.0", Number],
    ["money", "n * 1.5", Number],
    ["date", "DATEADD(day, n, '2001-01-01')", (text) => new Date(text)],
    ["datetime2(3)", "DATEADD(second, n, '2001-01-01')", (text) => new Date(text)],
    ["datetime", "DATEADD(minute, n, '2001-01-01')", (text) => new Date(text)],
    ["uniqueidentifier", "'79B65321-39CA-4115-9CBA-8FE0903F12E6'", (text) => text.toUpperCase()],
    ["varchar(20)", "REPLICATE('a', n % 7)"],
    ["nvarchar(20)", "REPLICATE(N'ñ', n % 5)"],
    ["nvarchar(max)", "REPLICATE(N'long', n % 40)"],
    ["varbinary(max)", "0x00FF01", (text) => Buffer.from(text, "base64")],
    ["ntext", "N'old'"],
    ["xml", "N'<a>1</a>'"],
    ["sql_variant", "n"],
  ];

  async function rawResponse(sql: string) {
    const connection = await plainConnection(database.connectionString);
    const pieces: Buffer[] = [];
    divertResponses(connection, async ({ payloads, forTedious }) => {
      for await (const piece of payloads) pieces.push(piece);
      forTedious.end();
    });
    await new Promise((resolve) => connection.execSqlBatch(new Request(database.sql(sql), resolve)));
    connection.close();
    return Buffer.concat(pieces);
  }

  const asTedious = (batches: RowBatch[]) =>
    decode(batches).map((row) =>
      row.map((value, column) => (value === null ? null : (COLUMNS[column][2]?.(value) ?? value))),
    );

  beforeAll(async () => {
    const values = COLUMNS.map(([type, value], column) =>
      column === 0
        ? value
        : `CASE WHEN n % 4 = 3 OR (n % 4 = 2 AND ${column} % 3 = 0) THEN NULL ELSE CAST(${value} AS ${type}) END`,
    );
    await database.execute(
      `CREATE TABLE $.mixed (${COLUMNS.map(([type], column) => `c${column} ${type}`).join(", ")})`,
      `INSERT INTO $.mixed SELECT ${values.join(", ")} FROM ${numbers(3000)}`,
    );
  });

  test("the cells agree wherever the response is cut", async () => {
    const sql = "SELECT * FROM $.mixed WHERE c0 < 6 ORDER BY c0";
    const [bytes, expected] = [await rawResponse(sql), await database.execute(sql)];
    expect(expected).toHaveLength(6);
    for (let cut = 1; cut < bytes.length; cut++) {
      expect(asTedious(scan([bytes.subarray(0, cut), bytes.subarray(cut)]))).toEqual(expected);
      expect(() => scan([bytes.subarray(0, cut)])).toThrow("cut short");
    }
  });

  test("several results keep their own rows, also around an empty one", async () => {
    const queries = ["c0 < 3", "c0 < 0", "c0 >= 0", "c0 = 5"].map(
      (where) => `SELECT * FROM $.mixed WHERE ${where} ORDER BY c0`,
    );
    const bytes = await rawResponse(queries.join(";"));
    const expected = [];
    for (const query of queries) expected.push(await database.execute(query));
    for (const size of [7, 32759]) {
      const scanner = new ResultScanner(undefined, () => undefined, true);
      const batches = [...inPieces(bytes, size)].flatMap((piece) => {
        const batch = scanner.push(piece);
        return [...scanner.tails.splice(0), batch];
      });
      const all = [...batches, scanner.finish()].filter((batch) => batch !== undefined);
      const results = queries.map((_, at) => asTedious(all.filter(({ result }) => result === at)));
      expect(JSON.stringify(results)).toBe(JSON.stringify(expected));
    }
  });

  test("the cells agree over several batches, whatever the size of the packets", async () => {
    const sql = "SELECT * FROM $.mixed ORDER BY c0";
    const [bytes, expected] = [await rawResponse(sql), await database.execute(sql)];
    for (const size of [1, 509, 4088, 32759]) {
      const batches = scan(inPieces(bytes, size));
      expect(batches.length).toBeGreaterThan(1);
      expect(Math.max(...batches.map((batch) => batch.bytes.length))).toBeLessThan(300 * 1024);
      expect(JSON.stringify(asTedious(batches))).toBe(JSON.stringify(expected));
    }
  });
});

describe("on responses written out by the protocol's specification", () => {
  const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
  const u32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
  // An int that is not nullable, a varbinary(max), and an int that is.
  const METADATA = hex("81 0300 00000000 0000 38 00  00000000 0100 a5 ffff 00  00000000 0100 26 04 00");
  const done = (status: string) => hex(`fd ${status} c100 0000000000000000`);
  const row = (id: number, chunks: Buffer[]) =>
    Buffer.concat([
      hex("d1"),
      u32(id),
      hex("feffffffffffffff"),
      ...chunks.flatMap((chunk) => [u32(chunk.length), chunk]),
      u32(0),
      hex("04"),
      u32(id),
    ]);
  const ROW = row(1, []);

  test("chunks of any size are joined, also across the end of a batch", () => {
    const rows = fc.array(
      fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 90_000 })), { maxLength: 6 }),
      { maxLength: 12 },
    );
    const property = fc.property(rows, fc.integer({ min: 50, max: 40_000 }), (lengths, size) => {
      const values = lengths.map((chunks, id) =>
        chunks.map((length, index) => Buffer.alloc(length, Buffer.of(id, index, 255))),
      );
      const bytes = Buffer.concat([METADATA, ...values.map((chunks, id) => row(id, chunks)), done("1000")]);
      const expected = values.map((chunks, id) => [id, Buffer.concat(chunks).toString("base64"), id]);
      return JSON.stringify(decode(scan(inPieces(bytes, size)))) === JSON.stringify(expected);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("NULLs in a bitmap take no bytes", () => {
    expect(decode(scan([METADATA, hex("d2 06 07000000"), ROW, done("1000")]))).toEqual([
      [7, null, null],
      [1, "", 1],
    ]);
  });

  test("an error after the rows fails the result", () => {
    const deadlock = hex("aa 1200 b5040000 01 0d 0200 6e00 6f00 00 00 01000000");
    expect(() => scan([METADATA, ROW, deadlock, done("0200")])).toThrow(
      expect.objectContaining({ number: 1205, message: "no" }),
    );
  });

  test.each([
    ["the error bit", [done("0200")], "abandoned"],
    ["an attention", [done("2000")], "abandoned"],
    ["a DONE that promises more", [done("1100")], "cut short"],
    ["a second result set", [done("1100"), METADATA, done("1000")], "more than one result set"],
    ["an unknown token", [hex("01")], "unknown token"],
  ])("%s fails the result", (_, ending, message) => {
    expect(() => scan([METADATA, ROW, ...ending])).toThrow(message);
  });
});
