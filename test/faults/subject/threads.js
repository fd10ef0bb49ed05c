// Starts each of rowferry's threads behind the same clock and the same disk as the main one.
import { syncBuiltinESMExports } from "node:module";
import { pathToFileURL } from "node:url";
import workers from "node:worker_threads";
import { shiftOfDate } from "./clock.js";
import { shareDisk } from "./disk.js";

/** For each live thread, what puts its clock forward and says whether it is idle. */
export const threads = new Set();
let started = 0;

workers.Worker = class extends workers.Worker {
  constructor(entry, options = {}) {
    const { port1: port, port2: clock } = new workers.MessageChannel();
    const href = entry instanceof URL ? entry.href : pathToFileURL(entry).href;
    workers.setEnvironmentData("subject", { href, dateShift: shiftOfDate(), disk: shareDisk() });
    super(new URL("thread.js", import.meta.url), { ...options, workerData: clock, transferList: [clock] });
    let answer = () => {};
    port.on("message", (idle) => answer(idle)).unref();
    const advance = (stride) => new Promise((resolve) => ((answer = resolve), port.postMessage(stride)));
    threads.add(advance);
    started++;
    this.once("exit", () => (threads.delete(advance), port.close(), answer(false)));
  }
};
syncBuiltinESMExports();

/** Resolves with whether all are idle. */
export const advanceThreads = async (stride) =>
  (await Promise.all(Array.from(threads, (advance) => advance(stride)))).every(Boolean);

/** Since the last call. */
export function threadsStarted() {
  const count = started;
  started = 0;
  return count;
}
