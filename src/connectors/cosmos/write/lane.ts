import { giveBack, keepForGood } from "../../../values/spare-buffers.js";
import type { Container, Range } from "../container.js";
import type { Gateway, Payment } from "../gateway/gateway.js";
import type { Patience } from "../../../runtime/retry.js";
import { type FollowUp, Verdict } from "./answers.js";
import type { Backlog } from "./backlog.js";
import { sendBatch } from "./bulk-request.js";
import { documentOf, MOST_OPERATIONS, type OperationType } from "./operations.js";
import { type Batch, FULL_BATCH_BYTES, PartitionQueue, startOf, weigh } from "./partition-queue.js";

/** What the lanes of one container have in common. */
export interface LaneHost {
  readonly gateway: Gateway;
  readonly container: Container;
  readonly backlog: Backlog;
  /** Hashes of the ids in flight. */
  readonly busyIds: Set<number>;
  /** Request units per unit of weight, as lately charged. */
  readonly prices: Record<OperationType, number>;
  resend(followUps: readonly FollowUp[]): void;
  fail(error: Error): void;
}

/** A batch spends at most this much of a second's budget, so that spending is even. */
const BATCH_SECONDS = 0.05;
const FIRST_BATCH_UNITS = 40;
const FED_SECONDS = 10;
const FAR_BEHIND_SECONDS = 3;
const HELD_BACK_SECONDS = 0.25;
const FED_BYTES = 4 * 1024 * 1024;
const MOST_IN_FLIGHT = 32;
/** How long a batch that is not full waits for more, when nothing is in flight and when something is. */
const LINGER_MS = { idle: 2, busy: 50 };
const DEFAULT_THROTTLE_MS = 100;
/** A server that charges nothing, as an emulator may, has no budget to be paced by. */
const LEAST_PRICE = 1e-6;

/** Sends the queue of one physical partition, as fast as that partition takes it. */
export class Lane {
  readonly queue: PartitionQueue;
  answers = 0;
  readonly #host: LaneHost;
  readonly #range: Range;
  readonly #patience: Patience;
  #inFlight = 0;
  #window = 1;
  #quickestMs = Infinity;
  /** Doubles with each answer, so that a budget not yet known is met with small batches. */
  #openingUnits = FIRST_BATCH_UNITS;
  /** The last writes cost nothing, so there is no budget that more of them at once could overshoot. */
  #isFree = false;
  #admitting = false;
  #restUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  #retired = false;

  constructor(host: LaneHost, range: Range) {
    this.queue = new PartitionQueue(host.backlog);
    this.#host = host;
    this.#range = range;
    this.#patience = host.gateway.patience();
  }

  /** It has work for some seconds. */
  get fed(): boolean {
    return this.queue.bytes > FED_BYTES || this.#secondsQueued > FED_SECONDS;
  }

  /** What is added now will wait long for the partition's budget. */
  get farBehind(): boolean {
    return this.#secondsQueued > FAR_BEHIND_SECONDS;
  }

  /** It has more work than the budget lets it send soon. */
  get heldBack(): boolean {
    return this.#secondsQueued > HELD_BACK_SECONDS;
  }

  get #secondsQueued(): number {
    const { count, bytes, nextType } = this.queue;
    return (weigh(count, bytes) * this.#host.prices[nextType ?? "Create"]) / this.#rate;
  }

  get #rate(): number {
    return Math.min(this.#range.controller.budget, this.#host.gateway.cap.rate);
  }

  /** Sends nothing more. What is in flight is still answered. */
  retire(): void {
    this.#retired = true;
    clearTimeout(this.#timer);
  }

  /** Starts the next batch if its time has come. */
  pump(lingered = false): void {
    const { count, bytes, nextType } = this.queue;
    if (nextType === undefined || this.#retired || this.#admitting || this.#inFlight >= this.#window) return;
    const headroom = this.#isFree ? Infinity : this.#range.controller.headroomSeconds;
    if (this.#inFlight > 0 && (this.#inFlight + 1) * BATCH_SECONDS > headroom) return;
    const rest = this.#restUntil - performance.now();
    if (rest > 0) return this.#pumpIn(rest);

    const price = this.#host.prices[nextType];
    const rate = this.#rate;
    const mostWeight = (rate === Infinity ? this.#openingUnits : rate * BATCH_SECONDS) / price;
    const full = count >= MOST_OPERATIONS || bytes >= FULL_BATCH_BYTES || weigh(count, bytes) >= mostWeight;
    if (!full && !lingered) return this.#pumpIn(this.#inFlight === 0 ? LINGER_MS.idle : LINGER_MS.busy);

    try {
      const batch = this.queue.take(mostWeight, this.#host.busyIds);
      if (batch === undefined) return this.#pumpIn(LINGER_MS.idle);
      this.#stopTimer();
      const units = weigh(batch.count, batch.body.length) * price;
      this.#run(batch, { units, controller: this.#range.controller }).catch((error: Error) => this.#host.fail(error));
    } catch (error) {
      this.#host.fail(error as Error);
    }
  }

  #pumpIn(ms: number): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.pump(true);
    }, ms);
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  async #run(batch: Batch, payment: Payment): Promise<void> {
    const { gateway, backlog, busyIds } = this.#host;
    this.#inFlight++;
    backlog.count(batch.body.length);
    let followUps: readonly FollowUp[];
    try {
      this.#admitting = true;
      await gateway.admit(payment);
      this.#admitting = false;
      if (this.#retired || batch.shares.some(({ parcel }) => parcel.job.group.failure)) {
        gateway.settle(payment, 0);
        followUps = this.#unsent(batch);
      } else {
        const sending = this.#send(batch, payment);
        const over = sending.catch(() => undefined);
        for (const { parcel } of batch.shares) parcel.job.group.track(over);
        this.pump();
        followUps = await this.#followThrough(await sending);
      }
    } finally {
      this.#inFlight--;
      backlog.count(-batch.body.length);
      for (const { parcel, from, to } of batch.shares) {
        for (let index = from; index < to; index++) busyIds.delete(parcel.idHashes[index]);
      }
    }
    this.#host.resend(followUps);
    giveBack(batch.body);
    if (this.#inFlight === 0) this.#stopTimer();
    this.pump();
  }

  #unsent({ shares, body, type }: Batch): FollowUp[] {
    const followUps: FollowUp[] = [];
    let at = 1;
    for (const { parcel, from, to } of shares) {
      for (let index = from; index < to; index++) {
        const operation = body.subarray(at, (at += parcel.ends[index] - startOf(parcel, index)));
        const { job, history } = parcel;
        followUps.push({ job, type, history, document: documentOf(operation, type, this.#host.container.keys) });
      }
    }
    return followUps;
  }

  async #send(batch: Batch, payment: Payment): Promise<Verdict> {
    const { gateway, container, prices } = this.#host;
    const sentAt = performance.now();
    const answer = await sendBatch(gateway, container, this.#range, batch);
    const latencyMs = performance.now() - sentAt;
    gateway.settle(payment, answer.charge);
    this.answers++;
    // A request that failed as a whole may still be on its way out.
    if (answer.whole) keepForGood(batch.body);
    const verdict = new Verdict(gateway.endpoint, container, batch, answer);

    this.#isFree = verdict.weight > 0 && verdict.charge === 0 && verdict.throttledForMs === undefined;
    if (verdict.weight > 0)
      prices[batch.type] += (Math.max(verdict.charge / verdict.weight, LEAST_PRICE) - prices[batch.type]) / 2;
    if (verdict.throttledForMs !== undefined) {
      this.#range.controller.throttled(verdict.throttledForMs || DEFAULT_THROTTLE_MS, sentAt);
      gateway.emit({ type: "throttled" });
    } else if (verdict.trouble !== undefined) {
      this.#window = Math.ceil(this.#window / 2);
    } else {
      this.#openingUnits *= 2;
      this.#adaptWindow(latencyMs);
    }
    return verdict;
  }

  /** More requests at once while they are what limits us and answers stay quick; fewer when they only queue up. */
  #adaptWindow(latencyMs: number): void {
    if (this.#inFlight < this.#window || this.#admitting || this.queue.count === 0) return;
    // The mark drifts up, so that one lucky answer or a slower network is forgotten.
    this.#quickestMs = Math.min(latencyMs, this.#quickestMs * 1.02);
    if (latencyMs < this.#quickestMs * 2 + 5) this.#window = Math.min(this.#window + 1, MOST_IN_FLIGHT);
    else if (latencyMs > this.#quickestMs * 4 + 20) this.#window = Math.max(this.#window - 1, 2);
  }

  async #followThrough(verdict: Verdict): Promise<readonly FollowUp[]> {
    const { gateway, container } = this.#host;
    if (verdict.progressed) this.#patience.progressed();
    if (verdict.trouble !== undefined || !verdict.progressed) {
      const problem = verdict.trouble ?? "It throttles every request.";
      const waitMs = this.#patience.failed(`Cosmos DB takes no writes to ${container.name}. ${problem}`);
      if (verdict.trouble !== undefined) this.#restUntil = performance.now() + waitMs;
    }
    if (verdict.stale === "region") await gateway.followWriteRegion();
    if (verdict.stale === "container") await container.reload();
    if (verdict.doubtful.length > 0) await container.confirm();
    for (const reject of verdict.doubtful) reject();
    return verdict.followUps;
  }
}
