import { expect, onTestFinished, test } from "vitest";
import { QueueServer } from "../../src/runtime/queue-server.ts";
import { describeWith } from "../support/needs.ts";
import { hasRedis, startRedis } from "../workers/redis.ts";
import { startProxy } from "./proxy.ts";

describeWith("Redis", hasRedis, "a taker of jobs", () => {
  test.for([1, 3])("works although answer %i of its start is cut", { timeout: 20_000 }, async (cutAt) => {
    const redis = await startRedis();
    let left = Infinity;
    const url = new URL(redis.database().url);
    const proxy = await startProxy(Number(url.port), ({ kind }) =>
      kind === "answer" && left-- === 0 ? "cut" : undefined,
    );
    url.port = String(proxy.port);
    const server = await QueueServer.open(url.href, () => undefined);
    const queue = await server.queue<number>("jobs");
    const context = { emit() {}, signal: new AbortController().signal };
    const taken: number[] = [];

    left = cutAt;
    const taker = await server.worker<number>("jobs", async ({ data }) => void taken.push(data), {}, context);
    onTestFinished(async () => {
      await server.release(taker, queue);
      server.close();
      await Promise.all([proxy.close(), redis.stop()]);
    });
    await expect.poll(() => left, { timeout: 8000 }).toBeLessThan(0);
    await new Promise((resolve) => setTimeout(resolve, 500));
    await queue.add("job", 7);
    await expect.poll(() => taken, { timeout: 8000 }).toEqual([7]);
  });
});
