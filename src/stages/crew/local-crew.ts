import { availableParallelism, totalmem } from "node:os";
import { performance } from "node:perf_hooks";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { isTransient, messageOf, RowferryError } from "../../model/errors.js";
import type { Session } from "../session.js";
import { type Allowance, keepTo, lanesOf, partOf, roomForThreads, sharingOf, wholeAllowance } from "./allowance.js";
import { type Assignment, briefingOf, performerOf } from "./briefing.js";
import { watchIdleCores } from "./idle-cores.js";
import type { Crew, Perform, Placing, Tell } from "./task.js";
import type { Terms } from "./thread-main.js";
import { Thread } from "./thread.js";

const LOOK_EVERY_MS = 50;
const BUSY = 0.8;
/** With less to spare, as beside a server on the same machine, a thread would only take time from the others. */
const LEAST_IDLE_CORES = 0.4;
/** A thread costs about as much to start and warm up as half of this takes to move. */
const BYTES_WORTH_A_THREAD = 100e6;
const MOST_THREADS = 16;
/** Twice what a thread takes, which leaves half of the memory to others. */
const MEMORY_PER_THREAD = 256e6;

export interface CrewOptions {
  readonly assignment: Assignment;
  /** A guess at the size of the documents that are still to do. */
  bytesLeft(): number;
  /** Called after each change of `lanes`. */
  onLanes?(lanes: number): void;
}

interface Hand {
  readonly perform: Perform;
  readonly thread?: Thread;
  lanes: number;
  /** Its tasks that have not finished reading, in all and by group. */
  reading: number;
  readonly groups: Map<string, number>;
}

/** `ROWFERRY_THREADS`, which fixes the number. */
export function threadsAskedFor({ context }: Session): number | undefined {
  const text = context.env.ROWFERRY_THREADS;
  if (text === undefined || text === "") return undefined;
  if (/^[1-9]\d{0,2}$/.test(text)) return Number(text);
  throw new RowferryError("usage", "ROWFERRY_THREADS is not a number from 1 to 999.", { hint: "Correct or unset it." });
}

/** The most threads, this one included, that could work on a session's tasks. */
export function mostThreads(session: Session, allowance = wholeAllowance(session)): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const cores = Math.max(1, availableParallelism() - (sharingOf(session)?.spareCores ?? 0));
  const fitting = Math.min(cores, MOST_THREADS, Math.ceil(memory / MEMORY_PER_THREAD / 2));
  const wanted = threadsAskedFor(session) ?? fitting;
  // A thread cannot load TypeScript, so there is none until this is compiled.
  return import.meta.url.endsWith(".js") ? Math.min(wanted, roomForThreads(session, allowance)) : 1;
}

/** This thread, and more of them for as long as all are busy, a core is free, no budget holds them back and enough work is left. */
export class LocalCrew implements Crew {
  readonly #session: Session;
  readonly #options: CrewOptions;
  readonly #readers = pLimit(1);
  /** One change of the threads or their terms at a time. */
  readonly #changes = pLimit(1);
  readonly #hands: Hand[] = [];
  readonly #threads = new Set<Thread>();
  #allowance: Allowance;
  #timer: NodeJS.Timeout | undefined;
  #use = performance.eventLoopUtilization();
  #closed = false;

  /** With `perform`, this thread uses that and not a performer of its own. */
  static async start(
    session: Session,
    options: CrewOptions & { readonly allowance?: Allowance; readonly perform?: Perform },
  ): Promise<LocalCrew> {
    const crew = new LocalCrew(session, options, options.allowance ?? wholeAllowance(session));
    const fixed = threadsAskedFor(session) !== undefined;
    crew.#join(options.perform ?? (await performerOf(session, options.assignment, crew.#readers)));
    await crew.#divide(1);
    session.signal.addEventListener("abort", crew.#stopThreads);
    if (fixed) for (let count = 1; count < mostThreads(session, crew.#allowance); count++) await crew.#grow();
    else if (mostThreads(session) > 1) {
      const idleCores = watchIdleCores();
      crew.#timer = setInterval(() => crew.#look(idleCores()), LOOK_EVERY_MS);
    }
    return crew;
  }

  private constructor(session: Session, options: CrewOptions, allowance: Allowance) {
    this.#session = session;
    this.#options = options;
    this.#allowance = allowance;
  }

  get lanes(): number {
    return this.#hands.reduce((sum, { lanes }) => sum + lanes, 0);
  }

  async run(task: unknown, tell: Tell, { group }: Placing): Promise<void> {
    const burden = ({ groups, reading, lanes }: Hand): number => ((groups.get(group) ?? 0) + reading / 1024) / lanes;
    const hand = this.#hands.reduce((best, next) => (burden(next) <= burden(best) ? next : best));
    let counted = 0;
    const count = (wanted: number): void => {
      hand.reading += wanted - counted;
      hand.groups.set(group, (hand.groups.get(group) ?? 0) + wanted - counted);
      counted = wanted;
    };
    count(1);
    await hand.perform(task, (report) => (report.type === "read" && count(0), tell(report))).finally(() => count(0));
  }

  /** Keeps all threads together within another allowance. */
  allow(allowance: Allowance): Promise<void> {
    if (isDeepStrictEqual(allowance, this.#allowance)) return Promise.resolve();
    this.#allowance = allowance;
    return this.#rearrange();
  }

  #rearrange(): Promise<void> {
    return this.#changes(async () => {
      const surplus = this.#hands.splice(roomForThreads(this.#session, this.#allowance));
      await Promise.all(surplus.map(async ({ thread }) => thread?.dismiss()));
      await this.#divide(this.#hands.length);
    });
  }

  async close(): Promise<void> {
    this.#session.signal.removeEventListener("abort", this.#stopThreads);
    this.#stopThreads();
    await Promise.all(Array.from(this.#threads, ({ ended }) => ended));
    await this.#changes(() => keepTo(this.#session, wholeAllowance(this.#session)));
  }

  readonly #stopThreads = (): void => {
    if (this.#closed) return;
    this.#closed = true;
    clearInterval(this.#timer);
    for (const thread of this.#threads) void thread.stop();
  };

  #join(perform: Perform, thread?: Thread, lanes = 1): void {
    this.#hands.push({ perform, thread, lanes, reading: 0, groups: new Map() });
  }

  #look(idleCores: number): void {
    const before = this.#use;
    const own = performance.eventLoopUtilization((this.#use = performance.eventLoopUtilization()), before).utilization;
    const uses = this.#hands.map(({ thread }) => thread?.utilization() ?? own);
    const count = uses.length;
    if (
      this.#changes.activeCount === 0 &&
      idleCores >= LEAST_IDLE_CORES &&
      uses.reduce((sum, use) => sum + use) > BUSY * count &&
      this.#hands.reduce((sum, { reading }) => sum + reading, 0) > count &&
      this.#options.bytesLeft() > (sharingOf(this.#session)?.bytesWorthAThread ?? BYTES_WORTH_A_THREAD) * count &&
      count < mostThreads(this.#session, this.#allowance) &&
      sharingOf(this.#session)?.heldBack?.() !== true
    )
      void this.#grow();
  }

  #termsOf(index: number, count: number): Terms {
    const allowance = partOf(this.#allowance, index, count);
    return { allowance, lanes: lanesOf(this.#session, allowance, count) };
  }

  /** Gives each hand its part as one of `count`. A thread that ends meanwhile has no part to keep to. */
  async #divide(count: number): Promise<void> {
    await Promise.allSettled(
      this.#hands.map((hand, index) => {
        const terms = this.#termsOf(index, count);
        hand.lanes = terms.lanes;
        if (hand.thread !== undefined) return hand.thread.keepTo(terms);
        this.#readers.concurrency = terms.lanes;
        return keepTo(this.#session, terms.allowance);
      }),
    );
    this.#options.onLanes?.(this.lanes);
  }

  /** The others make room first, so the caps hold at every moment. A thread that cannot start is done without. */
  #grow(): Promise<void> {
    return this.#changes(async () => {
      if (this.#closed) return;
      const session = this.#session;
      const count = this.#hands.length + 1;
      const terms = this.#termsOf(count - 1, count);
      try {
        const thread = new Thread(session);
        this.#threads.add(thread);
        void thread.ended.then((reason) => this.#lose(thread, reason));
        await this.#divide(count);
        if (this.#closed) return;
        await thread.open(await briefingOf(session, this.#options.assignment), terms);
        this.#join((task, tell) => thread.run(task, tell), thread, terms.lanes);
        this.#options.onLanes?.(this.lanes);
        session.emit({ type: "detail", message: `Working on ${count} threads.` });
      } catch (error) {
        if (this.#closed) return;
        clearInterval(this.#timer);
        session.emit({ type: "detail", message: `Going on without another thread: ${messageOf(error)}` });
        await this.#divide(this.#hands.length);
      }
    });
  }

  #lose(thread: Thread, reason: Error): void {
    this.#threads.delete(thread);
    const index = this.#hands.findIndex((hand) => hand.thread === thread);
    if (index < 0) return;
    this.#hands.splice(index, 1);
    if (this.#closed) return;
    clearInterval(this.#timer);
    if (isTransient(reason)) void this.#rearrange();
    else this.#session.abort(reason);
  }
}
