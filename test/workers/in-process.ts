import { onTestFinished } from "vitest";
import { worker, type WorkerOptions } from "../../src/index.js";

/** A worker in this process. */
export function helper(queue: string, options: Partial<WorkerOptions> = {}) {
  const stop = new AbortController();
  const ended = worker({ queue, signal: stop.signal, env: {}, ...options });
  const leave = () => (stop.abort(), ended);
  onTestFinished(() =>
    leave().then(
      () => undefined,
      () => undefined,
    ),
  );
  return { ended, leave };
}
