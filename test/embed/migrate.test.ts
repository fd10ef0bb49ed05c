import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { RunEvent } from "../../src/model/events.js";
import type { Plan } from "../../src/model/plan.js";
import { migrate } from "../../src/stages/load/migrate.js";
import { readFolder } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { bacpacOf, serve } from "./harness.js";
import { shop } from "./shop.js";

function load(connection: string) {
  const folder = scratchFolder();
  const out = join(folder, "out/");
  const plan = {
    source: { connection },
    target: { connection: out },
    tables: [{ table: "Orders", embed: [{ table: "Line" }] }],
  };
  return { out, start: (options = {}) => migrate(plan, { stateFolder: join(folder, "state"), ...options }) };
}

test("a load from a bacpac and one from a server write the same documents and report the same orphans", async () => {
  const bacpac = await bacpacOf(shop);
  const loads = [load(bacpac), load((await serve({ bacpac })).connectionString)];
  const orphans = [];
  for (const { start } of loads) orphans.push((await start()).findings.filter(({ code }) => code === "orphan-rows"));
  expect(orphans[0]).toHaveLength(1);
  expect(orphans[1]).toEqual(orphans[0]);
  expect(readFolder(loads[0].out).Orders).toHaveLength(5);
  expect(readFolder(loads[1].out)).toEqual(readFolder(loads[0].out));
});

test("orphans make a load incomplete, also when it is reported again, unless they are accepted or copied", async () => {
  const [connection, folder] = [await bacpacOf(shop), scratchFolder()];
  const orders = { table: "Orders", embed: [{ table: "Line" }] };
  const start = (tables: Plan["tables"], accept?: ["orphan-rows"]) =>
    migrate(
      { source: { connection, accept }, target: { connection: join(folder, `out${tables!.length}`) }, tables },
      { stateFolder: join(folder, "state") },
    );
  for (const alreadyDone of [false, true])
    expect(await start([orders])).toMatchObject({ ok: false, orphaned: ["dbo.Line"], alreadyDone });
  expect((await start([orders], ["orphan-rows"])).ok).toBe(true);
  expect((await start([orders, { table: "Line" }])).ok).toBe(true);
});

test("a masked column in an embedded table refuses the load", async () => {
  const server = await serve({
    denied: ["UNMASK"],
    sql: `CREATE TABLE Orders (No int PRIMARY KEY);
      CREATE TABLE Line (No int PRIMARY KEY, OrderNo int REFERENCES Orders (No), Card varchar(20) MASKED WITH (FUNCTION = 'default()'))`,
  });
  await expect(load(server.connectionString).start()).rejects.toMatchObject({
    code: "refused",
    message: expect.stringContaining("Card"),
  });
});

test("a restart reports the orphans of a join that it does not repeat", async () => {
  const { out, start } = load(await bacpacOf(shop));
  // A folder in place of the output file makes the run fail at its very end.
  const obstacle = join(out, "Orders.jsonl");
  const onEvent = (event: RunEvent) => event.type === "finding" && mkdirSync(obstacle, { recursive: true });
  await expect(start({ onEvent })).rejects.toMatchObject({ code: "disk" });
  rmSync(obstacle, { recursive: true });
  const messages: string[] = [];
  const { findings } = await start({
    onEvent: (event: RunEvent) => event.type === "notice" && messages.push(event.message),
  });
  expect(messages).toContainEqual(expect.stringMatching(/^Going on with run/));
  expect(findings.map(({ code }) => code)).toEqual(["orphan-rows"]);
});
