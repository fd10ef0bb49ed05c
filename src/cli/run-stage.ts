import { createInterface } from "node:readline/promises";
import { isAskedFor, type Question } from "../stages/consent.js";
import { stillRaised } from "../stages/raised.js";
import type { StageOptions } from "../stages/session.js";
import { EventView } from "./event-view.js";
import { EXIT_CODES } from "./report-error.js";
import { allowGarbage, holdYoungGeneration, keepHeapSteady, leaveParserUnoptimised } from "./steady-heap.js";
import { printable } from "./terminal.js";

export interface RunFlags {
  readonly state: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

/** How long a stop may take. The checkpoints are sound at every moment, so leaving sooner loses nothing. */
const STOP_PATIENCE_MS = 5_000;

/** Windows has no SIGTERM. There Ctrl-Break, and service wrappers, send SIGBREAK. */
export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGBREAK"] as const;

export const isAttended = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Undefined after Ctrl-C or the end of input. */
export async function readAnswer(question: string, signal?: AbortSignal): Promise<string | undefined> {
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => prompt.once("close", () => resolve(undefined)));
  const answer = await Promise.race([prompt.question(question, { signal }).catch(() => undefined), closed]);
  prompt.close();
  return answer?.trim();
}

export const isYes = (answer = ""): boolean => /^y(es)?$/i.test(answer);

async function ask({ kind, message }: Question, withdrawn?: AbortSignal): Promise<boolean> {
  // The others have been shown as a notice.
  if (kind === "mend") process.stderr.write(`${printable(message)}\n`);
  return isYes(await readAnswer(kind === "pause" ? "Are writes paused? [y/N] " : "Go on? [y/N] ", withdrawn));
}

/** Connects a stage to the terminal: its events, its questions and Ctrl-C. */
export async function runStage<T>(flags: RunFlags, stage: (options: StageOptions) => Promise<T>): Promise<T> {
  const view = await EventView.create();
  const controller = new AbortController();
  const leave = (): never => {
    view.clear();
    const raised = stillRaised(flags.state);
    if (raised !== undefined) view.show({ type: "notice", level: "warning", message: raised });
    process.stderr.write("Stopped before the end. Run the same command again to go on.\n");
    process.exit(EXIT_CODES.failed);
  };
  const stop = (): void => {
    if (controller.signal.aborted) leave();
    controller.abort();
    setTimeout(leave, STOP_PATIENCE_MS).unref();
  };
  const confirm = async (question: Question, withdrawn?: AbortSignal): Promise<boolean> => {
    if (flags.yes) return true;
    return isAttended() ? view.aside(() => ask(question, withdrawn)) : isAskedFor(question);
  };
  for (const name of STOP_SIGNALS) process.on(name, stop);
  try {
    leaveParserUnoptimised();
    allowGarbage();
    return await stage({
      stateFolder: flags.state,
      signal: controller.signal,
      onEvent: (event) => {
        if (event.type === "progress") holdYoungGeneration(false);
        keepHeapSteady(event);
        view.show(event);
      },
      confirm,
    });
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, stop);
    view.clear();
  }
}
