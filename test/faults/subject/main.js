// Runs the built command again and again in one process, since a new one costs more than a small migration.
import { writeSync } from "node:fs";
import { register } from "node:module";
import { fileURLToPath } from "node:url";
import { advance, shiftDate, timersOf, waitsFor } from "./clock.js";
import { armDisk, diskReport } from "./disk.js";
import { hasSent, isWaitingForSystem } from "./activity.js";
import { advanceThreads, threads, threadsStarted } from "./threads.js";

const ENTRY = new URL("../../../dist/cli/main.js", import.meta.url);
/** undici counts ticks of half a second, and never looks at the time. */
const STRIDE_MS = 500;

/** Takes the place of @azure/identity, so that no real credential is ever looked for. */
const IDENTITY = "export class DefaultAzureCredential { getToken = (scope) => globalThis.askForToken(scope); }";
const asModule = (text) => `data:text/javascript,${encodeURIComponent(text)}`;

let tokenWaiters;
function fakeIdentity() {
  if (tokenWaiters) return;
  tokenWaiters = [];
  register(
    asModule(`export const resolve = (name, context, next) =>
      name === "@azure/identity" ? { url: ${JSON.stringify(asModule(IDENTITY))}, shortCircuit: true } : next(name, context);`),
  );
  globalThis.askForToken = (scope) =>
    new Promise((resolve) => {
      tokenWaiters.push(resolve);
      process.channel.ref();
      process.send({ type: "token", scope });
    });
}

let output = { stdout: "", stderr: "" };
for (const name of ["stdout", "stderr"]) {
  process[name].write = (text, ...rest) => {
    output[name] = (output[name] + text).slice(-400_000);
    rest.find((each) => typeof each === "function")?.();
    return true;
  };
}
process.on("exit", (code) => {
  const state = `${output.stdout ? "It had printed its result, and" : "It"} waited for: ${waitsFor()}`;
  if (code !== 0) writeSync(2, `${output.stderr.slice(-4000)}${state}`);
});

const cpuTime = () => process.cpuUsage().user + process.cpuUsage().system;
let runs = 0;
let running = false;
/** The deadline that Ctrl-C sets must not end the next command. */
let forgetInterrupt = () => {};

async function run({ args, env, disk, dateShift, signsIn }) {
  if (signsIn) fakeIdentity();
  output = { stdout: "", stderr: "" };
  Object.assign(process.env, env);
  process.argv = [process.execPath, fileURLToPath(ENTRY), ...args];
  shiftDate(dateShift);
  armDisk(disk);
  running = true;
  // A command is over when its process would end, so a timer or a socket that it leaves behind shows as a hang.
  process.once("beforeExit", () => {
    process.channel.ref();
    const code = running ? 13 : (process.exitCode ?? 0);
    process.send({ type: "ended", code, ...output, ...diskReport(), threads: threadsStarted(), cpu: cpuTime() });
    process.exitCode = undefined;
    process.removeAllListeners("uncaughtException");
    for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error");
    forgetInterrupt();
    armDisk();
  });
  process.channel.unref();
  // Under a new address the entry is run again, while all that it imports stays loaded.
  await import(`${ENTRY}?${++runs}`);
  running = false;
}

let cpu = 0;
async function putForward({ milliseconds, leaps }) {
  // Work on another thread, such as inflating, shows only as CPU time.
  const works = cpuTime() - cpu > 4000;
  const isIdle = () => !hasSent() && !tokenWaiters?.length && !isWaitingForSystem(threads.size === 0);
  let skipped = 0;
  for (let idle = isIdle() && !works && (await advanceThreads(0)); idle && skipped < milliseconds;) {
    const stride = leaps ? milliseconds : Math.min(STRIDE_MS, milliseconds - skipped);
    skipped += stride;
    const [, threadsAreIdle] = await Promise.all([advance(stride), advanceThreads(stride)]);
    idle = threadsAreIdle && isIdle();
  }
  cpu = cpuTime();
  process.send({ type: "skipped", skipped, cpu });
}

function interrupt() {
  // A command that is still starting has no handler yet.
  if (process.listenerCount("SIGINT") > 0) forgetInterrupt = timersOf(() => process.emit("SIGINT"));
  else if (running) globalThis.setTimeout(interrupt, 20).unref();
}

process.on("message", (message) => {
  if (message.type === "run") void run(message);
  if (message.type === "skip") void putForward(message);
  if (message.type === "interrupt") interrupt();
  if (message.type === "show") process.send({ type: "shown", ...output, waitsFor: waitsFor() });
  if (message.type === "token") {
    tokenWaiters.shift()(message.token);
    if (tokenWaiters.length === 0) process.channel.unref();
  }
});
process.on("disconnect", () => process.exit());
process.send({ type: "ready" });
