import { expect, test } from "vitest";
import { migrate } from "../../src/index.js";
import { readFileSync } from "node:fs";
import { describeWithPostgres } from "../postgres/cluster.ts";
import { describeWithSharedData, sharedData } from "../support/needs.ts";
import { scratchFolder } from "../support/scratch.ts";

describeWithSharedData("AdventureWorksLT", () => {
  describeWithPostgres("into PostgreSQL", (cluster) => {
    test("the index of a view is in not-translated.sql", { timeout: 60_000 }, async () => {
      const source = { connection: sharedData("bacpac/adventureworkslt.bacpac") };
      const target = { connection: cluster().database().url };
      const plan = { source, target, tables: [{ table: "ProductDescription" }], only: "schema" as const };
      const { untranslatedFile } = await migrate(plan, { stateFolder: scratchFolder() });
      expect(readFileSync(untranslatedFile!, "utf8")).toContain(
        "CREATE UNIQUE CLUSTERED INDEX [IX_vProductAndDescription] ON [SalesLT].[vProductAndDescription] ([Culture], [ProductID])",
      );
    });
  });
});
