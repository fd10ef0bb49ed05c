import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Schedule } from "./schedule.ts";

/** Numbers of moments at which a fault can strike, by place and kind. */
export type Counts = Record<string, number>;

/** What undisturbed commands had. It is kept, so that a seed strikes at the same moment when it is played alone. */
const FILE = new URL("moments.json", import.meta.url);
const known: Record<string, Record<string, number[]>> = existsSync(FILE) ? JSON.parse(readFileSync(FILE, "utf8")) : {};
let learnt = false;

/** These depend on timing, so they are given roughly. */
const ON_QUEUE = { "queue request": 150, "queue answer": 150 };
const RUNNING_ON = 2.5;

const countersAt = (side: string) =>
  ["request", "request rows", "answer", "answer rows"].map((kind) => `${side} ${kind}`);
const partsOf = ({ source, target }: Schedule) =>
  [
    [`from ${source}`, countersAt("source")],
    [`to ${target}`, [...countersAt("target"), "disk"]],
  ] as const;

export function momentsOf(schedule: Schedule): Counts | undefined {
  const [parts, ofStage = {}] = [partsOf(schedule), known[schedule.stage]];
  if (parts.some(([end]) => ofStage[end] === undefined)) return undefined;
  const times = schedule.traits.includes("runs-on") ? RUNNING_ON : 1;
  const counts = parts.flatMap(([end, counters]) => counters.map((name, at) => [name, times * ofStage[end][at]]));
  return { ...Object.fromEntries(counts), ...ON_QUEUE };
}

export function learnMoments(schedule: Schedule, counts: Counts) {
  learnt = true;
  for (const [end, counters] of partsOf(schedule))
    (known[schedule.stage] ??= {})[end] ??= counters.map((name) => counts[name] ?? 0);
}

export function saveMoments() {
  if (learnt) writeFileSync(FILE, JSON.stringify(known));
  learnt = false;
}
