import { hash } from "node:crypto";
import { seededRandom } from "../support/database.ts";
import { below, pick, type Random } from "./data.ts";
import type { End, Kind } from "./ends.ts";
import { SOURCES } from "./sources.ts";
import { TARGETS } from "./targets.ts";

/** `reload` is a load in a write mode, over an older copy. */
export const STAGES = { assess: 1, load: 4, reload: 2, verify: 2, repair: 2, sync: 3, cutover: 2 };
export type Stage = keyof typeof STAGES;

/** The weight of each fault, and what an end must have for it. */
export const FAULTS = {
  kill: [2],
  "torn-state": [1],
  "deleted-state": [1],
  "full-disk": [4],
  reset: [3, "network"],
  stall: [4, "network"],
  cut: [3, "network"],
  "lost-answer": [5, "network"],
  restart: [2, "network"],
  throttle: [3, "throttle"],
  split: [4, "split"],
  token: [2, "token"],
} as const;
export type FaultName = keyof typeof FAULTS;
export type Place = "source" | "target" | "queue" | "disk";

type Setting = Pick<Schedule, "stage" | "source" | "target">;
const isShared = ({ stage, source, target }: Setting) =>
  ["load", "reload", "verify", "repair"].includes(stage) &&
  SOURCES[source].shares &&
  TARGETS[target].shares &&
  (SOURCES[source].schema || !TARGETS[target].tables);

/** What else a schedule may have: how likely each is, and where it can be. */
export const TRAITS = {
  rejects: [
    0.3,
    ({ stage, source, target }) =>
      !["assess", "cutover"].includes(stage) && (SOURCES[source].schema || !TARGETS[target].tables),
  ],
  embeds: [0.35, ({ source, target }) => SOURCES[source].schema && !TARGETS[target].tables],
  threads: [0.25, isShared],
  queue: [0.15, isShared],
  // Of a container's deletes, a sync that runs on learns only once an hour.
  "runs-on": [0.5, ({ stage, source }) => stage === "sync" && SOURCES[source].schema],
} satisfies Record<string, [number, (setting: Setting) => unknown]>;
export type Trait = keyof typeof TRAITS;

export interface Fault {
  readonly name: FaultName;
  readonly place: Place;
  /** How far into the command, as a share of the moments that an undisturbed one has at that place. */
  readonly at: number;
  /** Counts only the exchanges that carry rows. Most others read the catalog. */
  readonly amongRows: boolean;
  /** Settles the rest, such as which file is torn. */
  readonly detail: number;
}

export interface Schedule {
  readonly seed: number;
  readonly stage: Stage;
  readonly source: string;
  readonly target: string;
  readonly traits: readonly Trait[];
  readonly faults: readonly Fault[];
}

/** Neighbouring seeds would start the generator at neighbouring numbers. */
export const randomFor = (seed: number, purpose: string) =>
  seededRandom(hash("sha256", `${purpose} ${seed}`, "buffer").readUInt32BE());

export const isKill = ({ name }: Fault) => name === "kill" || name.endsWith("-state");

function weighted<Name extends string>(random: Random, weights: [Name, number][]) {
  return pick(
    random,
    weights.flatMap(([name, weight]) => Array<Name>(weight).fill(name)),
  );
}

function among(random: Random, kinds: Record<string, Kind<End>>, fits: (kind: Kind<End>) => unknown) {
  return weighted(
    random,
    Object.entries(kinds).map(([name, kind]) => [name, fits(kind) ? kind.weight : 0]),
  );
}

/** All of it follows from the seed, but for what `fixed` settles. */
export function draw(seed: number, fixed: Partial<Omit<Schedule, "faults">> & { faults?: FaultName[] } = {}): Schedule {
  const random = randomFor(seed, "schedule");
  const stage = fixed.stage ?? weighted(random, Object.entries(STAGES) as [Stage, number][]);
  const follows = stage === "sync" || stage === "cutover";
  const target = fixed.target ?? among(random, TARGETS, ({ syncs }) => syncs || !follows);
  const source =
    fixed.source ??
    among(random, SOURCES, ({ syncs, schema }) => (syncs || !follows) && (schema || !TARGETS[target].schema));
  const ends = { source: SOURCES[source], target: TARGETS[target] };
  const fits = (trait: Trait) => TRAITS[trait][1]({ stage, source, target });
  const traits =
    fixed.traits ??
    (Object.keys(TRAITS) as Trait[]).filter((trait) => randomFor(seed, trait)() < TRAITS[trait][0] && fits(trait));
  const again = () => {
    if (seed > 2 ** 42) throw new Error("No schedule has all that is asked for.");
    return { ...draw(seed + 2 ** 32, fixed), seed };
  };
  if (!traits.every(fits)) return again();

  function placesOf(name: FaultName): Place[] {
    const [, needs] = FAULTS[name];
    const sides = (["source", "target", "target"] as const).filter((side) =>
      ends[side].suffers.includes(needs ?? "network"),
    );
    // A thread would not get the fake credential. With a queue, a stall would take its ten minutes in real time.
    if ((name === "token" && traits.includes("threads")) || (name === "stall" && traits.includes("queue"))) return [];
    if (needs === "network" && traits.includes("queue")) return [...sides, "queue", "queue"];
    // assess writes no state, and only glances at the target.
    if (stage === "assess")
      return name === "kill" || needs ? sides.filter((side) => side === "source" || needs === "network") : [];
    if (name === "kill" && traits.includes("queue")) return [...sides, "queue", "disk"];
    return needs ? sides : name === "full-disk" ? ["disk"] : [...sides, "disk", "disk"];
  }
  const possible = (Object.keys(FAULTS) as FaultName[]).filter((name) => placesOf(name).length > 0);
  if (possible.length === 0 || fixed.faults?.some((name) => !possible.includes(name))) return again();
  const weights = possible.map((name): [FaultName, number] => [name, FAULTS[name][0]]);
  const names = fixed.faults ?? Array.from({ length: 1 + below(random, 3) }, () => weighted(random, weights));
  const faults = names.map((name) => ({
    name,
    place: pick(random, placesOf(name)),
    at: random(),
    amongRows: random() < 0.5,
    detail: below(random, 2 ** 30),
  }));
  return { seed, stage, source, target, traits, faults };
}

export const needsOf = ({ source, target, traits }: Schedule) =>
  [SOURCES[source].needs, TARGETS[target].needs, traits.includes("queue") ? ("redis" as const) : undefined].filter(
    (each) => each !== undefined,
  );

export const describe = ({ seed, stage, source, target, traits, faults }: Schedule) =>
  `seed ${seed}: ${stage}, ${source} to ${target}${traits.map((trait) => ` +${trait}`).join("")}, ${faults.map(({ name, place }) => `${name} (${place})`).join(", ")}`;
