import type { Destination, FinishOptions } from "../../model/target.js";
import type { TaskGroup } from "../../runtime/task-group.js";
import { within } from "../../runtime/within.js";
import type { Load } from "./chunk-book.js";

/** Each call names all chunks so far, so with more of them the calls get rarer. */
const LEAST_GROWTH = { chunks: 2, share: 1 / 1024 };
/** A chunk that waits longer for those before it is flushed by itself, so that a crash costs little work. */
const MOST_WAIT_MS = 2000;

/** Is told of a chunk that is written, and resolves once that survives a power cut. */
export type Secure = (job: number, slice: number) => Promise<void>;

/**
 * Lets the target join the first chunks of a destination while the rest are being written. A chunk that is joined
 * in time reaches the disk once, not twice. Undefined where each chunk must be flushed by its own writer.
 */
export function gatherer(
  { session: { target, signal }, journal: { pass }, kind }: Load,
  destination: Destination,
  chunks: FinishOptions["chunks"],
  group: TaskGroup,
): Secure | undefined {
  const { gathering } = target;
  if (gathering === undefined || chunks.length <= LEAST_GROWTH.chunks) return undefined;
  const { passId } = pass.header;
  const positions = new Map(chunks.map((chunk, position) => [String(chunk), position]));
  const unwritten = new Set(chunks.flatMap(([job, slice], at) => (pass.chunksOf(job).get(slice)?.done ? [] : at)));
  const waiting = new Map<number, () => void>();
  /** How many of the first chunks are written, and of how many the target has been told. */
  let [written, told] = [0, 0];
  let busy = false;

  const release = (end: number): void => waiting.forEach((resolve, position) => position < end && resolve());
  const next = (): void => {
    while (written < chunks.length && !unwritten.has(written)) written++;
    const least = unwritten.size === 0 ? 1 : Math.max(LEAST_GROWTH.chunks, told * LEAST_GROWTH.share);
    if (busy || written - told < least) return;
    [busy, told] = [true, written];
    const joining = gathering.join(destination, { passId, kind, chunks: chunks.slice(0, told) });
    group.add(joining.finally(() => release(told)).then(() => ((busy = false), next())));
  };

  signal.addEventListener("abort", () => release(Infinity));

  return async (job, slice) => {
    signal.throwIfAborted();
    const position = positions.get(String([job, slice])) as number;
    const joined = new Promise<true>((resolve) => waiting.set(position, () => resolve(true)));
    unwritten.delete(position);
    next();
    // One that waits only for the disk goes on waiting: to flush it would slow the disk further.
    while (!(await within(MOST_WAIT_MS, joined)) && busy && position < written);
    waiting.delete(position);
    await gathering.flush(destination, { passId, chunk: [job, slice] });
  };
}
