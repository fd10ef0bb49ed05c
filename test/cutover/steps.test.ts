import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { confirmItem, cutover, migrate, type Plan, rehearse } from "../../src/index.js";
import { writeShop } from "../../src/demo/shop.js";
import { savedCutovers } from "../../src/stages/cutover/record.js";
import { describeWithPostgres } from "../postgres/cluster.ts";
import { plainConnection, run } from "../sqlserver/harness.ts";
import { scratchFolder } from "../support/scratch.ts";
import { eventually, METHODS, PATIENCE } from "../sync/harness.ts";
import { itemOf, notesOf, scriptOf, sdk, shop, statesOf } from "./harness.ts";

const isSwitch = ({ message }: { message: string }) => message.includes("is equal to the source");

describe("the pause", PATIENCE, () => {
  test.each(METHODS)("under %s, a cut-over with a writer leaves no difference", async (method) => {
    const w = await shop({ method });
    await w.once();
    const stop = w.write();
    const state = await w.cut(({ kind }) => kind !== "pause" || stop());
    expect(state.steps.filter((step) => step.state !== "done")).toEqual([]);
    expect(state.tables.map(({ actual }) => actual)).toEqual(
      (
        await w.sql("SELECT (SELECT COUNT(*) FROM Customer), (SELECT COUNT(*) FROM Sale), (SELECT COUNT(*) FROM Visit)")
      )[0],
    );
    await w.expectEqual();
  });

  test("after the switch, a lost journal does not hold up the remaining steps", async () => {
    const w = await shop({ method: "change-tracking" });
    await w.once();
    await w.cut();
    const [key] = readdirSync(join(w.stateFolder, "runs"));
    rmSync(join(w.stateFolder, "runs", key, "journal.jsonl"));
    expect(await w.cut()).toMatchObject({ ok: true });
  });

  test("a row whose rowversion is always ahead of the changes that are read is no difference", async () => {
    const w = await shop({ method: "rowversion" });
    await w.once();
    let paused = false;
    const write = async () => void (paused || (await w.sql("UPDATE dbo.Sale SET Qty = Qty + 1 WHERE Id = 1")));
    await write();
    w.server.injectFault({ when: /\[Sale\] AS c WHERE c\.\[Version\] >=/, times: Infinity, run: write });
    const state = await w.cut(({ kind }) => kind !== "pause" || (paused = true));
    expect(state.steps.filter((step) => step.state !== "done")).toEqual([]);
    await w.expectEqual();
  });

  test("compares only the rows that changed, and a table without a key", async () => {
    const w = await shop();
    await w.once();
    const state = await w.cut(
      ({ kind }) =>
        kind !== "pause" || w.sql("UPDATE dbo.Sale SET Qty = 9 WHERE Id = 2; INSERT dbo.Visit VALUES (N'x')"),
    );
    expect(state.tables.map(({ compared, rechecked }) => [compared, rechecked])).toEqual([
      [3, 0],
      [3, 1],
      [0, 3],
    ]);
    expect(w.documents("Visit")).toHaveLength(3);
  });

  test.each([[[]], [["VIEW SERVER STATE"]]])(
    "is not believed while a transaction is open, with %j denied",
    async (denied) => {
      const w = await shop({ method: "cdc", standIn: { denied } });
      await w.once();
      const application = await plainConnection(w.source.connectionString);
      onTestFinished(() => application.close());
      const state = await w.cut(
        ({ kind }) => kind !== "pause" || run(application, "BEGIN TRANSACTION; UPDATE dbo.Sale SET Qty = 0"),
      );
      expect(statesOf(state)).toMatchObject({ pause: "waiting", switch: "pending" });
      expect(notesOf(state, "pause")).toContain("still open");
    },
  );

  test("is not asked for where open transactions cannot be ruled out", async () => {
    const w = await shop({ standIn: { denied: ["VIEW SERVER STATE"] } });
    await w.once();
    w.server.injectFault({ when: "EXEC sp_executesql", error: 10794, times: 9 });
    const state = await w.cut();
    expect(statesOf(state)).toMatchObject({ pause: "waiting", switch: "pending" });
    expect(notesOf(state, "pause")).toContain("GRANT VIEW SERVER STATE");
    expect(w.questions.map(({ kind }) => kind)).not.toContain("pause");
  });

  test.each(["Sale SET Qty = 8", "Visit SET Page = N'y'"])(
    "ends without a switch after UPDATE %s, and the next try goes on",
    async (write) => {
      const w = await shop();
      await w.once();
      const first = await w.cut((question) => !isSwitch(question) || w.sql(`UPDATE dbo.${write}`));
      expect([first.ok, first.phase, notesOf(first, "switch")]).toEqual([
        false,
        "preparing",
        expect.stringContaining("did not stay paused"),
      ]);
      const second = await w.cut();
      expect([second.ok, second.steps[0].startedAt]).toEqual([true, first.steps[0].startedAt]);
      await w.expectEqual();
    },
  );

  test("takes no empty poll for proof while the capture job is stopped", async () => {
    const w = await shop({ method: "cdc", standIn: { denied: ["VIEW SERVER STATE"] } });
    await w.once();
    let restarted = false;
    const state = await w.cut(
      async (question) => {
        if (isSwitch(question)) expect([restarted, w.documents("Sale")[0].Qty]).toEqual([true, 41]);
        if (question.kind !== "pause") return;
        await w.sql("EXEC sys.sp_cdc_stop_job", "UPDATE dbo.Sale SET Qty = 41 WHERE Id = 1");
        setTimeout(() => void w.sql("EXEC sys.sp_cdc_start_job").then(() => (restarted = true)), 1500);
      },
      { waitSeconds: 30 },
    );
    expect(state.ok).toBe(true);
    expect(notesOf(state, "pause")).toContain("cannot read the server's counts of writes");
    expect(itemOf(state, "no-queries").tickedBy).toBe("person");
  });
});

describe("what blocks it", PATIENCE, () => {
  test("no load, or no consent", async () => {
    const w = await shop();
    await expect(w.cut()).rejects.toMatchObject({
      code: "refused",
      hint: expect.stringContaining("rowferry sync first"),
    });
    await w.once();
    await w.sql("DELETE dbo.Sale");
    expect((await cutover(w.plan, w.options)).ok).toBe(false);
    expect(w.documents("Sale")).toHaveLength(3);
  });

  test("a rejected change, until it is settled; a sync that runs is left alone", async () => {
    const w = await shop({
      sql: "CREATE TABLE dbo.Note (Id int PRIMARY KEY, Body nvarchar(max))",
      plan: { target: { maxDocumentBytes: 300 } },
    });
    const syncing = await w.start();
    await w.sql("INSERT dbo.Note VALUES (1, REPLICATE(N'x', 400))");
    await eventually(async () => expect((await w.status()).blockers).toHaveLength(1));
    expect(notesOf(await w.cut(), "verify")).toContain("1 rejected change");
    expect([w.questions, (await w.status()).running]).toEqual([[], true]);
    await syncing.stop();
    expect((await rehearse(w.plan, w.options)).ok).toBe(false);
    expect(statesOf(await w.cut())).toMatchObject({ verify: "blocked", pause: "pending" });
    await w.sql("UPDATE dbo.Note SET Body = N'short'");
    expect((await w.cut()).ok).toBe(true);
  });

  test("a table that is stopped, also while a question is open", async () => {
    const w = await shop();
    await w.once();
    const state = await w.cut(
      ({ kind }) =>
        kind !== "pause" ||
        w
          .sql("ALTER TABLE dbo.Sale DROP CONSTRAINT CK_Qty", "ALTER TABLE dbo.Sale DROP COLUMN Qty")
          .then(() => new Promise(() => {})),
    );
    expect([state.ok, statesOf(state).verify, notesOf(state, "verify")]).toEqual([
      false,
      "blocked",
      expect.stringContaining("Qty"),
    ]);
  });

  test("damage in the target, which only --repair mends", async () => {
    const w = await shop();
    await w.once();
    const sales = sdk(w.cosmos).database.container("Sale");
    await sales.items.upsert({ id: "2", Id: 2, CustomerId: 1, Qty: 999 });
    await sales.items.create({ id: "stray" });
    expect(notesOf(await w.cut(), "verify")).toContain("dbo.Sale: 1 extra, 1 different, such as Id = 2");
    expect(w.documents("Sale")).toHaveLength(4);
    const state = await w.cut(undefined, { repair: true });
    expect([state.ok, notesOf(state, "verify")]).toEqual([true, expect.stringContaining("Repaired dbo.Sale")]);
    await w.expectEqual();
  });

  test.each([
    [
      "a wrong value in a row that changed",
      (sales: any) => sales.items.upsert({ id: "2", Id: 2, CustomerId: 1, Qty: 0 }),
      "1 different",
    ],
    ["a wrong count", (sales: any) => sales.item("3", "3").delete(), "1 missing"],
  ])("%s, found in the pause", async (_, damage, found) => {
    const w = await shop();
    await w.once();
    const state = await w.cut(async ({ kind }) => {
      if (kind !== "pause") return;
      await w.sql("UPDATE dbo.Sale SET Qty = 9 WHERE Id = 2");
      await eventually(() => expect(w.documents("Sale")[1].Qty).toBe(9));
      await damage(sdk(w.cosmos).database.container("Sale"));
    });
    expect([statesOf(state)["final-check"], notesOf(state, "final-check")]).toEqual([
      "blocked",
      expect.stringContaining(found),
    ]);
  });
});

test("the checklist measures what it can, and takes names for the rest", PATIENCE, async () => {
  const w = await shop({ method: "cdc", target: "folder" });
  await w.once();
  const confirm = (item: any, withdraw?: boolean) =>
    confirmItem(item, { stateFolder: w.stateFolder, by: "Ops", withdraw });
  await w.cut(({ kind }) => kind !== "pause");
  await expect(confirm("alerts")).rejects.toThrow("not got that far");
  const switched = await w.cut();
  await expect(confirm("read-only")).rejects.toThrow("it is measured");
  for (const item of ["connection-strings", "alerts", "backup-policy", "source-backup"]) await confirm(item);
  await expect(confirm("drop-approved")).rejects.toThrow("still open are no-queries, read-only");

  const [
    {
      run: { path },
    },
  ] = await savedCutovers(w.stateFolder);
  function letPass(hours: number) {
    const record = JSON.parse(readFileSync(join(path, "cutover.json"), "utf8"));
    for (const name of ["noQueriesSince", "readOnlySince"])
      record.watch[name] &&= new Date(Date.parse(record.watch[name]) - hours * 3_600_000).toISOString();
    writeFileSync(join(path, "cutover.json"), JSON.stringify(record));
  }
  letPass(2);
  await w.sql("UPDATE dbo.Sale SET Qty = 0");
  const written = await w.cut();
  expect([itemOf(written, "no-queries").done, written.findings[0].code]).toEqual([false, "written-after-cutover"]);
  expect(w.documents("Sale")[0].Qty).toBe(1);

  await w.sql(scriptOf(switched, "capture-off"), scriptOf(switched, "read-only"));
  const application = await plainConnection(w.source.connectionString);
  letPass(2);
  expect(itemOf(await w.cut(), "no-queries")).toMatchObject({
    done: false,
    detail: expect.stringContaining("Still connected"),
  });
  application.close();
  await eventually(() => expect(w.server.counters.openConnections).toBe(0));
  letPass(70);
  const watching = await w.cut();
  expect(itemOf(watching, "no-queries").done).toBe(true);
  expect(itemOf(watching, "read-only")).toMatchObject({
    done: false,
    detail: expect.stringContaining("2 h 0 min left"),
  });
  letPass(2);
  expect(itemOf(await w.cut(), "read-only").done).toBe(true);
  expect((await confirm("drop-approved")).phase).toBe("retired");
  expect((await confirm("alerts", true)).phase).toBe("switched");
  await w.sql("ALTER DATABASE CURRENT SET READ_WRITE");
  expect(itemOf(await w.cut(), "read-only").done).toBe(false);
});

describeWithPostgres("PostgreSQL", (cluster) => {
  // A row that only the source has, with a rowversion that sync has passed, is what ALTER TABLE SWITCH leaves.
  test("rows with old rowversions are found by the comparison of keys, and in the pause", PATIENCE, async () => {
    const w = await shop({ method: "rowversion", target: cluster() });
    const sales = () => w.postgres.sql("SELECT string_agg(id::text, ' ' ORDER BY id) FROM sale");
    await w.once();
    w.postgres.sql("DELETE FROM sale WHERE id <> 2; INSERT INTO sale SELECT 9, customerid, qty, version FROM sale");
    await w.once();
    expect(sales()).toBe("1 2 3");
    const state = await w.cut(async ({ kind }) => {
      if (kind !== "pause") return;
      w.postgres.sql("DELETE FROM sale WHERE id = 3");
      // That stands for a change of the source, which breaks no seal.
      rmSync(join((await savedCutovers(w.stateFolder))[0].run.path, "seals.json"));
    });
    expect([state.ok, sales()]).toEqual([true, "1 2 3"]);
    expect(w.said()).not.toContain("Comparing the values of dbo.Sale");
  });

  test("foreign keys are NOT VALID at the switch, and identities are past the source's last", PATIENCE, async () => {
    const w = await shop({ target: cluster() });
    await w.once();
    let atSwitch = "";
    const state = await w.cut(async ({ kind, message }) => {
      if (kind === "pause") {
        expect(w.postgres.sql("SELECT count(*) FROM pg_constraint WHERE conname = 'uq_email'")).toBe("1");
        await w.sql("INSERT dbo.Customer (Email) VALUES (N'd@x'), (N'e@x')", "DELETE dbo.Customer WHERE Id = 5");
      }
      if (message.includes("bookkeeping"))
        atSwitch = w.postgres.sql("SELECT convalidated FROM pg_constraint WHERE conname = 'fk_buyer'");
    });
    expect([state.ok, atSwitch]).toEqual([true, "f"]);
    expect(w.postgres.sql("INSERT INTO customer (email) VALUES ('f@x') RETURNING id")).toBe("6");
    expect(() => w.postgres.sql("INSERT INTO sale VALUES (9, 99, 1)")).toThrow("fk_buyer");
  });

  test("two unique values that change places after the indexes are built still arrive", PATIENCE, async () => {
    const w = await shop({ target: cluster() });
    await w.once();
    const swap = "UPDATE dbo.Customer SET Email = CASE Id WHEN 1 THEN N'b@x' ELSE N'a@x' END WHERE Id < 3";
    const state = await w.cut(({ kind }) => kind !== "pause" || w.sql(swap));
    expect(state.steps.filter((step) => step.state !== "done")).toEqual([]);
    expect(() => w.postgres.sql("INSERT INTO customer (email) VALUES ('a@x')")).toThrow("uq_email");
    await w.expectEqual();
  });

  test("a bacpac needs no pause, and another run keeps its bookkeeping", PATIENCE, async () => {
    const folder = scratchFolder();
    const connection = join(folder, "shop.bacpac");
    await writeShop(connection);
    const { url, sql } = cluster().database();
    const options = { stateFolder: join(folder, "state"), confirm: async () => true };
    const plans = ["Product", "Customer"].map((table): Plan => ({
      source: { connection },
      target: { connection: url, acceptLoss: ["time-precision", "time-offset"] },
      tables: [{ table }],
    }));
    for (const plan of plans) await migrate(plan, options);
    const schemas = [];
    for (const plan of plans) {
      expect(statesOf(await cutover(plan, options))).toEqual({ verify: "done", switch: "done", validate: "done" });
      schemas.push(sql("SELECT to_regnamespace('rowferry')"));
    }
    expect(schemas).toEqual(["rowferry", ""]);
    await expect(confirmItem("alerts", { ...options, by: "Ops" })).rejects.toThrow("Say which");
  });
});
