import { setImmediate as nextTurn } from "node:timers/promises";

interface Waiting<Item, Answer> {
  readonly item: Item;
  readonly resolve: (answer: Answer | Promise<Answer>) => void;
}

/**
 * Lets calls that are made at about the same time share a round trip. `send` answers in the order of its items.
 * With `oneAtATime`, calls also gather for as long as an earlier `send` takes.
 */
export function gathered<Item, Answer>(
  send: (items: readonly Item[]) => Promise<readonly Answer[]>,
  { oneAtATime = false } = {},
): (item: Item) => Promise<Answer> {
  let waiting: Waiting<Item, Answer>[] = [];
  let sending: Promise<unknown> | undefined;
  async function flush(): Promise<void> {
    await sending;
    await nextTurn();
    const calls = waiting;
    waiting = [];
    const answers = (async () => send(calls.map(({ item }) => item)))();
    if (oneAtATime) sending = answers.catch(() => undefined);
    for (const [index, { resolve }] of calls.entries()) resolve(answers.then((all) => all[index]));
  }
  return (item) =>
    new Promise((resolve) => {
      if (waiting.push({ item, resolve }) === 1) void flush();
    });
}
