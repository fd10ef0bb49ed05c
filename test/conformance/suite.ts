import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openSource } from "../../src/connectors/registry.js";
import { migrate, type Plan, type StageOptions, verify } from "../../src/index.js";
import { readFolder, sortedById } from "../support/cli.js";
import { describeWith } from "../support/needs.js";
import { scratchFolder } from "../support/scratch.js";
import { helper, loadEachChunkTwice } from "../workers/in-process.js";
import { hasRedis, startRedis } from "../workers/redis.js";

/** An empty store of the connector under test, which has or will get one table or collection: `items`. */
export interface Store {
  readonly target: Plan["target"];
  /** The same store, read as a source. Leave it out for a connector that only writes. */
  readonly source?: Plan["source"];
}

export interface Subject {
  /** A new one for each call. `folder` is empty, and is removed after the test. */
  store(folder: string): Store | Promise<Store>;
  /** Its stores have no `source`. */
  readonly writeOnly?: boolean;
  /** It holds no arrays or objects, so the documents have none. */
  readonly flat?: boolean;
  /** How a document that was read from it differs from the one written, where its manual page says that it does. */
  readonly readBack?: (document: any) => any;
  /** Must appear in no identity, event or result. */
  readonly secrets?: readonly string[];
  /** Documents in the load that is interrupted. Default 3,000. */
  readonly many?: number;
  readonly options?: StageOptions;
  /** Also try it with a worker on a queue. */
  readonly shared?: boolean;
}

const TEXTS = ["plain", 'quote " comma , semicolon ;', "line\nbreak", "Über 日本語 🙂", "=1+1", "00123", " padded "];

function documents(count: number, flat = false, from = 1) {
  return Array.from({ length: count }, (_, index) => {
    const n = from + index;
    const nested = flat ? {} : { address: { city: `City ${n}` }, grid: [[{ n }, { n: 2 }], []] };
    const at = "2020-02-03T04:05:06.000Z";
    return {
      id: `k${n}`,
      text: TEXTS[n % TEXTS.length],
      count: n - 3,
      share: n + 0.375,
      ok: n % 2 === 0,
      at,
      ...nested,
    };
  });
}

/** What every connector has to do. The documents come from a JSON Lines file, and go back into a folder. */
export function conforms(title: string, subject: Subject) {
  const { flat, readBack = (document) => document, secrets = [], many = 3000 } = subject;

  async function setUp() {
    const root = scratchFolder();
    let made = 0;
    const fresh = () => {
      const folder = join(root, String(++made));
      mkdirSync(folder);
      return folder;
    };
    const store = await subject.store(fresh());
    const said: unknown[] = [];
    const options: StageOptions = {
      ...subject.options,
      stateFolder: fresh(),
      onEvent: (event) => said.push(event),
      confirm: async () => true,
    };
    const into = (input: object[], write?: Plan["write"]): Plan => {
      const file = join(fresh(), "items.jsonl");
      writeFileSync(file, input.map((document) => `${JSON.stringify(document)}\n`).join(""));
      return { source: { connection: file }, target: store.target, write };
    };
    const outOf = (): Plan => ({
      source: store.source!,
      target: { connection: `${fresh()}/` },
      tables: [{ table: "items" }],
    });
    const readOut = (plan: Plan) => Object.values(readFolder(plan.target.connection))[0].map(readBack);
    /** By verify, and where the store can be read by a migration out of it too. */
    async function expectToHold(expected: object[]) {
      const { tables } = await verify(into(expected), options);
      expect(tables).toMatchObject([{ compared: expected.length, missing: 0, extra: 0, different: 0 }]);
      if (store.source === undefined) return;
      const plan = outOf();
      expect((await migrate(plan, options)).ok).toBe(true);
      expect(readOut(plan)).toEqual(sortedById(expected));
    }
    return { store, options, said, into, outOf, readOut, expectToHold };
  }

  /** Stops a migration at later and later moments, until one start gets through. */
  async function migrateWithStops(plan: Plan, options: StageOptions) {
    for (let patience = 10; ; patience *= 2) {
      try {
        return await migrate(plan, { ...options, signal: AbortSignal.timeout(patience) });
      } catch (error) {
        expect(error).toMatchObject({ code: "cancelled" });
      }
    }
  }

  describe(`${title} conforms`, () => {
    test("every value arrives, is proved, and comes out again, and no secret is shown", async () => {
      const { store, options, said, into, outOf, expectToHold } = await setUp();
      const input = documents(20, flat);
      const plan = into(input);
      const result = await migrate(plan, options);
      expect(result).toMatchObject({ ok: true, tables: [{ read: 20, written: 20, rejected: 0 }] });
      expect((await migrate(plan, options)).alreadyDone).toBe(true);
      await expectToHold(input);
      if (store.source !== undefined) {
        const back = outOf();
        await migrate(back, options);
        said.push(await verify(back, options));
        expect(said.at(-1)).toMatchObject({ ok: true, tables: [{ compared: 20 }] });
      }
      for (const secret of secrets) expect(JSON.stringify([said, result])).not.toContain(secret);
    });

    test("each write mode does what it says, and none is assumed", async () => {
      const { options, into, expectToHold } = await setUp();
      const [a, b, c, d] = documents(4, flat);
      const [a2, b2] = [a, b].map((document) => ({ ...document, text: "changed" }));
      await migrate(into([a, b]), options);
      await expect(migrate(into([c]), options)).rejects.toMatchObject({ code: "refused" });
      await migrate(into([a2, c], "insert"), options);
      await expectToHold([a, b, c]);
      await migrate(into([b2, d], "upsert"), options);
      await expectToHold([a, b2, c, d]);
      await migrate(into([a2, d], "mirror"), options);
      await expectToHold([a2, d]);
      await migrate(into([c, b], "replace"), options);
      await expectToHold([b, c]);
    });

    test("verify finds what is missing, extra and different, and repairs it", async () => {
      const { options, into, expectToHold } = await setUp();
      const [a, b, c, d] = documents(4, flat);
      await migrate(into([a, b, c]), options);
      const now = [a, { ...b, share: 2.376 }, d];
      const { ok, tables } = await verify(into(now), options);
      expect({ ok, tables }).toMatchObject({ ok: false, tables: [{ missing: 1, extra: 1, different: 1 }] });
      expect((await verify(into(now, "mirror"), { ...options, repair: true })).ok).toBe(true);
      await expectToHold(now);
    });

    test("a load that is stopped again and again loses and doubles nothing, in or out", async () => {
      const { store, options, into, outOf, readOut } = await setUp();
      const input = documents(many, flat);
      const plan = into(input);
      expect(await migrateWithStops(plan, options)).toMatchObject({ ok: true, tables: [{ written: many }] });
      expect(await verify(plan, options)).toMatchObject({ ok: true, tables: [{ compared: many }] });
      if (store.source === undefined) return;
      const back = outOf();
      await migrateWithStops(back, options);
      expect(readOut(back)).toEqual(sortedById(input));
    });

    if (subject.shared)
      test("a chunk that two copies run at once arrives once", async () => {
        const { options, into, expectToHold } = await setUp();
        const input = documents(30, flat);
        const plan = into(input);
        // A first load, and then one that meets its documents.
        for (const write of [undefined, "upsert"] as const) {
          const result = await loadEachChunkTwice({ ...plan, write }, options);
          expect(result.tallyOf(0)).toMatchObject({ written: 30, rejected: 0 });
        }
        await expectToHold(input);
      });

    if (subject.shared)
      describeWith("redis-server", hasRedis, "on a queue", () => {
        test("a worker does the chunks, in and out", async () => {
          const { store, options, into, outOf, readOut } = await setUp();
          const redis = await startRedis();
          const env = { STORE: store.target.connection };
          const shared = { ...options, env, queue: redis.database().url };
          onTestFinished(() => redis.stop());
          const { leave } = helper(shared.queue, { env });
          const input = documents(50, flat);
          const plan = { ...into(input), target: { ...store.target, connection: "env:STORE" } };
          expect(await migrate(plan, shared)).toMatchObject({ ok: true, tables: [{ written: 50 }] });
          expect(await verify(plan, { ...options, env })).toMatchObject({ ok: true, tables: [{ compared: 50 }] });
          if (store.source !== undefined) {
            const back = { ...outOf(), source: { ...store.source, connection: "env:STORE" } };
            await migrate(back, shared);
            expect(readOut(back)).toEqual(sortedById(input));
          }
          expect((await leave()).chunks).toBeGreaterThanOrEqual(store.source ? 2 : 1);
        });
      });

    if (subject.writeOnly) return;
    test("its slices hold everything once, and a read can stop early", async () => {
      const { store, options, into } = await setUp();
      await migrate(into(documents(900, flat)), options);
      const { signal } = new AbortController();
      const context = { emit: () => {}, signal, scratchFolder: scratchFolder(), env: process.env, ...subject.options };
      const source = await openSource(store.source!, context);
      try {
        let count = 0;
        if ("gives" in source) {
          const name = (await source.names()).find((each) => each.toLowerCase() === "items")!;
          const selection = { collection: await source.describe(name, {}) };
          for await (const batch of source.read(selection)) if (batch.documents.count > 0) break;
          const seen = new Set<string>();
          for (const slice of JSON.parse(JSON.stringify(await source.split(selection, 100))))
            for await (const { documents: batch } of source.read(selection, slice)) {
              const lines = batch.bytes.toString().split("\n").slice(0, -1);
              expect([lines.length, batch.offsets[batch.count]]).toEqual([batch.count, batch.bytes.length]);
              for (const line of lines) seen.add(JSON.parse(line).count);
              count += batch.count;
            }
          expect(seen.size).toBe(900);
        } else {
          const table = (await source.catalog()).tables.find(({ name }) => name === "items")!;
          const selection = { table, columns: ["id"], key: ["id"] };
          for await (const batch of source.read(selection)) if (batch.count > 0) break;
          for (const slice of JSON.parse(JSON.stringify(await source.split(selection, 100))))
            for await (const batch of source.read(selection, slice)) count += batch.count;
        }
        expect(count).toBe(900);
      } finally {
        await source.close();
      }
    });
  });
}
