import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { spawn } from "node:child_process";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { migrate, type Plan, verify, worker } from "../../src/index.js";
import { Board } from "../../src/stages/crew/board.js";
import { describeWithPostgres, freePort } from "../postgres/cluster.js";
import { readJsonLines, startRowferry } from "../support/cli.js";
import { bacpacOf, rowsOf } from "../support/database.js";
import { describeWith } from "../support/needs.js";
import { helper } from "./in-process.js";
import { cosmos, fitting, idsOf, keyless, listener, MOST_BYTES, notes, sqlServer } from "./harness.js";
import { hasRedis, type RedisServer, startRedis } from "./redis.js";

const TABLES = rowsOf(30, (n) => `Note${n}`);
const total = (tables: any[], figure: string) => tables.reduce((sum, table) => sum + table[figure], 0);
const until = (check: () => void) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

function started(folder: string, args: string[], env: Record<string, string> = {}) {
  const command = startRowferry(folder, args, env);
  let said = "";
  command.child.stderr.on("data", (text) => (said += text));
  onTestFinished(() => void command.child.kill("SIGKILL"));
  return { ...command, says: (text: RegExp) => until(() => expect(said).toMatch(text)) };
}

function chunksDone(folder: string) {
  const runs = join(folder, ".rowferry/runs");
  return readFileSync(join(runs, readdirSync(runs)[0], "journal.jsonl"), "utf8").split('"type":"done"').length - 1;
}

/**
 * Three worker processes. One is killed, one is frozen until its chunks have been taken over and then runs them too,
 * and the coordinator is killed and started again.
 */
async function loadThroughMishaps(queue: string, to: string, settings: Partial<Plan["target"]> = {}) {
  const db = await bacpacOf(keyless(100), ...TABLES.map((name) => notes(500, name)));
  const env = { QUEUE: queue, TARGET: to };
  const writePlan = (maxMegabytesPerSecond?: number) => {
    const source = { connection: "source.bacpac", maxMegabytesPerSecond };
    writeFileSync(
      join(db.folder, "plan.json"),
      JSON.stringify({ source, target: { connection: "env:TARGET", ...settings } }),
    );
  };
  const args = ["migrate", "plan.json", "--queue", "env:QUEUE", "--json", "--yes"];
  writePlan(0.15);
  const [killed, frozen, steady] = [1, 2, 3].map(() => started("/", ["worker", "--queue", queue, "--json"], env));
  const first = started(db.folder, args, env);
  await first.says(/3 workers now/);
  const before = chunksDone(db.folder);
  await until(() => expect(chunksDone(db.folder)).toBeGreaterThan(before + 1));
  killed.child.kill("SIGKILL");
  frozen.child.kill("SIGSTOP");
  await first.says(/A worker was lost/);
  frozen.child.kill("SIGCONT");
  first.child.kill("SIGKILL");
  await first.ended;

  writePlan();
  const { json } = await started(db.folder, [...args, "--verify"], env).ended;
  expect(json.error).toBeUndefined();
  expect(["read", "extra", "different"].map((figure) => total(json.tables, figure))).toEqual([15_100, 0, 0]);
  expect(json.tables[0]).toMatchObject({ source: "dbo.Log", written: 100, missing: 0, extra: 0 });
  expect(total(json.tables, "resumed")).toBeGreaterThan(500);
  for (const { child, ended } of [frozen, steady]) {
    child.kill("SIGTERM");
    expect(await ended).toMatchObject({ code: 0, json: { ok: true } });
  }
  return json;
}

describeWith("Redis", hasRedis && process.platform !== "win32", "a queue on Redis", () => {
  let redis: RedisServer;
  beforeAll(async () => void (redis = await startRedis()));
  afterAll(() => redis?.stop());

  test("a load into Cosmos DB outlives workers and its coordinator, and leaves the queue empty", async () => {
    const queue = redis.database();
    const account = await cosmos({ partitions: 2 });
    const result = await loadThroughMishaps(queue.url, account.connection, { maxDocumentBytes: MOST_BYTES });
    for (const name of TABLES) expect(idsOf(account.documents("Shop", name))).toEqual(fitting(500));
    expect(
      readJsonLines(result.rejectsFile)
        .map(({ target }) => target)
        .sort(),
    ).toEqual(TABLES.toSorted());
    expect(["written", "rejected", "missing"].map((figure) => total(result.tables, figure))).toEqual([15_070, 30, 30]);
    expect(
      queue
        .cli("keys", "*")
        .split("\n")
        .filter((key) => !/:rowferry-runs:(id|meta|events|marker)$/.test(key)),
    ).toEqual([]);
  });

  test("neither a secret nor a rejected row can be read in the queue, and the workers keep to maxRu together", async () => {
    const queue = redis.database();
    const monitor = spawn("redis-cli", ["-p", redis.port, "monitor"]);
    onTestFinished(() => void monitor.kill());
    let traffic = "";
    createInterface(monitor.stdout).on("line", (line) => (traffic += line));
    const db = await bacpacOf(notes(2000), notes(2000, "Other"));
    const [server, account] = [await sqlServer(db.path), await cosmos()];
    const password = /Password=([^;]+)/.exec(server.connectionString)![1];
    const env = { PASSWORD: password.replaceAll('"', ""), COSMOS: account.connection };
    const helpers = [helper(queue.url, { env }), helper(queue.url, { env })];
    const plan = {
      source: { connection: server.connectionString.replace(password, "${PASSWORD}") },
      target: { connection: "env:COSMOS", maxDocumentBytes: MOST_BYTES, maxRu: 8000 },
    };
    const result = await migrate(plan, { queue: queue.url, env, stateFolder: join(db.folder, "state") });
    expect(readJsonLines(result.rejectsFile!)[0].reason).toMatch(/over the limit/);
    expect(traffic).toContain("env:COSMOS");
    for (const hidden of [env.PASSWORD, account.key, "over the limit"]) expect(traffic).not.toContain(hidden);
    const { ru, firstChargeAt, lastChargeAt } = account.stats();
    expect(ru / ((lastChargeAt! - firstChargeAt!) / 1000)).toBeLessThan(8000 * 1.15);
    expect((await Promise.all(helpers.map(({ leave }) => leave()))).reduce((sum, { chunks }) => sum + chunks, 0)).toBe(
      2,
    );

    const literal = { ...plan, target: { connection: account.connection } };
    await expect(
      migrate(literal, { queue: queue.url, env, stateFolder: join(db.folder, "state") }),
    ).rejects.toMatchObject({
      code: "usage",
      message: expect.stringContaining("the target's key"),
    });
  });

  test("a worker with another source, another folder or no secret is refused, and one with a copy of the file joins", async () => {
    const { url } = redis.database();
    const [db, other] = [await bacpacOf(notes(1000)), await bacpacOf(notes(1001))];
    const heard = listener();
    const plan = { source: { connection: db.path }, target: { connection: "env:OUT" } };
    const options = { queue: url, env: { OUT: db.out }, stateFolder: join(db.folder, "state"), onEvent: heard.onEvent };
    const loading = migrate(plan, options);
    await Promise.all([
      expect(helper(url, { from: other.path, to: db.out }).ended).rejects.toThrow(/is not the run's source/),
      expect(helper(url, { to: other.folder }).ended).rejects.toThrow(/is not the run's target/),
      expect(helper(url).ended).rejects.toThrow(/OUT is not set/),
    ]);
    await until(() => expect(heard.messages.filter((text) => text.includes("cannot join"))).toHaveLength(3));

    copyFileSync(db.path, other.path);
    helper(url, { from: other.path, to: db.out });
    expect((await loading).tables).toMatchObject([{ written: 1000 }]);
    const file = join(db.out, "Note.jsonl");
    writeFileSync(file, readFileSync(file, "utf8").replace("note 77 ", "nose 77 "));
    expect((await verify(plan, options)).tables).toMatchObject([{ compared: 1000, differences: [{ id: "77" }] }]);
    expect(readdirSync(db.out)).toEqual(["Note.jsonl"]);
  });

  test("a worker that is stopped hands its chunk back, and a run outlives an outage of the queue", async () => {
    const queue = redis.database();
    const db = await bacpacOf(notes(4000));
    const [heard, second] = [listener(), listener()];
    const source = { connection: db.path, maxMegabytesPerSecond: 0.2 };
    const first = helper(queue.url);
    const loading = db.migrate({ source }, { queue: queue.url, onEvent: heard.onEvent });
    await until(() => expect(heard.rows).toBeGreaterThan(0));
    expect(await first.leave()).toEqual({ ok: true, chunks: 0 });
    await until(() => expect(heard.messages.join()).toMatch(/was stopped\. Trying again/));

    helper(queue.url, { onEvent: second.onEvent });
    await until(() => expect(second.messages.join()).toMatch(/Joined/));
    redis.signal("SIGSTOP");
    await until(() => expect(heard.messages.join()).toMatch(/does not answer/)).finally(() => redis.signal("SIGCONT"));
    expect((await loading).tables).toMatchObject([{ read: 4000, written: 4000 }]);
    expect([heard.rows, db.documents().Note.length]).toEqual([4000, 4000]);
  });

  test("a worker of another version is refused", async () => {
    const { url } = redis.database();
    const board = await Board.open(url, { env: {}, emit() {}, signal: new AbortController().signal });
    await board.post({ start: "1a", version: "0.0.1", publicKey: "", run: "", target: "" }, {} as any);
    const beats = setInterval(() => void board.beat("1a", { at: Date.now() } as any), 100);
    onTestFinished(() => (clearInterval(beats), board.close()));
    await expect(helper(url).ended).rejects.toMatchObject({ code: "refused", message: /rowferry 0\.0\.1/ });
  });

  test("a second coordinator of a run is refused, and a queue that loses the run ends it", async () => {
    const queue = redis.database();
    const db = await bacpacOf(notes(10));
    const heard = listener();
    const first = db.migrate({}, { queue: queue.url, onEvent: heard.onEvent }).catch((error) => error);
    await until(() => expect(heard.messages.join()).toMatch(/Waiting for a worker/));
    const elsewhere = { queue: queue.url, stateFolder: join(db.folder, "second") };
    await expect(db.migrate({}, elsewhere)).rejects.toThrow(/Another coordinator/);
    queue.cli("flushdb");
    expect((await first).message).toMatch(/is gone from the queue/);
  });
});

describeWithPostgres("a queue on PostgreSQL", (cluster) => {
  test("a load into PostgreSQL outlives workers and its coordinator, and leaves the queue empty", async () => {
    const [queue, target] = [cluster().database(), cluster().database()];
    const result = await loadThroughMishaps(queue.url, target.url);
    expect([result.ok, total(result.tables, "written")]).toEqual([true, 15_100]);
    const all = TABLES.map((name) => `TABLE ${name}`).join(" UNION ALL ");
    expect(target.sql(`SELECT count(*), sum(n), (SELECT count(*) FROM log) FROM (${all}) t`)).toBe("15000|3757500|100");
    expect(queue.sql("SELECT count(*) FROM rowferry_queue.job")).toBe("0");
  });
});

test.each(["redis", "postgres"])("a %s queue that is down is reported without its password", async (scheme) => {
  const queue = `${scheme}://user:hunter2@127.0.0.1:${await freePort()}/0`;
  const { message } = await worker({ queue }).catch((error) => error);
  expect(message).toMatch(/^Cannot use the queue at 127\.0\.0\.1:\d+: .*ECONNREFUSED/);
  expect(message).not.toContain("hunter2");
});

test("what no worker could share is refused before anything is written", async () => {
  const db = await bacpacOf(notes(10));
  await expect(db.migrate({ target: { connection: "-" } }, { queue: "redis://unused" })).rejects.toThrow(
    /cannot share the work on standard output: its parts wait on this machine/,
  );
  await expect(db.migrate({}, { queue: "amqp://unused" })).rejects.toMatchObject({ code: "usage" });
});
