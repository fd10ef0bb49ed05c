import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeBacpac } from "../../src/demo/bacpac-writer.ts";
import { COLUMNS, type Data, difference, NOTHING, type Row, TABLES } from "./data.ts";
import type { Kind, SourceEnd } from "./ends.ts";
import { cosmosEnd, sqlServerEnd } from "./stand-ins.ts";

/** Or they would rise a moment later, during the load, and the source would seem to be in use. */
const PUBLISH_COUNTERS =
  "DO $$ BEGIN PERFORM pg_stat_force_next_flush(); EXCEPTION WHEN undefined_function THEN END $$";

/** Both kinds of server take these statements. */
const schemaWith = (text: string) => `
  CREATE TABLE Item (N int PRIMARY KEY, Shop ${text}(9) NOT NULL, Note ${text}(4000), Qty int);
  CREATE TABLE Line (N int PRIMARY KEY, Shop ${text}(9) NOT NULL, Note ${text}(4000), Qty int REFERENCES Item (N));
  CREATE TABLE Visit (N int, Shop ${text}(9) NOT NULL, Note ${text}(4000), Qty int);`;

/** Brings a server from the data that it holds to the next, in one transaction. */
function bySql(execute: (sql: string) => Promise<unknown>) {
  const text = (value: string) => `N'${value.replaceAll("'", "''")}'`;
  const values = ({ N, Shop, Note, Qty }: Row) => `(${N}, ${text(Shop)}, ${text(Note)}, ${Qty})`;
  const byRow = (rows: Row[], value: (row: Row) => unknown) =>
    `CASE N ${rows.map((row) => `WHEN ${row.N} THEN ${value(row)}`).join(" ")} END`;
  let held = NOTHING;
  return async (data: Data) => {
    const statements = TABLES.flatMap((table) => {
      const { added, updated, removed } = difference(held[table], data[table]);
      return [
        added.length > 0 && `INSERT INTO ${table} VALUES ${added.map(values)}`,
        removed.length > 0 && `DELETE FROM ${table} WHERE N IN (${removed.map(({ N }) => N)})`,
        updated.length > 0 &&
          `UPDATE ${table} SET Shop = ${byRow(updated, ({ Shop }) => text(Shop))}, Note = ${byRow(updated, ({ Note }) => text(Note))},
           Qty = ${byRow(updated, ({ Qty }) => Qty)} WHERE N IN (${updated.map(({ N }) => N)})`,
      ].filter(Boolean);
    });
    await execute(["BEGIN TRANSACTION", ...statements, "COMMIT"].join(";\n"));
    held = data;
  };
}

const documentsOf = (data: Data, table: keyof Data) =>
  data[table].map((row, at) => ({ id: String(table === "Visit" ? at : row.N), ...row }));

function server(weight: number, capture: string): Kind<SourceEnd> {
  return {
    ...{ weight, suffers: ["network", "throttle", "token"], syncs: true, schema: true, shares: true },
    async open(site) {
      const end = await sqlServerEnd(site, schemaWith("nvarchar"));
      await end.server.execute(capture);
      return { ...end, hold: bySql(end.server.execute) };
    },
  };
}

export const SOURCES: Record<string, Kind<SourceEnd>> = {
  "server (Change Tracking)": server(
    3,
    `ALTER DATABASE CURRENT SET CHANGE_TRACKING = ON;
     ALTER TABLE Item ENABLE CHANGE_TRACKING; ALTER TABLE Line ENABLE CHANGE_TRACKING`,
  ),

  "server (CDC)": server(
    1,
    `EXEC sys.sp_cdc_enable_db; EXEC sys.sp_cdc_enable_table N'dbo', N'Item', @role_name = NULL;
     EXEC sys.sp_cdc_enable_table N'dbo', N'Line', @role_name = NULL`,
  ),

  bacpac: {
    ...{ weight: 2, suffers: [], schema: true, shares: true },
    async open({ inputFolder }) {
      const connection = join(inputFolder, "shop.bacpac");
      // A chunk is a megabyte of parts. The plan leaves this column out.
      const filler = new Uint8Array(7000);
      const columns = { N: "int", Shop: "nvarchar(9)", Note: "nvarchar(4000)", Qty: "int", Filler: "varbinary(8000)" };
      const tablesOf = (data: Data) =>
        TABLES.map((name) => ({
          ...{ name, columns, primaryKey: name === "Visit" ? undefined : ["N"] },
          rows: data[name].map((row) => [...COLUMNS.map((column) => row[column]), filler]),
        }));
      return {
        settings: { connection },
        table: { exclude: ["Filler"] },
        hold: (data) => writeBacpac(connection, { name: "Shop", tables: tablesOf(data) }, { partBytes: 600_000 }),
      };
    },
  },

  JSON: {
    ...{ weight: 1, suffers: [] },
    async open({ inputFolder }) {
      const connection = join(inputFolder, "json");
      mkdirSync(connection);
      async function hold(data: Data) {
        for (const table of TABLES)
          writeFileSync(join(connection, `${table}.json`), JSON.stringify(documentsOf(data, table)));
      }
      return { settings: { connection }, hold };
    },
  },

  "Cosmos DB": {
    ...{ weight: 2, suffers: ["network", "throttle", "split", "token"], syncs: true, shares: true },
    async open(site) {
      const end = await cosmosEnd(site, "read");
      for (const id of TABLES) end.cosmos.createContainer("shop", { id });
      let held = NOTHING;
      async function hold(data: Data) {
        for (const table of TABLES) {
          const { added, updated, removed } = difference(held[table], data[table]);
          const written = new Set([...added, ...updated].map(({ N }) => N));
          for (const document of documentsOf(data, table))
            if (written.has(document.N)) end.cosmos.apply("shop", table, "Upsert", document);
          for (const { N } of removed) end.cosmos.apply("shop", table, "Delete", { id: String(N) });
        }
        held = data;
      }
      return { ...end, hold };
    },
  },

  PostgreSQL: {
    ...{ weight: 2, needs: "postgres", suffers: ["network"], schema: true, shares: true },
    async open(site) {
      const postgres = await site.servers.postgres();
      await postgres.empty("source");
      const execute = (sql: string) => postgres.query("source", sql.replace(/\b(Item|Line|Visit)\b/g, '"$1"'));
      await execute(schemaWith("varchar"));
      return {
        settings: {
          connection: `postgres://postgres@127.0.0.1:${await site.through(postgres.port)}/${postgres.names.source}?sslmode=disable`,
        },
        hold: bySql((sql) => execute(`${sql}; ANALYZE Item, Line, Visit; ${PUBLISH_COUNTERS}`)),
        restart: () => (postgres.crash(), postgres.start()),
      };
    },
  },
};
