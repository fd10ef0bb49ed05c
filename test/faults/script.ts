import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { arrived, change, type Data, embedded, generate, NOTHING } from "./data.ts";
import type { SourceEnd, TargetEnd } from "./ends.ts";
import { differences, miscounted, misjudged, mislisted } from "./judge.ts";
import { fail, type Operator } from "./operator.ts";
import { randomFor, type Schedule } from "./schedule.ts";
import { SOURCES } from "./sources.ts";
import type { Ending } from "./subject.ts";

const WRITES_WHILE_FOLLOWED = 3;
const WRITE_EVERY_MS = 1500;
/** Real time in which the stand-in's capture job sees a commit. */
const CAPTURE_MS = 40;

export interface Cast {
  readonly operator: Operator;
  readonly source: SourceEnd;
  readonly target: TargetEnd;
  /** Lets the faults loose, and gives the flags for the commands from then on. */
  arm(): Promise<string[]>;
}

/** What a sync last published, or nothing while that is absent or torn. */
function statusIn(stateFolder: string) {
  try {
    const [key] = readdirSync(join(stateFolder, "runs"));
    return JSON.parse(readFileSync(join(stateFolder, "runs", key, "sync", "status.json"), "utf8"));
  } catch {
    return undefined;
  }
}

/** The commands of a schedule's stage, and the judging of what they say and leave. It throws a `Violation`. */
export async function enact({ seed, stage, traits, source: kind }: Schedule, { operator, source, target, arm }: Cast) {
  const random = randomFor(seed, "data");
  const rejects = traits.includes("rejects");
  const shaped = (rows: Data) => (traits.includes("embeds") ? embedded(rows) : rows);
  const first = generate(random, rejects);
  let data = first;
  await source.hold(data);
  const write = () => source.hold((data = change(random, data)));
  const now = () => Date.now() + operator.subject.ahead;

  async function requireEqual(expected = data) {
    const held = await target.held().catch((error) => fail(`the target cannot be read: ${error.message}`));
    fail(...differences(arrived(shaped(expected)), held!));
  }

  /** With rejected rows exit code 3 is right, unless it has another cause too. Exit code 0 is always taken at its word. */
  const isAnswer = ({ code, json }: Ending) =>
    !json?.tables?.some(({ stopped }: any) => stopped) &&
    (code === 0 || (rejects && code === 3 && !json.countMismatches?.length && !json.sourceChanged?.length));

  async function insist(args: string[], errand = {}) {
    const result = await operator.insist(args, { isAnswer, ...errand });
    if (rejects && result.ok) fail(`${args[0]} says ok, although rows cannot have arrived`);
    return result;
  }

  async function load(...flags: string[]) {
    const result = await insist(["migrate", ...flags]);
    fail(...miscounted(shaped(data), result, "read"), ...miscounted(arrived(shaped(data)), result, "written"));
    const listed = existsSync(result.rejectsFile ?? "") ? readFileSync(result.rejectsFile, "utf8") : "";
    const { story } = operator.saboteur;
    // Where the list itself was damaged, the command has to say so.
    const isExcused =
      story.some((line) => /^\w+-state: .*rejects/.test(line)) && story.some((line) => /no longer listed/.test(line));
    if (!isExcused) fail(...mislisted(shaped(data), result, listed));
  }

  /** Writes while the sync runs, and stops it the moment that it claims to have every change. */
  async function follow() {
    let [writes, writtenAt, startedAt] = [0, now(), now()];
    async function writeAndNote() {
      await write();
      await sleep(CAPTURE_MS);
      writtenAt = now();
    }
    async function meanwhile() {
      const status = statusIn(operator.saboteur.stateFolder);
      if (status?.phase !== "following" || Date.parse(status.updatedAt) <= startedAt) return false;
      const followed = status.tables.filter(({ method }: any) => method !== "none");
      if (followed.some(({ stopped }: any) => stopped)) return true;
      if (writes === WRITES_WHILE_FOLLOWED)
        return followed.every((each: any) => Date.parse(each.currentAsOf) > writtenAt);
      if (now() > writtenAt + WRITE_EVERY_MS) await writeAndNote().then(() => writes++);
      return false;
    }
    await insist(["sync"], { meanwhile, between: () => writeAndNote().then(() => void (startedAt = now())) });
  }

  if (stage === "assess") {
    await arm();
    const assessment = await operator.insist(["assess"]);
    if (SOURCES[kind].schema) fail(...miscounted(data, assessment, "rows"));
    return requireEqual(NOTHING);
  }
  if (stage === "load") return load(...(await arm())).then(() => requireEqual());

  await (stage === "sync" || stage === "cutover" ? insist(["sync", "--once"]) : load());
  if (stage !== "verify" || seed % 3 > 0) await write();
  const flags = await arm();
  if (stage === "verify") {
    const verdict = await insist(["verify", ...flags], { isAnswer: ({ code }: Ending) => code === 0 || code === 3 });
    fail(...misjudged(shaped(data), arrived(shaped(first)), verdict));
    if (verdict.ok !== (data === first && !rejects)) fail(`verify says ok: ${verdict.ok}`);
  }
  if (stage === "reload") await load("--write", seed % 3 ? "mirror" : "replace", ...flags);
  if (stage === "repair") await insist(["verify", "--repair", "--write", "mirror", ...flags]);
  if (stage === "sync") await (traits.includes("runs-on") ? follow() : insist(["sync", "--once"], { between: write }));
  if (stage === "cutover") await insist(["cutover", "--quiet-for", "1s"]);
  await requireEqual(stage === "verify" ? first : data);
}
