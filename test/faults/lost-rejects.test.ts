import { readdirSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Seals } from "../../src/stages/seals.ts";
import { world } from "../sync/harness.ts";

const NOTES = `CREATE TABLE dbo.Note (Id int PRIMARY KEY, Body nvarchar(4000));
  INSERT dbo.Note VALUES (1, N'short'), (2, REPLICATE(N'x', 3000))`;

test.each([
  ["deleted", rmSync],
  ["torn", (path: string) => truncateSync(path, statSync(path).size - 9)],
])("a rejected row whose file was %s still blocks a sync", { timeout: 60_000 }, async (_, damage) => {
  const at = await world({
    method: "change-tracking",
    sql: NOTES,
    plan: { target: { maxDocumentBytes: 1000 } },
    standIn: {},
  });
  // Every chunk is done by then, and the load is not.
  const spy = vi.spyOn(Seals.prototype, "renew").mockRejectedValueOnce(new Error("stopped"));
  onTestFinished(() => spy.mockRestore());
  await expect(at.once()).rejects.toThrow("stopped");
  const names = readdirSync(at.stateFolder, { recursive: true, encoding: "utf8" });
  damage(
    join(
      at.stateFolder,
      names.find((name) => /rejects-\d/.test(name))!,
    ),
  );

  expect(await at.once()).toMatchObject({ ok: false, load: [{ rejected: 1 }] });
  expect(at.said()).toContain("1 rejected row is no longer listed");
  expect(await at.once()).toMatchObject({ ok: false, blockers: [expect.stringContaining("1 rejected change")] });
});
