import { setTimeout as sleep } from "node:timers/promises";
import { isTransient, RowferryError } from "../model/errors.js";
import type { Emit } from "../model/events.js";
import { naming } from "../model/format.js";
import { isBrokenLink } from "./broken-link.js";

/** How the attempts at something are spaced, and when they end. `failures` counts from 1. */
export interface Pacing {
  waitMs(failures: number): number;
  isOver(failures: number, elapsedMs: number): boolean;
  /** Only a failure that lasts this long is shown, once. Unset: each is. */
  readonly quietMs?: number;
  /** Callers may try again after it has given up. */
  readonly leavesToCaller?: boolean;
}

/** About four minutes in all: a failover of Azure SQL takes up to one. */
const WAIT_SECONDS = [0.2, 1, 3, 5, 10, 20, 40, 60, 60, 60];
/** About four seconds, since the address may be wrong. */
const UNPROVEN_RETRIES = 3;

const STEADY: Pacing = {
  waitMs: (failures) => 1000 * WAIT_SECONDS[failures - 1],
  isOver: (failures) => failures > WAIT_SECONDS.length,
};

/** For a connect within work that is itself retried. Together they outlast an outage of 25 minutes. */
export const RECONNECTING: Pacing = {
  waitMs: (failures) => Math.min(20_000, 125 * 2 ** failures),
  isOver: (_, elapsedMs) => elapsedMs > 120_000,
  quietMs: 1500,
  leavesToCaller: true,
};

/** For a service that refuses requests as a matter of course, and has many under way that must not all return at once. */
export function eagerly(limitMs: number): Pacing {
  return {
    waitMs: (failures) => Math.min(5000, 10 * 2 ** failures) * (0.5 + Math.random() / 2),
    isOver: (_, elapsedMs) => elapsedMs > limitMs,
    quietMs: 15_000,
  };
}

/** Failures that have had their retries. Those of the callers would multiply them. */
const outlasting = new WeakSet<RowferryError>();

/** For an error that takes the place of another, so that retries which are over stay over. */
export function rephrased(original: RowferryError, error: RowferryError): RowferryError {
  if (outlasting.has(original)) outlasting.add(error);
  return error;
}

/** Spaces out the attempts at something that keeps failing, tells of them, and ends them. */
export class Patience {
  readonly #emit: Emit;
  readonly #pacing: Pacing;
  #failures = 0;
  #since = 0;
  #told = false;

  constructor(emit: Emit, pacing = STEADY) {
    this.#emit = emit;
    this.#pacing = pacing;
  }

  progressed(): void {
    this.#failures = 0;
    this.#told = false;
  }

  /** Returns the milliseconds to wait. Once nothing has succeeded for too long, it throws `error`, or one that says so. */
  failed(problem: string, error?: RowferryError): number {
    const { waitMs, isOver, quietMs, leavesToCaller } = this.#pacing;
    if (this.#failures++ === 0) this.#since = performance.now();
    const elapsed = performance.now() - this.#since;
    const mayBeWrong = error?.unproven === true && this.#failures > UNPROVEN_RETRIES;
    if (mayBeWrong || isOver(this.#failures, elapsed)) {
      if (error !== undefined && (mayBeWrong || !leavesToCaller)) outlasting.add(error);
      throw error ?? gaveUp(problem, elapsed);
    }
    const pauseMs = waitMs(this.#failures);
    if (quietMs === undefined) this.#warn(`${problem} Trying again in ${pauseMs / 1000} s.`);
    else if (elapsed > quietMs && !this.#told) this.#warn(`${problem} Still trying.`);
    else if (error !== undefined) this.#emit({ type: "detail", message: `${problem} Trying again.` });
    return pauseMs;
  }

  #warn(message: string): void {
    this.#told = true;
    this.#emit({ type: "notice", level: "warning", message });
  }
}

function gaveUp(problem: string, elapsedMs: number): RowferryError {
  return new RowferryError("target", `Gave up after ${Math.round(elapsedMs / 1000)} s without progress. ${problem}`, {
    hint: "Check the network and the account's health and throughput, then run the same command again to go on.",
  });
}

export interface RetryContext {
  readonly emit: Emit;
  readonly signal: AbortSignal;
}

/** Runs `attempt` again after each transient failure. It must be safe to repeat. Calls may be nested. */
export async function withRetries<T>(
  { emit, signal }: RetryContext,
  what: string,
  attempt: () => Promise<T>,
  pacing?: Pacing,
): Promise<T> {
  for (let patience: Patience | undefined; ;) {
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      if (!isTransient(error) || outlasting.has(error)) throw error;
      patience ??= new Patience(emit, pacing);
      await wait(patience.failed(naming(what, error.message), error), signal);
    }
  }
}

/** For a first attempt by code that takes every failure of the network as transient. Only a broken link is tried again. */
export function withFirstContact<T>(context: RetryContext, attempt: () => Promise<T>): Promise<T> {
  return withRetries(context, "", () =>
    attempt().catch((error: unknown) => {
      if (!isTransient(error)) throw error;
      const { code, message, hint, cause } = error;
      throw new RowferryError(code, message, { hint, cause, transient: isBrokenLink(cause ?? error), unproven: true });
    }),
  );
}

/**
 * A transaction that fails before its commit has left nothing, and is repeated. One whose commit fails may have been
 * committed, so that failure is left to the caller.
 */
export async function transact<Held extends { discard(): void }, T>(
  context: RetryContext,
  begin: () => Promise<Held>,
  work: (held: Held) => Promise<T>,
  commit: (held: Held) => Promise<unknown>,
): Promise<T> {
  const [held, result] = await withRetries(context, "", async () => {
    const begun = await begin();
    try {
      return [begun, await work(begun)] as const;
    } catch (error) {
      begun.discard();
      throw error;
    }
  });
  await commit(held).finally(() => held.discard());
  return result;
}

/** Rejects with the signal's own reason. */
export async function wait(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}
