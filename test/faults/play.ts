import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LARGEST_DOCUMENT, TABLES } from "./data.ts";
import type { Site, SourceEnd, TargetEnd } from "./ends.ts";
import { type Counts, learnMoments, momentsOf } from "./moments.ts";
import { Operator, Violation } from "./operator.ts";
import { startProxy } from "./proxy.ts";
import { Saboteur, type Side } from "./saboteur.ts";
import type { Fault, Schedule } from "./schedule.ts";
import { enact } from "./script.ts";
import { realServers } from "./servers.ts";
import { SOURCES } from "./sources.ts";
import { Subject, type Surroundings } from "./subject.ts";
import { TARGETS } from "./targets.ts";
import { startWorkers } from "./workers.ts";

export interface Outcome {
  readonly violations: string[];
  readonly fired: Fault[];
  /** The errors with which commands ended. */
  readonly errors: string[];
  readonly story: string[];
  readonly counts: Counts;
  /** Threads that were started, and chunks that workers did, in commands that were not killed. */
  readonly threads: number;
  readonly chunks: number;
}

/** SQL Server may be silent for so long over a statement that works through a whole table. */
const LONGEST_SCAN_MS = 6 * 3_600_000;

const hasToken = ({ faults }: Schedule, side: Side) =>
  faults.some(({ name, place }) => name === "token" && place === side);

/** Its connections are in the environment, as a queue demands. */
function planOf(schedule: Schedule, source: SourceEnd, target: TargetEnd) {
  const { seed, traits } = schedule;
  const spelt = (column: string) => (schedule.source === "PostgreSQL" ? column.toLowerCase() : column);
  // In Cosmos DB a changed shop then moves a document to another partition.
  const movesKeys =
    schedule.target === "Cosmos DB" &&
    !hasToken(schedule, "target") &&
    seed % 2 === 0 &&
    SOURCES[schedule.source].schema;
  const embed = [{ table: "Line", as: "Lines", on: { [spelt("Qty")]: spelt("N") }, ...source.table }];
  const tables = TABLES.map((table) => ({
    table,
    ...source.table,
    ...(movesKeys && { partitionKey: `/${spelt("Shop")}` }),
    ...(traits.includes("embeds") && table === "Item" && { embed }),
  }));
  const limit = traits.includes("rejects") && !target.refuseLongNotes && { maxDocumentBytes: LARGEST_DOCUMENT };
  return { source: { connection: "env:SOURCE" }, target: { connection: "env:TARGET", ...limit }, tables };
}

/** Plays schedules, one at a time. `smallDisk` is a folder on a file system that may be filled. */
export function createTheatre(smallDisk?: string) {
  const root = mkdtempSync(join(tmpdir(), "rowferry-faults-"));
  const servers = realServers();
  const subjects = [new Subject(root), new Subject(root), new Subject(root)];
  const [subject, ...helpers] = subjects;

  async function playOnce(
    schedule: Schedule,
    totals?: Counts,
    tamper?: (target: TargetEnd) => TargetEnd,
  ): Promise<Outcome> {
    const { seed, traits } = schedule;
    const [folder, inputFolder] = [join(smallDisk ?? root, "work"), join(root, "input")];
    const planFile = join(inputFolder, "plan.json");
    const saboteur = new Saboteur(subject, join(folder, "state"), smallDisk && join(smallDisk, "filler"));
    const { proxies, ends, story } = saboteur;
    const closers = [folder, inputFolder].map(
      (path) => (mkdirSync(path), (): unknown => rmSync(path, { recursive: true })),
    );
    const siteOf = (side: Side): Site => ({
      ...{ servers, folder, inputFolder, withToken: hasToken(schedule, side) },
      now: () => Date.now() + subject.ahead,
      onEnd: (close) => void closers.unshift(close),
      async through(port) {
        const proxy = await startProxy(port, (moment) => saboteur.onMoment(side, moment));
        closers.unshift((proxies[side] = proxy).close);
        return proxy.port;
      },
    });

    const signingIn = (["source", "target"] as const).filter((side) => hasToken(schedule, side));
    function token(scope: string) {
      const side = signingIn.find((each) => scope.includes(`:${proxies[each]!.port}/`));
      return ends[side ?? signingIn.find((each) => /server/i.test(schedule[each]))!]!.token!();
    }
    function traffic() {
      // Redis counts its locks in real time.
      if (proxies.queue) return "unhurried";
      const states = Object.values(proxies).map((proxy) => proxy.traffic());
      return states.includes("busy") ? "busy" : states.includes("stuck") ? "stuck" : "quiet";
    }
    function silenceMs() {
      const stalled = (["source", "target"] as const)
        .filter((side) => proxies[side]?.isStalled())
        .map((side) => schedule[side]);
      if (stalled.includes("Cosmos DB")) return undefined;
      return stalled.some((kind) => /server/i.test(kind)) ? LONGEST_SCAN_MS : 0;
    }
    const env: Record<string, string> = { ROWFERRY_THREADS: "1" };
    const around: Surroundings = { env, traffic, silenceMs, ...(signingIn.length > 0 && { token }) };
    const operator = new Operator(subject, saboteur, planFile, around);
    let workers: ReturnType<typeof startWorkers> | undefined;

    async function arm() {
      saboteur.arm(totals ? schedule.faults : [], totals ?? {});
      if (traits.includes("threads")) env.ROWFERRY_THREADS = "2";
      if (!traits.includes("queue")) return [];
      const redis = await servers.redis();
      const queue = `redis://127.0.0.1:${await siteOf("queue").through(redis.port)}`;
      closers.unshift(redis.empty);
      saboteur.workers = helpers.slice(0, 1 + (seed % 2));
      for (const helper of helpers) helper.ahead = subject.ahead;
      workers = startWorkers(saboteur.workers, queue, around, story);
      return ["--queue", queue];
    }

    const violations: string[] = [];
    let chunks = 0;
    try {
      subject.ahead = 0;
      const source = (ends.source = await SOURCES[schedule.source].open(siteOf("source")));
      const target = (ends.target = await TARGETS[schedule.target].open(siteOf("target")));
      if (traits.includes("rejects")) await target.refuseLongNotes?.();
      Object.assign(env, { SOURCE: source.settings.connection, TARGET: target.settings.connection });
      writeFileSync(planFile, JSON.stringify(planOf(schedule, source, target)));
      await enact(schedule, { operator, source, target: tamper?.(target) ?? target, arm }).finally(async () => {
        saboteur.disarm();
        chunks = (await workers?.stop()) ?? 0;
      });
      workers?.requireOrderly();
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      violations.push(error.message);
    } finally {
      for (const close of closers) await close();
    }
    const { errors, threads } = operator;
    return { violations, errors, story, threads, chunks, fired: saboteur.fired, counts: saboteur.counts };
  }

  return {
    cpuSeconds: () => subjects.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0),
    /** `tamper` is for testing the judge. */
    async play(schedule: Schedule, tamper?: (target: TargetEnd) => TargetEnd): Promise<Outcome> {
      if (momentsOf(schedule) === undefined) {
        const undisturbed = await playOnce({ ...schedule, traits: [] });
        if (undisturbed.violations.length > 0) return undisturbed;
        learnMoments(schedule, undisturbed.counts);
      }
      const outcome = await playOnce(schedule, momentsOf(schedule), tamper);
      // Its commands had fewer moments than were expected, and have now shown how many.
      const missed = schedule.faults.length > 0 && outcome.fired.length + outcome.violations.length === 0;
      return missed ? playOnce(schedule, outcome.counts, tamper) : outcome;
    },
    async close() {
      for (const each of subjects) await each.stop();
      await servers.stop();
      rmSync(root, { recursive: true, force: true });
    },
  };
}
