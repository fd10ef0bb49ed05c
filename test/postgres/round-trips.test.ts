import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../faults/proxy.ts";
import { describeWithPostgres } from "./cluster.ts";
import { fromServer } from "./harness.ts";

const TABLES = 30;

describeWithPostgres("many small tables", (cluster) => {
  test("cost few round trips each, and verify does not ask about all of them for each one", async () => {
    const tables = Array.from(
      { length: TABLES },
      (_, at) =>
        `CREATE TABLE [It's\\${at}] (Id int IDENTITY PRIMARY KEY, N int DEFAULT 7 CHECK (N > 0)); INSERT [It's\\${at}] (N) VALUES (1), (2);`,
    );
    const { url, sql, server, migrate, verify } = await fromServer(cluster(), tables.join("\n"));
    let requests = 0;
    const proxy = await startProxy(cluster().port, ({ kind }) => void (kind === "request" && requests++));
    onTestFinished(proxy.close);
    const target = { connection: url.replace(`:${cluster().port}/`, `:${proxy.port}/`) };

    expect(await migrate({ target })).toMatchObject({ ok: true, tables: Array(TABLES).fill({ written: 2 }) });
    expect(requests).toBeLessThan(5 * TABLES);
    expect(server.statements.filter((text) => text.includes("FROM sys.")).length).toBeLessThan(8);

    server.statements.length = 0;
    expect(await verify()).toMatchObject({ ok: true });
    const marks = server.statements.filter((text) => text.includes("dm_db_index_usage_stats"));
    expect(marks.length).toBeGreaterThan(0);
    expect(marks.length).toBeLessThan(TABLES);
    expect(sql(`INSERT INTO "it's\\29" DEFAULT VALUES RETURNING id, n`)).toBe("3|7");
  });

  test("share a transaction for their constraints, and the one that fails is named and harms no other", async () => {
    const tables = Array.from(
      { length: 9 },
      (_, at) => `CREATE TABLE T${at} (Id int PRIMARY KEY); INSERT T${at} VALUES (${at === 4 ? -1 : 1});
        ALTER TABLE T${at} WITH NOCHECK ADD CONSTRAINT Positive${at} CHECK (Id > 0);`,
    );
    const { sql, migrate } = await fromServer(cluster(), tables.join("\n"));
    const { findings } = await migrate({ target: { maxConnections: 2 } });
    expect(findings.filter(({ code }) => code === "not-valid")).toMatchObject([{ table: "dbo.T4" }]);
    expect(sql("SELECT count(*) FROM pg_constraint WHERE conname LIKE 'positive%' AND convalidated")).toBe("8");
  });

  test("a chunk that another attempt has committed meanwhile is not loaded twice", async () => {
    const done = {
      type: "done",
      job: 0,
      slice: 0,
      tally: { read: 2, written: 2, rejected: 0, skipped: 0, dropped: 0 },
    };
    const { sql, server, migrate } = await fromServer(cluster(), "CREATE TABLE T (N int); INSERT T VALUES (1), (2)");
    const rival = `INSERT INTO t VALUES (1), (2);
      INSERT INTO rowferry.records SELECT id, '0/0', '${JSON.stringify(done)}' FROM rowferry.passes`;
    server.injectFault({ when: "FROM [dbo].[T]", run: () => void sql(rival) });
    expect(await migrate()).toMatchObject({ ok: true, tables: [{ written: 2 }] });
    expect(sql("SELECT count(*) FROM t")).toBe("2");
  });
});
