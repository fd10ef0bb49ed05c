import { setMaxListeners } from "node:events";
import { RowferryError } from "../model/errors.js";
import type { Emit } from "../model/events.js";

interface StageControl {
  readonly emit: Emit;
  readonly signal: AbortSignal;
  readonly abort: (reason: unknown) => void;
  throwIfListenerFailed(): void;
  /** Stops whatever still runs, and lets go of the caller's signal. */
  end(): void;
}

/** A stage's events and its signal, which the caller's signal aborts, and so does a listener that throws. */
export function controlStage(
  caller: { readonly signal?: AbortSignal; readonly onEvent?: Emit },
  hide: (text: string) => string,
  log: Emit | undefined,
): StageControl {
  const [stage, listener] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stage.signal);
  const cancel = (): void =>
    stage.abort(
      new RowferryError("cancelled", "Stopped before the end.", { hint: "Run the same command again to go on." }),
    );
  caller.signal?.addEventListener("abort", cancel);
  if (caller.signal?.aborted) cancel();
  return {
    signal: stage.signal,
    abort: (reason) => stage.abort(reason),
    emit(given) {
      const event = "message" in given ? { ...given, message: hide(given.message) } : given;
      log?.(event);
      try {
        caller.onEvent?.(event);
      } catch (error) {
        // Events also come from timers, where a throw would end the caller's process.
        listener.abort(error);
        stage.abort(error);
      }
    },
    throwIfListenerFailed: () => listener.signal.throwIfAborted(),
    end() {
      caller.signal?.removeEventListener("abort", cancel);
      cancel();
    },
  };
}
