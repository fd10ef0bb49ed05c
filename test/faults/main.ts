import { fork } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import type { Played } from "./lane.ts";
import { describe, draw, type FaultName, needsOf, type Schedule, type Stage, type Trait } from "./schedule.ts";
import { INSTALLED } from "./servers.ts";
import { Totals } from "./totals.ts";

const text = { type: "string" } as const;
const { values: flags } = parseArgs({
  options: {
    ...{ seed: text, count: text, jobs: text, minutes: text, tmpfs: { type: "boolean" } },
    ...{ stage: text, source: text, target: text, fault: text, with: text },
  },
});
const [firstSeed, count] = [Number(flags.seed ?? 1), Number(flags.count ?? (flags.seed ? 1 : 100))];
// A schedule also waits: for a disk, for a server to start, and with a queue in real time.
const jobs = Math.min(count, Number(flags.jobs ?? 2 * availableParallelism()));
const fixed = {
  stage: flags.stage as Stage,
  source: flags.source,
  target: flags.target,
  faults: flags.fault?.split(",") as FaultName[],
  traits: flags.with?.split(",").filter(Boolean) as Trait[],
};

const totals = new Totals();
const began = Date.now();
let stopAt = began + Number(flags.minutes ?? Infinity) * 60_000;
process.stdout.on("error", () => (stopAt = 0));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => (stopAt = 0));

function* schedules() {
  for (let seed = firstSeed; seed < firstSeed + count && Date.now() < stopAt; seed++) {
    const schedule = draw(seed, fixed);
    const absent = needsOf(schedule).find((program) => !INSTALLED[program]);
    if (absent) totals.skip(absent);
    else yield schedule;
  }
}

function report(schedule: Schedule, played: Played) {
  const { violations, fired, story, cpuSeconds } = played;
  const failed = violations.length > 0;
  console.log(
    `${failed ? "FAILED" : "ok"} ${describe(schedule)}; ${fired.length} fired, ${cpuSeconds.toFixed(1)} CPU s`,
  );
  if (failed || count === 1) console.log([...story, ...violations].join("\n").replace(/^/gm, "  "));
  if (failed) process.exitCode = 1;
  totals.add(schedule, played);
}

/** A process with servers of its own. After a fault of the suite itself, a new one takes its place. */
async function keepLane(next: () => Schedule | void) {
  for (let schedule = next(); schedule !== undefined;) {
    const args = [...(flags.tmpfs ? ["--tmpfs"] : []), ...(jobs === 1 ? ["--save"] : [])];
    // Detached, so that after Ctrl-C it ends its schedule and stops its servers.
    const lane = fork(fileURLToPath(new URL("lane.ts", import.meta.url)), args, {
      detached: process.platform !== "win32",
    }).on("error", () => undefined);
    const exited = once(lane, "exit");
    const broken = { violations: ["the suite itself failed"], fired: [], errors: [], story: [], cpuSeconds: 0 };
    for (let works = true; works && schedule !== undefined; schedule = next()) {
      lane.send(schedule);
      const [played] = await Promise.race([once(lane, "message"), exited.then(() => [broken])]);
      works = played !== broken;
      report(schedule, played);
    }
    if (lane.connected) lane.disconnect();
    await exited;
  }
}

const waiting = schedules();
await Promise.all(Array.from({ length: jobs }, () => keepLane(() => waiting.next().value)));
console.log(totals.print((Date.now() - began) / 1000));
