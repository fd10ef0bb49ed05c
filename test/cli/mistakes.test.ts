import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { planFromFlags } from "../../src/cli/plan-from-flags.js";
import { holderOf } from "../../src/runtime/lock.js";
import { reportFindings } from "../../src/stages/findings.js";
import { startSqlServer } from "../standins/sqlserver/index.js";
import { rowferry } from "../support/cli.js";
import { bacpacOf } from "../support/database.js";
import { scratchFolder } from "../support/scratch.js";

const table = { name: "T", columns: { N: "int" }, primaryKey: ["N"], rows: [[1]] };
const hinting = (text: string) => ({ code: "usage", hint: expect.stringContaining(text) });

test("a state folder that is also the user's keeps the user's files", async () => {
  const database = await bacpacOf(table);
  const notes = join(database.folder, "scratch", "notes.txt");
  mkdirSync(join(notes, ".."));
  writeFileSync(notes, "mine");
  await database.migrate({}, { stateFolder: database.folder });
  expect(readFileSync(notes, "utf8")).toBe("mine");
});

test.runIf(process.platform === "linux")("a killed run that its parent has not collected holds no lock", async () => {
  const parent = spawn("sh", ["-c", "sleep 60 & echo $!; exec sleep 60"]);
  onTestFinished(() => void parent.kill());
  const pid = Number(await once(parent.stdout, "data"));
  await vi.waitFor(() => expect(readFileSync(`/proc/${parent.pid}/comm`, "utf8")).toBe("sleep\n"), 10_000);
  const folder = scratchFolder();
  writeFileSync(join(folder, `lock-${pid}-00-${encodeURIComponent(hostname())}`), "");
  expect(await holderOf(folder)).toMatchObject({ pid });
  process.kill(pid, "SIGKILL");
  await vi.waitFor(async () => expect(await holderOf(folder)).toBeUndefined(), 10_000);
});

test("a refusal names its table, once", () => {
  const findings = ["Mail is masked.", "dbo.P is hidden."].map((message) => ({
    severity: "blocking" as const,
    code: "x",
    table: "dbo.P",
    message,
  }));
  expect(() => reportFindings(findings, () => {})).toThrow("- dbo.P: Mail is masked.\n- dbo.P is hidden.");
});

test.each(["shop.bacpac", "env:SQL", "Server=db1;Password=x"])("%s is not taken for a plan file", async (file) => {
  await expect(planFromFlags(file, { to: "out/" })).rejects.toMatchObject(hinting("--from"));
});

test("an empty plan file is called empty", async () => {
  const file = join(scratchFolder(), "plan.json");
  writeFileSync(file, "\n");
  await expect(planFromFlags(file, {})).rejects.toThrow("is empty");
});

test("a backup file, and a path that Git Bash has rewritten, each get their own advice", async () => {
  const { migrate } = await bacpacOf(table);
  await expect(migrate({ source: { connection: "shop.bak" } })).rejects.toMatchObject(hinting("Restore"));
  await expect(migrate({ tables: [{ table: "T", partitionKey: "C:/Program Files/Git/N" }] })).rejects.toMatchObject(
    hinting("Git Bash"),
  );
});

test("a source that changed under the load is the last word, also when the result is reported again", async () => {
  const server = await startSqlServer({
    sql: "CREATE TABLE T (N int PRIMARY KEY, V int); INSERT T VALUES (1, 1), (2, 2)",
  });
  onTestFinished(() => server.close());
  server.injectFault({ when: /\[V\].*\[T\]/s, afterRows: 1, run: () => server.execute("UPDATE T SET V = 9") });
  const folder = scratchFolder();
  for (const start of ["2 rows written", "had finished already"]) {
    const { code, stdout, stderr } = await rowferry(folder, [
      "migrate",
      "--from",
      server.connectionString,
      "--to",
      "out/",
    ]);
    expect(code).toBe(3);
    expect(stderr).toContain("The source changed during the load (dbo.T)");
    expect(stdout).toMatch(new RegExp(`${start}.*\nThe source changed.*\n$`));
  }
});

test.each([
  [
    { source: { partitionKeyValue: "a" } },
    "source.partitionKeyValue is for Cosmos DB, and the source is a SQL Server export.",
  ],
  [{ source: { csv: { header: false } } }, "source.csv is for files"],
  [{ target: { deleteListed: true } }, "target.deleteListed is for Cosmos DB, and the target is a folder."],
  [{ target: { mongodb: { keepId: true } } }, "target.mongodb is for MongoDB"],
  [{ target: { csv: { header: false }, files: { format: "json" } } }, "is not CSV"],
] as [any, string][])(
  "another connector's setting is refused, not ignored: %j",
  async ({ source, target }, message) => {
    const { path, out, migrate } = await bacpacOf(table);
    await expect(
      migrate({ source: { connection: path, ...source }, target: { connection: out, ...target } }),
    ).rejects.toMatchObject({ code: "usage", message: expect.stringContaining(message) });
  },
);
