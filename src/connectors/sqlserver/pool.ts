import type { Session } from "./session.js";

/** At most `size` sessions, opened when first needed and lent in the order of asking. */
export class Pool {
  readonly #connect: () => Promise<Session>;
  readonly #signal: AbortSignal;
  readonly #idle: Session[] = [];
  readonly #lent = new Set<Session>();
  readonly #waiting: (() => void)[] = [];
  /** Each takes a turn out of use for good, before anyone who waits gets it. */
  readonly #withdrawals: (() => void)[] = [];
  #size: number;
  #free: number;

  /** Aborting `signal` closes every session, lent or not. */
  constructor(size: number, connect: () => Promise<Session>, signal: AbortSignal) {
    this.#size = this.#free = size;
    this.#connect = connect;
    this.#signal = signal;
    signal.addEventListener("abort", () => {
      for (const session of [...this.#idle.splice(0), ...this.#lent]) session.close();
      for (const wake of [...this.#withdrawals.splice(0), ...this.#waiting.splice(0)]) wake();
    });
  }

  async take(): Promise<Session> {
    this.#signal.throwIfAborted();
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((wake) => this.#waiting.push(wake));
    try {
      this.#signal.throwIfAborted();
      let session = this.#idle.pop();
      while (session !== undefined && !session.usable) session = this.#idle.pop();
      session ??= await this.#connect();
      if (this.#signal.aborted) session.close();
      this.#signal.throwIfAborted();
      this.#lent.add(session);
      return session;
    } catch (error) {
      this.#passOn();
      throw error;
    }
  }

  /** Signs in beside the work at hand, until this many sessions are open. Whoever needs one will meet any failure. */
  openAhead(sessions: number): void {
    const unopened = (): number => this.#free - this.#idle.length;
    while (unopened() > Math.max(0, this.#size - sessions) && !this.#signal.aborted) {
      this.#free--;
      this.#connect().then(
        (session) => (this.#signal.aborted ? session.close() : this.give(session)),
        () => this.#passOn(),
      );
    }
  }

  give(session: Session): void {
    this.#lent.delete(session);
    if (session.usable) this.#idle.push(session);
    else session.close();
    this.#passOn();
  }

  /** Resolves once at most `size` sessions are open. One that is lent is not taken away. */
  async resize(size: number): Promise<void> {
    const withdrawn: Promise<void>[] = [];
    for (; this.#size < size; this.#size++) this.#passOn();
    for (; this.#size > size && !this.#signal.aborted; this.#size--) {
      if (this.#free > 0) this.#free--;
      else withdrawn.push(new Promise((resolve) => this.#withdrawals.push(resolve)));
    }
    await Promise.all(withdrawn);
    for (const session of this.#idle.splice(Math.max(0, this.#free))) session.close();
  }

  #passOn(): void {
    const wake = this.#withdrawals.shift() ?? this.#waiting.shift();
    if (wake === undefined) this.#free++;
    else wake();
  }
}
