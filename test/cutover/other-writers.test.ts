import { appendFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { migrate, rehearse, verify } from "../../src/index.js";
import { describeWithPostgres } from "../postgres/cluster.ts";
import { eventually, PATIENCE } from "../sync/harness.ts";
import { notesOf, sdk, shop, statesOf } from "./harness.ts";

const CHANGES = `UPDATE dbo.Sale SET Qty = 7 WHERE Id = 1; DELETE dbo.Sale WHERE Id = 3;
  UPDATE dbo.Visit SET Page = N'moved'; INSERT dbo.Customer (Email) VALUES (N'd@x')`;
const FOUND = "Something else has written to the target.";

describe("after a plain load of tables whose changes cannot be seen", PATIENCE, () => {
  test("an edit that keeps our stamp stops the cut-over until --repair, although the source changed too", async () => {
    const w = await shop({ method: undefined });
    await w.migrate();
    const sale = sdk(w.cosmos).database.container("Sale").item("2", "2");
    await sale.replace({ ...(await sale.read()).resource, Qty: 99 });
    await w.sql(CHANGES);
    const before = ["Sale", "Visit", "Customer"].map(w.documents);
    expect((await rehearse(w.plan, w.options)).blockers).toEqual([expect.stringContaining(FOUND)]);
    const state = await w.cut();
    expect([statesOf(state).verify, notesOf(state, "verify")]).toEqual([
      "blocked",
      expect.stringContaining("Sale was written to after"),
    ]);
    expect(["Sale", "Visit", "Customer"].map(w.documents)).toEqual(before);
    expect((await w.cut(undefined, { repair: true })).ok).toBe(true);
    await w.expectEqual();
  });

  test("the source's changes, our own repair and a test that was cleaned up stop nothing", async () => {
    const w = await shop({ method: undefined });
    await w.migrate();
    await w.sql("UPDATE dbo.Sale SET Qty = 5");
    await verify(w.plan, { ...w.options, repair: true });
    const customers = sdk(w.cosmos).database.container("Customer");
    await customers.items.upsert((await customers.item("1", "1").read()).resource);
    await w.sql(CHANGES);
    expect((await w.cut()).ok).toBe(true);
    await w.expectEqual();
  });

  test("a write while the cut-over waits is not undone in the pause", async () => {
    const w = await shop({ method: undefined });
    await w.migrate();
    const visits = sdk(w.cosmos).database.container("Visit");
    const state = await w.cut(({ kind }) => kind !== "pause" || visits.items.create({ id: "new", Page: "cart" }));
    expect([statesOf(state).drain, w.documents("Visit").length]).toEqual(["blocked", 3]);
  });

  test("documents that an upsert found there are not the load's to delete", async () => {
    const w = await shop({ method: undefined });
    await w.migrate();
    await sdk(w.cosmos).database.container("Sale").items.create({ id: "theirs" });
    await migrate({ ...w.plan, write: "upsert", tables: [{ table: "Sale" }] }, w.options);
    w.plan.tables = [{ table: "Sale" }];
    expect(notesOf(await w.cut(), "verify")).toContain("Sale holds 4 documents, and rowferry left 3");
  });

  test("a run that an earlier release loaded is judged by its journal", async () => {
    const w = await shop({ method: undefined, target: "folder" });
    await w.migrate();
    const runs = join(w.stateFolder, "runs");
    rmSync(join(runs, readdirSync(runs)[0], "seals.json"));
    appendFileSync(join(w.plan.target.connection, "Visit.jsonl"), '{"id":"new"}\n');
    expect(notesOf(await w.cut(), "verify")).toContain("Visit holds 3 documents");
  });
});

test("a document written beside a running sync is known by its lack of a stamp", PATIENCE, async () => {
  const w = await shop({ method: "rowversion" });
  await w.start();
  await w.sql("UPDATE dbo.Sale SET Qty = 7 WHERE Id = 1");
  await eventually(() => expect(w.documents("Sale")[0].Qty).toBe(7));
  await sdk(w.cosmos).database.container("Sale").items.create({ id: "9" });
  expect(notesOf(await w.cut(), "verify")).toContain("Sale has 1 document without _migrationRunId");
  expect([w.documents("Sale").length, (await w.status()).running]).toEqual([4, true]);
});

describeWithPostgres("PostgreSQL", (cluster) => {
  test("each kind of write is told from the source's changes, and nothing is touched", PATIENCE, async () => {
    const w = await shop({ method: undefined, target: cluster() });
    await w.migrate();
    await w.sql(CHANGES);
    w.postgres.sql("BEGIN; UPDATE sale SET qty = 0; ROLLBACK");
    w.postgres.sql("VACUUM FULL FREEZE");
    expect((await rehearse(w.plan, w.options)).blockers).toEqual([]);

    w.postgres.sql(`UPDATE sale SET qty = 99 WHERE id = 2; INSERT INTO visit VALUES ('cart');
      DELETE FROM customer WHERE id = 3`);
    w.postgres.sql("VACUUM FULL FREEZE");
    const notes = notesOf(await w.cut(), "verify");
    for (const sign of ["sale was written to after", "visit holds 3 rows", "customer holds 2 rows"])
      expect(notes).toContain(sign);
    expect(w.postgres.sql("SELECT string_agg(qty::text, ' ' ORDER BY id) FROM sale")).toBe("1 99 3");
    expect(w.postgres.sql("SELECT count(*) FROM pg_constraint WHERE conname = 'fk_buyer'")).toBe("1");
  });
});
