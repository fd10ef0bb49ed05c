import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { qualifiedName, type Table } from "../../src/model/schema.js";
import { describeWithSharedData, sharedData } from "../support/needs.js";
import { open, readRows, select } from "./support.js";

const sample = (name: string) => open(sharedData(`bacpac/${name}.bacpac`));

describeWithSharedData("exports that SQL Server wrote", () => {
  test.each(["adventureworkslt", "northwind", "pubs"])("%s has the known rows and values", async (name) => {
    const expected = JSON.parse(readFileSync(sharedData(`expected/${name}.json`), "utf8"));
    const source = await sample(name);
    const rows: Record<string, any[]> = {};
    const counts = new Map<Table, number>();
    for (const table of (await source.catalog()).tables) {
      const selection = await select(source, qualifiedName(table));
      expect(await source.check([selection])).toEqual([]);
      const slices = await source.split(selection, 100);
      const read = (await Promise.all(slices.map((slice) => readRows(source, selection, slice)))).flat();
      rows[qualifiedName(table)] = read;
      counts.set(table, read.length);
      expect(Math.abs(table.estimatedRows! - read.length)).toBeLessThanOrEqual(read.length / 4);
    }
    expect(Object.fromEntries([...counts].map(([table, rows]) => [qualifiedName(table), { rows }]))).toEqual(
      expected.tables,
    );
    source.confirmTotals!(counts);
    for (const { table, key, values } of expected.spot) {
      const found = rows[table].filter((row) => Object.keys(key).every((column) => row[column] === key[column]));
      expect(found).toMatchObject([values]);
    }
  });

  test("computed columns have the values and types that a live server gives", async () => {
    const source = await sample("adventureworkslt");
    const orders = await select(source, "SalesLT.SalesOrderHeader", { filter: "SalesOrderId = 71774" });
    const lines = await select(source, "SalesLT.SalesOrderDetail", { filter: "[SalesOrderDetailID] = 110562" });
    expect(await readRows(source, orders)).toMatchObject([{ SalesOrderNumber: "SO71774", TotalDue: "972.7850" }]);
    expect(await readRows(source, lines)).toMatchObject([{ LineTotal: "356.898000" }]);
    expect(orders.table.columns[7]).toMatchObject({
      name: "SalesOrderNumber",
      type: { name: "nvarchar", length: 25 },
      nullable: false,
    });
    expect(lines.table.columns[6]).toMatchObject({
      name: "LineTotal",
      type: { name: "decimal", precision: 38, scale: 6 },
    });
  });

  test("the catalog has the schema of AdventureWorksLT", async () => {
    const source = await sample("adventureworkslt");
    const catalog = await source.catalog();
    const all = <Item>(pick: (table: Table) => readonly Item[]) => catalog.tables.flatMap(pick);
    // The counts are those that the server put in Origin.xml.
    expect(all((table) => table.foreignKeys)).toHaveLength(12);
    expect(all((table) => table.checks)).toHaveLength(13);
    expect(all((table) => table.columns.filter((column) => column.default))).toHaveLength(32);
    expect(all((table) => table.indexes.filter((index) => index.role === "primary-key"))).toHaveLength(12);
    expect(all((table) => table.indexes.filter((index) => index.role === "unique-constraint"))).toHaveLength(15);
    expect(
      catalog.routines
        .map((routine) => routine.kind)
        .sort()
        .join(),
    ).toBe("function,function,function,index definition,procedure,procedure,view,view,view");
    for (const { definition } of catalog.routines.filter(({ kind }) => kind !== "index definition"))
      expect(definition).toMatch(/CREATE (VIEW|FUNCTION|PROCEDURE)[^]*\b(SELECT|BEGIN)\b/);
    expect(catalog).toMatchObject({
      database: "AdventureWorksLT",
      collation: "SQL_Latin1_General_CP1_CI_AS",
      serverVersion: "Microsoft SQL Azure (RTM) - 12.0.2000.8",
      sequences: [{ schema: "SalesLT", name: "SalesOrderNumber", type: { name: "int" }, start: "1", increment: "1" }],
    });

    const { table: lines } = await select(source, "SalesLT.SalesOrderDetail");
    expect(lines.foreignKeys.find((key) => key.columns[0] === "SalesOrderID")).toMatchObject({
      parent: { schema: "SalesLT", name: "SalesOrderHeader" },
      parentColumns: ["SalesOrderID"],
      onDelete: "cascade",
      onUpdate: "no action",
    });
    const { table: addresses } = await select(source, "SalesLT.Address");
    expect(addresses.columns[0].identity).toEqual({ seed: "1", increment: "1", last: "11382" });
    expect(addresses.columns[4]).toMatchObject({
      name: "StateProvince",
      type: { name: "nvarchar", length: 50 },
      collation: catalog.collation,
    });
  });
});
