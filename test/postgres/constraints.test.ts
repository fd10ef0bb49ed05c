import { expect, test } from "vitest";
import { describeWithPostgres } from "./cluster.ts";
import { fromServer } from "./harness.ts";

describeWithPostgres("constraints that could be lost", (cluster) => {
  test("a check keeps its meaning under the name of a tinyint's own check", async () => {
    const { migrate, sql } = await fromServer(
      cluster(),
      `CREATE TABLE dbo.Job (Id int PRIMARY KEY, State tinyint CONSTRAINT job_state_check CHECK (State < 9),
        CONSTRAINT state_is_tinyint CHECK (State <> 5))`,
    );
    await migrate();
    sql("INSERT INTO job VALUES (1, 8)");
    for (const state of [9, 5, -1]) expect(() => sql(`INSERT INTO job VALUES (2, ${state})`)).toThrow("violates check");
  });

  test("without a key, a row that breaks a check is rejected also where the table has rows", async () => {
    const { migrate, sql } = await fromServer(
      cluster(),
      "CREATE TABLE dbo.T (n int); INSERT dbo.T VALUES (1), (2), (-1), (NULL)",
    );
    sql("CREATE TABLE t (n int NOT NULL CHECK (n > 0), own int DEFAULT 5 CHECK (own > n)); INSERT INTO t VALUES (1)");
    expect((await migrate({ write: "mirror" })).tables).toMatchObject([{ rejected: 2 }]);
    expect(sql("SELECT n FROM t ORDER BY n")).toBe("1\n2");
  });

  test("a trigger that fails the run is traced to its table", async () => {
    const { migrate, sql } = await fromServer(cluster(), "CREATE TABLE dbo.T (n int); INSERT dbo.T VALUES (1)");
    sql(`CREATE TABLE t (n int);
      CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM gone; RETURN NEW; END';
      CREATE TRIGGER audit BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION audit()`);
    await expect(migrate({ write: "insert" })).rejects.toThrow(/^Cannot load public.t\. .*"gone" does not exist/);
  });

  test("only a filter on its parent excuses a foreign key that does not hold", async () => {
    const { migrate } = await fromServer(
      cluster(),
      `CREATE TABLE dbo.Land (Id int PRIMARY KEY); INSERT dbo.Land VALUES (1), (2);
       CREATE TABLE dbo.Town (Id int PRIMARY KEY, Land int REFERENCES dbo.Land); INSERT dbo.Town VALUES (1, 2)`,
    );
    expect(await migrate({ tables: [{ table: "Land", filter: "Id = 1" }, { table: "Town" }] })).toMatchObject({
      ok: true,
    });
    const townAlone = await migrate({ write: "replace", tables: [{ table: "Town", name: "town2", filter: "Id > 0" }] });
    expect(townAlone).toMatchObject({
      ok: false,
      findings: expect.arrayContaining([expect.objectContaining({ code: "not-valid" })]),
    });
  });

  test("a key that comes to ignore trailing spaces keeps its length limit", async () => {
    const { migrate, sql } = await fromServer(
      cluster(),
      `CREATE TABLE dbo.Land (Code varchar(3) PRIMARY KEY); INSERT dbo.Land VALUES ('de');
       CREATE TABLE dbo.Town (Id int PRIMARY KEY, Land varchar(3) REFERENCES dbo.Land); INSERT dbo.Town VALUES (1, 'de ')`,
    );
    await migrate();
    expect(sql("SELECT octet_length(land) FROM town JOIN land ON code = town.land")).toBe("3");
    sql("INSERT INTO land VALUES ('usa')");
    expect(() => sql("INSERT INTO land VALUES ('four')")).toThrow("violates check");
  });
});
