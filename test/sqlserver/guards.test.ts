import { expect, test } from "vitest";
import type { SourceSettings } from "../../src/model/plan.js";
import { everything, open, standIn } from "./harness.js";

const MASKED = [
  `CREATE TABLE dbo.Person (Id int PRIMARY KEY, Email varchar(50) MASKED WITH (FUNCTION = 'email()'), Shout AS UPPER(Email))`,
  "CREATE TABLE dbo.Plain (Id int PRIMARY KEY, Email varchar(50))",
  "CREATE VIEW dbo.Contacts AS SELECT * FROM dbo.Person",
  "CREATE VIEW dbo.Mailing AS SELECT LOWER(Email) AS Address FROM dbo.Contacts",
];
const SECURED = [
  "CREATE TABLE dbo.Sale (Id int PRIMARY KEY, Tenant int)",
  "CREATE FUNCTION dbo.Own (@tenant int) RETURNS TABLE WITH SCHEMABINDING AS RETURN SELECT 1 AS allowed WHERE @tenant = 1",
  "CREATE SECURITY POLICY dbo.Tenants ADD FILTER PREDICATE dbo.Own(Tenant) ON dbo.Sale WITH (STATE = ON)",
];

async function checker(options: Parameters<typeof standIn>[0], accept?: SourceSettings["accept"]) {
  const server = await standIn(options);
  const source = await open(server.connectionString, { accept });
  const { tables } = await source.catalog();
  async function check(nameOrQuery: string, more = {}) {
    const table = tables.find(({ name }) => name === nameOrQuery) ?? (await source.describeQuery!("q", nameOrQuery));
    return source.check([everything(table, more)]);
  }
  return { server, tables, check };
}

const blocked = (code: string, remedy: string, message = "") => ({
  severity: "blocking",
  code,
  message: expect.stringContaining(message),
  remedy: expect.stringContaining(remedy),
});

test.each([13, 16])("on version %i a masked column blocks whatever reads it, and nothing else", async (version) => {
  const { check, server } = await checker({ version, sql: MASKED, denied: ["UNMASK"] });
  const masked = [blocked("masked-columns", "GRANT UNMASK TO", "Email")];
  expect(await check("Person")).toMatchObject(masked);
  expect(await check("Person", { columns: ["Id", "Shout"] })).toMatchObject(masked);
  expect(await check("Mailing")).toMatchObject(masked);
  expect(await check("SELECT [email] + '' AS a FROM [dbo].[PERSON]")).toMatchObject(masked);
  expect(await check("Person", { columns: ["Id"] })).toEqual([]);
  expect(await check("SELECT Id, COUNT(*) AS n FROM Person GROUP BY Id")).toEqual([]);
  expect(await check("Plain")).toEqual([]);
  await server.execute("GRANT UNMASK TO sa");
  expect(await check("Person")).toEqual([]);
});

test("a masked key gives no bounds, which would be out of order", async () => {
  const sql = [
    "CREATE TABLE dbo.Visit (Name varchar(9) MASKED WITH (FUNCTION = 'default()'), N int, PRIMARY KEY (Name, N))",
    "INSERT INTO dbo.Visit VALUES ('a', 1), ('a', 9), ('b', 2), ('b', 3)",
  ];
  const source = await open((await standIn({ sql, denied: ["UNMASK"] })).connectionString);
  expect(await source.split(everything((await source.catalog()).tables[0]), 1)).toMatchObject([{ bounds: null }]);
});

test("row-level security blocks while its policy is on", async () => {
  const { check, server } = await checker({ sql: SECURED });
  const secured = [blocked("row-level-security", '"row-level-security" to source.accept', "Tenants")];
  expect(await check("Sale")).toMatchObject(secured);
  expect(await check("SELECT COUNT(*) AS n FROM Sale")).toMatchObject(secured);
  await server.execute("ALTER SECURITY POLICY dbo.Tenants WITH (STATE = OFF)");
  expect(await check("Sale")).toEqual([]);
});

test("an encrypted column blocks, and is listed as the bytes that it gives", async () => {
  const encrypted =
    "ENCRYPTED WITH (COLUMN_ENCRYPTION_KEY = k, ENCRYPTION_TYPE = RANDOMIZED, ALGORITHM = 'AEAD_AES_256_CBC_HMAC_SHA_256')";
  const { check, tables } = await checker({
    sql: `CREATE TABLE dbo.Card (Id int PRIMARY KEY, Number char(16) ${encrypted})`,
  });
  expect(await check("Card")).toMatchObject([blocked("encrypted-columns", "encrypted-columns", "Number")]);
  expect(tables[0].columns[1].type).toEqual({ name: "varbinary", length: "max" });
});

test("what the plan accepts is a warning, and the rest still blocks", async () => {
  const { check } = await checker({ sql: [...MASKED, ...SECURED], denied: ["UNMASK"] }, ["masked-columns"]);
  expect(await check("SELECT Email, Tenant FROM Person CROSS JOIN Sale")).toMatchObject([
    { severity: "warning", code: "masked-columns" },
    { severity: "blocking", code: "row-level-security" },
  ]);
});

test("a login that cannot see policies is stopped, unless the server is too old to have any", async () => {
  const hidden = { severity: "warning", code: "view-definition" };
  const recent = await checker({ sql: SECURED, denied: ["VIEW DEFINITION"] });
  expect(await recent.check("Sale")).toMatchObject([
    hidden,
    blocked("row-level-security", "GRANT VIEW DEFINITION TO", "cannot see"),
  ]);
  const old = await checker({ version: 11, sql: SECURED[0], denied: ["VIEW DEFINITION"] });
  expect(await old.check("Sale")).toMatchObject([hidden]);
});

test("Azure SQL is checked although it calls itself version 12", async () => {
  const server = await standIn({ version: 12, engineEdition: 5 });
  await (await open(server.connectionString)).check([]);
  expect(server.statements.join()).toContain("sys.security_policies");
});

test("a guard whose query is refused does not pass", async () => {
  const { check, server } = await checker({ sql: MASKED });
  server.injectFault({ when: "sys.masked_columns", error: 229, times: Infinity });
  expect(await check("Plain")).toMatchObject([blocked("masked-columns", "source.accept", "cannot see")]);
});

test("a missing SELECT names its GRANT", async () => {
  const { check, server } = await checker({ sql: MASKED });
  await server.execute("DENY SELECT ON dbo.Plain TO sa");
  expect(await check("Plain")).toMatchObject([blocked("missing-select", "GRANT SELECT ON [dbo].[Plain] TO", "denied")]);
});
