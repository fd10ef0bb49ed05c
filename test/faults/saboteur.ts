import { existsSync, readdirSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { End } from "./ends.ts";
import type { Counts } from "./moments.ts";
import type { Moment, Proxy, WireFault } from "./proxy.ts";
import { type Fault, isKill, type Place } from "./schedule.ts";
import type { DiskFault, Ending, Subject } from "./subject.ts";

export type Side = Exclude<Place, "disk">;

const OUTAGE_MS = 20_000;
const STORM_REQUESTS = 6;

/** Lets a schedule's faults loose, each at its moment, and knows which of them struck. */
export class Saboteur {
  readonly ends: Partial<Record<Side, End>> = {};
  readonly proxies: Partial<Record<Side, Proxy>> = {};
  readonly story: string[] = [];
  /** The processes of a queue's workers. */
  workers: Subject[] = [];
  /** Of the current command. */
  counts: Counts = {};
  #waiting: Fault[] = [];
  #totals: Counts = {};
  #killedBy: Fault | undefined;
  #onDisk: Fault | undefined;
  #busy: Partial<Record<Side, number>> = {};
  readonly #struck = new Map<Fault, () => number>();

  constructor(
    readonly subject: Subject,
    readonly stateFolder: string,
    /** A file on a small disk of its own, if there is one. */
    readonly filler?: string,
  ) {}

  get fired() {
    return [...this.#struck].filter(([, hits]) => hits() > 0).map(([fault]) => fault);
  }

  arm(faults: readonly Fault[], totals: Counts) {
    [this.#waiting, this.#totals] = [[...faults], totals];
  }

  disarm() {
    this.#waiting = [];
  }

  #counterOf({ name, place, amongRows }: Fault) {
    const counter = `${place} ${name === "reset" ? "request" : "answer"}`;
    return place === "disk" ? "disk" : amongRows && this.#totals[`${counter} rows`] ? `${counter} rows` : counter;
  }

  #momentOf(fault: Fault) {
    return Math.floor(fault.at * (this.#totals[this.#counterOf(fault)] ?? 0));
  }

  #strike(fault: Fault, hits = () => 1) {
    this.#waiting.splice(this.#waiting.indexOf(fault), 1);
    this.#struck.set(fault, hits);
    this.story.push(`${fault.name} at ${this.#counterOf(fault)} ${this.#momentOf(fault)}`);
  }

  beforeCommand(): DiskFault | undefined {
    [this.counts, this.#killedBy] = [{}, undefined];
    const fault = (this.#onDisk = this.#waiting.find(({ place }) => place === "disk"));
    if (fault === undefined) return undefined;
    const how = isKill(fault) ? "kill" : this.filler && fault.detail % 2 ? "fill" : "refuse";
    return { fault: how, at: this.#momentOf(fault), filler: this.filler };
  }

  afterCommand({ how, changes, refused }: Ending) {
    this.counts.disk = changes;
    const onDisk = this.#onDisk;
    const killedOnDisk = how === "killed" && !this.#killedBy;
    if (onDisk && (isKill(onDisk) ? killedOnDisk : refused > 0)) this.#strike(onDisk);
    if (this.filler) rmSync(this.filler, { force: true });
    for (const proxy of Object.values(this.proxies)) proxy.comeUp(this.workers.length > 0);
    const killer = killedOnDisk ? onDisk : this.#killedBy;
    if (killer && killer.name !== "kill" && !this.#damageState(killer)) this.#struck.delete(killer);
    // A command that goes on has less left to do.
    if (how === "killed" || refused > 0)
      this.#totals = Object.fromEntries(Object.entries(this.#totals).map(([name, total]) => [name, total * 0.7]));
  }

  onMoment(side: Side, { kind, rows }: Moment): WireFault | void {
    if (this.#killedBy) return;
    const counters = [`${side} ${kind}`, ...(rows ? [`${side} ${kind} rows`] : [])];
    for (const counter of counters) this.counts[counter] = (this.counts[counter] ?? 0) + 1;
    if (kind === "request" && this.#busy[side]) return (this.#busy[side]--, "busy");
    const fault = this.#waiting.find((each) => {
      const counter = this.#counterOf(each);
      return counters.includes(counter) && this.counts[counter] > this.#momentOf(each);
    });
    if (fault === undefined) return;

    const [end, { name, detail }] = [this.ends[side] ?? ({} as End), fault];
    if (name === "split") return end.split!() > 0 ? this.#strike(fault) : undefined;
    if (name === "throttle") return this.#strike(fault, end.throttle?.() ?? this.#storm(side));
    this.#strike(fault);
    if (name === "token") return end.expireTokens!();
    if (name === "restart") {
      const until = performance.now() + this.subject.ahead + (OUTAGE_MS * (detail % 3)) / (this.proxies.queue ? 3 : 1);
      end.restart?.();
      return this.proxies[side]!.goDown(() => performance.now() + this.subject.ahead < until);
    }
    if (!isKill(fault)) return name === "stall" && detail % 3 ? "half-stall" : (name as WireFault);
    if (name === "kill" && this.workers.length > 0 && detail % 3 > 0) {
      this.story.push("It is a worker that is killed.");
      return this.workers[detail % this.workers.length].kill();
    }
    this.#killedBy = fault;
    this.subject.kill();
    // The answer may be for a worker, which lives on.
    return this.workers.length > 0 ? undefined : "stall";
  }

  #storm(side: Side) {
    this.#busy[side] = STORM_REQUESTS;
    return () => STORM_REQUESTS - this.#busy[side]!;
  }

  /** Cuts a file short, or deletes a file or the whole folder. */
  #damageState({ name, detail }: Fault) {
    const all = existsSync(this.stateFolder)
      ? readdirSync(this.stateFolder, { recursive: true, encoding: "utf8" })
      : [];
    const files = all
      .filter((file) => !/^(lock-|rowferry\.log|\.rowferry-scratch)/.test(file))
      .map((file) => join(this.stateFolder, file))
      .filter((path) => statSync(path).isFile() && statSync(path).size > 0)
      .sort();
    if (files.length === 0) return false;
    const path = name === "deleted-state" && detail % 5 === 0 ? this.stateFolder : files[detail % files.length];
    if (name === "torn-state") truncateSync(path, (detail >> 8) % statSync(path).size);
    else rmSync(path, { recursive: true });
    this.story.push(`${name}: ${path}`);
    return true;
  }
}
