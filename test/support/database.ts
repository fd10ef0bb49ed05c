import { join } from "node:path";
import { type TableDefinition, writeBacpac } from "../../src/demo/bacpac-writer.js";
import { migrate, type MigrateOptions, type Plan } from "../../src/index.js";
import { readFolder } from "./cli.js";
import { scratchFolder } from "./scratch.js";

/** A bacpac of these tables in a scratch folder, and a way to migrate it into `out` there. */
export async function bacpacOf(...tables: TableDefinition[]) {
  const folder = scratchFolder();
  const path = join(folder, "source.bacpac");
  const out = join(folder, "out");
  const rewrite = (...tables: TableDefinition[]) =>
    writeBacpac(path, { name: "Test", tables }, { partBytes: 16 * 1024 });
  await rewrite(...tables);
  return {
    folder,
    path,
    out,
    rewrite,
    documents: () => readFolder(out),
    migrate: (plan: Partial<Plan> = {}, options: MigrateOptions = {}) =>
      migrate(
        { source: { connection: path }, target: { connection: out }, ...plan },
        { stateFolder: join(folder, ".rowferry"), ...options },
      ),
  };
}

export const rowsOf = <T>(count: number, row: (n: number) => T) =>
  Array.from({ length: count }, (_, index) => row(index + 1));

/** A small generator whose numbers, from 0 up to 1, are the same for the same seed. */
export function seededRandom(seed: number) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}
