import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  assess,
  batchesOf,
  type ConnectorDefinition,
  migrate,
  registerConnector,
  RowferryError,
  type SimpleTarget,
  verify,
} from "../../src/index.js";
import { scratchFolder } from "../support/scratch.js";

function setUp(
  texts: Iterable<string>,
  changes: Partial<SimpleTarget> = {},
  definition: Partial<ConnectorDefinition> = {},
) {
  const stored = new Map<string, string>();
  const opened = { count: 0 };
  const closing = () => (opened.count++, { close: () => opened.count-- });
  const remove = registerConnector({
    scheme: "own",
    source: () => ({ identity: "own in", names: () => ["items"], read: () => texts, ...closing() }),
    target: () => ({
      identity: "own out",
      put: (_, documents) => documents.forEach(({ id, json }) => stored.set(id, json)),
      get: (_, ids) => ids.flatMap((id) => stored.get(id) ?? []),
      scan: () => stored.values(),
      delete: (_, ids) => ids.forEach((id) => stored.delete(id)),
      clear: () => stored.clear(),
      ...closing(),
      ...changes,
    }),
    ...definition,
  });
  onTestFinished(remove);
  const plan = { source: { connection: "own://in" }, target: { connection: "own://out" }, metadata: false };
  return { stored, opened, remove, plan, options: { stateFolder: join(scratchFolder(), "state") } };
}

test("digits are kept, what is no document is rejected, and all that was opened is closed", async () => {
  const { stored, opened, plan, options } = setUp([
    '{ "n": 12345678901234567890.10,\n "id": "a" }',
    "[1]",
    '{"id":"b",}',
  ]);
  const result = await migrate(plan, options);
  expect(result).toMatchObject({ ok: false, tables: [{ written: 1, rejected: 2 }] });
  expect([...stored.values()]).toEqual(['{"id":"a","n":12345678901234567890.10}']);
  expect(readFileSync(result.rejectsFile!, "utf8")).toContain("document 2");
  expect((await assess(plan, options)).tables).toHaveLength(1);
  expect(opened.count).toBe(0);
});

test("verify finds a value that the store has changed", async () => {
  const { stored, plan, options } = setUp(['{"id":"a","n":9007199254740993}']);
  await migrate(plan, options);
  stored.set("a", JSON.stringify(JSON.parse(stored.get("a")!)));
  expect(await verify(plan, options)).toMatchObject({ ok: false, tables: [{ different: 1 }] });
});

test("a connector's own failure is typed and keeps its cause", async () => {
  const cause = new Error("full");
  const { plan, options, opened } = setUp(['{"id":"a"}'], { put: () => Promise.reject(cause) });
  await expect(migrate(plan, options)).rejects.toMatchObject({ name: "RowferryError", code: "target", cause });
  expect(opened.count).toBe(0);
});

test("a transient failure of a write is tried again", async () => {
  let calls = 0;
  const put = () => {
    if (++calls === 1) throw new RowferryError("target", "Busy.", { transient: true });
    stored.set("a", '{"id":"a"}');
  };
  const { plan, options, stored } = setUp(['{"id":"a"}'], { put });
  expect([(await migrate(plan, options)).ok, calls]).toEqual([true, 2]);
});

test("a source of the full contract is taken as it is, but never shared with a queue", async () => {
  const source = () => ({
    ...{ gives: "documents" as const, identity: "full", concurrency: 2, sharing: {} },
    names: async () => ["items"],
    describe: async (name: string) => ({ name, ids: "unique" as const }),
    split: async () => [{ bounds: "a" }, { bounds: "b" }],
    read: (_: unknown, slice?: { bounds: unknown }) =>
      batchesOf((slice ? [slice.bounds] : ["a", "b"]).map((id) => JSON.stringify({ id }))),
    close: async () => {},
  });
  const { plan, options, stored } = setUp([], {}, { source });
  await expect(migrate(plan, { ...options, queue: "env:UNSET", env: {} })).rejects.toThrow(
    "Workers cannot share the work on full: its connector exists only in this program.",
  );
  await migrate(plan, options);
  expect([...stored.keys()].sort()).toEqual(["a", "b"]);
});

test("a scheme is taken once, never from a built-in connector, and can be given back", async () => {
  const { plan, options, remove } = setUp([{ id: "a" } as any]);
  const source = () => ({ identity: "x", names: () => [], read: () => [] });
  for (const scheme of ["own", "postgres", "s3", "https", "mssql", "c", "a.*"])
    expect(() => registerConnector({ scheme, source }), scheme).toThrow(RowferryError);
  await expect(migrate(plan, options)).rejects.toThrow(/JSON text is needed/);
  remove();
  await expect(migrate(plan, options)).rejects.toThrow(/not in a form/);
});
