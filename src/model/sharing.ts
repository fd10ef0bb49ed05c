import { RowferryError } from "./errors.js";

/** What one copy of a connector may use, where several serve one run. */
export interface Share {
  readonly connections: number;
  /** Its part of each rate, such as request units a second. */
  readonly fraction: number;
}

/**
 * Says that other threads and machines can open the same connection, and read or write slices beside this copy.
 * Such a copy is neither prepared nor asked to finish. Two of them may write one chunk at the same time.
 */
export interface Sharing {
  /** The cap on connections that it was opened with, if it has one. */
  readonly connections?: number;
  /** Only one copy fits in a process, as with a native driver or a sign-in that asks a person. */
  readonly oneThread?: boolean;
  /** Why other machines cannot help, if they cannot. Asked once the plan's tables have been described. */
  oneMachine?(): Promise<string | undefined> | string | undefined;
  /** The least work that repays another thread, where a copy is slow to load and warm up. */
  readonly bytesWorthAThread?: number;
  /** Cores that get no thread, where a copy keeps the collector and the network stack busy beside its own. */
  readonly spareCores?: number;
  /** Resolves once this copy holds no more connections than its share. */
  keepTo?(share: Share): Promise<void> | void;
  /** Whether work is waiting for a budget, so that more threads would not help. */
  heldBack?(): boolean;
  /** Equal for two copies only if they reach the same place, where the identity cannot show that, as for a local path. */
  fingerprint?(): Promise<string>;
}

/**
 * For what takes a whole read to find out, or might come out otherwise a second time. Copies of the session get the first
 * answer, as JSON and perhaps through a queue, so it must hold no values of rows.
 */
export async function learnOnce<T>(
  { learnt }: { readonly learnt?: Map<string, unknown> },
  key: string,
  learn: () => Promise<T> | T,
): Promise<T> {
  if (learnt?.has(key)) return learnt.get(key) as T;
  const answer = await learn();
  learnt?.set(key, answer);
  return answer;
}

/** A chunk was rolled back over something that this copy of the target now knows to avoid, and no other does. */
export class TryAgainHere extends RowferryError {}
