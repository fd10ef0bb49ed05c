import { getHeapStatistics, setFlagsFromString } from "node:v8";
import type { RunEvent } from "../model/events.js";

/** The only WebAssembly is the HTTP parser. To optimise it takes 30 MB, and more time than that ever saves. */
export function leaveParserUnoptimised(): void {
  setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
}

/**
 * Code that is being loaded all survives, which makes V8 grow its young generation to the full 32 MB whatever the job.
 * So it may grow only once the work has begun.
 */
export function holdYoungGeneration(held: boolean): void {
  if (held !== isHeld) setFlagsFromString(`--semi-space-growth-factor=${held ? 1 : 2}`);
  isHeld = held;
}

/** Above the 32 MB of new buffers at which V8 frees them cheaply. With less, it collects the whole heap for them. */
const HEADROOM_BYTES = 48e6;
const GROWN_BYTES = 220e6;
const [LEAST_PERCENT, MOST_PERCENT] = [50, 300];

let isHeld = false;
let hasGrown = false;
let percent = 0;

/**
 * V8 lets garbage grow in proportion to what is in use: too little for a small heap, and too much for a large one. So it
 * gets the same room whatever the job, and less in a sync or once the process has grown. The library sets no flag of its host.
 */
export function keepHeapSteady(event: RunEvent): void {
  const follows = event.type === "sync" && event.status.phase !== "loading";
  if (hasGrown || (!follows && event.type !== "progress")) return;
  hasGrown = follows || process.memoryUsage.rss() >= GROWN_BYTES;
  const share = hasGrown ? 0 : HEADROOM_BYTES / getHeapStatistics().used_heap_size;
  const wanted = Math.min(MOST_PERCENT, LEAST_PERCENT * Math.max(1, Math.round((100 * share) / LEAST_PERCENT)));
  allowGarbage(wanted);
}

/** By default the least, which suits the reading of a catalog. */
export function allowGarbage(wanted = LEAST_PERCENT): void {
  if (wanted !== percent) setFlagsFromString(`--heap-growing-percent=${(percent = wanted)}`);
}
