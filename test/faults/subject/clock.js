// A clock that can be put forward, so that a wait of minutes takes none. It is installed before rowferry loads.
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import timers from "node:timers";
import promises from "node:timers/promises";

/** A later timer is left to a later step. */
const REARM_WITHIN_MS = 2000;
const { setTimeout: realTimeout, clearTimeout: realClear } = timers;
const { performance } = globalThis;
const realNow = performance.now.bind(performance);
const RealDate = Date;
const pending = new Set();
const watchedSockets = new Map();
let skipped = 0;
let dateShift = 0;

const now = () => realNow() + skipped;

class Timer {
  #handle;
  #referenced = true;
  #cleared = false;

  constructor(callback, delay, repeats, origin = callback) {
    Object.assign(this, { callback, repeats, origin, delay: delay >= 1 && delay < 2 ** 31 ? Number(delay) : 1 });
    this.refresh();
  }

  refresh() {
    if (this.#cleared) return this;
    this.due = now() + this.delay;
    pending.add(this);
    this.arm();
    return this;
  }

  arm() {
    realClear(this.#handle);
    this.#handle = realTimeout(() => this.fire(), Math.max(1, this.due - now()));
    if (!this.#referenced) this.#handle.unref();
  }

  fire() {
    if (!pending.delete(this)) return;
    realClear(this.#handle);
    if (this.repeats) this.refresh();
    this.callback();
  }

  close() {
    this.#cleared = true;
    pending.delete(this);
    realClear(this.#handle);
  }

  ref = () => ((this.#referenced = true), this.#handle.ref(), this);
  unref = () => ((this.#referenced = false), this.#handle.unref(), this);
  hasRef = () => this.#referenced;
}

const clear = (timer) => (timer instanceof Timer ? timer.close() : realClear(timer));
const replacements = {
  setTimeout: (callback, delay, ...given) => new Timer(() => callback(...given), delay, false, callback),
  setInterval: (callback, delay, ...given) => new Timer(() => callback(...given), delay, true, callback),
  clearTimeout: clear,
  clearInterval: clear,
};
Object.assign(globalThis, replacements);
Object.assign(timers, replacements);

promises.setTimeout = (delay, value, { signal, ref = true } = {}) =>
  new Promise((resolve, reject) => {
    const abort = () => {
      timer.close();
      const error = new Error("The operation was aborted", { cause: signal.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    const timer = new Timer(() => (signal?.removeEventListener("abort", abort), resolve(value)), delay, false);
    if (!ref) timer.unref();
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });

globalThis.AbortSignal.timeout = (delay) => {
  const controller = new globalThis.AbortController();
  const reason = new globalThis.DOMException("The operation was aborted due to timeout", "TimeoutError");
  new Timer(() => controller.abort(reason), delay, false).unref();
  return controller.signal;
};

const setSocketTimeout = net.Socket.prototype.setTimeout;
const bytesOf = (socket) => socket.bytesRead + socket.bytesWritten;
net.Socket.prototype.setTimeout = function (delay, callback) {
  if (delay > 0) watchedSockets.set(this, { delay, bytes: bytesOf(this), since: now() });
  else watchedSockets.delete(this);
  return setSocketTimeout.call(this, delay, callback);
};

performance.now = now;
const realHighResolution = process.hrtime.bigint;
const highResolution = () => realHighResolution() + BigInt(Math.round(skipped * 1e6));
process.hrtime = ([seconds, nanoseconds] = [0, 0]) => {
  const elapsed = highResolution() - BigInt(seconds) * 1_000_000_000n - BigInt(nanoseconds);
  return [Number(elapsed / 1_000_000_000n), Number(elapsed % 1_000_000_000n)];
};
process.hrtime.bigint = highResolution;
const dateNow = () => RealDate.now() + dateShift;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, given, derived) => Reflect.construct(target, given.length > 0 ? given : [dateNow()], derived),
  get: (target, name) => (name === "now" ? dateNow : target[name]),
});
syncBuiltinESMExports();

/** A new process takes up the date where the one before it was killed. */
export const shiftDate = (milliseconds) => void (dateShift = milliseconds);

/** Gives what cancels the timers that `work` sets. */
export function timersOf(work) {
  const before = new Set(pending);
  work();
  const added = [...pending].filter((timer) => !before.has(timer));
  return () => added.forEach((timer) => timer.close());
}

/** What keeps the process alive, with the start of each timer's code. */
export const waitsFor = () => [
  ...process.getActiveResourcesInfo().filter((name) => name !== "Timeout"),
  ...[...pending]
    .filter((timer) => timer.hasRef())
    .map(({ delay, origin }) => `${delay} ms for ${String(origin).replace(/\s+/g, " ").slice(0, 80)}`),
];

export const shiftOfDate = () => dateShift;

/** Puts the clock forward, and fires what is then due. */
export async function advance(milliseconds) {
  skipped += milliseconds;
  dateShift += milliseconds;
  for (const timer of [...pending].sort((a, b) => a.due - b.due)) {
    if (timer.due <= now()) timer.fire();
    else if (milliseconds > 0 && timer.due - now() < REARM_WITHIN_MS) timer.arm();
  }
  for (const [socket, watch] of watchedSockets) {
    if (socket.destroyed) watchedSockets.delete(socket);
    else if (watch.bytes !== bytesOf(socket)) Object.assign(watch, { bytes: bytesOf(socket), since: now() });
    else if (now() - watch.since >= watch.delay && watchedSockets.delete(socket)) socket.emit("timeout");
  }
  await promises.setImmediate();
}
