import { randomUUID } from "node:crypto";
import pg from "pg";
import { expect, test } from "vitest";
import { RANGE_HEADER, SESSION_HEADER, Sessions } from "../../src/connectors/cosmos/gateway/sessions.js";
import { isTransientCode } from "../../src/connectors/mongodb/database.js";
import { explain } from "../../src/connectors/postgres/failures.js";
import { ServerError, statementFailure } from "../../src/connectors/sqlserver/failures.js";
import { open, serve } from "../places/support.js";

// From the list of Entity Framework Core.
test.each([952, 988, 3947, 3948, 3960, 40642, 41302, 49802])("SQL Server's error %i is retried", (number) =>
  expect(statementFailure(new ServerError(number, "Busy"), "T").transient).toBe(true),
);

// From the driver's own lists.
test.each([133, 134, 13388])("MongoDB's error %i is retried", (code) => expect(isTransientCode(code)).toBe(true));

test.each([
  [{ code: "08P01", message: "server conn crashed?" }, true],
  [{ code: "08P01", message: "insufficient data left in message", routine: "pq_copymsgbytes" }, false],
  [{ code: "72000", message: "snapshot too old", routine: "TestForOldSnapshot_impl" }, true],
])("PostgreSQL's %j is retried: %s", (fields, transient) => {
  const error = Object.assign(new pg.DatabaseError(fields.message, 0, "error"), fields);
  expect(explain(error, "postgres://db", true).transient).toBe(transient);
});

test("a partition of Cosmos DB is read with its own session token, or its parents', and no other", () => {
  const [sessions, container] = [new Sessions(), "/dbs/d/colls/c"];
  const request = (range: string) => ({
    method: "POST",
    path: `${container}/docs`,
    headers: { [RANGE_HEADER]: range },
  });
  sessions.note(request("0"), { headers: { [SESSION_HEADER]: "0:1#5,1:1#7" } } as any);
  sessions.noteParents(container, new Map(Object.entries({ 1: [], 2: ["0"], 4: [] })));
  expect(["1", "2", "4"].map((range) => sessions.tokenFor(request(range)))).toEqual(["1:1#7", "0:1#5", ""]);
});

test("S3 is asked again once the SDK has learnt that this machine's clock is wrong", async () => {
  const now = new Date(Date.now() + 3_600_000);
  const origin = await serve(({ headers }, answer) => {
    const signedAt = Date.parse(String(headers["x-amz-date"]).replace(/(....)(..)(..T..)(..)(..)/, "$1-$2-$3:$4:$5"));
    const status = Math.abs(signedAt - now.getTime()) < 900_000 ? 200 : 403;
    answer.writeHead(status, { date: now.toUTCString(), etag: '"a"', "content-length": 2 }).end();
  });
  const env = { AWS_ENDPOINT_URL: origin, AWS_ACCESS_KEY_ID: "A", AWS_SECRET_ACCESS_KEY: randomUUID() };
  expect((await (await open("s3://exports/a.json", "source", { env })).file()).size).toBe(2);
});
