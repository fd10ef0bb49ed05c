// Counts the changes to files, and at a chosen one fills the disk or kills this process.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { writeFileSync, writeSync, openSync, closeSync } = fs;
const { Buffer } = globalThis;
const [CHANGES, FULL, REFUSED] = [0, 1, 2];
let armed, counters;

/** `fault` is `kill`, `refuse` (ENOSPC from here on) or `fill` (which writes `filler` until its disk is full). */
export function armDisk(next = { at: -1 }) {
  [armed, counters] = [next, new Int32Array(new SharedArrayBuffer(12))];
}
armDisk();

/** Gives what a thread needs to have the same disk, or takes it. */
export function shareDisk(shared = { armed, counters }) {
  return ({ armed, counters } = shared);
}

export const diskReport = () => ({ changes: counters[CHANGES], refused: counters[REFUSED] });

function fill() {
  const file = openSync(armed.filler, "w");
  try {
    for (const block = Buffer.alloc(1 << 20); ;) writeSync(file, block);
  } catch (error) {
    if (error.code !== "ENOSPC") throw error;
  } finally {
    closeSync(file);
  }
}

const half = (data) => (typeof data === "string" || ArrayBuffer.isView(data) ? data.slice(0, data.length >> 1) : "");

/** Throws where the change must fail. `tear` does half of it. */
function before(needsSpace, tear) {
  const isDue = Atomics.add(counters, CHANGES, 1) === armed.at;
  if (isDue && armed.fault === "fill") fill();
  if (isDue && armed.fault === "refuse") counters[FULL] = 1;
  const kills = isDue && armed.fault === "kill";
  if (!kills && !(counters[FULL] && needsSpace)) return;
  try {
    if (counters[REFUSED] === 0) tear?.();
  } catch {
    // The change itself would have failed as well.
  }
  if (kills) process.kill(process.pid, "SIGKILL");
  throw Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC", syscall: "write" });
}

function note(error) {
  if (error?.code === "ENOSPC") Atomics.add(counters, REFUSED, 1);
  return error;
}

function watch(owner, names, { style, needsSpace = true, tear }) {
  for (const name of names) {
    const original = owner[name];
    const guarded = (self, given) => {
      // Standard output and error are not on this disk.
      if (given[0] !== 1 && given[0] !== 2) before(needsSpace, tear && (() => tear(self, name, ...given)));
      return original.apply(self, given);
    };
    owner[name] = {
      async promise(...given) {
        try {
          return await guarded(this, given);
        } catch (error) {
          throw note(error);
        }
      },
      callback(...given) {
        const callback = given.pop();
        const done = (error, ...results) => callback(note(error), ...results);
        try {
          guarded(this, [...given, done]);
        } catch (error) {
          process.nextTick(done, error);
        }
      },
      sync(...given) {
        try {
          return guarded(this, given);
        } catch (error) {
          throw note(error);
        }
      },
    }[style];
    Object.defineProperties(
      owner[name],
      Object.fromEntries(Object.getOwnPropertySymbols(original).map((key) => [key, { value: original[key] }])),
    );
  }
}

function tearFile(_, name, path, data, options) {
  const flag = options?.flag ?? (name.startsWith("append") ? "a" : "w");
  writeFileSync(path, half(data), { flag, mode: 0o600 });
}

const probe = await fs.promises.open(process.execPath);
const handles = Object.getPrototypeOf(probe);
await probe.close();
watch(fs.promises, ["writeFile", "appendFile"], { style: "promise", tear: tearFile });
watch(fs.promises, ["copyFile"], { style: "promise" });
watch(fs.promises, ["rename", "rm", "truncate"], { style: "promise", needsSpace: false });
watch(handles, ["writeFile", "appendFile"], { style: "promise", tear: ({ fd }, _, data) => writeSync(fd, half(data)) });
watch(handles, ["write", "writev"], { style: "promise" });
watch(fs, ["write", "writev"], { style: "callback" });
watch(fs, ["writeFileSync", "writeSync", "writevSync"], { style: "sync" });
syncBuiltinESMExports();
