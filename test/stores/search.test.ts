import { AzureKeyCredential, SearchIndexClient } from "@azure/search-documents";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { openSource } from "../../src/connectors/registry.js";
import type { DocumentSource } from "../../src/model/document-source.js";
import { conforms } from "../conformance/suite.js";
import { type SearchStandIn, startSearch } from "../standins/search/index.js";
import { context, fileOf, linesOut, parsed, proved, ROW, run, writeRow } from "./runs.js";

let search: SearchStandIn;
let connection: string;
beforeAll(async () => {
  search = await startSearch();
  connection = search.connection;
});
beforeEach(() => {
  search.indexes.clear();
  Object.assign(search.faults, { action: undefined, requests: [], lag: 0 });
});
afterAll(() => search.stop());

const field = (name: string, type = "Edm.String", more = {}) => ({ name, type, ...more });
const ID = field("id", "Edm.String", { key: true });
const define = (...fields: object[]) => search.define({ name: "items", fields }).documents;
const sdk = () =>
  new SearchIndexClient(search.endpoint, new AzureKeyCredential(search.apiKey), { allowInsecureConnection: true });

conforms("AI Search", {
  store() {
    define(
      ID,
      field("text"),
      field("count", "Edm.Int32"),
      field("share", "Edm.Double"),
      field("ok", "Edm.Boolean"),
      field("at"),
    );
    return { target: { connection }, source: { connection } };
  },
  flat: true,
  secrets: ["5earchAdminKey"],
  many: 900,
  shared: true,
});

test("what Microsoft's SDK wrote is read, and copied with its index, which the SDK then reads", async () => {
  const fields: any[] = [
    field("hotelId", "Edm.String", { key: true, filterable: true, sortable: true }),
    field("id"),
    field("opened", "Edm.DateTimeOffset"),
    field("rating", "Edm.Double", { filterable: true }),
    field("tags", "Collection(Edm.String)"),
    field("rooms", "Collection(Edm.ComplexType)", { fields: [field("beds", "Edm.Int32")] }),
    field("margin", "Edm.Double", { hidden: true }),
  ];
  await sdk().createIndex({ name: "hotels", fields });
  const hotel = {
    hotelId: "YQ==",
    id: "own",
    opened: new Date("2020-02-03T04:05:06.700Z"),
    rating: 4.5,
    tags: ["NaN?"],
    rooms: [{ beds: 2 }],
  };
  await sdk()
    .getSearchClient<any>("hotels")
    .uploadDocuments([
      { ...hotel, margin: 1 },
      { hotelId: "2", rating: 1 },
    ]);

  expect(parsed(await linesOut({ connection }, { tables: [{ table: "hotels", filter: "rating gt 3" }] }))).toEqual([
    { ...hotel, id: "YQ==", sourceId: "own", opened: "2020-02-03T04:05:06.7000000Z" },
  ]);
  const { findings } = await proved({
    source: { connection },
    target: { connection: `${connection};Index=copy` },
    tables: [{ table: "hotels" }],
  });
  expect(findings).toContainEqual(
    expect.objectContaining({ code: "not-retrievable", table: "hotels", names: ["margin"] }),
  );
  expect((await sdk().getIndex("copy")).fields).toEqual((await sdk().getIndex("hotels")).fields);
  expect(await sdk().getSearchClient<any>("copy").getDocument("YQ==")).toEqual(hotel);
  await expect(sdk().getSearchClient("copy").search("*", { skip: 100_001 })).rejects.toMatchObject({ statusCode: 400 });
  await expect(linesOut({ connection }, { tables: [{ table: "hotels", filter: "tags eq" }] })).rejects.toMatchObject({
    code: "usage",
  });
});

test("an absent index is made from columns, and refused without them", async () => {
  await expect(run({ source: fileOf({ id: "a" }), target: { connection } })).rejects.toMatchObject({ code: "refused" });
  await writeRow(connection);
  const { "Post Code": code, ...row } = ROW;
  expect(search.indexes.get("items")!.documents.get("1")).toEqual({
    ...row,
    Big: 9007199254740993n,
    At: "2014-06-01T09:30:00.127Z",
    Post_Code: code,
  });
  expect(parsed(await linesOut({ connection }))).toEqual([{ ...row, Post_Code: code }]);
});

test("any id finds a key, and a value that its field would change is rejected", async () => {
  const documents = define(
    { ...ID, filterable: false, sortable: false },
    ...[
      field("at", "Edm.DateTimeOffset"),
      field("n", "Edm.Double"),
      field("v", "Collection(Edm.Single)"),
      field("place", "Edm.GeographyPoint"),
    ],
  );
  const good = [
    ...["a b", "_a", "é", "==YSBi", "a=="].map((id) => ({ id })),
    {
      id: "all",
      at: "2020-02-03T04:05:06.700+00:00",
      n: "1.5",
      v: [0.1, -0.006929283495992422],
      place: { type: "Point", coordinates: [-122.1, 47.6] },
    },
  ];
  const bad = [
    { id: "fine", at: ROW.Fine },
    { id: "offset", at: ROW.Local },
    { id: "round", n: ROW.Big },
    { id: "vector", v: [0.1234567891] },
    { id: "unknown", x: 1 },
  ];
  const { reasons } = await run({ source: fileOf(...good, ...bad), target: { connection } });
  expect(Object.keys(reasons).sort()).toEqual(bad.map(({ id }) => id).sort());
  await proved({ source: fileOf(...good), target: { connection }, write: "insert" });
  expect(
    parsed(await linesOut({ connection }))
      .map(({ id }) => id)
      .sort(),
  ).toEqual(good.map(({ id }) => id).sort());
  await proved({ source: fileOf(bad[1]), target: { connection, search: { roundDates: true } }, write: "mirror" });
  expect([...documents.values()]).toEqual([{ id: "offset", at: "2014-06-01T04:00:00.000Z" }]);
});

test("failures inside a 207 are sent again or rejected, and a lagging index is waited for", async () => {
  const documents = define(ID);
  const busy = new Map([
    ["a", [503, 422]],
    ["b", [409]],
    ["c", [400]],
  ]);
  Object.assign(search.faults, { action: (key: string) => busy.get(key)?.shift(), requests: [503], lag: 2 });
  const { reasons, tables, countMismatches } = await run({
    source: fileOf(...["a", "b", "c", "d"].map((id) => ({ id }))),
    target: { connection },
  });
  expect(tables).toMatchObject([{ written: 3, rejected: 1 }]);
  expect(countMismatches).toEqual([]);
  expect(reasons).toEqual({ c: expect.stringContaining("400") });
  expect([...documents.keys()].sort()).toEqual(["a", "b", "d"]);
});

test("takes the key from the documents, and the other actions", async () => {
  const documents = define(field("code", "Edm.String", { key: true }), field("a"), field("b"));
  const act = (action: any, ...input: object[]) =>
    run({ source: fileOf(...input), target: { connection, search: { action } }, write: "upsert" });
  await proved({ source: fileOf({ code: "x", a: "1" }), target: { connection } });
  const { tables } = await act("merge", { code: "x", b: "2" }, { code: "y", b: "2" }, { code: "no way" });
  expect(tables).toMatchObject([{ written: 1, rejected: 2 }]);
  await act("mergeOrUpload", { code: "y", b: "3" });
  expect([...documents.values()]).toEqual([
    { code: "x", a: "1", b: "2" },
    { code: "y", b: "3" },
  ]);
  expect((await act("delete", { code: "x", other: 1 }, { code: "z" })).ok).toBe(true);
  expect([...documents.keys()]).toEqual(["y"]);
});

async function countOut() {
  const source = (await openSource({ connection }, context())) as DocumentSource;
  try {
    const selection = { collection: await source.describe("items", {}) };
    const blocking = (await source.check!([selection])).filter(({ severity }) => severity === "blocking");
    if (blocking.length > 0) return blocking[0].code;
    const ids = [];
    for (const slice of await source.split(selection, 1e6))
      for await (const { documents } of source.read(selection, slice))
        ids.push(...String(documents.bytes).match(/"id":"\w+"/g)!);
    return [ids.length, new Set(ids).size];
  } finally {
    await source.close();
  }
}

test("reads past the 100,000 that a search can skip, and says so where it cannot", async () => {
  const documents = define(ID);
  for (let n = 0; n < 101_500; n++) documents.set(String(1e6 + n), { id: String(1e6 + n) });
  expect(await countOut()).toEqual([101_500, 101_500]);
  define({ ...ID, sortable: false });
  expect(await countOut()).toBe("cannot-page");
});

test("pages by another field where the key has no order, through ties and nulls", async () => {
  const documents = define({ ...ID, sortable: false }, field("group", "Edm.Int32"));
  for (let n = 0; n < 4000; n++) documents.set(`k${n}`, { id: `k${n}`, group: n % 2 ? 50 : n % 10 ? n % 97 : null });
  expect(await countOut()).toEqual([4000, 4000]);
});

test("a wrong key fails at once, and a secret never travels without TLS", async () => {
  const error = await linesOut({ connection: connection.replace(search.apiKey, "wrongSecret") }).catch(
    (thrown) => thrown,
  );
  expect(error).toMatchObject({ code: "source", message: expect.stringContaining("403") });
  await expect(
    openSource({ connection: "SearchEndpoint=http://search.invalid;ApiKey=k" }, context()),
  ).rejects.toMatchObject({ code: "usage" });
});
