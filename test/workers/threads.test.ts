import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { expect, test, vi } from "vitest";
import type * as Library from "../../src/index.js";
import { lockFolder } from "../../src/runtime/lock.js";
import { describeWithPostgres } from "../postgres/cluster.js";
import { readJsonLines, sortedById } from "../support/cli.js";
import { bacpacOf } from "../support/database.js";
import { scratchFolder } from "../support/scratch.js";
import { cosmos, fitting, idsOf, keyless, listener, MOST_BYTES, notes, sqlServer, tooLarge } from "./harness.js";

// Threads load compiled code, so these tests take the package as its users do.
const built = new URL("../../dist/index.js", import.meta.url).href;
const { migrate, verify } = (await import(built)) as typeof Library;

function onThreads(count: number | undefined, env = {}) {
  const heard = listener();
  const stateFolder = join(scratchFolder(), "state");
  const options = { stateFolder, onEvent: heard.onEvent, env: { ...env, ROWFERRY_THREADS: count?.toString() } };
  return { heard, options, threads: () => 1 + heard.messages.filter((text) => text.startsWith("Working on")).length };
}

test("three threads write the files and the rejects of one, staged tables and a module included", async () => {
  const db = await bacpacOf(notes(3000), keyless(300), notes(400, "Changed"));
  const module = join(db.folder, "module.mjs");
  writeFileSync(module, "export default (doc) => (doc.N % 2 ? { ...doc, odd: true } : null);");
  const tables = [{ table: "Note" }, { table: "Log" }, { table: "Changed", module }];
  const planTo = (connection: string) => ({
    source: { connection: db.path },
    target: { connection, maxDocumentBytes: MOST_BYTES },
    metadata: false,
    tables,
  });
  const [one, three] = [onThreads(undefined), onThreads(3)];
  const alone = await migrate(planTo(join(db.folder, "alone")), one.options);
  const shared = await migrate(planTo(db.out), three.options);

  expect([one.threads(), three.threads(), three.heard.rows]).toEqual([1, 3, 3700]);
  expect(shared.tables).toEqual(alone.tables);
  expect(idsOf(readJsonLines(shared.rejectsFile!))).toEqual(tooLarge(3000));
  expect(idsOf(db.documents().Note)).toEqual(fitting(3000));
  for (const file of ["Note.jsonl", "Log.jsonl", "Changed.jsonl"])
    expect(readFileSync(join(db.out, file), "utf8")).toBe(readFileSync(join(db.folder, "alone", file), "utf8"));

  const file = join(db.out, "Note.jsonl");
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(/note (\d+99) /g, "nose $1 "));
  const checking = onThreads(2);
  expect((await verify(planTo(db.out), checking.options)).tables).toMatchObject([
    { compared: 3000, missing: 6, different: 29 },
    { compared: 300, missing: 0, different: 0 },
    { compared: 200, missing: 0, different: 0 },
  ]);
  expect(checking.threads()).toBe(2);
});

test("threads borrow the caller's credential, and keep to the source's connections together", async () => {
  const server = await sqlServer(
    (await bacpacOf(...["A", "B", "C", "D", "E", "F"].map((name) => notes(200, name)))).path,
  );
  const account = await cosmos();
  const getToken = vi.fn(async () => account.issueToken({}));
  for (const id of "ABCDEF") account.createContainer("Shop", { id, partitionKey: { paths: ["/id"] } });
  const { options, threads } = onThreads(8, { SQL: server.connectionString });
  const result = await migrate(
    {
      source: { connection: "env:SQL", maxConnections: 2 },
      target: { connection: `AccountEndpoint=${account.endpoint};Database=Shop` },
    },
    { ...options, credential: { getToken } },
  );
  expect([result.ok, threads(), getToken.mock.calls.length]).toEqual([true, 2, 2]);
  expect(server.counters.peakConnections).toBe(2);
  expect(account.documents("Shop", "F")).toHaveLength(200);
});

test("a stop reaches every thread, and what they had written is not written again", async () => {
  const db = await bacpacOf(notes(4000));
  const account = await cosmos();
  const target = { connection: account.connection };
  const { options, heard } = onThreads(2);
  const stop = new AbortController();
  const slow = { source: { connection: db.path, maxMegabytesPerSecond: 0.2 }, target };
  const stopped = expect(migrate(slow, { ...options, signal: stop.signal })).rejects.toMatchObject({
    code: "cancelled",
  });
  await vi.waitFor(() => expect(heard.rows).toBeGreaterThan(500), { timeout: 60_000 }).finally(() => stop.abort());
  await stopped;
  expect(account.documents("Shop", "Note").length).toBeLessThan(4000);

  const [table] = (await migrate({ source: { connection: db.path }, target }, { ...options, env: {} })).tables;
  expect([table.written, table.resumed > 500, account.documents("Shop", "Note").length]).toEqual([4000, true, 4000]);
});

test("a failure on another thread keeps its code and its hint", async () => {
  const db = await bacpacOf(notes(10));
  const account = await cosmos();
  // Of equally idle threads the newest is chosen, so the only chunk runs there.
  account.fail({ status: 403, substatus: 5301 }, { times: 100 });
  const { options, threads } = onThreads(2);
  const plan = { source: { connection: db.path }, target: { connection: account.connection } };
  const alone = await migrate(plan, onThreads(1).options).catch((error) => error);
  const { code, message, hint } = alone;
  await expect(migrate(plan, options)).rejects.toMatchObject({ name: "RowferryError", code, message, hint });
  expect([threads(), hint]).toEqual([2, expect.any(String)]);
});

test("threads copy a container to another account, when started from a thread as the wizard does", async () => {
  const [from, to] = [await cosmos({ partitions: 3 }), await cosmos({ partitions: 2 })];
  const db = await bacpacOf(notes(600));
  await db.migrate({ target: { connection: from.connection } });
  const plan = { source: { connection: "env:FROM" }, target: { connection: to.connection } };
  const options = { stateFolder: join(db.folder, "copy"), env: { FROM: from.connection, ROWFERRY_THREADS: "2" } };
  const code = `import(${JSON.stringify(built)}).then(async ({ migrate }) => {
    const { parentPort, workerData: { plan, options } } = require("node:worker_threads");
    parentPort.postMessage(await migrate(plan, options));
  })`;
  const [result] = await once(new Worker(code, { eval: true, workerData: { plan, options }, execArgv: [] }), "message");
  expect(result).toMatchObject({ ok: true, tables: [{ written: 600 }] });
  expect(readFileSync(join(options.stateFolder, "rowferry.log"), "utf8")).toContain("Working on 2 threads");
  expect(sortedById(to.documents("Shop", "Note"))).toEqual(sortedById(from.documents("Shop", "Note")));
});

test("a state folder that one thread has is refused to another, until that thread ends", async () => {
  const folder = scratchFolder();
  const source = JSON.stringify(new URL("../../src/runtime/lock.ts", import.meta.url).href);
  const code = `import("tsx/esm/api").then(async ({ tsImport }) => {
    const { lockFolder } = await tsImport(${source}, ${source});
    const { parentPort, workerData } = require("node:worker_threads");
    globalThis.unlock = await lockFolder(workerData);
    parentPort.on("message", () => {}).postMessage("locked");
  })`;
  const thread = new Worker(code, { eval: true, workerData: folder, execArgv: [] });
  await once(thread, "message");
  await expect(lockFolder(folder)).rejects.toThrow(/Another run/);
  await thread.terminate();
  await expect(lockFolder(folder).then((unlock) => unlock())).resolves.toBeUndefined();
});

describeWithPostgres("into PostgreSQL", (cluster) => {
  test("threads keep to the target's connections together", async () => {
    const database = cluster().database("CREATE ROLE few LOGIN CONNECTION LIMIT 4");
    database.sql(`ALTER DATABASE ${database.name} OWNER TO few; ALTER SCHEMA public OWNER TO few`);
    const db = await bacpacOf(notes(5000));
    const plan = { source: { connection: db.path }, target: { connection: database.urlFor("few"), maxConnections: 4 } };
    const { options, threads, heard } = onThreads(8);
    expect([(await migrate(plan, options)).ok, threads()]).toEqual([true, 2]);
    expect(heard.messages.filter((text) => /too many/.test(text))).toEqual([]);
    expect(database.sql("SELECT count(*), sum(n) FROM note")).toBe("5000|12502500");
    expect((await verify(plan, options)).tables).toMatchObject([{ compared: 5000, missing: 0, different: 0 }]);

    const reading = onThreads(2);
    await migrate({ source: { connection: database.url }, target: { connection: db.out } }, reading.options);
    expect([reading.threads(), db.documents().note.length]).toEqual([2, 5000]);
  });
});
