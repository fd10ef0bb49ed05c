import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cutover, migrate, type Plan, rehearse } from "../../src/index.js";
import { bacpacOf } from "../embed/harness.ts";
import { shop as orders } from "../embed/shop.ts";
import { scratchFolder } from "../support/scratch.ts";
import { PATIENCE } from "../sync/harness.ts";
import { notesOf, shop, statesOf } from "./harness.ts";

describe("embedded rows without a parent", PATIENCE, () => {
  test("block the cut-over of a source in use, also one that came after the load, until it is mended", async () => {
    const w = await shop({
      sql: `CREATE TABLE dbo.Customer (Id int PRIMARY KEY);
        CREATE TABLE dbo.Note (Id int PRIMARY KEY, CustomerId int REFERENCES dbo.Customer (Id));
        INSERT dbo.Customer VALUES (1); INSERT dbo.Note VALUES (1, 1);`,
    });
    w.plan.tables = [{ table: "Customer", embed: [{ table: "Note" }] }];
    await w.migrate();
    await w.sql("INSERT dbo.Note VALUES (2, NULL)");
    const found = expect.stringContaining("1 row of dbo.Note has no parent");
    expect((await rehearse(w.plan, w.options)).blockers).toEqual([found]);
    const state = await w.cut();
    expect([statesOf(state).verify, notesOf(state, "verify")]).toEqual(["blocked", found]);
    await w.sql("UPDATE dbo.Note SET CustomerId = 1");
    expect((await w.cut()).ok).toBe(true);
  });

  test("block that of a bacpac, also under repair, until the plan accepts them", async () => {
    const folder = scratchFolder();
    const plan: Plan = {
      source: { connection: await bacpacOf(orders) },
      target: { connection: join(folder, "out") },
      tables: [{ table: "Orders", embed: [{ table: "Line" }] }],
    };
    const options = { stateFolder: join(folder, "state"), confirm: async () => true };
    await migrate(plan, options);
    expect(notesOf(await cutover(plan, { ...options, repair: true }), "verify")).toContain("have no parent");
    expect((await cutover({ ...plan, source: { ...plan.source, accept: ["orphan-rows"] } }, options)).ok).toBe(true);
  });
});
