import { afterEach, expect, test, vi } from "vitest";
import { gatherer } from "../../src/stages/load/gatherer.js";
import { commit, doc, jsonl, ORDERS, place } from "./fixture.js";

afterEach(() => void vi.useRealTimers());

/** Four chunks, whose joins end when the test says so. */
function scene() {
  vi.useFakeTimers();
  const steps: string[] = [];
  const joins: (() => void)[] = [];
  const gathering = {
    join: (_, { chunks }) => (steps.push(`join ${chunks.length}`), new Promise<void>((end) => joins.push(end))),
    flush: async (_, { chunk }) => void steps.push(`flush ${chunk[1]}`),
  };
  const session = { target: { gathering }, signal: new AbortController().signal };
  const journal = { pass: { header: { passId: "p" }, chunksOf: () => new Map() } };
  const chunks = [0, 1, 2, 3].map((slice) => [0, slice] as const);
  const secure = gatherer({ session, journal } as never, ORDERS, chunks, { add() {} } as never)!;
  const write = (slice: number) => void secure(0, slice).then(() => steps.push(`safe ${slice}`));
  return { steps, write, endJoin: () => (joins.shift()!(), vi.advanceTimersByTimeAsync(0)) };
}

test("a chunk is safe only after its join, however long that takes", async () => {
  const { steps, write, endJoin } = scene();
  [1, 0].forEach(write);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(steps).toEqual(["join 2"]);
  await endJoin();
  expect(steps.slice(1).sort()).toEqual(["flush 0", "flush 1", "safe 0", "safe 1"]);
});

test("a chunk behind a slow one is flushed by itself", async () => {
  const { steps, write } = scene();
  write(2);
  await vi.advanceTimersByTimeAsync(2000);
  expect(steps).toEqual(["flush 2", "safe 2"]);
});

test("a chunk that was joined, and is written again after a crash, arrives once", async () => {
  const out = place();
  const chunks = [[doc(1)], [doc(2)], [doc(3)]];
  const first = await out.open();
  await first.gathering!.join(ORDERS, await commit(first, chunks.slice(0, 2)));

  const second = await out.open();
  await second.finish(ORDERS, await commit(second, chunks));
  await second.tidy!(ORDERS);
  expect([out.entries(), out.text()]).toEqual([["Orders.jsonl"], jsonl(doc(1), doc(2), doc(3))]);
});
