import { wait } from "../../../runtime/retry.js";

// A long wait is taken in steps, since a refund or a new rate may shorten it.
const LONGEST_STEP_MS = 100;

/** Spreads requests evenly over time at `rate` request units a second, first come, first served. */
export class Pacer {
  rate: number;
  /** Time so far in which nobody wanted a turn. */
  idleMs = 0;
  readonly #catchUpMs: number;
  #nextAt = performance.now();
  #heldUntil = 0;
  #waiting = 0;
  #line: Promise<void> = Promise.resolve();

  /** A turn that comes up to `catchUpMs` late, as timers do, loses nothing. */
  constructor(rate: number, catchUpMs: number) {
    this.rate = rate;
    this.#catchUpMs = catchUpMs;
  }

  /** Whether it is this rate that holds requests back, rather than a lack of them. */
  get binding(): boolean {
    return this.#waiting > 0 || this.#nextAt > performance.now();
  }

  acquire(units: number, signal: AbortSignal): Promise<void> | undefined {
    if (this.#waiting === 0 && this.#delay() <= 0) return void this.#spend(units);
    this.#waiting++;
    return (this.#line = this.#line.then(async () => {
      while (this.#delay() > 0) await wait(Math.min(Math.ceil(this.#delay()), LONGEST_STEP_MS), signal);
      this.#spend(units);
      this.#waiting--;
    }));
  }

  /** Charges more units, or with a negative number gives some back. */
  correct(units: number): void {
    this.#nextAt += (units / this.rate) * 1000;
  }

  hold(ms: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, performance.now() + ms);
  }

  #delay(): number {
    return Math.max(this.#nextAt, this.#heldUntil) - performance.now();
  }

  #spend(units: number): void {
    const due = Math.max(this.#nextAt, this.#heldUntil);
    this.#nextAt = Math.max(due, performance.now() - this.#catchUpMs);
    this.idleMs += this.#nextAt - due;
    this.correct(units);
  }
}
