import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { expandEnvironment } from "../../src/connectors/environment.js";
import { parseAddress } from "../../src/connectors/postgres/address.js";
import { entraPassword } from "../../src/connectors/postgres/sign-in.js";
import { selfSignedCertificate } from "../standins/sqlserver/tds/certificate.ts";
import { bacpacOf } from "../support/database.ts";
import { describeWithPostgres } from "./cluster.ts";
import { between } from "./harness.ts";

const PASSWORD = `a;b"c}=d`;
const AZURE = "shop.postgres.database.azure.com";

describe("connection strings", () => {
  test.each([
    `postgresql://me@shop:${encodeURIComponent(PASSWORD)}@db.example:6432/Shop`,
    `jdbc:postgresql://db.example:6432/Shop?user=me%40shop&password=${encodeURIComponent(PASSWORD)}`,
    `host=db.example port = 6432 dbname=Shop user=me@shop password='${PASSWORD}'`,
    `Host=db.example:6432;Database=Shop;Username=me@shop;Password="a;b""c}=d";Maximum Pool Size=9;`,
  ])("%s", (text) => {
    expect(parseAddress(text, {})).toMatchObject({
      host: "db.example",
      port: 6432,
      database: "Shop",
      user: "me@shop",
      password: PASSWORD,
      sslMode: "verify-full",
    });
  });

  test("a variable is quoted as each form needs", () => {
    const env = { PW: `a b;'c\\"` };
    for (const text of [
      "password=${PW} host=h",
      "host=h password=${PW}",
      "Host=h;Password=${PW}",
      "postgres://u:${PW}@h",
    ])
      expect(parseAddress(expandEnvironment(text, env), {})).toMatchObject({ host: "h", password: env.PW });
  });

  test("the PG variables fill what the string leaves out", () => {
    const env = { PGHOST: "::1", PGUSER: "u", PGPASSWORD: "p", PGDATABASE: "other" };
    expect(parseAddress("postgres:///shop", env)).toMatchObject({
      host: "::1",
      user: "u",
      password: "p",
      database: "shop",
      sslMode: "allow",
    });
  });

  test("Azure's certificate is checked even under Require, and no password means Entra ID", () => {
    expect(parseAddress(`Server=${AZURE};User Id=u;Ssl Mode=Require;`, {})).toMatchObject({
      sslMode: "verify-full",
      entra: true,
    });
    expect(() => parseAddress(`host=${AZURE} user=u sslmode=disable`, {})).toThrow(/token/);
  });

  test.each([
    "postgres://u:sec/ret@h/d",
    "postgres://u:sec?ret@h/d",
    "postgres://u:12/secret@h/d",
    "host=h password='secret",
    "Host=h;Password=sec;ret",
  ])("%s is refused without being quoted", (text) => {
    expect(() => parseAddress(text, {})).toThrow(/^(?!.*sec)The PostgreSQL connection string/);
  });

  test("a token is renewed when it is about to expire", async () => {
    const lifetimes = [60_000, 3_600_000];
    const credential = {
      getToken: async (scope: unknown) => ({
        token: `${lifetimes.length} ${scope}`,
        expiresOnTimestamp: Date.now() + lifetimes.shift()!,
      }),
    };
    const password = entraPassword(parseAddress(`host=${AZURE} user=u`, {}), { credential });
    expect([await password(), await password(), await password()]).toEqual(
      [2, 1, 1].map((n) => `${n} https://ossrdbms-aad.database.windows.net/.default`),
    );
  });
});

const { cert, key } = selfSignedCertificate();

describeWithPostgres(
  "a server that takes only TLS",
  (cluster) => {
    let roles = 0;
    async function setUp() {
      const { path, folder } = await bacpacOf({ name: "T", columns: { N: "int" }, rows: [[1]] });
      const user = `me${++roles}@shop`;
      const to = between(
        path,
        cluster(),
        `CREATE ROLE "${user}" LOGIN PASSWORD '${PASSWORD}'; ALTER DATABASE :DBNAME OWNER TO "${user}"`,
      );
      const root = join(folder, "root.pem");
      writeFileSync(root, cert);
      const keywords = `host=127.0.0.1 port=${cluster().port} dbname=${to.name} user=${user}`;
      const load = (connection: string, options = {}) =>
        to.migrate({ target: { connection }, write: "replace" }, options);
      return { ...to, user, root, keywords, load };
    }

    test("is reached in every form, by an owner who is no superuser", async () => {
      const { load, keywords, root, name, user, urlFor, verify } = await setUp();
      const url = urlFor(`${user}:${encodeURIComponent(PASSWORD)}`);
      for (const connection of [
        url,
        `${keywords} password='${PASSWORD}' sslmode=verify-full sslrootcert='${root}'`,
        `Server=127.0.0.1;Port=${cluster().port};Database=${name};User Id=${user};Password="a;b""c}=d"`,
      ])
        expect((await load(connection)).ok).toBe(true);
      expect((await verify({ target: { connection: url } })).ok).toBe(true);
    });

    test("takes a token as the password", async () => {
      const { load, keywords } = await setUp();
      const credential = { getToken: async () => ({ token: PASSWORD, expiresOnTimestamp: 0 }) };
      expect((await load(`${keywords} authentication=entra`, { credential })).ok).toBe(true);
    });

    test.each([
      [`password='${PASSWORD}' sslmode=disable`, /only TLS/],
      [`password='${PASSWORD}' sslmode=verify-full`, /not trusted.*sslrootcert/s],
      ["password=wrong-one", /password authentication failed/],
      [`password='${PASSWORD}' dbname=absent`, /CREATE DATABASE/],
    ])("explains %s", async (settings, explanation) => {
      const { load, keywords } = await setUp();
      const { message, hint } = await load(`${keywords} ${settings}`).catch((error) => error);
      expect(`${message} ${hint}`).toMatch(explanation);
      expect(`${message} ${hint}`).not.toMatch(/wrong-one|c}=d/);
    });
  },
  () => ({
    settings: ["ssl=on"],
    files: {
      "server.crt": cert,
      "server.key": key,
      "pg_hba.conf": "hostssl all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256",
    },
  }),
);

describeWithPostgres("a server that limits time", (cluster) => {
  test("does not end a chunk for that, where it can limit whole transactions too", async () => {
    const { path } = await bacpacOf({ name: "T", columns: { N: "int" }, rows: [[1]] });
    const to = between(
      path,
      cluster(),
      `SELECT format('ALTER DATABASE %I SET %I = 3600000', current_database(), name) FROM pg_settings
         WHERE name IN ('statement_timeout', 'transaction_timeout') \\gexec
       CREATE TABLE t (n int, limits text DEFAULT current_setting('statement_timeout') || coalesce(current_setting('transaction_timeout', true), '0'))`,
    );
    await to.migrate();
    expect(to.sql("SELECT limits FROM t")).toBe("00");
  });
});
