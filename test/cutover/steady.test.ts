import { describe, expect, test } from "vitest";
import { corrected } from "../../src/connectors/cosmos/target/steady-indexing.js";
import { migrate, type Plan, type RunEvent } from "../../src/index.js";
import { PATIENCE } from "../sync/harness.ts";
import { notesOf, sdk, shop, statesOf } from "./harness.ts";

const sales = (target: Partial<Plan["target"]>, cosmos = {}) =>
  shop({ plan: { tables: [{ table: "Sale" }], target }, cosmos });

describe("throughput", PATIENCE, () => {
  // The floor is a hundredth of the highest RU/s, and a tenth of it for an autoscale maximum.
  test.each([
    [100_000, 400, 1000],
    ["autoscale:50000", "least", "autoscale:5000"],
    [20_000, "autoscale:1000", "autoscale:2000"],
    ["autoscale:4000", 500, 500],
    ["shared:4000", "shared:600", 600],
  ])("goes from %s, for a wish of %s, to %s", async (throughput, wish, result) => {
    const w = await sales({ throughput, steady: { throughput: wish } }, { partitions: 1 });
    await w.once({ confirm: async () => true });
    expect((await w.cut()).ok).toBe(true);
    expect(await sdk(w.cosmos).throughput(String(throughput).startsWith("shared") ? undefined : "Sale")).toBe(result);
  });

  test("waits while an earlier change holds the offer", async () => {
    const w = await sales({ throughput: 4000, steady: { throughput: 400 } });
    await w.once();
    // The offer is read once more before it is replaced.
    await w.cut(
      ({ message }) => !message.startsWith("Take Sale") || w.cosmos.fail({ status: 423 }, { on: "metadata", after: 1 }),
    );
    expect([await sdk(w.cosmos).throughput("Sale"), w.said()]).toEqual([
      400,
      expect.stringContaining("an earlier change"),
    ]);
  });

  test("stays if the user says no, and the ending says what that costs", async () => {
    const w = await sales({ throughput: 4000, steady: { throughput: 400 } });
    await w.once();
    const state = await w.cut(({ message }) => !message.startsWith("Take Sale"));
    expect([state.ok, state.phase, await sdk(w.cosmos).throughput("Sale")]).toEqual([false, "switched", 4000]);
    // 3,600 RU/s at $0.008 for each 100, over 730 hours.
    expect(w.events.at(-1)).toMatchObject({ message: expect.stringContaining("$210.24 a month more") });
  });

  test("a load that is stopped, and one that cannot reach its source, say so too", async () => {
    const w = await sales({ throughput: 4000, indexing: "light", steady: { throughput: 400 } });
    const stop = new AbortController();
    w.cosmos.fail("stall", { times: 100 });
    const onEvent = (event: RunEvent) => {
      w.events.push(event);
      if (event.type === "progress" && event.tables[0].state === "running") stop.abort();
    };
    const warning = {
      message: expect.stringMatching(/Sale does not have its final indexing.*\n.*Sale still has 4,000 RU\/s/),
    };
    await expect(migrate(w.plan, { ...w.options, onEvent, signal: stop.signal })).rejects.toMatchObject({
      code: "cancelled",
    });
    expect(w.events.at(-1)).toMatchObject(warning);
    w.events.length = 0;
    w.server.failLogins(18456);
    await expect(w.migrate()).rejects.toThrow();
    expect(w.events.at(-1)).toMatchObject(warning);
  });
});

describe("indexing", PATIENCE, () => {
  test("a policy without /* is offered corrected, and is built before the pause", async () => {
    const indexing = { includedPaths: [{ path: "/Qty/?" }] };
    const w = await sales({ indexing: "light", steady: { indexing } }, { indexPercentPerLook: 40 });
    await w.once();
    const admin = sdk(w.cosmos);
    expect(statesOf(await w.cut(({ message }) => !message.includes("corrected"))).indexes).toBe("waiting");
    expect((await admin.policy("Sale")).includedPaths).toEqual([]);
    expect((await w.cut(({ kind }) => kind !== "pause")).phase).toBe("preparing");
    expect(await admin.policy("Sale")).toMatchObject({
      ...indexing,
      excludedPaths: expect.arrayContaining([{ path: "/*" }]),
    });
    const percents = w.events.flatMap((event) =>
      event.type === "cutover" ? (event.state.steps[1].percent ?? []) : [],
    );
    expect([...new Set(percents)]).toEqual([40, 80]);
  });

  test("one that cannot be corrected blocks", async () => {
    const w = await sales({ steady: { indexing: { indexingMode: "eager" } } });
    await w.once();
    expect(notesOf(await w.cut(), "indexes")).toContain("must be consistent or none");
  });

  const paths = (...all: string[]) => all.map((path) => ({ path }));
  test.each([
    [{ excludedPaths: paths("/Body/*") }, { includedPaths: paths("/*"), excludedPaths: paths("/Body/*") }],
    [
      { includedPaths: paths("Qty", "/Qty/?", "/a/") },
      { includedPaths: paths("/Qty/?", "/a/*"), excludedPaths: paths("/*") },
    ],
    [{ indexingPolicy: { includedPaths: paths("/") } }, { includedPaths: paths("/*"), excludedPaths: [] }],
  ])("%j is corrected", (given, result) => expect(corrected(given, false)).toEqual(result));
});
