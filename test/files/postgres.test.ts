import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { migrate, verify } from "../../src/index.js";
import { describeWithPostgres } from "../postgres/cluster.js";
import { folderWith } from "./harness.js";

describeWithPostgres("CSV into PostgreSQL", (cluster) => {
  test("columns get the types of the file", async () => {
    const database = cluster().database();
    const csv = "id;zip;price;ok;big\n1;00123;19,90;TRUE;9007199254740991\n2;;5;false;\n";
    const connection = join(folderWith({ "items.csv": csv }), "items.csv");
    const plan = { source: { connection }, target: { connection: database.url } };
    const options = { stateFolder: folderWith() };
    expect((await migrate(plan, options)).ok).toBe(true);
    expect((await verify(plan, options)).ok).toBe(true);
    const rows = database.sql("select zip, price * 2, not ok, big + 2 from items order by id");
    expect(rows.split("\n")).toEqual(["00123|39.80|f|9007199254740993", "|10.00|t|"]);
  });

  test("an upsert goes by the table's own key, and an empty cell is NULL where it cannot be text", async () => {
    const database = cluster().database();
    database.sql(`CREATE TABLE stock (shop text, sku int, due date, note text, PRIMARY KEY (sku, shop));
      INSERT INTO stock VALUES ('a', 1, '2020-01-01', 'old'), ('b', 1, NULL, 'kept')`);
    const folder = folderWith({ "stock.csv": "Shop,Sku,Due,Note\na,1,,\na,2,2024-01-02,new\n" });
    const source = { connection: join(folder, "stock.csv"), csv: { allText: true } };
    const plan = { source, target: { connection: database.url }, write: "upsert" } as const;
    expect((await migrate(plan, { stateFolder: folderWith() })).ok).toBe(true);
    expect(database.sql("SELECT s FROM stock s ORDER BY shop, sku").split("\n")).toEqual([
      '(a,1,,"")',
      "(a,2,2024-01-02,new)",
      "(b,1,,kept)",
    ]);

    writeFileSync(source.connection, "Shop,Sku,Note\nb,1,once\nb,1,twice\n");
    await expect(migrate(plan, { stateFolder: folderWith() })).rejects.toMatchObject({ code: "refused" });
  });
});
