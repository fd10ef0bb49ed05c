import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { propertyName } from "../../src/shape/names.js";
import { readJsonLines } from "../support/cli.js";
import { bacpacOf } from "../support/database.js";

const orders = {
  name: "Sales.Order",
  columns: { OrderID: "int", Region: "varchar(9)", Total: "money", Placed: "datetime2(7)", Extra: "nvarchar(max)" },
  primaryKey: ["OrderID"],
  rows: [
    [1, "EU/W", "972.785", "2024-07-01T12:00:00.1234567", '{"gift": [true]}'],
    [2, null, "922337203685477.5807", null, null],
  ],
};

test.each([
  ["CustomerID", "CustomerId", "customerId", "customer_id"],
  ["ID", "Id", "id", "id"],
  ["rowGUID", "rowGUID", "rowGuid", "row_guid"],
  ["PAID", "PAID", "paid", "paid"],
  ["SALES_ORDER_ID", "SALES_ORDER_ID", "salesOrderId", "sales_order_id"],
  ["Größe", "Größe", "größe", "größe"],
])("%s is spelt %s, %s and %s", (name, ...spellings) => {
  expect((["default", "camel", "snake", "source"] as const).map((style) => propertyName(name, style))).toEqual([
    ...spellings,
    name,
  ]);
});

test("awkward column names all arrive, flat", async () => {
  const names = ["id", "ttl", "_ts", "sourceId", "a.b", "__proto__", "UserID", "UserId", 'q"\\'];
  const columns = Object.fromEntries(names.map((name) => [name, "int"]));
  const db = await bacpacOf({ name: "T", columns, primaryKey: ["id"], rows: [names.map((_, index) => index)] });
  await db.migrate();
  const expected = ["sourceId_", "sourceTtl", "sourceTs", ...names.slice(3)].map((name, index) => [name, index]);
  expect(Object.entries(db.documents().T[0])).toEqual([["id", "0"], ...expected]);
});

test("documents carry the run's stamp unless the plan turns it off", async () => {
  const db = await bacpacOf(orders);
  const { runId } = await db.migrate();
  expect(runId).toMatch(/^[0-9a-f]{8}$/);
  expect(readJsonLines(join(db.out, "Order.jsonl"))[0]).toMatchObject({
    _migrationRunId: runId,
    _migratedAt: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
  });
  await db.migrate({ metadata: false, write: "replace" });
  expect(Object.keys(readJsonLines(join(db.out, "Order.jsonl"))[0])).toEqual([
    "id",
    "OrderId",
    "Region",
    "Total",
    "Placed",
    "Extra",
  ]);
});

test("a table's options shape its documents", async () => {
  const db = await bacpacOf(orders);
  await db.migrate({
    names: "camel",
    tables: [
      {
        table: "[sales].[order]",
        name: "orders",
        id: "order-{orderId}",
        exclude: ["OrderID"],
        rename: { Region: "ship.region" },
        jsonColumns: ["Extra"],
        constants: { schema: { version: 2 } },
        synthetic: { shard: "{Region}-{OrderID}" },
        partitionKey: ["/shard", "/ship/region"],
        omitNulls: true,
        decimals: "number",
        timeZone: "Europe/Berlin",
        ttl: 60,
      },
    ],
  });
  const fixed = { schema: { version: 2 }, ttl: 60 };
  expect(db.documents().orders).toEqual([
    {
      id: "order-1",
      ship: { region: "EU/W" },
      total: 972.785,
      placed: "2024-07-01T10:00:00.1234567Z",
      extra: { gift: [true] },
      shard: "EU/W-1",
      ...fixed,
    },
    { id: "order-2", total: "922337203685477.5807", shard: "-2", ...fixed },
  ]);
});

test("tables in one container get a type, and ids that cannot collide", async () => {
  const table = (name: string) => ({
    name,
    columns: { N: "int", type: "varchar(9)" },
    primaryKey: ["N"],
    rows: [[1, "own"]],
  });
  const db = await bacpacOf(table("A"), table("B"));
  await db.migrate({ tables: [{ table: "*", name: "all" }] });
  expect(db.documents()).toEqual({
    all: [
      { id: "A|1", N: 1, sourceType: "own", type: "A" },
      { id: "B|1", N: 1, sourceType: "own", type: "B" },
    ],
  });
});

test("tables of one name in two schemas get two containers", async () => {
  const table = (name: string) => ({ name, columns: { N: "int" }, primaryKey: ["N"], rows: [[1]] });
  const db = await bacpacOf(table("a.T"), table("b.T"), table("b.U"));
  await db.migrate();
  expect(Object.keys(db.documents()).sort()).toEqual(["U", "a.T", "b.T"]);
});

test("a module changes, drops and rejects documents", async () => {
  const db = await bacpacOf({ name: "T", columns: { N: "int" }, primaryKey: ["N"], rows: [[1], [2], [3], [4]] });
  const module = join(db.folder, "shape.mjs");
  writeFileSync(
    module,
    `export default (doc) => { if (doc.N === 1) return { id: "one", 7: doc.N }; if (doc.N === 2) return null; if (doc.N === 3) throw new Error("no"); };`,
  );
  const { tables, rejectsFile } = await db.migrate({ tables: [{ table: "T", module }] });
  expect(tables).toMatchObject([{ read: 4, written: 1, dropped: 1, rejected: 2 }]);
  expect(db.documents().T).toEqual([{ id: "one", 7: 1 }]);
  expect(readJsonLines(rejectsFile!)).toMatchObject([
    { id: "3", reason: "The module failed: no" },
    { id: "4", reason: expect.stringContaining("returned undefined") },
  ]);
});

test.each([
  { ids: "changes ids", id: '"n" + doc.N', left: ["n1", "n2", "n3"], outcome: /cannot tell what to delete/ },
  { ids: "keeps ids", id: "doc.id", left: ["1", "2"], outcome: /^1 deleted$/ },
])("mirror spares the document of a row on which a module throws that $ids", async ({ id, left, outcome }) => {
  const db = await bacpacOf({ name: "T", columns: { N: "int" }, primaryKey: ["N"], rows: [[1], [2], [3]] });
  const [sound, broken] = ["sound.mjs", "broken.mjs"].map((name) => join(db.folder, name));
  writeFileSync(sound, `export default (doc) => ({ id: ${id} });`);
  writeFileSync(broken, `export default (doc) => doc.N === 3 ? null : { id: doc.N === 2 ? doc.no.such : ${id} };`);
  await db.migrate({ tables: [{ table: "T", module: sound }] });
  const said = await db.migrate({ write: "mirror", tables: [{ table: "T", module: broken }] }).then(
    ({ tables }) => `${tables[0].deleted} deleted`,
    (error) => error.message,
  );
  expect(said).toMatch(outcome);
  expect(
    db
      .documents()
      .T.map((document) => document.id)
      .sort(),
  ).toEqual(left);
});

test.each(["new Map([['N', 1]])", "({ tags: new Set([1]) })", "({ ratio: 0 / 0 })"])(
  "a module's %s is rejected, not emptied",
  async (result) => {
    const db = await bacpacOf({ name: "T", columns: { N: "int" }, primaryKey: ["N"], rows: [[1]] });
    const module = join(db.folder, "shape.mjs");
    writeFileSync(module, `export default () => ${result};`);
    expect(await db.migrate({ tables: [{ table: "T", module }] })).toMatchObject({
      ok: false,
      tables: [{ written: 0, rejected: 1 }],
    });
  },
);

test.each([
  [{ table: "Ordr" }, /no table "Ordr"/, /"Order"/],
  [{ table: "Order", key: "OrderNo" }, /no column "OrderNo"/, /"OrderID"/],
  [{ table: "Order", partitionKey: "/Regoin" }, /no property \/Regoin/, /"\/Region"/],
  [{ table: "Order", partitionKey: "/Region", exclude: ["Region"] }, /no property \/Region/, /partitionKey/],
  [{ table: "Order", rename: { Region: "a", Total: "a.b" } }, /"Total" clashes with "Region"/, /alias/],
  [{ table: "Order", rename: { Region: "id" } }, /cannot become "id"/, /rename/],
  [{ table: "Order", id: "a/{OrderID}" }, /cannot hold "\/"/, /order-/],
  [{ table: "Order", jsonColumns: ["Total"] }, /which is money/, /nvarchar/],
])("%j is refused before anything is written", async (entry, message, hint) => {
  const db = await bacpacOf(orders);
  await expect(db.migrate({ tables: [entry] })).rejects.toMatchObject({
    code: "usage",
    message: expect.stringMatching(message),
    hint: expect.stringMatching(hint),
  });
  expect(db.documents()).toEqual({});
});
