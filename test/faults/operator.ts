import { rmSync } from "node:fs";
import type { Saboteur } from "./saboteur.ts";
import type { Ending, Subject, Surroundings } from "./subject.ts";

/** Commands that may fail in a row, with no new fault to excuse them. */
const MOST_FAILURES = 4;

export class Violation extends Error {}

export function fail(...violations: string[]) {
  if (violations.length > 0)
    throw new Violation(`${violations.length > 1 ? `${violations.length} like: ` : ""}${violations[0]}`);
}

export interface Errand {
  /** Default: exit code 0. */
  isAnswer?(ending: Ending): boolean;
  /** After each attempt that failed. */
  between?(): Promise<void>;
  /** Again and again while the command runs. It resolves with true to press Ctrl-C. */
  meanwhile?(): Promise<boolean>;
}

/** What no process may do, whatever has struck it. */
export function requireOrderly(name: string, { how, code, json }: Ending) {
  if (how === "hang" || how === "crash") fail(`${how} of ${name}`);
  if (code === 13) fail("the process ran out of work before the command ended");
  if (json?.error?.code === "internal") fail(`an unexplained error: ${json.error.message}`);
}

export const recount = (args: string[], { how, code, stderr }: Ending) =>
  `rowferry ${args.join(" ")}: ${how} ${code ?? ""}\n${stderr.trim().slice(-1000).replace(/^/gm, "    ")}`;

/** Runs commands as a person would: again after a failure, and as the error's hint says. */
export class Operator {
  /** The errors with which commands ended. Each is allowed, if the next command mends it. */
  readonly errors: string[] = [];
  threads = 0;

  constructor(
    readonly subject: Subject,
    readonly saboteur: Saboteur,
    readonly planFile: string,
    readonly around: Surroundings,
  ) {}

  async insist(args: string[], { isAnswer = ({ code }) => code === 0, between, meanwhile }: Errand = {}) {
    const { saboteur } = this;
    const { stateFolder } = saboteur;
    for (let failures = 0, mending: string[] = []; ;) {
      const struck = saboteur.fired.length;
      const ending = await this.#command([...args, ...mending], meanwhile);
      if (ending.how === "exit" && isAnswer(ending)) return ending.json;
      failures = saboteur.fired.length > struck ? 0 : failures + 1;
      const { message = `exit code ${ending.code}`, hint = "" } = ending.json?.error ?? {};
      if (failures > MOST_FAILURES) fail(`${args[0]} does not get done: ${message}`);
      if (ending.how === "exit") this.errors.push(`${args[0]}: ${message}`);
      const damaged = /(\S+) (is|are) damaged/.exec(message)?.[1];
      if (damaged?.startsWith(stateFolder) && /delete/i.test(hint)) rmSync(damaged, { recursive: true });
      if (/^Delete the state folder/.test(hint)) rmSync(stateFolder, { recursive: true });
      if (/--write \w+/.test(hint) && !args.includes("--write")) mending = ["--write", "mirror"];
      if (args[0] === "cutover" && /rowferry (sync|migrate)/.test(hint)) await this.insist(["sync", "--once"]);
      if (args[0] === "sync" && JSON.stringify(ending.json?.blockers ?? []).includes("--mend")) mending = ["--mend"];
      const isTorn = saboteur.fired.some(({ name }) => name === "torn-state");
      if (isTorn && ending.json?.countMismatches?.length > 0 && !args.includes("--write"))
        mending = ["--write", "mirror"];
      // The counters by which a PostgreSQL source is seen to be at rest do not outlive its crash. A target shares its server.
      const hasCrashed = saboteur.fired.some(({ name }) => name === "restart");
      if (hasCrashed && ending.json?.sourceChanged?.length > 0 && !args.includes("--write"))
        mending = ["--write", "mirror"];
      await between?.();
    }
  }

  async #command(args: string[], meanwhile: Errand["meanwhile"]): Promise<Ending> {
    const { saboteur } = this;
    const all = [args[0], this.planFile, ...args.slice(1), "--state", saboteur.stateFolder, "--json", "--yes"];
    const ending = await this.subject.run(all, { ...this.around, meanwhile }, saboteur.beforeCommand());
    const { how, code, json } = ending;
    this.threads += ending.threads ?? 0;
    saboteur.story.push(recount(args, ending));
    saboteur.afterCommand(ending);
    requireOrderly(args[0], ending);
    // A sync that runs on ends with 0 whenever it is stopped.
    if (how === "exit" && json?.endedBy !== "signal" && (code === 0) !== json?.ok)
      fail(`exit code ${code} with ok: ${json?.ok}`);
    return ending;
  }
}
