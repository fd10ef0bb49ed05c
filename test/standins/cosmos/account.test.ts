import { Agent } from "node:https";
import { Socket } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { connect, connectToItems, load, rawRequest, sampleItems, sdkClient } from "./clients.js";
import { startCosmos } from "./index.js";

const partitionKey = "/id";
const refusal = (code: number, substatus?: number) => (substatus ? { code, substatus } : { code });

describe("access", () => {
  test("takes a signature recorded from the SDK, for 15 minutes and for that link only", async () => {
    const date = "Thu, 01 Jan 2026 00:00:00 GMT";
    let now = Date.parse(date);
    const cosmos = await startCosmos({ key: "aw==", now: () => now });
    onTestFinished(cosmos.close);
    cosmos.createContainer("shop", { id: "Order Lines" });
    const post = async (container: string) => {
      const headers = {
        authorization: encodeURIComponent("type=master&ver=1.0&sig=d0M52xbMeK52iQYHBR1ZdOS3BsfdfrlZzyHXpe29wCw="),
        "x-ms-date": date,
        "x-ms-version": "2020-07-15",
        "x-ms-documentdb-partitionkey": '["a"]',
      };
      const url = `${cosmos.endpoint}dbs/shop/colls/${container}/docs`;
      return (await fetch(url, { method: "POST", headers, body: '{"id":"a"}' })).status;
    };
    expect(await post("Order%20Lines")).toBe(201);
    expect(await post("order%20lines")).toBe(401);
    now += 16 * 60_000;
    expect(await post("Order%20Lines")).toBe(403);
  });

  test("refuses a wrong key", async () => {
    const { client } = await connect({}, { key: "d3Jvbmc=" });
    await expect(client.databases.create({ id: "shop" })).rejects.toMatchObject(refusal(401));
  });

  test("lets an Entra ID token use documents until it expires, but not the control plane", async () => {
    let now = Date.now();
    const { cosmos } = await connectToItems({ tls: true, now: () => now });
    const agent = new Agent({ ca: cosmos.certificate });
    const open = (token: any) =>
      sdkClient(cosmos, { agent, aadCredentials: { getToken: async () => token } }).database("shop");
    const database = open(cosmos.issueToken());
    const container = database.container("items");
    expect((await container.items.create({ id: "a", key: 1 })).statusCode).toBe(201);
    await expect(database.containers.create({ id: "b", partitionKey })).rejects.toMatchObject(refusal(403, 5300));
    await expect(container.readOffer()).rejects.toMatchObject(refusal(403, 5300));
    await expect(open(cosmos.issueToken({ dataRole: false })).read()).rejects.toMatchObject(refusal(403, 5301));
    await expect(open({ token: "forged", expiresOnTimestamp: Infinity }).read()).rejects.toMatchObject(refusal(401));
    now += 3_600_000;
    await expect(container.item("a", 1).read()).rejects.toMatchObject(refusal(401));
  });

  test("serves TLS to a client that trusts its certificate, and to no other", async () => {
    const { cosmos, container } = await connectToItems({ tls: true });
    await expect(container.read()).rejects.toThrow(/self.signed/);
    const trusting = sdkClient(cosmos, { key: cosmos.key, agent: new Agent({ ca: cosmos.certificate }) });
    expect((await trusting.database("shop").read()).statusCode).toBe(200);
  });

  test("can advertise another address than its own", async () => {
    const advertise = (endpoint: string) => `${endpoint}elsewhere`;
    const { cosmos, client } = await connect({ advertise }, { connectionPolicy: { enableEndpointDiscovery: false } });
    const { resource } = await client.getDatabaseAccount();
    expect(resource?.writableLocations).toMatchObject([{ databaseAccountEndpoint: `${cosmos.endpoint}elsewhere` }]);
  });

  test("is the only address that the SDK connects to", async () => {
    const connections = vi.spyOn(Socket.prototype, "connect");
    onTestFinished(() => connections.mockRestore());
    const { cosmos, container } = await connectToItems();
    await load(container, sampleItems(3));
    await container.items.query("SELECT VALUE COUNT(1) FROM c").fetchAll();
    const addresses = connections.mock.calls.flat(2).flatMap((to: any) => (to?.port ? [`${to.host}:${to.port}`] : []));
    expect(new Set(addresses)).toEqual(new Set([`127.0.0.1:${cosmos.port}`]));
  });
});

describe("databases and containers", () => {
  test("are created, listed, changed and deleted", async () => {
    const { client } = await connect();
    const { database } = await client.databases.createIfNotExists({ id: "Zoë's shop" });
    const { container, resource } = await database.containers.createIfNotExists({ id: "Order Lines", partitionKey });
    await expect(database.containers.create({ id: "Order Lines", partitionKey })).rejects.toMatchObject(refusal(409));
    await container.replace({ ...resource!, indexingPolicy: { excludedPaths: [{ path: "/*" }] } });
    const { resources } = await database.containers.readAll().fetchAll();
    expect(resources).toMatchObject([{ id: "Order Lines", indexingPolicy: { includedPaths: [] } }]);
    await expect(container.replace({ ...resource!, partitionKey: { paths: ["/b"] } })).rejects.toMatchObject(
      refusal(400),
    );
    await container.delete();
    await expect(container.read()).rejects.toMatchObject(refusal(404));
    await database.delete();
    expect((await client.databases.readAll().fetchAll()).resources).toEqual([]);
  });

  test.each<[string, any]>([
    ["a policy without /*", { indexingPolicy: { includedPaths: [{ path: "/a/?" }] } }],
    ["an unquoted index path", { indexingPolicy: { includedPaths: [{ path: "/*" }, { path: "/a-b/?" }] } }],
    ["time to live without an index", { defaultTtl: 5, indexingPolicy: { indexingMode: "none" } }],
    ["four key levels", { partitionKey: { paths: ["/a", "/b", "/c", "/d"], kind: "MultiHash", version: 2 } }],
    [
      "11 unique keys",
      { uniqueKeyPolicy: { uniqueKeys: [..."abcdefghijk"].map((name) => ({ paths: [`/${name}`] })) } },
    ],
    ["a name of 256 characters", { id: "n".repeat(256) }],
    ["300 RU/s", { throughput: 300 }],
    ["autoscale up to 1500 RU/s", { maxThroughput: 1500 }],
  ])("cannot have %s", async (_, settings) => {
    const { client } = await connectToItems();
    const creation = client.database("shop").containers.create({ id: "new", partitionKey, ...settings });
    await expect(creation).rejects.toMatchObject(refusal(400));
  });

  test("keep their scripts", async () => {
    const {
      container: { scripts },
    } = await connectToItems();
    const script = { id: "tax", body: "function () {}" };
    for (const list of [scripts.storedProcedures, scripts.triggers, scripts.userDefinedFunctions] as any[]) {
      await list.create(script);
      await expect(list.create(script)).rejects.toMatchObject(refusal(409));
      expect((await list.readAll().fetchAll()).resources).toEqual([script]);
    }
  });

  test("number at most 500, and 25 on shared throughput", async () => {
    const { cosmos, client } = await connect();
    const { database } = await client.databases.create({ id: "shop", throughput: 400 });
    for (let n = 0; n < 25; n++) cosmos.createContainer("shop", { id: `c${n}` });
    await expect(database.containers.create({ id: "x", partitionKey })).rejects.toMatchObject(refusal(400));
    await database.containers.create({ id: "x", partitionKey, throughput: 400 });
    for (let n = 0; n < 471; n++) cosmos.createContainer("other", { id: `c${n}` });
    await client.databases.create({ id: "500th" });
    await expect(client.databases.create({ id: "501st" })).rejects.toMatchObject(refusal(403));
  });
});

describe("throughput", () => {
  test("is manual, autoscale or shared", async () => {
    const { cosmos, client } = await connect();
    const { database } = await client.databases.create({ id: "shop", throughput: 600 });
    const content = async (settings: any) => {
      const { container } = await database.containers.create({ partitionKey, ...settings });
      return (await container.readOffer()).resource?.content;
    };
    expect((await database.readOffer()).resource?.content).toMatchObject({ offerThroughput: 600 });
    expect(await content({ id: "shared" })).toBeUndefined();
    expect(await content({ id: "manual", throughput: 18_000 })).toMatchObject({ offerThroughput: 18_000 });
    expect(await content({ id: "auto", maxThroughput: 20_000 })).toMatchObject({
      offerAutopilotSettings: { maxThroughput: 20_000 },
    });
    expect(["manual", "auto"].map((name) => cosmos.ranges("shop", name).length)).toEqual([3, 2]);
  });

  test("once raised, splits ranges and lifts the floor for good", async () => {
    const { cosmos, container } = await connectToItems();
    const { offer, resource } = await container.readOffer();
    const set = (offerThroughput: number) =>
      offer!.replace({ ...resource, content: { ...resource!.content!, offerThroughput } });
    expect((await set(100_000)).headers["x-ms-cosmos-min-throughput"]).toBe("1000");
    await expect(set(900)).rejects.toMatchObject(refusal(400));
    await set(1000);
    expect(cosmos.ranges("shop", "items")).toHaveLength(10);
  });

  test("cannot be set or read on a serverless account", async () => {
    const { client, container } = await connectToItems({ serverless: true });
    await expect(client.databases.create({ id: "b", throughput: 400 })).rejects.toThrow("not supported for serverless");
    await expect(container.readOffer()).rejects.toThrow("not supported for serverless");
  });
});

describe("the range feed", () => {
  test("is paged, and names parents", async () => {
    const { cosmos, container } = await connectToItems({ partitions: 2, rangesPerPage: 2 });
    cosmos.split("shop", "items", "1");
    expect((await container.readPartitionKeyRanges().fetchNext()).resources).toHaveLength(2);
    expect((await container.readPartitionKeyRanges().fetchAll()).resources).toMatchObject([
      { id: "0", minInclusive: "", maxExclusive: "2".padEnd(32, "0"), parents: [] },
      { id: "2", minInclusive: "2".padEnd(32, "0"), maxExclusive: "3".padEnd(32, "0"), parents: ["1"] },
      { id: "3", minInclusive: "3".padEnd(32, "0"), maxExclusive: "FF", parents: ["1"] },
    ]);
  });

  test("can be read as a change feed, with the ranges that have split", async () => {
    const { cosmos } = await connectToItems({ listSplitRanges: true });
    cosmos.split("shop", "items");
    const first = await rawRequest(cosmos, "pkranges", { "a-im": "Incremental Feed" });
    expect(await first.json()).toMatchObject({ PartitionKeyRanges: [{ id: "0" }, { id: "1" }, { id: "2" }] });
    const headers = { "a-im": "Incremental Feed", "if-none-match": first.headers.get("etag")! };
    expect((await rawRequest(cosmos, "pkranges", headers)).status).toBe(304);
  });
});
