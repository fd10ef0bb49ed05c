import { TriggerOperation, TriggerType } from "@azure/cosmos";
import { expect, test } from "vitest";
import { byKey, destination, load, open, start, startWithItems } from "./harness.js";
import { filledStandIn, openSource } from "./source-harness.js";

const byShop = destination({ partitionKey: ["/shop"], idsRepeat: true });

test("where ids repeat, an id and its partition key are the document", async () => {
  const { target, stored } = await start({ partitions: 2 });
  await target.prepare([byShop], { replace: false });
  expect([await target.partitionKeyOf!("items"), await target.partitionKeyOf!("absent")]).toEqual([
    ["/shop"],
    undefined,
  ]);
  await load(target, byShop, [{ id: "a", shop: 42, n: 1 }]);
  await load(target, byShop, [{ id: "a", shop: "42", n: 2 }], { kind: "upsert" });
  const inserted = await load(target, byShop, ['{"id":"a","shop":42,"n":3}', '{"id":"a","n":4}'], { kind: "insert" });
  expect(inserted.skipped).toBe(1);
  await load(target, byShop, [{ id: "a", shop: "42", n: 5 }], { replay: true });
  expect(stored().toSorted((a, b) => a.n - b.n)).toEqual([
    { id: "a", shop: 42, n: 1 },
    { id: "a", n: 4 },
    { id: "a", shop: "42", n: 5 },
  ]);
});

test("one id in many partitions still fills a request", async () => {
  const { target, cosmos } = await start({ partitions: 1, ru: 100_000 });
  await target.prepare([byShop], { replace: false });
  await load(
    target,
    byShop,
    Array.from({ length: 300 }, (_, shop) => ({ id: "profile", shop })),
  );
  expect(cosmos.stats()).toMatchObject({ operations: 300 });
  expect(cosmos.stats().requests).toBeLessThan(30);
});

test("documents in any order and spelling arrive, and those with an unusable id are rejected", async () => {
  const { target, stored } = await startWithItems({ partitions: 4 });
  const { rejected } = await load(target, byKey, [
    '{"in":{"id":"inner","key":0},"\\u006bey":"Zo\\u00eb","i\\u0064":"\\u0061"}',
    '{"key":1.0e1,"id":"b"}',
    '{"id":"c"}',
    ...['"x\\/y"', '"x\\u0023"', "7", '""', "null"].map((id) => `{"key":1,"id":${id}}`),
  ]);
  expect(stored()).toEqual([{ id: "a", key: "Zoë", in: { id: "inner", key: 0 } }, { id: "b", key: 10 }, { id: "c" }]);
  expect(rejected).toHaveLength(5);
});

test("deleteListed deletes by id and key, and rejects a document without its key", async () => {
  const { cosmos, connection } = await filledStandIn([42, "42"].map((key) => ({ id: "a", key })));
  const { target } = await open(connection, { settings: { deleteListed: true } });
  await target.prepare([byKey], { replace: false });
  const listed = [{ id: "a", key: 42 }, { id: "absent", key: 1 }, { id: "a" }];
  expect((await load(target, byKey, listed, { kind: "upsert" })).rejected).toMatchObject([{ id: "a" }]);
  expect(cosmos.documents("shop", "items")).toEqual([{ id: "a", key: "42" }]);
  await expect(target.prepare([byKey], { replace: true })).rejects.toThrow("cannot replace");
  await expect(target.prepare([destination({ name: "other" })], { replace: false })).rejects.toThrow("no container");
});

test("a blueprint brings the policies and scripts along, and never into the container that it came from", async () => {
  const settings = {
    defaultTtl: 86400,
    uniqueKeyPolicy: { uniqueKeys: [{ paths: ["/n"] }] },
    indexingPolicy: { indexingMode: "consistent", includedPaths: [{ path: "/n/?" }], excludedPaths: [{ path: "/*" }] },
  };
  const { connection, container, client, cosmos } = await filledStandIn([], settings);
  const script = { id: "one", body: "function one() { return 1; }" };
  const trigger = { ...script, triggerType: TriggerType.Pre, triggerOperation: TriggerOperation.All };
  await container.scripts.storedProcedures.create(script);
  await container.scripts.triggers.create(trigger);
  await container.scripts.userDefinedFunctions.create(script);
  const { target } = await open(connection.replace("127.0.0.1", "localhost"));
  const { blueprint } = await (await openSource(connection)).describe("items", { dialect: target.dialect });

  const copy = destination({ name: "copy", partitionKey: ["/n"], blueprint });
  const { findings } = await target.inspect([copy], { replace: false });
  expect(findings.map(({ code }) => code)).toEqual(["ttl-restarts", "unique-keys-move"]);
  cosmos.createContainer("shop", { id: "copy" });
  const made = client.database("shop").container("copy");
  await made.scripts.storedProcedures.create({ ...script, id: "own" });
  await target.prepare([copy], { replace: true });
  const { indexingPolicy, ...others } = settings;
  const { resource } = await made.read();
  expect(resource).toMatchObject({ ...others, partitionKey: { paths: ["/n"] } });
  expect(resource!.indexingPolicy!.includedPaths).toMatchObject(indexingPolicy.includedPaths);
  expect((await made.scripts.storedProcedures.readAll().fetchAll()).resources).toMatchObject([script, { id: "own" }]);
  expect((await made.scripts.triggers.readAll().fetchAll()).resources).toMatchObject([trigger]);
  expect((await made.scripts.userDefinedFunctions.readAll().fetchAll()).resources).toMatchObject([script]);

  await expect(target.prepare([destination({ blueprint })], { replace: true })).rejects.toThrow("both the source and");
});
