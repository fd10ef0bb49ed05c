import { isTransient, messageOf, RowferryError } from "../../model/errors.js";
import type { Emit } from "../../model/events.js";
import { plural } from "../../model/format.js";
import { pause } from "../../runtime/pause.js";
import { VERSION } from "../../runtime/version.js";
import { within } from "../../runtime/within.js";
import type { StageOptions } from "../session.js";
import { Board, type Notice, type Orders, type Posting, type Pulse, PULSE_MS } from "./board.js";
import { type Briefing, withBriefedSession } from "./briefing.js";
import { Outbox } from "./outbox.js";
import { Shift, WORKER_NAME } from "./shift.js";

const FAREWELL_MS = 1000;

export interface WorkerOptions extends Pick<StageOptions, "signal" | "onEvent" | "env" | "credential"> {
  /** A Redis or PostgreSQL address, or `env:NAME`. */
  readonly queue: string;
  /** Where this machine reaches the run's source or target in another way than the plan says. */
  readonly from?: string;
  readonly to?: string;
  /** It ends after this long without a run. Default: only when stopped. */
  readonly idleSeconds?: number;
}

export interface WorkerResult {
  readonly ok: true;
  /** The chunks and scans that it finished. */
  readonly chunks: number;
}

/**
 * Does chunks for each `migrate` and `verify` that uses this queue, one run at a time, until `signal` stops it.
 *
 * ```ts
 * await worker({ queue: "env:QUEUE", idleSeconds: 600 });
 * ```
 */
export async function worker(options: WorkerOptions): Promise<WorkerResult> {
  const { signal = new AbortController().signal, onEvent: emit = () => undefined, idleSeconds = Infinity } = options;
  const board = await Board.open(options.queue, { env: options.env ?? process.env, emit, signal });
  const warn = (error: unknown): void => emit({ type: "notice", level: "warning", message: messageOf(error) });
  let chunks = 0;
  let before: readonly Posting[] = [];
  emit({ type: "notice", level: "info", message: `Waiting for a run on ${board.server.shown}.` });
  try {
    for (let idleSince = performance.now(); !signal.aborted; await pause(PULSE_MS / 2, [signal])) {
      const postings = await board.postings().catch((error) => (warn(error), []));
      const live = postings.find((posting) => isLive(posting, before));
      before = postings;
      if (live?.pulse === undefined) {
        if (performance.now() - idleSince > idleSeconds * 1000) break;
        continue;
      }
      chunks += await serve(board, live.notice, live.pulse, options, emit).catch(async (error: unknown) => {
        if (signal.aborted) return 0;
        if (!isTransient(error)) throw error;
        warn(error);
        await pause(10 * PULSE_MS, [signal]);
        return 0;
      });
      [before, idleSince] = [[], performance.now()];
    }
    return { ok: true, chunks };
  } finally {
    await board.close();
  }
}

/** Clocks differ between machines, so a pulse counts once it has been seen to change. */
function isLive({ notice, pulse }: Posting, before: readonly Posting[]): boolean {
  const earlier = before.find((each) => each.notice.start === notice.start);
  return pulse !== undefined && earlier !== undefined && earlier.pulse?.at !== pulse.at;
}

/** Returns the number of tasks done. It throws only if it could not begin. */
async function serve(board: Board, notice: Notice, pulse: Pulse, options: WorkerOptions, emit: Emit): Promise<number> {
  if (notice.version !== VERSION) {
    throw new RowferryError("refused", `The run is rowferry ${notice.version}, and this worker is ${VERSION}.`, {
      hint: "Install the same version on every machine.",
    });
  }
  const orders = await board.orders(notice.start);
  if (orders === undefined) return 0;
  const outbox = await Outbox.open(board.server, notice);
  const onEvent: Emit = (event) => (emit(event), outbox.add({ type: "event", event }));
  let shift: Shift | undefined;
  try {
    const briefing = briefingFor(orders, options);
    return await withBriefedSession(briefing, { ...options, onEvent }, (session) => {
      const message = `Joined the ${briefing.assignment.stage} of ${session.source.identity} to ${session.target.identity}.`;
      emit({ type: "notice", level: "info", message });
      return (shift = new Shift(session, board, outbox, notice.start)).work(briefing.assignment, pulse);
    });
  } catch (error) {
    if (shift?.began !== true) {
      const message = `The worker ${WORKER_NAME} cannot join: ${messageOf(error)}`;
      outbox.add({ type: "event", event: { type: "notice", level: "warning", message } });
      throw error;
    }
    const reason = options.signal?.aborted ? "This worker was stopped." : messageOf(error);
    emit({ type: "notice", level: "info", message: `${reason} It did ${plural(shift.done, "chunk")}.` });
    return shift.done;
  } finally {
    await within(FAREWELL_MS, outbox.send({ type: "gone" })).catch(() => undefined);
    await outbox.close();
    // What it sent after the coordinator had cleared up would stay for good.
    const clearing = board.orders(notice.start).then((left) => (left ? undefined : board.clear(notice.start)));
    await within(FAREWELL_MS, clearing).catch(() => undefined);
  }
}

function briefingFor(orders: Orders, { from, to }: WorkerOptions): Briefing {
  const { plan } = orders.briefing;
  if (plan.source.allowedHours !== undefined && orders.utcOffset !== new Date().getTimezoneOffset()) {
    throw new RowferryError(
      "refused",
      "The plan's allowedHours are in the coordinator's time zone, and this is another.",
      {
        hint: "Set TZ to the coordinator's zone.",
      },
    );
  }
  const source = { ...plan.source, connection: from ?? plan.source.connection };
  const target = { ...plan.target, connection: to ?? plan.target.connection };
  return { ...orders.briefing, plan: { ...plan, source, target } };
}
