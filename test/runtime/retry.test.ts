import { expect, test, vi } from "vitest";
import { RowferryError } from "../../src/model/errors.ts";
import { transact, withRetries } from "../../src/runtime/retry.ts";

const waits = vi.hoisted(() => [] as number[]);
vi.mock("node:timers/promises", () => ({ setTimeout: async (ms: number) => void waits.push(ms) }));

const context = { emit() {}, signal: new AbortController().signal };
const passing = (details = {}) => new RowferryError("source", "Lost.", { transient: true, ...details });

async function waitsOfNested(details: object) {
  waits.length = 0;
  const inner = () => withRetries(context, "", () => Promise.reject(passing(details)));
  await expect(withRetries(context, "", inner)).rejects.toMatchObject({ message: "Lost.", transient: true });
  return { count: waits.length, seconds: Math.round(waits.reduce((sum, ms) => sum + ms) / 1000) };
}

test("retries within retries do not multiply", async () => {
  expect(await waitsOfNested({})).toEqual({ count: 10, seconds: 259 });
});

test("a server that has never answered is given a few seconds", async () => {
  expect(await waitsOfNested({ unproven: true })).toEqual({ count: 3, seconds: 4 });
});

test("a transaction is repeated until its commit, and never after", async () => {
  const steps: string[] = [];
  const step = (name: string, fails: boolean) => (
    steps.push(name),
    fails ? Promise.reject(passing()) : Promise.resolve()
  );
  const begin = async () => ({ discard: () => void steps.push("discard") });
  const work = () => step("work", steps.length === 0);
  await expect(transact(context, begin, work, () => step("commit", true))).rejects.toThrow("Lost.");
  expect(steps).toEqual(["work", "discard", "work", "commit", "discard"]);
});
