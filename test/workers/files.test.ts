import { once } from "node:events";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openSource } from "../../src/connectors/registry.js";
import type * as Library from "../../src/index.js";
import { migrate, type Plan } from "../../src/index.js";
import { readJsonLines } from "../support/cli.js";
import { rowsOf } from "../support/database.js";
import { describeWith } from "../support/needs.js";
import { scratchFolder } from "../support/scratch.js";
import { listener } from "./harness.js";
import { helper } from "./in-process.js";
import { hasRedis, type RedisServer, startRedis } from "./redis.js";

const ROWS = 900;
const PADDING = "x".repeat(10_000);
const isBad = (n: number) => n % 200 === 0;
const GOOD = rowsOf(ROWS, (n) => n).filter((n) => !isBad(n));

/**
 * 9 MB. Each row takes three lines, of which the second looks like a row, and starts like a file with a byte order mark.
 * Rows repeat after 100, so each span has some that equal those of another.
 */
const CSV = `\ufeffname,note,n\r\n${rowsOf(ROWS, (n) =>
  isBad(n) ? `a,"b\n\nc"d,1\r\n` : `\ufeffr${n % 100},"one\nr0,""two"",3\n${PADDING}",${n % 100}\r\n`,
).join("")}`;
const CSV_REJECTS = [200, 400, 600, 800].map((n) => `line ${3 * n - 1}`);
const JSON_LINES = rowsOf(ROWS, (n) => (isBad(n) ? "\ufffe{" : JSON.stringify({ n, PADDING }))).join("\n");

function inFolder(files: Record<string, string | Buffer>) {
  const folder = scratchFolder();
  mkdirSync(join(folder, "in"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, "in", name), content);
  const [first, other] = Object.keys(files);
  const source = { connection: join(folder, "in", other ? "" : first), files: { name: "items" } };
  const planTo = (name: string): Plan => ({ source, target: { connection: join(folder, name) }, metadata: false });
  return { folder, source, planTo, stateFolder: join(folder, "state") };
}

async function opened(settings: Plan["source"]) {
  const context = { emit: () => {}, signal: new AbortController().signal, scratchFolder: scratchFolder(), env: {} };
  const source: any = await openSource(settings, context);
  const selection = { collection: await source.describe("items", {}) };
  async function read(slices: unknown[]) {
    const all = { documents: [] as any[], rejected: [] as string[] };
    for (const slice of slices)
      for await (const { documents, rejected } of source.read(selection, slice)) {
        const lines: string[] = documents.bytes.toString().split("\n").slice(0, -1);
        all.documents.push(...lines.map((line) => JSON.parse(line)));
        all.rejected.push(...rejected.map(({ place }: any) => /(line|row) \d+$/.exec(place)![0]));
      }
    return all;
  }
  return { read, slices: JSON.parse(JSON.stringify(await source.split(selection, 100))) };
}

test("CSV is cut only between rows, with types or without, and rejected rows keep their lines", async () => {
  const { source } = inFolder({ "a.csv": CSV });
  const { slices, read } = await opened(source);
  const row = (n: number) => ({ name: `\ufeffr${n % 100}`, note: `one\nr0,"two",3\n${PADDING}`, n: n % 100 });
  expect(slices).toHaveLength(3);
  expect(await read(slices)).toEqual({ documents: GOOD.map(row), rejected: CSV_REJECTS });
  const asText = await opened({ ...source, csv: { allText: true } });
  const documents = GOOD.map((n) => ({ ...row(n), n: String(n % 100) }));
  expect(await asText.read(slices)).toEqual({ documents, rejected: CSV_REJECTS });

  appendFileSync(source.connection, "a,b,1\r\n");
  await expect(read(slices)).rejects.toThrow("changed while it was being read");
});

test("JSON Lines are cut, small files go together, and a slice that an earlier release saved is one file", async () => {
  const small = (n: number) => `{"n":${n}}`;
  const { source } = inFolder({
    "a.jsonl": small(-1),
    "b.jsonl": small(0),
    "c.jsonl": JSON_LINES,
    "d.json": small(901),
  });
  const { slices, read } = await opened(source);
  const { documents, rejected } = await read(slices);
  expect([slices.length, rejected]).toEqual([5, ["line 200", "line 400", "line 600", "line 800"]]);
  expect(documents.map(({ n }) => n)).toEqual([-1, 0, ...GOOD, 901]);
  expect((await read([{ bounds: 1 }])).documents).toEqual([{ n: 0 }]);
});

test("Parquet is cut between row groups", async () => {
  const columnData = [
    { name: "n", type: "DOUBLE" as const, data: rowsOf(ROWS, (n) => (isBad(n) ? NaN : n)) },
    { name: "text", type: "STRING" as const, data: rowsOf(ROWS, (n) => n + PADDING) },
  ];
  const file = Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 100, codec: "UNCOMPRESSED" }));
  const { slices, read } = await opened(inFolder({ "a.parquet": file }).source);
  const [whole, parts] = [await read([undefined]), await read(slices)];
  expect([slices.length, parts.documents.length + parts.rejected.length]).toEqual([2, ROWS]);
  expect(parts).toEqual(whole);
});

const linesOfRejects = (file?: string) => readJsonLines(file!).map(({ place }) => /line \d+$/.exec(place)![0]);

/** The nth of equal rows has the nth occurrence number. */
function expectNumbered(file: string) {
  const seen = new Map<number, number>();
  const wanted = GOOD.map((n) => `${n % 100} ${seen.set(n % 100, (seen.get(n % 100) ?? 0) + 1).get(n % 100)}`);
  expect(readJsonLines(file).map(({ id, n }) => `${n} ${id.split("-").at(-1)}`)).toEqual(wanted);
}

test("threads stage a file and write one, in order", async () => {
  const built = (await import(new URL("../../dist/index.js", import.meta.url).href)) as typeof Library;
  const { folder, planTo, stateFolder } = inFolder({ "a.csv": CSV });
  const heard = listener();
  const options = { stateFolder, onEvent: heard.onEvent, env: { ROWFERRY_THREADS: "2" } };
  const { rejectsFile } = await built.migrate(planTo("shared.jsonl"), options);
  expect(heard.messages.filter((text) => text === "Working on 2 threads.")).toHaveLength(2);
  expect(linesOfRejects(rejectsFile)).toEqual(CSV_REJECTS);
  expectNumbered(join(folder, "shared.jsonl"));
});

describeWith("redis-server", hasRedis, "on a queue", () => {
  let redis: RedisServer;
  beforeAll(async () => void (redis = await startRedis()));
  afterAll(() => redis.stop());

  test("a worker reads the spans of a file itself, and numbers equal rows as one machine does", async () => {
    const { folder, planTo, stateFolder } = inFolder({ "a.csv": CSV });
    const queue = redis.database().url;
    const { leave } = helper(queue);
    const { rejectsFile, tables } = await migrate(planTo("out.jsonl"), { stateFolder, queue });
    expect([(await leave()).chunks, tables[0].written]).toEqual([3, GOOD.length]);
    expect(linesOfRejects(rejectsFile)).toEqual(CSV_REJECTS);
    expectNumbered(join(folder, "out.jsonl"));
  });
});

test.each([
  ["a.jsonl.gz", gzipSync("{}"), "a compressed file can be read only from its start"],
  ["a.json", "[{}]", "only parsing from the start"],
  ["a.csv", Buffer.from("\ufeffa\n1\n", "utf16le"), "text in utf-16le is read only from its start"],
])("a queue is refused for %s alone, with the reason", async (name, content, reason) => {
  const { planTo, stateFolder } = inFolder({ [name]: content });
  await expect(migrate(planTo("out/"), { stateFolder, queue: "redis://127.0.0.1:1" })).rejects.toThrow(reason);
});

test("a signature in a further address stays out of the queue", async () => {
  const server = createServer((_, response) =>
    response.writeHead(206, { etag: '"1"', "content-range": "bytes 0-0/1" }).end("\n"),
  ).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const { planTo, source, stateFolder } = inFolder({ "a.jsonl": "{}" });
  const more = [`http://127.0.0.1:${(server.address() as AddressInfo).port}/b.jsonl?sig=hunter2`];
  const plan = { ...planTo("out/"), source: { ...source, files: { more } } };
  await expect(migrate(plan, { stateFolder, queue: "redis://127.0.0.1:1" })).rejects.toThrow("no secret may pass");
});
