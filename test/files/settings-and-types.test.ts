import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { migrate, verify } from "../../src/index.js";
import { folderWith } from "./harness.js";

test.each(["in.json", "in"])("source.csv is refused for %s, which holds JSON", async (name) => {
  const folder = folderWith({ [name]: '[{"id":"a"}]' });
  const source = { connection: join(folder, `${name}*`), csv: { delimiter: ";" } };
  await expect(
    migrate({ source, target: { connection: join(folder, "out.jsonl") } }, { stateFolder: folderWith() }),
  ).rejects.toMatchObject({ code: "usage", message: expect.stringContaining("source.csv does not apply") });
});

test("a CSV file's decimals are still numbers after Parquet", async () => {
  const folder = folderWith({ "in.csv": "id,price\na,2.5\nb,1.25\n" });
  const options = { stateFolder: folderWith() };
  for (const [from, to] of [
    ["in.csv", "between.parquet"],
    ["between.parquet", "out.json"],
  ]) {
    const plan = { source: { connection: join(folder, from) }, target: { connection: join(folder, to) } };
    await migrate(plan, options);
    expect((await verify(plan, options)).ok).toBe(true);
  }
  expect(JSON.parse(readFileSync(join(folder, "out.json"), "utf8"))).toMatchObject([{ price: 2.5 }, { price: 1.25 }]);
});
