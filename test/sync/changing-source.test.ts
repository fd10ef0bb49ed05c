import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { migrate, verify } from "../../src/index.js";
import { isProven } from "../../src/stages/load/result.js";
import { ITEMS, PATIENCE, world } from "./harness.ts";

async function loadUnder(write: string, method?: "change-tracking") {
  const sql = `${ITEMS} CREATE TABLE dbo.Visit (Page int); INSERT dbo.Visit VALUES (1)`;
  const w = await world({ method, sql, target: "folder", standIn: {} });
  w.server.injectFault({ when: /\[Qty\].*\[Item\]/s, afterRows: 1, run: () => w.sql(write) });
  return { ...w, result: await w.migrate() };
}

test("a load is ok if sync can go on from a saved position", PATIENCE, async () => {
  const w = await loadUnder("UPDATE dbo.Item SET Qty = 9", "change-tracking");
  expect([w.result.ok, w.said()]).toEqual([true, expect.stringContaining("The source changed")]);
  await w.once();
  await w.expectEqual();
});

test("a position of other tables is no help to one without a key", PATIENCE, async () => {
  const { result } = await loadUnder("UPDATE dbo.Visit SET Page = 2", "change-tracking");
  expect(result).toMatchObject({ ok: false, allArrived: true, sourceChanged: ["dbo.Visit"] });
});

test("without a position it is not ok, unless every value is equal or the plan accepts it", PATIENCE, async () => {
  const { result, plan, options } = await loadUnder("UPDATE dbo.Item SET Qty = Qty");
  expect(result).toMatchObject({ ok: false, sourceChanged: ["dbo.Item"] });
  expect(isProven(result, await verify(plan, { ...options, level: "counts" }))).toBe(false);
  expect(isProven(result, await verify(plan, options))).toBe(true);
  const accepting = await migrate({ ...plan, source: { ...plan.source, accept: ["changes"] } }, options);
  expect(accepting).toMatchObject({ ok: true, alreadyDone: true });
});

// Switched rows are in the table or gone from it, with no change captured. To the target that is the same as this.
test("under CDC, the rows of a partition that was switched in or out are found", PATIENCE, async () => {
  const w = await world({ method: "cdc", sql: ITEMS, target: "folder", standIn: { partitioned: ["Item"] } });
  await w.once();
  const file = join(w.plan.target.connection, "Item.jsonl");
  writeFileSync(file, readFileSync(file, "utf8").replace('"id":"3"', '"id":"9"'));
  expect((await w.once()).tables).toMatchObject([{ method: "cdc", compares: "keys" }]);
  await w.expectEqual();
});
