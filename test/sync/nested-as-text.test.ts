import { expect, onTestFinished, test } from "vitest";
import { startSearch } from "../standins/search/index.ts";
import { PATIENCE, world } from "./harness.ts";

test(
  "an embedded row that moves or goes leaves its old parent, also where it is held as JSON text",
  PATIENCE,
  async () => {
    const search = await startSearch();
    onTestFinished(search.stop);
    const at = await world({
      method: "change-tracking",
      target: "folder",
      sql: `CREATE TABLE dbo.Box (Id int PRIMARY KEY); INSERT dbo.Box VALUES (1), (2), (3);
      CREATE TABLE dbo.Toy (Id int PRIMARY KEY, Box int REFERENCES dbo.Box); INSERT dbo.Toy VALUES (1, 1), (2, 2)`,
      plan: {
        target: { connection: `SearchEndpoint=${search.endpoint};ApiKey=${search.apiKey}` },
        tables: [{ table: "Box", embed: [{ table: "Toy", include: ["Id"] }] }],
      },
    });
    await at.once();
    await at.sql("UPDATE dbo.Toy SET Box = 3 WHERE Id = 1; DELETE dbo.Toy WHERE Id = 2");
    await at.once();
    const boxes = search.indexes.get("box")!.documents;
    expect(["1", "2", "3"].map((id) => (boxes.get(id) as any).Toy)).toEqual(["[]", "[]", '[{"Id":1}]']);
  },
);
