// Saves what a release leaves behind, for released.test.ts: npx tsx test/formats/record.ts <its checkout> <its version>
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { startCluster } from "../postgres/cluster.ts";
import { EARLIER_CHANGE, filesIn, keyBy, type Sample, scene, type TargetKind } from "./scenes.ts";

const [checkout, version] = process.argv.slice(2);
const load = (path: string) => import(pathToFileURL(resolve(checkout, "src", path)).href);
const release = await load("index.js");
const { runKey } = await load("stages/run-identity.js");
const { planText } = await load("cli/plan-file.js");
const samples = join(import.meta.dirname, "samples", version);
mkdirSync(samples, { recursive: true });
const cluster = await startCluster();

type Scene = Awaited<ReturnType<typeof scene>>;
const replaced = (text: string, pairs: Record<string, string>) =>
  Object.entries(pairs).reduce((result, [name, value]) => result.replaceAll(value, name), text);

async function record(name: string, target: TargetKind, play: (scene: Scene) => Promise<unknown>) {
  const s = await scene(realpathSync(mkdtempSync(join(tmpdir(), "rowferry-sample-"))), target, cluster);
  try {
    await play(s);
    const [run] = await release.status(s.options.stateFolder);
    const [realKey] = readdirSync(join(s.options.stateFolder, "runs"));
    assert.equal(await keyBy(runKey, s.plan, target, run.source, run.target), realKey);
    const neutral = (text: string) =>
      replaced(text, { "{source}": run.source, "{target}": run.target, "{key}": realKey, "{root}": s.root });
    const paths = filesIn(s.root).filter((path) => !path.endsWith(".log"));
    const dump = () =>
      execFileSync("pg_dump", ["--inserts", "--no-owner", "--no-comments", s.postgres!.url], {
        encoding: "utf8",
      }).replace(/^(--.*|\\.*|SET transaction_timeout.*)?\n/gm, "");
    const sample: Sample = {
      target,
      identities: {
        source: replaced(run.source, s.particulars.source),
        target: replaced(run.target, s.particulars.target),
      },
      key: await keyBy(runKey, s.plan, target, "{source}", "{target}"),
      runId: run.runId,
      done: run.tables.reduce((sum: number, { resumed }: any) => sum + resumed, 0),
      files: Object.fromEntries(
        paths.map((path) => [neutral(path), neutral(readFileSync(join(s.root, path), "utf8"))]),
      ),
      documents:
        s.cosmos && Object.fromEntries(["Customer", "Sale"].map((each) => [each, s.cosmos!.documents("shop", each)])),
      dump: s.postgres && neutral(dump()),
    };
    console.log(name, run.state, sample.done);
    writeFileSync(join(samples, `${name}.json`), `${JSON.stringify(sample, null, 2)}\n`);
  } finally {
    await s.close();
    rmSync(s.root, { recursive: true });
  }
}

/** Stops the load once a chunk is saved. A single connection and a low rate keep the other back. */
async function interrupt({ plan, options }: Scene) {
  const controller = new AbortController();
  const source = { ...plan.source, maxConnections: 1, maxMegabytesPerSecond: 0.00002 };
  const stopped = assert.rejects(release.migrate({ ...plan, source }, { ...options, signal: controller.signal }), {
    code: "cancelled",
  });
  while (!(await release.status(options.stateFolder))[0]?.tables.some(({ read }: any) => read > 0)) await sleep(20);
  controller.abort();
  await stopped;
}

async function follow({ plan, options, sql }: Scene) {
  await release.sync(plan, { ...options, once: true });
  await sql.execute(EARLIER_CHANGE);
  await release.sync(plan, { ...options, once: true });
}

const cutOver = (until?: string) => async (s: Scene) => {
  await follow(s);
  const confirm = async ({ kind }: any) => kind !== until;
  await release.cutover(s.plan, { ...s.options, quietSeconds: 0.05, waitSeconds: 0, confirm });
};

try {
  for (const target of ["folder", "cosmos", "postgres"] as const)
    await record(`unfinished-${target}`, target, interrupt);
  await record("finished", "folder", ({ plan, options }) => release.migrate(plan, options));
  await record("assessed", "folder", async (s) => {
    const { plan } = await release.assess(s.plan, s.options);
    writeFileSync(join(s.root, "plan.json"), planText(plan));
    s.plan = plan;
    await release.migrate(plan, s.options);
  });
  await record("sync", "folder", follow);
  await record("cutover-waiting", "folder", cutOver("pause"));
  await record("cutover-switched", "folder", async (s) => {
    await cutOver()(s);

    await release.confirmItem("alerts", { ...s.options, by: "The operator" });
  });
} finally {
  cluster.stop();
}
