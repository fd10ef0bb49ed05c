import pg from "pg";
import { hasPostgres, startCluster } from "../postgres/cluster.ts";
import { hasAzurite, startAzurite } from "../support/azurite.ts";
import { hasMongo, startMongo } from "../support/mongodb.ts";
import { hasS3, startS3 } from "../support/s3.ts";
import { hasRedis, startRedis } from "../workers/redis.ts";

export const INSTALLED = { postgres: hasPostgres, azurite: hasAzurite, mongodb: hasMongo, s3: hasS3, redis: hasRedis };
export type Program = keyof typeof INSTALLED;
export type Servers = ReturnType<typeof realServers>;

/** The real servers. Each starts when it is first asked for, and serves all later schedules. */
export function realServers() {
  const started: Promise<{ stop(): unknown }>[] = [];
  const lazily = <T extends { stop(): unknown }>(start: () => Promise<T>) => {
    let server: Promise<T> | undefined;
    return () => (server ??= started[started.push(start()) - 1] as Promise<T>);
  };
  return {
    postgres: lazily(startPostgres),
    azurite: lazily(startAzurite),
    mongodb: lazily(startMongo),
    s3: lazily(startS3),
    redis: lazily(startQueue),
    async stop() {
      for (const server of started) await (await server).stop();
    },
  };
}

async function startQueue() {
  const redis = await startRedis();
  const { cli } = redis.database();
  return { ...redis, empty: () => cli("FLUSHALL") };
}

async function startPostgres() {
  const cluster = await startCluster({ settings: ["autovacuum=off"] });
  const names = { source: cluster.database().name, target: cluster.database().name };
  async function query(side: keyof typeof names, sql: string) {
    const client = new pg.Client({ host: "127.0.0.1", port: cluster.port, user: "postgres", database: names[side] });
    await client.on("error", () => undefined).connect();
    return client.query(sql).finally(() => client.end());
  }
  const empty = (side: keyof typeof names) =>
    query(
      side,
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid();
       DROP SCHEMA IF EXISTS public, rowferry, dbo CASCADE; CREATE SCHEMA public`,
    );
  return { ...cluster, names, query, empty };
}
