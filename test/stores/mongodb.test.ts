import { BSON } from "mongodb";
import { expect, test } from "vitest";
import { BsonReader } from "../../src/connectors/mongodb/bson-reader.js";
import { openSource, openTarget } from "../../src/connectors/registry.js";
import type { DocumentSource } from "../../src/model/document-source.js";
import type { Destination, Target } from "../../src/model/target.js";
import { conforms } from "../conformance/suite.js";
import { describeWithMongo } from "../support/mongodb.js";
import { batchOf, COLUMNS, context, fileOf, linesOut, parsed, proved, ROW, run } from "./runs.js";

const { Binary, BSONRegExp, BSONSymbol, Code, Decimal128, Double, Long, MaxKey, MinKey, ObjectId, Timestamp, UUID } =
  BSON;
const HEX = "507f1f77bcf86cd799439011";
const GUID = "79b65321-39ca-4115-9cba-8fe0903f12e6";

/** Each value, and the JSON that another kind of target gets. */
const TYPES: [string, unknown, string][] = [
  ["_id", new ObjectId(HEX), `"${HEX}"`],
  ["double", 0.1, "0.1"],
  ["whole", new Double(3), "3"],
  ["minusZero", new Double(-0), "-0"],
  ["nan", NaN, '{"$numberDouble":"NaN"}'],
  ["text", "Über\0🙂", '"Über\\u0000🙂"'],
  [
    "ordered",
    new Map([
      ["b", 1],
      ["2", 2],
      ["1", 3],
    ]),
    '{"b":1,"2":2,"1":3}',
  ],
  ["grid", [[{ n: 1 }], []], '[[{"n":1}],[]]'],
  ["lookalike", { $oid: HEX }, `{"$oid":"${HEX}"}`],
  ["bytes", Buffer.from([1, 2, 255]), '"AQL/"'],
  ["uuid", new UUID(GUID), `"${GUID}"`],
  ["oldBytes", new Binary(Buffer.from([1]), 2), '{"$binary":{"base64":"AQ==","subType":"02"}}'],
  ["own", new Binary(Buffer.from([1]), 0x80), '{"$binary":{"base64":"AQ==","subType":"80"}}'],
  ["yes", true, "true"],
  ["date", new Date("2014-06-01T09:30:00.127Z"), '"2014-06-01T09:30:00.1270000Z"'],
  ["far", new Date(8e15), '{"$date":{"$numberLong":"8000000000000000"}}'],
  ["nothing", null, "null"],
  ["pattern", new BSONRegExp("^a/b", "ix"), '{"$regularExpression":{"pattern":"^a/b","options":"ix"}}'],
  ["code", new Code("f()"), '{"$code":"f()"}'],
  ["scoped", new Code("f(x)", { x: 1 }), '{"$code":"f(x)","$scope":{"x":1}}'],
  ["symbol", new BSONSymbol("s"), '"s"'],
  ["int", 7, "7"],
  ["stamp", new Timestamp({ t: 4294967295, i: 2 }), '{"$timestamp":{"t":4294967295,"i":2}}'],
  ["small", Long.fromInt(5), "5"],
  ["long", Long.fromString("9007199254740993"), '"9007199254740993"'],
  ["decimal", Decimal128.fromString("972.7850"), '"972.7850"'],
  ["tiny", Decimal128.fromString("1.20E-9"), '"0.00000000120"'],
  ["min", new MinKey(), '{"$minKey":1}'],
  ["max", new MaxKey(), '{"$maxKey":1}'],
];

const MIXED_IDS = [
  ...[1, "1", 1.5, "1.5", Long.fromString("9007199254740993"), Decimal128.fromString("2.50"), new ObjectId(HEX), HEX],
  ...[new UUID(GUID), GUID, Buffer.from("a"), "YQ==", true, "true", null, "null", "", "a/b", "a~2Fb", "1~~number"],
  ...[{ a: 1 }, '{"a":1}', new Date(0), new Timestamp({ t: 1, i: 1 }), new MinKey(), new MaxKey(), 2],
];

const rawOf = async (collection: any) =>
  (await collection.find({}, { raw: true }).sort({ _id: 1 }).toArray()).map((bytes: Buffer) => bytes.toString("hex"));

test("the deprecated types, which no driver writes, are read", () => {
  // Written out from the BSON specification: {u: undefined, p: DBPointer("c", HEX), d: the last date}.
  const bytes = Buffer.from(`28000000067500` + `0c7000020000006300${HEX}` + `096400ffffffffffffff7f00`, "hex");
  expect(Object.fromEntries(new BsonReader(BSON, {}).members(bytes))).toEqual({
    u: '{"$undefined":true}',
    p: `{"$dbPointer":{"$ref":"c","$id":{"$oid":"${HEX}"}}}`,
    d: '{"$date":{"$numberLong":"9223372036854775807"}}',
  });
});

describeWithMongo("MongoDB", (mongo) => {
  conforms("MongoDB", {
    store() {
      const { connection } = mongo().fresh();
      return { target: { connection }, source: { connection } };
    },
    shared: true,
    readBack({ _id, ...document }) {
      expect(_id).toBe(document.id);
      return document;
    },
    many: 900,
  });

  async function holding(documents: any[]) {
    const { connection, db } = mongo().fresh();
    await db.collection("items").insertMany(documents, { forceServerObjectId: true });
    return { connection, items: db.collection<any>("items") };
  }

  test("every type has its plain form, and is the same byte for byte in another MongoDB", async () => {
    const { connection, items } = await holding([
      new Map([...TYPES.map(([name, value]) => [name, value] as const), ["id", 9]]),
    ]);
    await items.createIndex({ int: -1, text: 1 }, { unique: true, name: "mine" });
    const members = TYPES.map(([name, , json]) => `"${name}":${json}`);
    expect(await linesOut({ connection })).toEqual([`{"id":"${HEX}",${members.join(",")},"sourceId":9}`]);

    const copy = mongo().fresh();
    const result = await proved({ source: { connection }, target: { connection: copy.connection } });
    const copied = copy.db.collection<any>("items");
    expect(await rawOf(copied)).toEqual(await rawOf(items));
    expect(await copied.indexes()).toEqual(await items.indexes());
    await copied.updateOne({}, { $set: { small: 5 } });
    expect((await result.verify()).tables).toMatchObject([{ different: 1 }]);
  });

  test("ids of every type stay apart, in slices and in a mirror", async () => {
    const { connection, items } = await holding(MIXED_IDS.map((_id, n) => ({ _id, n })));
    const ids = Object.fromEntries(parsed(await linesOut({ connection })).map(({ id, n }) => [n, id]));
    expect(new Set(Object.values(ids)).size).toBe(MIXED_IDS.length);
    expect(ids).toMatchObject({
      0: "1~~number",
      1: "1",
      4: "9007199254740993",
      6: `${HEX}~~objectId`,
      7: HEX,
      26: "2",
    });

    const source = (await openSource({ connection }, context())) as DocumentSource;
    const selection = { collection: await source.describe("items", {}) };
    expect(await source.split(selection, 1)).toHaveLength(1);
    const greatest = await items.findOneAndDelete({ _id: { $eq: new MaxKey() } });
    const slices = await source.split(selection, 1);
    expect(slices).toHaveLength(MIXED_IDS.length - 1);
    const seen = [greatest.n];
    for (const slice of slices)
      for await (const { documents } of source.read(selection, slice)) seen.push(JSON.parse(String(documents.bytes)).n);
    await source.close();
    expect(seen.sort((a, b) => a - b)).toEqual([...MIXED_IDS.keys()]);
    await items.insertOne(greatest);

    const copy = mongo().fresh();
    const plan = { source: { connection }, target: { connection: copy.connection } };
    await proved(plan);
    expect(await rawOf(copy.db.collection("items"))).toEqual(await rawOf(items));
    await items.deleteMany({ n: { $mod: [2, 0] } });
    await proved({ ...plan, write: "mirror" });
    expect(await rawOf(copy.db.collection("items"))).toEqual(await rawOf(items));
  });

  test("takes a filter and a projection as the shell writes them, and other forms of values", async () => {
    const at = new Date("2024-03-01T10:00:00.600Z");
    const { connection } = await holding([
      { _id: 1, at, name: "Ann's", big: Long.MAX_VALUE, id: "own" },
      { _id: 2, at, name: "Bob" },
      { _id: 3, at: new Date(0), name: "Ann's" },
    ]);
    const tables = [
      { table: "items", filter: `{at: {$gte: ISODate("2024-01-01")}, $or: [{name: /^ann/i}, {name: 'x\\'y:'}]}` },
    ];
    expect(await linesOut({ connection, mongodb: { projection: "{_id: 0, name: 1}" } }, { tables })).toEqual([
      `{"id":"1","name":"Ann's"}`,
    ]);
    const mongodb = { asStored: true, bareNumbers: true, dates: "trimmed" } as const;
    expect(await linesOut({ connection, mongodb }, { tables })).toEqual([
      `{"id":"own","_id":1,"at":"2024-03-01T10:00:00.6Z","name":"Ann's","big":9223372036854775807}`,
    ]);
    for (const filter of ["{a: ", "{a: {$nonsense: 1}}"])
      await expect(linesOut({ connection }, { tables: [{ table: "items", filter }] })).rejects.toMatchObject({
        code: "usage",
      });
  });

  test("a number gets a type that holds it, and what cannot be held is rejected alone", async () => {
    const { connection, db } = mongo().fresh();
    await db.collection("items").createIndex({ code: 1 }, { unique: true, sparse: true });
    const source = fileOf(
      '{"id":"a","i":1,"l":9007199254740993,"d":0.1,"m":0.12345678901234567890123,"at":"2020-02-03T04:05:06.000Z","code":1}',
      '{"id":"digits","n":1.234567890123456789012345678901234567}',
      '{"id":"twin","code":1}',
      '{"id":"half","text":"\\ud800"}',
      '{"id":"whole","text":"\\ud83d\\ude42 \\\\ud800"}',
      `{"id":"exported","_id":{"$oid":"${HEX}"},"at":{"$date":"2020-02-03T04:05:06.007Z"}}`,
    );
    const { reasons } = await run({ source, target: { connection } });
    expect(reasons).toEqual({
      digits: expect.stringContaining("34 digits"),
      twin: expect.stringContaining("duplicate key"),
      half: expect.stringContaining("surrogate"),
    });
    expect(await db.collection("items").find({}, { promoteLongs: false }).sort({ _id: 1 }).toArray()).toEqual([
      {
        _id: "a",
        i: 1,
        l: Long.fromString("9007199254740993"),
        d: 0.1,
        m: Decimal128.fromString("0.12345678901234567890123"),
        at: "2020-02-03T04:05:06.000Z",
        code: 1,
      },
      { _id: "whole", text: "🙂 \\ud800" },
      { _id: new ObjectId(HEX), id: "exported", at: new Date("2020-02-03T04:05:06.007Z") },
    ]);
  });

  test("columns get real types, and a replayed chunk brings newer values", async () => {
    const { connection, db } = mongo().fresh();
    const target = (await openTarget({ connection }, context())) as Target;
    const options = { passId: "p", chunk: [0, 0], kind: "create" } as const;
    await (await target.openChunk(COLUMNS, { ...options, replay: false })).write(batchOf({ ...ROW, Big: 1 }));
    expect(await (await target.openChunk(COLUMNS, { ...options, replay: true })).write(batchOf(ROW))).toMatchObject({
      rejected: [],
      skipped: 0,
    });
    await target.close();
    expect(await db.collection("items").find({}, { promoteLongs: false }).toArray()).toEqual([
      {
        ...ROW,
        id: undefined,
        _id: "1",
        Big: Long.fromString(ROW.Big),
        Price: Decimal128.fromString("972.7850"),
        At: new Date("2014-06-01T09:30:00.127Z"),
        Guid: new UUID(ROW.Guid),
        Bytes: new Binary(Buffer.from([1, 2, 255])),
      },
    ]);
    expect(await db.collection("items").countDocuments({ Share: { $type: "double" } })).toBe(1);
  });

  test("idField makes the key: a document can move, and cannot take another's", async () => {
    const { connection, db } = mongo().fresh();
    const target = { connection, mongodb: { idField: "SKU" } };
    const stored = () => db.collection("items").find().sort({ id: 1 }).toArray();
    const { reasons } = await run({ source: fileOf({ id: "a", sku: 1 }, { id: "b", sku: 1 }, { id: "c" }), target });
    expect(reasons).toEqual({ b: expect.stringContaining("same key"), c: expect.stringContaining("no SKU") });
    await run({ source: fileOf({ id: "a", sku: 2 }), target, write: "insert" });
    expect(await stored()).toEqual([{ _id: 1, id: "a", sku: 1 }]);
    await proved({ source: fileOf({ id: "a", sku: 3 }, { id: "d", sku: 1 }), target, write: "upsert" });
    await proved({ source: fileOf({ id: "a", sku: 4 }), target, write: "mirror" });
    expect(await stored()).toEqual([{ _id: 4, id: "a", sku: 4 }]);
  });

  test("documents that share an id, or have none, all arrive once", async () => {
    const shops = mongo().fresh();
    const source = fileOf({ id: "a", shop: 42 }, { id: "a", shop: "42" });
    await proved({
      source,
      target: { connection: shops.connection },
      tables: [{ table: "items", partitionKey: "/shop" }],
    });
    expect(await shops.db.collection("items").countDocuments({ id: "a" })).toBe(2);

    const { connection, db } = mongo().fresh();
    await proved({ source: fileOf({ n: 1 }, { n: 1 }, { id: 5, _id: "x" }), target: { connection }, addIds: false });
    const anonymous = { _id: expect.any(ObjectId), n: 1 };
    expect(await db.collection("items").find().toArray()).toEqual([anonymous, anonymous, { _id: "x", id: 5 }]);

    const target = (await openTarget({ connection }, context())) as Target;
    const destination: Destination = { ...COLUMNS, name: "again", fields: undefined, withoutIds: true };
    for (const replay of [false, true]) {
      const writer = await target.openChunk(destination, { passId: "p", chunk: [0, 0], kind: "insert", replay });
      for (const batch of [batchOf({ n: 1 }, { n: 1 }), batchOf({ n: 1 }, { n: 1 })]) await writer.write(batch);
    }
    expect(await target.count(destination)).toBe(4);
    await target.close();
  });

  test("a lost connection and a failover are overcome, in and out", async () => {
    const { connection } = mongo().fresh();
    const fail = (data: object) =>
      mongo()
        .client.db("admin")
        .command({ configureFailPoint: "failCommand", mode: { times: 2 }, data: { appName: "rowferry", ...data } });
    await fail({ failCommands: ["insert"], closeConnection: true });
    const { events } = await proved({ source: fileOf({ id: "a" }, { id: "b" }), target: { connection } });
    expect(events.filter(({ message }) => /Trying again/.test(message)).length).toBe(2);
    await fail({ failCommands: ["insert"], writeConcernError: { code: 91, errmsg: "shutting down" } });
    await proved({ source: fileOf({ id: "a" }, { id: "b" }), target: { connection }, write: "replace" });
    await run({
      source: fileOf(...Array.from({ length: 1200 }, (_, id) => ({ id }))),
      target: { connection },
      write: "replace",
    });
    await fail({ failCommands: ["getMore"], closeConnection: true });
    expect(await linesOut({ connection })).toHaveLength(1200);
  });

  test("signs in with punctuation in a password, in both forms, and never shows it", async () => {
    const { db } = mongo().fresh();
    const password = 'a;b"c}=d@/';
    await db.command({ createUser: "ann", pwd: password, roles: ["readWrite"], mechanisms: ["SCRAM-SHA-1"] });
    const { address } = mongo();
    const url = (secret: string) => `${address.replace("//", `//ann:${secret}@`)}/${db.databaseName}`;
    const form = `MongoAddress=${address};Database=${db.databaseName};Username=ann;Password="a;b""c}=d@/";Auth Source=${db.databaseName}`;
    for (const connection of [url(encodeURIComponent(password)), form]) {
      const source = await openSource({ connection }, context());
      expect(source.identity).toBe(`${address.replace("127.0.0.1", "localhost")}/${db.databaseName}`);
      await source.close();
    }
    for (const connection of [url("wrongSecret"), url("wrongSecret@/x"), `${url("wrongSecret")}?bogus=1`, address]) {
      const error = await openSource({ connection }, context()).catch((thrown) => thrown);
      expect(error.name).toBe("RowferryError");
      expect(error.message + error.hint).not.toContain("wrongSecret");
    }
  });
});
