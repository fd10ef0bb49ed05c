import { afterAll, expect, onTestFinished, test } from "vitest";
import { openTarget } from "../../src/connectors/registry.ts";
import { describeWith } from "../support/needs.ts";
import type { Site } from "./ends.ts";
import { startProxy } from "./proxy.ts";
import { INSTALLED, realServers } from "./servers.ts";
import { TARGETS } from "./targets.ts";

const servers = realServers();
afterAll(() => servers.stop());

for (const name of ["Cosmos DB", "SQL Server", "PostgreSQL"]) {
  const { needs, open } = TARGETS[name];
  describeWith(`${needs}`, needs === undefined || INSTALLED[needs], name, () => {
    test("a first connection that is reset is made again", { timeout: 60_000 }, async () => {
      let resets = 0;
      const site = {
        servers,
        now: Date.now,
        onEnd: (close) => onTestFinished(async () => void (await close())),
        async through(port) {
          const proxy = await startProxy(port, () => (resets === 0 ? (resets++, "reset") : undefined));
          onTestFinished(proxy.close);
          return proxy.port;
        },
      } as Site;
      const { settings } = await open(site);
      const context = { signal: new AbortController().signal, emit() {}, env: {}, scratchFolder: "" };
      await (await openTarget(settings as any, context)).close();
      expect(resets).toBe(1);
    });
  });
}
