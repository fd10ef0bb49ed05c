import { existsSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FileNames } from "../../src/connectors/folder/file-names.js";
import { batchOf, commit, doc, jsonl, load, named, ORDERS, place } from "./fixture.js";

const POSIX = process.platform !== "win32";
const CHUNK = { passId: "p1", chunk: [0, 0], kind: "create", replay: false } as const;
const ONE_CHUNK = { passId: "p1", kind: "create", chunks: [[0, 0]] } as const;

test("opening and inspecting create nothing, and the identity does not depend on spelling or existence", async () => {
  const out = place();
  const target = await out.open();
  expect((await target.inspect([ORDERS], { replace: true })).occupied.size).toBe(0);
  expect(await target.count(ORDERS)).toBe(0);
  expect(readdirSync(out.root)).toEqual([]);
  await load(target, [[doc(1)]]);
  expect((await out.open(`${out.path}/./`)).identity).toBe(target.identity);
  expect([...(await target.inspect([ORDERS, named("Other")], { replace: false })).occupied]).toEqual(["Orders"]);
});

test("parts are joined in chunk order, and only the file is left", async () => {
  const out = place();
  const lines = Array.from({ length: 12 }, (_, id) => doc(id));
  await load(await out.open(), [[], ...lines.map((line) => [line])]);
  expect(out.text()).toBe(jsonl(...lines));
  expect(out.entries()).toEqual(["Orders.jsonl"]);
  if (POSIX) expect(statSync(out.file).mode & 0o777).toBe(0o600);
});

test.each([[[]], [[[]]]])("an empty table gives an empty file, which is not occupied (%j)", async (chunks) => {
  const out = place();
  const target = await out.open();
  await load(target, chunks);
  expect([out.entries(), out.text()]).toEqual([["Orders.jsonl"], ""]);
  expect((await target.inspect([ORDERS], { replace: false })).occupied.size).toBe(0);
});

test("a chunk that runs twice at once arrives once, its writes in order", async () => {
  const out = place();
  const target = await out.open();
  const lines = Array.from({ length: 30 }, (_, id) => doc(id, "x".repeat(id % 2 ? 200_000 : 1)));
  const attempt = async () => {
    const writer = await (await out.open()).openChunk(ORDERS, CHUNK);
    const writes = [];
    for (const line of lines) {
      await writer.ready();
      writes.push(writer.write(batchOf([line])));
    }
    await Promise.all(writes);
    await writer.commit();
  };
  await Promise.all([attempt(), attempt()]);
  await target.finish(ORDERS, ONE_CHUNK);
  expect(out.text() === jsonl(...lines)).toBe(true);
});

test("an aborted chunk rejects its writes and leaves an earlier commit alone", async () => {
  const out = place();
  const target = await out.open();
  await commit(target, [[doc(1)]]);
  const writer = await target.openChunk(ORDERS, CHUNK);
  const write = expect(writer.write(batchOf([doc(2)]))).rejects.toMatchObject({ code: "cancelled" });
  await writer.abort();
  await write;
  await target.finish(ORDERS, ONE_CHUNK);
  expect(out.text()).toBe(jsonl(doc(1)));
});

test("closing stops a chunk that is under way", async () => {
  const target = await place().open();
  const writer = await target.openChunk(ORDERS, CHUNK);
  await target.close();
  await expect(writer.write(batchOf([doc(1)]))).rejects.toMatchObject({ code: "cancelled" });
});

describe("a vanished part is an error", () => {
  test.each(["one part", "all parts"])("%s", async (what) => {
    const out = place();
    const target = await out.open();
    const pass = await commit(target, [[doc(1)], [doc(2)]]);
    rmSync(join(out.path, out.entries()[0], "p1", what === "one part" ? "1-0.part" : ""), { recursive: true });
    expect(await target.holdsChunks?.(ORDERS, pass)).toBe(false);
    await expect(target.finish(ORDERS, pass)).rejects.toThrow(/\.part was written earlier and has vanished/);
    expect(existsSync(out.file)).toBe(false);
  });

  test.each(["gone", "torn"])("a part is %s behind chunks that were joined but not yet recorded", async (how) => {
    const out = place();
    const target = await out.open();
    const pass = await commit(target, [[doc(1)], [doc(2)], [doc(3)], [doc(4)]]);
    const [first, second, third, fourth] = pass.chunks.toReversed();
    await target.gathering?.join(ORDERS, { ...pass, chunks: [first, second] });
    const folder = join(out.path, out.entries()[0], "p1");
    rmSync(join(folder, `${fourth.join("-")}.part`));
    const committed = { passId: "p1", chunks: [third], pending: [first, second, fourth] };
    expect(await target.holdsChunks?.(ORDERS, committed)).toBe(true);

    const part = join(folder, `${third.join("-")}.part`);
    if (how === "gone") rmSync(part);
    else truncateSync(part, 3);
    expect(await target.holdsChunks?.(ORDERS, committed)).toBe(false);
  });

  test.each(["create", "upsert", "insert"] as const)("an old file is not taken for the result of %s", async (kind) => {
    const out = place();
    const first = await out.open();
    await load(first, [[doc(1)]]);
    await first.prepare([ORDERS], { replace: kind === "create" });
    const pass = await commit(first, [[doc(2)]], { kind, passId: "p2" });
    for (const entry of out.entries()) if (entry.startsWith(".")) rmSync(join(out.path, entry), { recursive: true });
    await expect((await out.open()).finish(ORDERS, pass)).rejects.toThrow(/vanished/);
  });
});

test("a finished pass is known by its receipt until it is tidied, as long as its file is there", async () => {
  const out = place();
  const target = await out.open();
  const pass = await commit(target, [[doc(1)], [doc(2)]]);
  await target.finish(ORDERS, pass);
  utimesSync(out.file, 1.5, 1.5);
  expect(await target.holdsChunks?.(ORDERS, pass)).toBe(true);
  await target.finish(ORDERS, pass);
  expect(out.text()).toBe(jsonl(doc(1), doc(2)));

  rmSync(out.file);
  expect(await target.holdsChunks?.(ORDERS, pass)).toBe(false);
  await target.tidy?.(ORDERS);
  await target.tidy?.(ORDERS);
  expect(out.entries()).toEqual([]);
});

describe("write modes", () => {
  test("replace keeps the old file until the new one is whole, and touches no other", async () => {
    const out = place();
    const target = await out.open();
    await load(target, [[doc(1)]]);
    writeFileSync(join(out.path, "notes.jsonl"), "mine");
    await target.prepare([ORDERS], { replace: true });
    expect(await target.count(ORDERS)).toBe(0);
    const pass = await commit(target, [[doc(2)]], { passId: "p2" });
    expect(out.text()).toBe(jsonl(doc(1)));
    await (await out.open()).finish(ORDERS, pass);
    await target.tidy?.(ORDERS);
    expect([out.entries(), out.text()]).toEqual([["Orders.jsonl", "notes.jsonl"], jsonl(doc(2))]);
  });

  test("a first load does not overwrite a file that appeared meanwhile", async () => {
    const out = place();
    const target = await out.open();
    const pass = await commit(target, [[doc(1)]]);
    writeFileSync(out.file, "mine");
    await expect(target.finish(ORDERS, pass)).rejects.toThrow(/written by something else/);
    expect(out.text()).toBe("mine");
  });

  const EDITED = `\ufeff${doc(1)}\r\n\r\n{ "value": 5, "id": "\\u0032" }\n{"id":"3", oops\n${doc(2)}\n{"id":4}\n${doc(9)}\n${doc(9)}`;
  const NEW = [[doc(2, "new"), doc(3, "new")], [doc(4, "new")], [doc(1, "new")]];
  async function merge(kind: "insert" | "upsert") {
    const out = place();
    mkdirSync(out.path);
    writeFileSync(out.file, EDITED);
    const skipped = await load(await out.open(), NEW, { kind });
    expect(out.entries()).toEqual(["Orders.jsonl"]);
    return { text: out.text(), skipped: [...skipped] };
  }

  test("upsert replaces every old line of an id, and keeps malformed ones", async () => {
    const text = jsonl('{"id":"3", oops', '{"id":4}', doc(9), doc(9), ...NEW.flat());
    expect(await merge("upsert")).toEqual({ text, skipped: [] });
  });

  test("insert adds what is absent, and counts the rest by job", async () => {
    const old = EDITED.slice(1).split(/[\r\n]+/);
    const text = jsonl(...old, doc(3, "new"), doc(4, "new"));
    expect(await merge("insert")).toEqual({
      text,
      skipped: [
        [0, 1],
        [2, 1],
      ],
    });
  });

  test("a merge of many batches", async () => {
    const out = place();
    const target = await out.open();
    const range = (from: number, to: number, value: string) =>
      Array.from({ length: to - from }, (_, n) => doc(from + n, value));
    await load(target, [range(0, 30_000, "old")]);
    await load(target, [range(9_999, 20_000, "new"), range(20_000, 40_000, "new")], { kind: "upsert", passId: "p2" });
    expect(out.text() === jsonl(...range(0, 9_999, "old"), ...range(9_999, 40_000, "new"))).toBe(true);
  });
});

describe("file names", () => {
  test.each(["Orders", "Order Details", "Sales.Order", "50% off", "Größe", "CONTACT", "a~b"])(
    "%s stays as it is",
    (name) => {
      expect(new FileNames().choose(name, [])).toBe(`${name}.jsonl`);
    },
  );

  test("awkward names each get one safe file of their own, and find it again", async () => {
    const names = [
      ...["a/b", "a\\b", "a_b", "..", "../up", "CON", "nul.x", "COM1 ", "a.", "a:b", "a\n", "\ud800", "\ud801", ""],
      ...["orders", "Orders", "ORDERS", "é", "e\u0301", "表".repeat(128), `${"表".repeat(128)}x`],
    ];
    const out = place();
    const target = await out.open();
    await target.prepare(names.map(named), { replace: false });
    await Promise.all(
      names.map((name, index) => load(target, [Array(index).fill(doc(1))], { destination: named(name) })),
    );
    expect(readdirSync(out.root)).toEqual(["out"]);
    expect(new Set(out.entries().map((entry) => entry.normalize().toLowerCase())).size).toBe(names.length);
    expect(out.entries()).toContain("ORDERS.jsonl");
    for (const entry of out.entries()) expect(entry).not.toMatch(/[<>:"/\\|?*\n]|^\.|^(con|nul|com1) *\./i);
    const later = await out.open();
    for (const [index, name] of names.entries()) expect(await later.count(named(name))).toBe(index);
  });
});

describe("paths that cannot be used", () => {
  test.each(["", "below"])("a file in place of the folder (%s)", async (below) => {
    const out = place();
    writeFileSync(out.path, "");
    const attempt = out.open(join(out.path, below)).then((target) => target.prepare([ORDERS], { replace: false }));
    await expect(attempt).rejects.toMatchObject({
      code: "disk",
      message: expect.stringContaining("a file is in the way"),
    });
  });

  test("a folder in place of the file", async () => {
    const out = place();
    mkdirSync(out.file, { recursive: true });
    await expect((await out.open()).inspect([ORDERS], { replace: true })).rejects.toThrow(
      /Orders.jsonl: it is a folder/,
    );
  });
});
