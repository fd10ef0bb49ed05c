import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { startSearch } from "../standins/search/index.ts";
import { stringify } from "../standins/search/schema.ts";
import { LARGEST_DOCUMENT, TABLES } from "./data.ts";
import type { Kind, Site, TargetEnd } from "./ends.ts";
import type { Held } from "./judge.ts";
import { cosmosEnd, sqlServerEnd } from "./stand-ins.ts";

let names = 0;
const portOf = (address: string) => Number(new URL(address).port);
const through = async (site: Site, address: string) =>
  address.replace(`:${portOf(address)}`, `:${await site.through(portOf(address))}`);

const eachTable = (read: (table: string) => unknown) => async (): Promise<Held> =>
  Object.fromEntries(await Promise.all(TABLES.map(async (table) => [table, await read(table)])));

const checkedTables = (text: string, length: string) =>
  ["Line", "Visit"]
    .map(
      (table) => `CREATE TABLE ${table} (N int ${table === "Line" ? "PRIMARY KEY" : ""}, Shop ${text}(9) NOT NULL,
        Note ${text}(4000) CHECK (${length}(Note) <= ${LARGEST_DOCUMENT}), Qty int);`,
    )
    .join("\n");

const linesOf = (text: string) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const readLines = (path: string) => (existsSync(path) ? linesOf(readFileSync(path, "utf8")) : []);
const unlessAbsent = (error: any) => (error.statusCode === 404 ? [] : Promise.reject(error));

export const TARGETS: Record<string, Kind<TargetEnd>> = {
  "Cosmos DB": {
    ...{ weight: 6, suffers: ["network", "throttle", "split", "token"], syncs: true, shares: true },
    async open(site) {
      const { cosmos, ...end } = await cosmosEnd(site, "write");
      // A data role may not create containers.
      if (site.withToken) for (const id of TABLES) cosmos.createContainer("shop", { id });
      const read = (table: string) =>
        cosmos.containers("shop").includes(table) ? cosmos.documents("shop", table) : [];
      return { ...end, held: eachTable(read) };
    },
  },

  PostgreSQL: {
    ...{ weight: 5, needs: "postgres", suffers: ["network"], syncs: true, shares: true, tables: true },
    async open(site) {
      const postgres = await site.servers.postgres();
      await postgres.empty("target");
      const port = await site.through(postgres.port);
      async function held() {
        const { rows } = await postgres.query(
          "target",
          `SELECT initcap(relname) AS name, query_to_xml(format('SELECT encode(convert_to(json_agg(t)::text, ''UTF8''), ''hex'') AS j FROM %s t', oid::regclass), false, true, '')::text AS xml
           FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace`,
        );
        const parse = (xml: string) => JSON.parse(Buffer.from(/<j>(\w+)/.exec(xml)?.[1] ?? "5b5d", "hex").toString());
        return Object.fromEntries(rows.map(({ name, xml }) => [name, parse(xml)]));
      }
      return {
        settings: { connection: `postgres://postgres@127.0.0.1:${port}/${postgres.names.target}?sslmode=disable` },
        held,
        refuseLongNotes: () => postgres.query("target", checkedTables("varchar", "length")),
        restart: () => (postgres.crash(), postgres.start()),
      };
    },
  },

  "SQL Server": {
    ...{ weight: 2, suffers: ["network", "throttle", "token"], tables: true },
    async open(site) {
      const { server, ...end } = await sqlServerEnd(site, "");
      // The integers of documents become bigint, which the stand-in gives as text.
      const columns = "CAST(N AS int) AS N, Shop, Note, CAST(Qty AS int) AS Qty";
      const read = (table: string) =>
        server.execute(`IF OBJECT_ID('${table}') IS NOT NULL SELECT ${columns} FROM ${table}`);
      return { ...end, held: eachTable(read), refuseLongNotes: () => server.execute(checkedTables("nvarchar", "LEN")) };
    },
  },

  folder: {
    ...{ weight: 2, suffers: [], syncs: true, shares: true },
    open: async ({ folder }) => ({
      settings: { connection: join(folder, "out") },
      held: eachTable((table) => readLines(join(folder, "out", `${table}.jsonl`))),
    }),
  },

  file: {
    ...{ weight: 1, suffers: [] },
    open: async ({ folder }) => ({
      settings: { connection: join(folder, "out", "*.json.gz") },
      held: eachTable((table) => {
        const path = join(folder, "out", `${table}.json.gz`);
        return existsSync(path) ? JSON.parse(gunzipSync(readFileSync(path)).toString()) : [];
      }),
    }),
  },

  MongoDB: {
    ...{ weight: 2, needs: "mongodb", suffers: ["network"], syncs: true },
    async open(site) {
      const mongo = await site.servers.mongodb();
      const db = mongo.client.db("shop");
      site.onEnd(() => db.dropDatabase());
      // A streaming monitor always waits for an answer, so the clock would never be put forward.
      const options = "directConnection=true&serverMonitoringMode=poll";
      return {
        settings: { connection: `${await through(site, mongo.address)}/shop?${options}` },
        held: eachTable((table) => db.collection(table).find().toArray()),
      };
    },
  },

  "Table storage": {
    ...{ weight: 1, needs: "azurite", suffers: ["network", "throttle"], syncs: true },
    async open(site) {
      const { TableClient } = await import("@azure/data-tables");
      const { connectionString, account, key, tableEndpoint } = await site.servers.azurite();
      const client = (table: string) =>
        TableClient.fromConnectionString(connectionString, table, { allowInsecureConnection: true });
      site.onEnd(() => Promise.all(TABLES.map((table) => client(table).deleteTable())));
      async function read(table: string) {
        const entities = [];
        for await (const entity of client(table).listEntities()) entities.push(entity);
        return entities;
      }
      const endpoint = await through(site, tableEndpoint);
      return {
        settings: { connection: `AccountName=${account};AccountKey=${key};TableEndpoint=${endpoint}` },
        held: eachTable((table) => read(table).catch(unlessAbsent)),
      };
    },
  },

  "AI Search": {
    ...{ weight: 1, suffers: ["network", "throttle"], syncs: true, schema: true },
    async open(site) {
      const search = await startSearch();
      site.onEnd(search.stop);
      // The stand-in keeps a number as its text.
      const plain = (document: object) => JSON.parse(stringify(document));
      return {
        settings: { connection: `SearchEndpoint=${await through(site, search.endpoint)};ApiKey=${search.apiKey}` },
        held: eachTable((table) =>
          Array.from(search.indexes.get(table.toLowerCase())?.documents.values() ?? [], plain),
        ),
      };
    },
  },

  "Blob Storage": {
    ...{ weight: 1, needs: "azurite", suffers: ["network", "throttle"] },
    async open(site) {
      const { BlobServiceClient } = await import("@azure/storage-blob");
      const { connectionString, account, key, blobEndpoint } = await site.servers.azurite();
      const name = `run${++names}`;
      const container = BlobServiceClient.fromConnectionString(connectionString).getContainerClient(name);
      site.onEnd(() => container.deleteIfExists());
      const endpoint = await through(site, blobEndpoint);
      const read = async (table: string) =>
        linesOf(String(await container.getBlobClient(`${table}.jsonl`).downloadToBuffer()));
      return {
        settings: {
          connection: `DefaultEndpointsProtocol=http;AccountName=${account};AccountKey=${key};BlobEndpoint=${endpoint};Container=${name};Blob=*.jsonl`,
        },
        held: eachTable((table) => read(table).catch(unlessAbsent)),
      };
    },
  },

  S3: {
    ...{ weight: 1, needs: "s3", suffers: ["network", "throttle"] },
    async open(site) {
      const { root, bucket, endpoint, address } = await site.servers.s3();
      const name = `run${++names}`;
      return {
        settings: { connection: address(`${name}/*.jsonl`).replace(endpoint, await through(site, endpoint)) },
        held: eachTable((table) => readLines(join(root, bucket, name, `${table}.jsonl`))),
      };
    },
  },
};
