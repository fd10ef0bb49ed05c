import { readdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Connection } from "../../src/connectors/sqlserver/target/connection.js";
import { migrate, type Plan, sync, verify } from "../../src/index.js";
import { startSqlServer } from "../standins/sqlserver/index.ts";
import { describeWithSharedData, sharedData } from "../support/needs.ts";
import { scratchFolder } from "../support/scratch.ts";

async function start(sql?: string) {
  const server = await startSqlServer({ sql });
  onTestFinished(() => server.close());
  return server;
}

async function into(connection: string, sql?: string) {
  const target = await start(sql);
  const options = { stateFolder: scratchFolder(), env: {} };
  const plan = ({ source, target: settings, ...rest }: any = {}): Plan => ({
    ...rest,
    source: { connection, ...source },
    target: { connection: target.connectionString, ...settings },
  });
  return {
    target,
    migrate: (settings?: object) => migrate(plan(settings), options),
    verify: (settings?: object, repair = false) => verify(plan(settings), { ...options, repair }),
    sync: () => sync(plan(), options),
  };
}

const between = async (from: string, to?: string) => into((await start(from)).connectionString, to);

describeWithSharedData("a bacpac into SQL Server", () => {
  test.each(readdirSync(sharedData("bacpac")))("%s arrives and verifies", async (file) => {
    const run = await into(sharedData(`bacpac/${file}`));
    expect((await run.migrate()).ok).toBe(true);
    expect((await run.verify()).ok).toBe(true);
  });
});

test("values at the limits of their types arrive unchanged", async () => {
  const source =
    await start(`CREATE TABLE T (Id int IDENTITY(5, 5) PRIMARY KEY, a money, b decimal(38, 10), c datetime2(7), d datetimeoffset, e datetime, f varchar(5), g sql_variant, h hierarchyid, i xml, j varbinary(max));
    INSERT T VALUES (-922337203685477.5808, 9999999999999999999999999999.9999999999, '9999-12-31 23:59:59.9999999', '0001-01-01 14:00:00.0000001 +14:00', '1753-01-01 00:00:00.997', '€', 7, '/1/2/', '<a/>', 0x); INSERT T DEFAULT VALUES`);
  const run = await into(source.connectionString);
  expect((await run.migrate()).ok).toBe(true);
  expect(await run.target.execute("SELECT * FROM T")).toEqual(await source.execute("SELECT * FROM T"));
  expect((await run.verify()).ok).toBe(true);
  await expect(run.sync()).rejects.toThrow(/sync cannot write/);
});

test("an existing table rejects just the rows that it would round, cut or refuse, and takes defaults", async () => {
  const run = await between(
    `CREATE TABLE T (Id bigint PRIMARY KEY, n decimal(9, 3), s nvarchar(9)); INSERT T VALUES (1, 1.5, NULL), (2, 1.555, 'a'), (3, 1, N'日'), (4, -1, 'a'), (5, 2, 'long'), (6, 0, N'é')`,
    "CREATE TABLE t (id tinyint PRIMARY KEY, N decimal(5, 2) CHECK (N >= 0), S varchar(3) NOT NULL, Origin int NOT NULL)",
  );
  await expect(run.migrate()).rejects.toThrow(/has nothing for Origin/);
  const settings = { target: { defaults: { s: "?", origin: "7" } } };
  expect((await run.migrate(settings)).tables).toMatchObject([{ written: 2, rejected: 4 }]);
  expect(await run.target.execute("SELECT * FROM t ORDER BY id")).toEqual([
    { id: 1, N: "1.50", S: "?", Origin: 7 },
    { id: 6, N: "0.00", S: "é", Origin: 7 },
  ]);
  expect((await run.verify(settings)).tables).toMatchObject([{ missing: 4, different: 0, extra: 0 }]);
});

test("a chunk that a bad row rolled back is tried again at once, by the copy that knows the row", async () => {
  const source = await start("CREATE TABLE T (Id int PRIMARY KEY, N int); INSERT T VALUES (1, 1), (2, -1), (3, 1)");
  const target = await start("CREATE TABLE T (Id int PRIMARY KEY, N int CHECK (N > 0))");
  // The stand-in has no fault that ends a transaction.
  const { run } = Connection.prototype;
  const spy = vi.spyOn(Connection.prototype, "run").mockImplementation(function (this: Connection, text, ...rest) {
    return text.includes("XACT_STATE") ? Promise.resolve([{ state: -1 }]) : run.call(this, text, ...rest);
  });
  onTestFinished(() => spy.mockRestore());
  const notices: string[] = [];
  const { tables } = await migrate(
    { source: { connection: source.connectionString }, target: { connection: target.connectionString } },
    { stateFolder: scratchFolder(), onEvent: (event) => void (event.type === "notice" && notices.push(event.message)) },
  );
  expect(tables).toMatchObject([{ written: 2, rejected: 1 }]);
  expect(notices.filter((text) => text.includes("rolled"))).toEqual([expect.stringMatching(/left out\.$/)]);
  expect(await target.execute("SELECT Id FROM T ORDER BY Id")).toEqual([{ Id: 1 }, { Id: 3 }]);
});

test("without a key, mirror leaves as many of each row as the source has", async () => {
  const table = "CREATE TABLE T (s varchar(5), n int);";
  const run = await between(
    `${table} INSERT T VALUES ('a', 1), ('a', 1), ('b', NULL)`,
    `${table} INSERT T VALUES ('A', 1), ('a', 1), ('b', NULL), ('b', NULL)`,
  );
  await run.migrate({ write: "mirror" });
  expect((await run.target.execute("SELECT s FROM T")).map(({ s }) => s).sort()).toEqual(["a", "a", "b"]);
});

test("without a key, a row that breaks a check is rejected also where the table has rows", async () => {
  const run = await between(
    "CREATE TABLE T (n int); INSERT T VALUES (1), (2), (-1)",
    "CREATE TABLE T (n int CHECK (n > 0)); INSERT T VALUES (1)",
  );
  expect((await run.migrate({ write: "mirror" })).tables).toMatchObject([{ rejected: 1 }]);
  expect(await run.target.execute("SELECT n FROM T ORDER BY n")).toEqual([{ n: 1 }, { n: 2 }]);
});

test("a lost connection neither loses nor doubles a row, and a parameter stays a value", async () => {
  const run = await between("CREATE TABLE T (s nvarchar(20)); INSERT T VALUES ('a'), ('b'), (N'''; --')");
  run.target.injectFault({ when: /UPDATE rowferry.records/, cut: true });
  const settings = {
    source: { parameters: { not: "'; --" } },
    tables: [{ query: "SELECT s FROM T WHERE s <> @not", name: "Q" }],
  };
  expect((await run.migrate(settings)).tables).toMatchObject([{ written: 2 }]);
  expect(await run.target.execute("SELECT s FROM Q ORDER BY s")).toEqual([{ s: "a" }, { s: "b" }]);
});

test("a login that may create tables, but not in their schema, is told what to be granted", async () => {
  const target = await startSqlServer({ denied: ["ALTER"] });
  onTestFinished(() => target.close());
  const source = { connection: (await start("CREATE TABLE T (n int)")).connectionString };
  await expect(
    migrate({ source, target: { connection: target.connectionString } }, { stateFolder: scratchFolder() }),
  ).rejects.toMatchObject({ code: "refused", hint: expect.stringMatching(/GRANT ALTER, .* ON SCHEMA::\[dbo\]/) });
});

test("a bulk load that meets a change of its table is tried again", async () => {
  const run = await between("CREATE TABLE T (n int); INSERT T VALUES (1)");
  run.target.injectFault({ when: /INSERT BULK/, error: 4891 });
  expect((await run.migrate()).tables).toMatchObject([{ written: 1 }]);
});

test("the period of a temporal table is left to the server", async () => {
  const run = await between(
    "CREATE TABLE T (Id int PRIMARY KEY, Since datetime2); INSERT T VALUES (1, '2001-01-01')",
    `CREATE TABLE T (Id int PRIMARY KEY, Since datetime2 GENERATED ALWAYS AS ROW START,
       Until datetime2 GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (Since, Until))`,
  );
  const { ok, findings } = await run.migrate();
  expect([ok, findings.map(({ code }) => code)]).toEqual([true, ["column-differs"]]);
});
