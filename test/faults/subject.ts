import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** Above the longest that docs/runs.md promises for giving up. */
const HANG_MINUTES = 40;
const HANG_REAL_SECONDS = 240;
/** Below every timeout of a connect, so that one skip at a bad moment fails nothing. */
const LONGEST_SKIP_MS = 4000;

const [LEAP_MS, LONG_LEAP_MS] = [30_000, 30 * 60_000];

/** While a stall lasts, all else only polls, so the clock may leap. A silence of hours is not counted as a hang. */
function leapAfter(stuckMs: number, silenceMs: number) {
  if (stuckMs > 12 * 60_000 && stuckMs < silenceMs) return LONG_LEAP_MS;
  return stuckMs > 2 * LONGEST_SKIP_MS ? LEAP_MS : undefined;
}

export interface DiskFault {
  fault: "kill" | "refuse" | "fill";
  at: number;
  filler?: string;
}

export interface Ending {
  how: "exit" | "killed" | "crash" | "hang";
  code?: number;
  json?: any;
  stderr: string;
  /** Changes to files, and those among them that met a full disk. */
  changes: number;
  refused: number;
  threads?: number;
}

export interface Surroundings {
  readonly env: Record<string, string>;
  /** `busy`: a server has an answer to give. `stuck`: a fault is holding something up. `unhurried`: time must be real. */
  traffic(): "busy" | "quiet" | "stuck" | "unhurried";
  /** The silence that a stalled connection is allowed beyond the usual. Undefined where its timeout counts ticks, and would miss a leap. */
  silenceMs?(): number | undefined;
  /** Asked again and again, while the clock stands. True presses Ctrl-C. */
  meanwhile?(): Promise<boolean>;
  token?(scope: string): unknown;
}

/** The process in which rowferry runs. Its clock is put forward whenever it and the servers have nothing to do. */
export class Subject {
  /** How far its date is ahead. */
  ahead = 0;
  cpuSeconds = 0;
  #child: ChildProcess | undefined;
  #cpu = 0;
  #said = "";

  constructor(readonly temporaryFolder: string) {}

  async #start() {
    const child = fork(fileURLToPath(new URL("subject/main.js", import.meta.url)), {
      // Optimising costs more than it saves on so few rows.
      execArgv: ["--no-opt", "--min-semi-space-size=16"],
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      env: {
        TMPDIR: this.temporaryFolder,
        TEMP: this.temporaryFolder,
        SystemRoot: process.env.SystemRoot,
      },
    });
    [this.#said, this.#cpu] = ["", 0];
    child.on("error", () => undefined).stderr!.on("data", (text) => (this.#said += text));
    // It can also die between two commands, of something that the last one left behind.
    child.on("close", () => this.#child === child && (this.#child = undefined));
    await Promise.race([once(child, "message"), once(child, "close")]);
    if (!child.connected) throw new Error(`rowferry did not start. Is it built?\n${this.#said}`);
    return child;
  }

  #noteCpu(microseconds: number) {
    this.cpuSeconds += (microseconds - this.#cpu) / 1e6;
    this.#cpu = microseconds;
  }

  kill() {
    this.#child?.kill("SIGKILL");
  }

  async stop() {
    const child = this.#child;
    this.#child = undefined;
    if (child?.kill("SIGKILL")) await once(child, "close");
  }

  async run(args: string[], around: Surroundings, disk?: DiskFault): Promise<Ending> {
    const child = (this.#child ??= await this.#start());
    const none = { changes: 0, refused: 0 };
    let ending: Ending | undefined;
    let wake: (message?: any) => void = () => {};
    const onClose = (code: number | null, signal: string | null) => {
      const killed = signal === "SIGKILL" || (child.killed && this.#said === "");
      ending = { how: killed ? "killed" : "crash", code: code ?? undefined, stderr: this.#said, ...none };
      wake();
    };
    const onMessage = (message: any) => {
      if (message.type === "token") return void child.send({ type: "token", token: around.token!(message.scope) });
      if (message.type !== "ended") return wake(message);
      this.#noteCpu(message.cpu);
      ending = { how: "exit", ...message, json: message.stdout ? JSON.parse(message.stdout) : undefined };
    };
    const ask = (message: object) => new Promise<any>((resolve) => ((wake = resolve), child.send(message)));
    child.on("close", onClose).on("message", onMessage);
    child.send({
      type: "run",
      args,
      env: around.env,
      disk,
      dateShift: this.ahead,
      signsIn: around.token !== undefined,
    });

    const [began, aheadBefore] = [Date.now(), this.ahead];
    let [interrupted, stuckMs, excusedMs] = [false, 0, 0];
    for (let step = 0; ending === undefined; await sleep(3)) {
      const traffic = around.traffic();
      if (traffic === "unhurried") await sleep(50);
      if (traffic !== "busy" && !interrupted && (await around.meanwhile?.()))
        interrupted = child.send({ type: "interrupt" });
      if (ending !== undefined) break;
      if (traffic === "busy" || traffic === "unhurried") step = 0;
      else if (child.connected) {
        step = Math.min(LONGEST_SKIP_MS, traffic === "stuck" ? LONGEST_SKIP_MS : 2 * step + 25);
        const silenceMs = traffic === "stuck" ? around.silenceMs?.() : undefined;
        const leap = silenceMs === undefined ? undefined : leapAfter(stuckMs, silenceMs);
        const skip = { type: "skip", milliseconds: leap ?? step, leaps: leap !== undefined };
        const { skipped = 0, cpu = this.#cpu } = (await ask(skip)) ?? {};
        stuckMs = traffic === "stuck" ? stuckMs + skipped : 0;
        if (leap === LONG_LEAP_MS) excusedMs += skipped;
        if (skipped === 0) step = 0;
        this.ahead += skipped;
        this.#noteCpu(cpu);
      }
      const isLate =
        this.ahead - aheadBefore - excusedMs > HANG_MINUTES * 60_000 || Date.now() - began > HANG_REAL_SECONDS * 1000;
      if (ending !== undefined || !isLate) continue;
      const { stdout, stderr, waitsFor } = (await ask({ type: "show" })) ?? {};
      await this.stop();
      const said = `${stderr}\n${stdout ? "It has printed its result, and" : "It"} waits for: ${waitsFor}`;
      ending = { how: "hang", stderr: said, ...none };
    }
    child.off("close", onClose).off("message", onMessage);
    // A kill that came too late for this command must not hit the next.
    if (child.killed && this.#child === child) await this.stop();
    return ending!;
  }
}
