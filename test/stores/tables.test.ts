import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { AzureNamedKeyCredential, generateTableSas, TableClient } from "@azure/data-tables";
import { expect, onTestFinished, test } from "vitest";
import { labelOf, openSource } from "../../src/connectors/registry.js";
import { parseAddress } from "../../src/connectors/tables/address.js";
import type { DocumentSource } from "../../src/model/document-source.js";
import { conforms } from "../conformance/suite.js";
import { describeWithAzurite } from "../support/azurite.js";
import { context, fileOf, linesOut, parsed, proved, ROW, run, writeRow } from "./runs.js";

test.each([
  [
    "AccountName=shop;AccountKey=a2V5;EndpointSuffix=core.chinacloudapi.cn;Table=Orders",
    "https://shop.table.core.chinacloudapi.cn/",
    "Orders",
  ],
  [
    "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=a2V5;Table=",
    "https://shop.table.core.windows.net/",
    undefined,
  ],
  [
    "https://shop.table.core.windows.net/Orders?sv=1&sig=a%2Bb",
    "https://shop.table.core.windows.net/?sv=1&sig=a%2Bb",
    "Orders",
  ],
  [
    "BlobEndpoint=https://s.blob.core.windows.net;TableEndpoint=https://s.table.core.windows.net/;SharedAccessSignature=sv=1&sig=x",
    "https://s.table.core.windows.net/?sv=1&sig=x",
    undefined,
  ],
  ["UseDevelopmentStorage=true;Table=Orders", "http://127.0.0.1:10002/devstoreaccount1", "Orders"],
])("understands %s", (connection, endpoint, table) => {
  expect(labelOf(connection, "source")).toBe("Table storage");
  const address = parseAddress(connection);
  expect([address.endpoint.href, address.table]).toEqual([endpoint, table]);
});

test("a storage string that names a blob is not taken for tables", () => {
  const connection =
    "AccountName=s;AccountKey=a2V5;TableEndpoint=https://s.table.core.windows.net;Container=c;Blob=a.json";
  expect(labelOf(connection, "source")).toBe("Azure Blob Storage");
});

test("reads on past empty pages and a busy server", async () => {
  // Azurite does neither. The service ends a page after five seconds, whatever it has found.
  const pages: [number, string | undefined, object[]][] = [
    [200, "p1", []],
    [503, undefined, []],
    [200, "p2", [{ PartitionKey: "a", RowKey: "1" }]],
    [200, "p3", []],
    [200, undefined, [{ PartitionKey: "b", RowKey: "" }]],
  ];
  const asked: (string | null)[] = [];
  const server = createServer((request, response) => {
    const [status, next, value] =
      pages[asked.push(new URL(request.url!, "http://x").searchParams.get("NextPartitionKey")) - 1];
    response
      .writeHead(status, next ? { "x-ms-continuation-NextPartitionKey": next } : {})
      .end(JSON.stringify({ value }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const connection = `TableEndpoint=http://127.0.0.1:${(server.address() as AddressInfo).port}/account;AccountKey=a2V5`;
  const source = (await openSource({ connection }, context())) as DocumentSource;
  let text = "";
  for await (const { documents } of source.read({ collection: { name: "items", ids: "unique" } }))
    text += documents.bytes;
  await source.close();
  expect(parsed(text.trim().split("\n")).map(({ id }) => id)).toEqual(["a|1", "b|~"]);
  expect(asked).toEqual([null, "p1", "p1", "p2", "p3"]);
});

describeWithAzurite("Table storage", (azurite) => {
  let made = 0;
  function fresh(name = `table${++made}`) {
    const client = TableClient.fromConnectionString(azurite().connectionString, name, {
      allowInsecureConnection: true,
    });
    const entities = async () => {
      const all = [];
      for await (const { etag, timestamp, ...entity } of client.listEntities<any>({ disableTypeConversion: true }))
        if (etag && timestamp) all.push(entity);
      return all;
    };
    return { connection: `${azurite().connectionString};Table=${name}`, name, client, entities };
  }
  const typed = (type: string, value: string) => ({ type, value });

  conforms("Table storage", {
    async store() {
      await fresh("items").client.deleteTable();
      const connection = azurite().connectionString;
      return { target: { connection }, source: { connection } };
    },
    flat: true,
    shared: true,
    readBack({ PartitionKey, RowKey, Timestamp, ...document }) {
      expect([PartitionKey, RowKey, Timestamp]).toEqual(["default", document.id, expect.stringMatching(/\.\d{7}Z$/)]);
      return document;
    },
    secrets: ["Eby8vdM02xNO"],
    many: 450,
  });

  test("typed properties come out in our forms, and go into another table with their types", async () => {
    const { connection, client, entities } = fresh();
    await client.createTable();
    await client.createEntity({
      partitionKey: "it's",
      rowKey: "a|b",
      id: "own",
      Big: typed("Int64", "9007199254740993"),
      Small: typed("Int64", "5"),
      Whole: { type: "Double", value: 3 },
      Count: 3,
      At: typed("DateTime", "2021-06-30T23:59:59.9999999Z"),
      Guid: typed("Guid", ROW.Guid),
      Bytes: new Uint8Array([1, 2, 255]),
      Text: "2020-02-03T04:05:06.000Z",
    });
    await client.createEntity({ partitionKey: "", rowKey: "" });
    const { timestamp } = await client.getEntity("it's", "a|b", { disableTypeConversion: true });
    expect(parsed(await linesOut({ connection }))).toEqual([
      {
        ...{
          id: "it's|a~7Cb",
          PartitionKey: "it's",
          RowKey: "a|b",
          Timestamp: (timestamp as any).value ?? timestamp,
          sourceId: "own",
        },
        ...{
          Big: "9007199254740993",
          Small: 5,
          Whole: 3,
          Count: 3,
          At: ROW.Fine,
          Guid: ROW.Guid,
          Bytes: "AQL/",
          Text: "2020-02-03T04:05:06.000Z",
        },
      },
      { id: "~|~", PartitionKey: "", RowKey: "", Timestamp: expect.any(String) },
    ]);
    const copy = fresh();
    await proved({ source: { connection }, target: { connection: copy.connection } });
    expect(await copy.entities()).toEqual(await entities());

    const tables = [{ table: "*", filter: "Count eq 3" }];
    const azureTables = { asStored: true, internalFields: "rowKey", rowKeyField: "Code", select: ["Small"] } as const;
    expect(
      await linesOut({ connection, azureTables: { ...azureTables, select: ["Small"] } }, { tables, addIds: false }),
    ).toEqual(['{"Code":"a|b","Small":5}']);
    await expect(linesOut({ connection }, { tables: [{ table: "*", filter: "Count eq" }] })).rejects.toMatchObject({
      code: "usage",
    });
  });

  test("columns get real types", async () => {
    const { connection, client, entities } = fresh();
    await writeRow(connection);
    // The SDK takes 2.0 for an integer.
    let body = "";
    await client.getEntity("default", "1", { onResponse: ({ bodyAsText }) => (body = bodyAsText!) });
    expect(body).toMatch(/"Share":2\.0|"Share@odata.type":"Edm.Double"/);
    expect(await entities()).toEqual([
      {
        ...{ partitionKey: "default", rowKey: "1", Big: typed("Int64", ROW.Big), Price: typed("String", ROW.Price) },
        ...{ Share: expect.anything(), At: typed("DateTime", ROW.At), Fine: typed("DateTime", ROW.Fine) },
        ...{
          Local: typed("String", ROW.Local),
          Guid: typed("Guid", ROW.Guid),
          Bytes: typed("Binary", "AQL/"),
          Post_Code: typed("String", "00123"),
        },
      },
    ]);
  });

  test("any id finds a key of its own, nested values become text, and what is past a limit is rejected", async () => {
    const { connection } = fresh();
    const ids = ["a~2Fb", "a%2Fb", "it's é", "p|r", "default|x", "x", "a|b|c"];
    const wide = (count: number, value: unknown) =>
      Object.fromEntries(Array.from({ length: count }, (_, n) => [`p${n}`, value]));
    const good = [
      ...ids.map((id) => ({ id })),
      { id: "nested", grid: [[{ n: 1 }], []], timestamp: 1, Timestamp: 2, gone: null },
      { id: "full", ...wide(252, 1) },
    ];
    const bad = [
      { id: "wide", ...wide(253, 1) },
      { id: "long", text: "x".repeat(32769) },
      { id: "large", ...wide(17, "x".repeat(32768)) },
      { id: "slash", PartitionKey: "a/b" },
    ];
    const { reasons } = await run({
      source: fileOf(...good, ...bad, '{"id":"digits","n":0.12345678901234567890123}'),
      target: { connection },
    });
    const holds = (text: string) => expect.stringContaining(text);
    expect(reasons).toEqual({
      wide: holds("252"),
      long: holds("64 KB"),
      large: holds("1 MB"),
      slash: holds("PartitionKey"),
      digits: holds("exactly"),
    });
    await proved({ source: fileOf(...good), target: { connection }, write: "upsert" });
    const back = parsed(await linesOut({ connection }));
    expect(back.map(({ id }) => id).sort()).toEqual(good.map(({ id }) => id).sort());
    expect(back.find(({ id }) => id === "nested")).toMatchObject({
      grid: '[[{"n":1}],[]]',
      timestamp: 1,
      sourceTimestamp: 2,
    });
    await proved({ source: fileOf({ id: "x" }), target: { connection }, write: "mirror" });
  });

  test("keys come from fields or the partition key; an entity can move, and be merged", async () => {
    const { connection, entities } = fresh();
    const tables = [{ table: "items", key: "id", partitionKey: "/shop" }];
    await proved({ source: fileOf({ id: "a", shop: "x/y" }, { id: "b", shop: 1 }), target: { connection }, tables });
    await proved({
      source: fileOf({ id: "a", shop: 2 }, { id: "b", shop: 1 }),
      target: { connection },
      tables,
      write: "upsert",
    });
    expect((await entities()).map(({ partitionKey, rowKey }) => [partitionKey, rowKey])).toEqual([
      ["1", "b"],
      ["2", "a"],
    ]);

    const merged = fresh();
    const azureTables = { partitionKeyField: "region", rowKeyField: "id" };
    const target = { connection: merged.connection, azureTables };
    await proved({ source: fileOf({ Region: "n", id: 1, a: true }, { Region: "n", id: 2 }), target, addIds: false });
    const merging = { ...target, azureTables: { ...azureTables, merge: true } };
    await run({
      source: fileOf({ Region: "n", id: 1, b: true }, { Region: "n", id: 2 }),
      target: merging,
      write: "upsert",
    });
    expect(Object.keys((await merged.entities())[0]).sort()).toEqual(["a", "b", "id", "partitionKey", "rowKey"]);
  });

  test("a table of several pages is read in slices, with a signature for it alone", async () => {
    const { connection, name } = fresh();
    await run({
      source: fileOf(...Array.from({ length: 1100 }, (_, n) => ({ id: n % 50 === 0 ? `é${n}` : `k${n}` }))),
      target: { connection },
    });
    const { account, key, tableEndpoint } = azurite();
    const signature = generateTableSas(name, new AzureNamedKeyCredential(account, key), {
      permissions: { query: true },
    });
    const source = (await openSource(
      { connection: `TableEndpoint=${tableEndpoint};SharedAccessSignature=${signature}` },
      context(),
    )) as DocumentSource;
    const selection = { collection: await source.describe((await source.names())[0], {}) };
    const slices = await source.split(selection, 100);
    const ids = [];
    for (const slice of slices)
      for await (const { documents } of source.read(selection, slice))
        ids.push(...parsed(String(documents.bytes).trim().split("\n")).map(({ id }) => id));
    await source.close();
    expect(slices.length).toBeGreaterThan(8);
    expect([ids.length, new Set(ids).size]).toEqual([1100, 1100]);
  });

  test("a wrong key fails at once, and is not shown", async () => {
    const connection = fresh().connection.replace(azurite().key, "d3JvbmdTZWNyZXQ=");
    const error = await run({ source: fileOf({ id: "a" }), target: { connection } }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "target", hint: expect.stringContaining("key") });
    expect(error.message).not.toContain("d3JvbmdTZWNyZXQ");
  });
});
