import { setTimeout as sleep } from "node:timers/promises";
import type { Statistics } from "../../test/standins/cosmos/index.js";
import { startRowferry } from "../../test/support/cli.js";
import { type Bench, type Case, higher, lower, type Result } from "../bench.js";
import { ordersBacpac } from "../data.js";
import { clientOf, type Method } from "../sqlserver-client.js";

const TABLE = "Sales.SalesOrderHeader";
const STEADY_SECONDS = 20;
const TICK_MS = 50;

async function writerTo(connectionString: string) {
  const client = await clientOf(connectionString);
  const change = (after: number, count: number) =>
    client.run(
      `UPDATE ${TABLE} SET CustomerID = CustomerID + 1 WHERE SalesOrderID > ${after} AND SalesOrderID <= ${after + count}`,
    );
  return { ...client, change };
}

type Writer = Awaited<ReturnType<typeof writerTo>>;

/**
 * Changes rows at `rate` for a while. Each is one write, so the target's count of writes tells when it arrived.
 * The time is from the commit, which is a little before the change is visible.
 */
async function steadily(writer: Writer, cosmos: string, rate: number, rows: number) {
  const url = new URL("/_standin/stats", /https?:[^;]+/.exec(cosmos)![0]);
  const writes = async (): Promise<number> => ((await (await fetch(url)).json()) as Statistics).operations;
  const [base, start] = [await writes(), performance.now()];
  const pending: { through: number; count: number; at: number }[] = [];
  const delays: number[] = [];
  let [changed, seconds] = [0, 0];
  while (seconds < STEADY_SECONDS && changed < rows) {
    const count = Math.min(rows - changed, Math.ceil(rate / 2), Math.ceil(rate * (seconds + TICK_MS / 1000)) - changed);
    await writer.change(changed, count);
    pending.push({ through: (changed += count), count, at: performance.now() });
    await collect();
    seconds = (performance.now() - start) / 1000;
  }
  while (pending.length > 0) await collect();
  async function collect() {
    await sleep(TICK_MS);
    const arrived = (await writes()) - base;
    while (pending[0]?.through <= arrived) {
      const { count, at } = pending.shift()!;
      for (let each = 0; each < count; each++) delays.push((performance.now() - at) / 1000);
    }
  }
  return { rate: changed / seconds, p99: delays.sort((a, b) => a - b)[Math.floor(delays.length * 0.99)] };
}

async function measure(bench: Bench, method: Method, rows: number): Promise<Result[]> {
  const sql = await bench.standIn("sqlserver", "--bacpac", await ordersBacpac(rows), "--capture-interval", "50");
  const cosmos = await bench.standIn("cosmos", "--partitions", "4");
  const writer = await writerTo(sql);
  await writer.capture(method, "Sales", "SalesOrderHeader");
  const flags = ["--from", sql, "--to", `${cosmos};Database=shop`, "--json", "--state", bench.freshName()];
  const command = (...words: string[]) => bench.node("dist/cli/main.js", [...words, ...flags], { written: rows });
  const bulk = await command("migrate");
  await writer.change(0, rows);
  // The stand-in answers once its capture job has copied that transaction.
  await sleep(200);
  await writer.run("SELECT 1");
  const catchUp = await command("sync", "--once");

  const { child, ended } = startRowferry(bench.folder, ["sync", ...flags]);
  await sleep(3000);
  // Half of the least catch-up rate that is promised.
  const wanted = rows / bulk.seconds / 6;
  const steady = await Promise.race([
    steadily(writer, cosmos, wanted, rows),
    ended.then(({ stderr }) => Promise.reject(new Error(`sync ended early:\n${stderr}`))),
  ]).finally(() => child.kill());
  writer.close();
  bench.stopServers();

  const name = `sync/${method}`;
  return [
    higher(
      `${name}/catch-up`,
      "changes/s",
      rows / catchUp.seconds,
      "a third of the bulk rate",
      rows / bulk.seconds / 3,
    ),
    higher(
      `${name}/catch-up/cpu`,
      "changes per CPU second",
      rows / catchUp.cpuSeconds,
      "a third of the bulk rate",
      rows / bulk.cpuSeconds / 3,
    ),
    lower(`${name}/catch-up/memory`, "MB", catchUp.megabytes, "the bulk load", bulk.megabytes),
    higher(`${name}/steady`, "changes/s made", steady.rate, "a sixth of the bulk rate", wanted),
    lower(`${name}/steady/p99`, "s from commit to target", steady.p99, "goal", 2),
  ];
}

/** The catch-up is of one transaction that has changed every row. */
export const run: Case = async (bench) => [
  ...(await measure(bench, "cdc", bench.rows(200_000))),
  ...(await measure(bench, "change-tracking", bench.rows(200_000))),
];
