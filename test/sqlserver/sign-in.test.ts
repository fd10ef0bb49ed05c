import { createSocket } from "node:dgram";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Identity } from "../../src/connectors/entra.js";
import { type EntraSignIn, parseConnectionString } from "../../src/connectors/sqlserver/connection-string.js";
import { createCredential } from "../../src/connectors/sqlserver/entra.js";
import { scratchFolder } from "../support/scratch.js";
import { sqlServer } from "../support/standins.js";
import { context, failureOf, open, standIn } from "./harness.js";

const containing = (text: string) => expect.stringContaining(text);

test("every form reaches the port that it names, with the password whole", async () => {
  const { port, logins } = await standIn({ password: 'a;b"c}=d', database: "Shop" });
  const forms = [
    `Server=127.0.0.1\\SALES,${port};Database=shop;User ID=sa;Password="a;b""c}=d";Encrypt=False`,
    `Data Source=127.0.0.1,${port}\\SALES;UID=sa;PWD='a;b"c}=d';Encrypt=no;ApplicationIntent=ReadOnly`,
    `jdbc:sqlserver://127.0.0.1:${port};databaseName=Shop;user=sa;password={a;b"c}}=d};trustServerCertificate=true`,
    `mssql://sa:a%3Bb%22c%7D%3Dd@127.0.0.1:${port}/Shop?encrypt=false`,
  ];
  for (const form of forms) expect((await open(form)).identity).toBe(`Server=localhost,${port};Database=Shop`);
  expect(logins.map(({ readOnly }) => readOnly)).toEqual([false, true, false, false]);
  expect(logins[0]).toMatchObject({ application: "rowferry", encrypted: true });
});

test("a named instance is looked up", async () => {
  const { port, connectionString } = await standIn();
  const browser = createSocket("udp4", (_, from) =>
    browser.send(`\x05\0\0ServerName;DB;InstanceName;SALES;IsClustered;No;tcp;${port};;`, from.port, from.address),
  );
  await once(browser.bind(1434, "127.0.0.1"), "listening");
  onTestFinished(() => void browser.close());
  expect((await open(`${connectionString};Server=127.0.0.1\\sales`)).identity).toContain("localhost\\sales");
  expect(await failureOf(open(`${connectionString};Server=127.0.0.1\\HR`))).toMatchObject({
    hint: containing("SQL Server Browser"),
  });
});

test.each([
  ["password", 'Password="zq1;zq2"', "Login failed", "Check the user, password"],
  ["database", "Database=Shpo", "Shpo", "Check the Database"],
  ["Windows account", "User ID=CORP\\ann;Password=zq1", "refused the sign-in", "Windows account"],
  ["certificate", "Encrypt=True", "not trusted", "TrustServerCertificate=True"],
  ["certificate under TDS 8", "Encrypt=Strict;TrustServerCertificate=True", "not trusted", "always checks it"],
])("a wrong %s fails at once, with the next step and no secret", async (_, setting, message, hint) => {
  const server = await standIn();
  const failure = await failureOf(open(`${server.connectionString};${setting}`));
  expect(failure).toMatchObject({
    code: "source",
    transient: false,
    message: containing(message),
    hint: containing(hint),
  });
  expect(inspect(failure)).not.toMatch(new RegExp(`zq\\d|${server.password}`));
  expect(server.counters.connections).toBe(1);
});

test("a host that stays silent is not tried again, and one that hangs up only for a few seconds", async () => {
  for (const hangUp of [false, true]) {
    let connections = 0;
    const listener = createServer((socket) => {
      connections++;
      socket.on("error", () => undefined).resume();
      if (hangUp) socket.destroy();
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void listener.close());
    const server = `127.0.0.1,${(listener.address() as AddressInfo).port}`;
    const failure = await failureOf(open(`Server=${server};UID=u;PWD=p;Connect Timeout=1`));
    expect(failure).toMatchObject({ message: containing(server), hint: containing("host and port") });
    expect(connections).toBe(hangUp ? 4 : 1);
  }
});

test("Azure's firewall is named, and a database that is waking is waited for", async () => {
  const server = await standIn();
  server.failLogins(40615, 1, "Client with IP address '192.0.2.1' is not allowed to access the server.");
  expect(await failureOf(open(server.connectionString))).toMatchObject({
    message: containing("192.0.2.1"),
    hint: containing("Networking"),
  });
  server.failLogins(40613, 2);
  await open(server.connectionString);
  expect(server.logins).toHaveLength(4);
});

test("no password goes to a server without TLS unless the string allows it", async () => {
  const { connectionString, logins } = await standIn({ tls: false });
  const failure = await failureOf(open(`${connectionString};Encrypt=True;TrustServerCertificate=True`));
  expect(failure).toMatchObject({
    message: containing("does not offer encryption"),
    hint: containing("Encrypt=False"),
  });
  expect(logins).toEqual([]);
  await open(connectionString);
  expect(logins).toMatchObject([{ encrypted: false }]);
});

test.each(["True", "Strict"])(
  "with Encrypt=%s the certificate is checked against the file and the name given",
  async (encrypt) => {
    const { connectionString, certificate, logins } = await standIn();
    const file = join(scratchFolder(), "server.pem");
    writeFileSync(file, certificate!);
    const checked = `${connectionString};Encrypt=${encrypt};ServerCertificate=${file};HostNameInCertificate=`;
    expect((await failureOf(open(`${checked}other.example`))).message).toContain("not trusted");
    await open(`${checked}localhost`);
    await open(checked);
    expect(logins).toMatchObject([{ encrypted: true }, { encrypted: true }]);
  },
);

test.each([
  ["that lasts serves all connections", 3_600_000, 1],
  ["about to expire is renewed", 1000, 2],
])("an Entra ID token %s", async (_, lifetime, requests) => {
  const server = await standIn({ accessToken: "token", tls: true });
  const getToken = vi.fn(async () => ({ token: "token", expiresOnTimestamp: Date.now() + lifetime }));
  const source = await open(
    `${server.connectionString};Authentication=Active Directory Interactive`,
    { maxConnections: 2 },
    { credential: { getToken } },
  );
  await Promise.all([source.catalog(), source.changes!.schemaMark()]);
  expect(server.logins).toMatchObject([{ token: "token" }, { token: "token" }]);
  expect(getToken.mock.calls).toEqual(Array(requests).fill(["https://database.windows.net/.default"]));
});

test("an Entra ID token that worked and is then refused is renewed", async () => {
  const options = { sql: "", accessToken: "first", tls: true };
  const server = await sqlServer(options);
  const tokens = ["first", "second"];
  const getToken = async () => ({ token: tokens.shift()!, expiresOnTimestamp: Date.now() + 3_600_000 });
  const source = await open(
    `${server.connectionString};Authentication=Active Directory Default`,
    {},
    { credential: { getToken } },
  );
  options.accessToken = "second";
  server.cutConnections();
  await source.catalog();
  expect(server.logins.at(-1)).toMatchObject({ token: "second" });
});

test("a login that is stopped leaves no timer to keep the process alive", async () => {
  const stop = new AbortController();
  const listener = createServer((socket) => socket.on("error", () => undefined).once("data", () => stop.abort()));
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const [set, clear] = [vi.spyOn(globalThis, "setTimeout"), vi.spyOn(globalThis, "clearTimeout")];
  onTestFinished(() => (listener.close(), void vi.restoreAllMocks()));
  const address = `Server=127.0.0.1,${(listener.address() as AddressInfo).port};UID=u;PWD=p;Connect Timeout=77`;
  expect(await failureOf(open(address, {}, { signal: stop.signal }))).toMatchObject({ code: "cancelled" });
  const timer = set.mock.results[set.mock.calls.findIndex(([, delay]) => delay === 77_000)].value;
  await vi.waitFor(() => expect(clear.mock.calls.some(([each]) => each === timer)).toBe(true));
});

test("a sign-in that waits for a person can be stopped", async () => {
  const { connectionString } = await standIn();
  const stop = new AbortController();
  const credential = { getToken: () => new Promise<never>(() => setImmediate(() => stop.abort())) };
  const opening = open(
    `${connectionString};Authentication=ActiveDirectoryInteractive`,
    {},
    { credential, signal: stop.signal },
  );
  expect(await failureOf(opening)).toMatchObject({ code: "cancelled" });
});

test("a failed Entra ID sign-in does not repeat the secret", async () => {
  const { connectionString } = await standIn();
  const credential = { getToken: () => Promise.reject(new Error("the secret zq1 is wrong\nand more")) };
  const failure = await failureOf(
    open(`${connectionString};Authentication=ActiveDirectoryServicePrincipal;Password=zq1`, {}, { credential }),
  );
  expect(failure.message).toBe("Could not get an Entra ID token for SQL Server: the secret *** is wrong");
});

test("each kind of Entra ID sign-in gets its credential", async () => {
  // Stand-ins for the classes, so that nothing can ask a real authority.
  const named = (kind: string) =>
    class {
      constructor(...settings: unknown[]) {
        Object.assign(this, { kind, settings });
      }
    };
  const kinds = ["DefaultAzure", "ManagedIdentity", "ClientSecret", "InteractiveBrowser"];
  const identity = Object.fromEntries(kinds.map((kind) => [`${kind}Credential`, named(kind)])) as Identity;
  const create = async (text: string) =>
    createCredential(
      identity,
      parseConnectionString(`Server=db1;Authentication=Active Directory ${text}`).signIn as EntraSignIn,
      context(),
    );
  expect(await create("Default")).toMatchObject({ kind: "DefaultAzure" });
  expect(await create("Managed Identity;User ID=c")).toMatchObject({
    kind: "ManagedIdentity",
    settings: [{ clientId: "c" }],
  });
  expect(await create("Interactive;User ID=ann")).toMatchObject({
    kind: "InteractiveBrowser",
    settings: [{ loginHint: "ann" }],
  });
  expect(await create("Service Principal;User ID=c@t;Password=s")).toMatchObject({
    kind: "ClientSecret",
    settings: ["t", "c", "s"],
  });
  expect(await failureOf(create("Service Principal;User ID=c;Password=s"))).toMatchObject({
    hint: containing("Tenant ID"),
  });
});
