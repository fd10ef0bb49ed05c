/** Work that runs side by side. The first failure aborts the rest, and `settled` throws it once all have ended. */
export class TaskGroup {
  readonly #running = new Set<Promise<void>>();
  readonly #signal: AbortSignal;
  readonly #abort: (reason: unknown) => void;

  /** `abort` must abort `signal` with the reason that it is given. */
  constructor({ signal, abort }: { readonly signal: AbortSignal; readonly abort: (reason: unknown) => void }) {
    this.#signal = signal;
    this.#abort = abort;
  }

  add(task: Promise<unknown>): void {
    const watched: Promise<void> = task.then(() => undefined, this.#abort).finally(() => this.#running.delete(watched));
    this.#running.add(watched);
  }

  /** Begins each item only when its turn comes, so that thousands of them cost no memory while they wait. */
  addEach<Item>(items: readonly Item[], atOnce: number, work: (item: Item) => Promise<unknown>): void {
    let next = 0;
    const takeTurns = async (): Promise<void> => {
      while (next < items.length && !this.#signal.aborted) await work(items[next++]);
    };
    for (let count = Math.min(atOnce, items.length); count > 0; count--) this.add(takeTurns());
  }

  async settled(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
    this.#signal.throwIfAborted();
  }
}
