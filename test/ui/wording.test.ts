import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ON_QUOTING, WORDINGS } from "../../web/src/wording.js";

test("each phrase that the wizard rewords is still said below it", () => {
  const root = join(import.meta.dirname, "../../src");
  const source = readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts") && !/^(cli|compat)\b/.test(path))
    .map((path) => readFileSync(join(root, path), "utf8"))
    .join("");
  // In the source, a text starts after its quote.
  const isSaid = (pattern: RegExp) => new RegExp(pattern.source.replace(/^\^/, '["`]')).test(source);
  expect([ON_QUOTING, ...WORDINGS.map(([pattern]) => pattern)].filter((pattern) => !isSaid(pattern))).toEqual([]);
});
