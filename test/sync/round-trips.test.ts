import { expect, test } from "vitest";
import { PATIENCE, world } from "./harness.ts";

const TABLES = Array.from({ length: 6 }, (_, at) => `CREATE TABLE dbo.T${at} (Id int PRIMARY KEY);`).join("\n");

test.each(["cdc", "change-tracking"] as const)(
  "with %s, only the table that changed is read",
  PATIENCE,
  async (method) => {
    const at = await world({ method, sql: TABLES, target: "folder", standIn: {} });
    await at.once();
    await at.sql("INSERT dbo.T3 VALUES (1)");
    at.server.statements.length = 0;
    await at.once();
    expect(at.documents("T3")).toMatchObject([{ id: "1" }]);
    const reads = at.server.statements.filter((text) => /^SELECT c\.\[Id\]/.test(text));
    expect(reads).toEqual([expect.stringContaining("T3")]);
  },
);
