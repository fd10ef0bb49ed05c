import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { migrate } from "../../src/index.js";
import { secretHider } from "../../src/model/hide-secrets.js";
import { mayHoldSecret, placeOf } from "../../src/model/secrets.js";
import { splitPasted } from "../../src/server/connection-text.js";
import { portablePlan } from "../../src/stages/portable-plan.js";
import { dmt, dt } from "../compat/harness.js";
import { describeWithPostgres, freePort } from "../postgres/cluster.js";
import { scratchFolder } from "../support/scratch.js";
import { sqlServer } from "../support/standins.js";
import { connections, type Ports } from "./forms.js";
import { leaksIn, leaksUnder, MARK, password } from "./planted.js";

const FORMS = connections({ sql: 1, postgres: 1, http: 1, mongodb: 1 });

test("the search finds a secret in each spelling", () => {
  const secret = password("A");
  for (const prefix of ["", "a", "ab"]) expect(leaksIn(btoa(prefix + MARK))).not.toEqual([]);
  expect(leaksIn(encodeURIComponent(secret))).not.toEqual([]);
  expect(leaksIn(new Error("x", { cause: { request: { secret } } }))).not.toEqual([]);
  expect(FORMS.filter((form) => leaksIn(form).length === 0)).toEqual([]);
});

test("no form reaches a plan, a draft or the name of a place", () => {
  for (const connection of FORMS) {
    const plan = { source: { connection }, target: { connection }, sync: { loadFrom: connection } };
    expect.soft(leaksIn(portablePlan(plan, false)), connection).toEqual([]);
    expect.soft(leaksIn(portablePlan(plan, true)), connection).toEqual([]);
    expect.soft(leaksIn(splitPasted("source", connection).connection), connection).toEqual([]);
    expect.soft(leaksIn(placeOf(connection)), connection).toEqual([]);
  }
});

test("nor what is made of the settings of dmt or the options of dt.exe", async () => {
  const file = { FilePath: "a.json" };
  for (const ConnectionString of FORMS) {
    const given = { ConnectionString, QueryText: "SELECT 1", DatabaseName: "d", Collection: "c", Table: "Orders" };
    const account = { ConnectionString, Database: "d", Container: "c" };
    const translations = [
      ...["SqlServer", "PostgreSQL", "MongoDB", "AzureTableAPI"].map((Source) =>
        dmt({ Source, Sink: "JSON", SourceSettings: given, SinkSettings: file }),
      ),
      dmt({ Source: "Cosmos-nosql", Sink: "JSON", SourceSettings: account, SinkSettings: file }),
      ...["SQL", "MongoDB", "DocumentDB", "AzureTable"].map((source) =>
        dt(
          `/s:${source}`,
          `/s.ConnectionString:${ConnectionString}`,
          ...({ SQL: ["/s.Query:SELECT 1"], AzureTable: ["/s.Table:Orders"] }[source] ?? ["/s.Collection:c"]),
          ...["/t:JsonFile", "/t.File:a.json"],
        ),
      ),
      ...(/^\w+:\/\/[^;]*$/.test(ConnectionString)
        ? [dmt({ Source: "JSON", Sink: "JSON", SourceSettings: { FilePath: ConnectionString }, SinkSettings: file })]
        : []),
    ].map((translation) =>
      translation.then(({ operations, notices }) => ({ operations, notices })).catch((error) => error),
    );
    const outcomes = await Promise.all(translations);
    expect(outcomes[0].operations).toHaveLength(1);
    expect.soft(leaksIn(outcomes), ConnectionString).toEqual([]);
  }
});

test.each([
  "Server=tcp:shop.database.windows.net,1433;Initial Catalog=Shop;Persist Security Info=False;User ID=ann;Password=${PW};MultipleActiveResultSets=False;Encrypt=True;Connection Timeout=30;",
  "Server=db;Database=Passengers;Authentication=Active Directory Password;User ID=ann@example.com;Password=${PW}",
  "jdbc:sqlserver://db:1433;databaseName=Shop;user=ann;password={${PW}}",
  "AccountEndpoint=https://shop.documents.azure.com:443/;AccountKey=${KEY};Database=Shop",
  "postgres://ann:${PW}@db:5432/shop?sslmode=require",
  "host=db dbname=shop user=ann password=${PW}",
  "s3://bucket/a.json;Region=eu-west-1;AccessKeyId=ANN;SecretAccessKey=${KEY}",
  "https://shop.blob.core.windows.net/box/a.json?${SAS}",
  "data/year=2020/*.parquet",
  "C:\\exports\\ann@home\\shop.bacpac",
])("%s is known to hold none", (connection) => expect(mayHoldSecret(connection)).toBe(false));

test("a password that is a common word is left in messages, where hiding it would tell it", () => {
  const hide = secretHider(["postgres://postgres:postgres@db/shop", "env:SQL"], {
    SQL: "Server=db;Password=Tr0ub4dor",
  });
  expect(hide("role postgres, Tr0ub4dor")).toBe("role postgres, (hidden)");
});

test.each([
  ["Server=db;Password=Ab1!", "Login failed: Ab1! is wrong", "Login failed: (hidden) is wrong"],
  ["Server=db;Pwd=sunny", "no sunnyside for 'sunny'", "no sunnyside for '(hidden)'"],
  ["host=db password=4711 user=u", "4711 of 47110", "(hidden) of 47110"],
  [
    "mongodb://u:p%40s@db",
    "bad URI mongodb://u:p%40s@db:1, password 'p@s'",
    "bad URI (a connection string):1, password '(hidden)'",
  ],
  ["postgres://ann:x@db/shop", "x marks ann:x@db, Password=x;", "x marks ann:(hidden)@db, Password=(hidden);"],
  ["postgres://shop:shop@db/shop", "role shop, password=shop", "role shop, password=(hidden)"],
])("the short secret of %s is hidden", (connection, said, shown) => {
  expect(secretHider([connection], {})(said)).toBe(shown);
});

/** Tries each form as the source and as the target, until it fails or begins to retry. */
async function leaksOfFailures(ports: Ports) {
  const folder = scratchFolder();
  const before = process.cwd();
  process.chdir(folder);
  writeFileSync("in.jsonl", '{"id":"a"}\n');
  const credential = {
    getToken: async () => ({ token: `${MARK}.token.${MARK}`, expiresOnTimestamp: Date.now() + 36e5 }),
  };
  const env = {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${ports.http}`,
    AWS_ACCESS_KEY_ID: "A",
    AWS_SECRET_ACCESS_KEY: "B",
  };
  const attempt = async (source: string, target: string, name: string) => {
    const events: unknown[] = [];
    const retrying = new AbortController();
    const onEvent = (event: { type: string }) => (events.push(event), event.type === "notice" && retrying.abort());
    const options = { stateFolder: join(folder, name), signal: retrying.signal, onEvent, credential, env };
    // A client that retries in silence is not waited for.
    const timer = setTimeout(() => retrying.abort(), 8000);
    const outcome = await migrate({ source: { connection: source }, target: { connection: target } }, options).catch(
      (error) => error,
    );
    clearTimeout(timer);
    expect.soft(outcome.name, `${source} -> ${target}: ${outcome.stack}`).toBe("RowferryError");
    return leaksIn([outcome, events]).map((leak) => `${source} -> ${target}: ${leak}`);
  };
  const attempts = connections(ports).flatMap((form, at) => [
    attempt(form, `out${at}/`, `from${at}`),
    attempt("in.jsonl", form, `to${at}`),
  ]);
  const leaks = await Promise.all(attempts).finally(() => process.chdir(before));
  return [...leaks.flat(), ...leaksUnder(folder)];
}

async function portOf(server: ReturnType<typeof createTcpServer>) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

test("no form shows when nothing answers", async () => {
  const port = await freePort();
  expect(await leaksOfFailures({ sql: port, postgres: port, http: port, mongodb: port })).toEqual([]);
});

describeWithPostgres(
  "with servers that refuse the login",
  (cluster) =>
    test("no form shows, although a server quotes the request", async () => {
      const quoting = createServer((request, answer) =>
        answer
          .writeHead(401, { "content-type": "application/json", connection: "close" })
          .end(JSON.stringify({ code: "Unauthorized", message: `${request.url} ${request.headers["api-key"]}` })),
      );
      const ports = {
        sql: (await sqlServer({})).port,
        postgres: cluster().port,
        http: await portOf(quoting),
        mongodb: await portOf(createTcpServer((socket) => socket.destroy())),
      };
      expect(await leaksOfFailures(ports)).toEqual([]);
    }),
  () => ({ files: { "pg_hba.conf": "host all all 127.0.0.1/32 scram-sha-256" } }),
);
