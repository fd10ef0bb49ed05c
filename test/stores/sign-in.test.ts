import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { openSource } from "../../src/connectors/registry.js";
import type { DocumentSource } from "../../src/model/document-source.js";
import { context } from "./runs.js";

test.each([
  ["TableEndpoint", "https://storage.azure.com/.default"],
  ["SearchEndpoint", "https://search.azure.com/.default"],
])(
  "%s without a key asks the given credential, and a server that only hangs up is soon given up",
  async (setting, scope) => {
    const server = createServer((socket) => socket.destroy());
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const asked: unknown[] = [];
    const getToken = async (scopes: string | string[]) => {
      asked.push(...[scopes].flat());
      return { token: "secretToken", expiresOnTimestamp: Date.now() + 3.6e6 };
    };
    const connection = `${setting}=https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const source = (await openSource({ connection }, { ...context(), credential: { getToken } })) as DocumentSource;
    const error = await source.names().catch((thrown) => thrown);
    await source.close();
    expect(asked).toEqual([scope]);
    expect(error).toMatchObject({ code: "source", unproven: true, cause: undefined });
  },
);

test.each([
  "TableEndpoint=http://HOST/account;AccountKey=a2V5",
  "SearchEndpoint=http://HOST;ApiKey=key",
  "mongodb://HOST/shop?serverSelectionTimeoutMS=200",
])("%s is not contacted by a run that was stopped while its package loaded", async (form) => {
  let contacted = false;
  const server = createServer((socket) => {
    contacted = true;
    socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const connection = form.replace("HOST", `127.0.0.1:${(server.address() as AddressInfo).port}`);
  const control = new AbortController();
  const opening = openSource({ connection }, { ...context(), signal: control.signal }) as Promise<DocumentSource>;
  control.abort(new Error("stopped"));
  await expect(opening.then((source) => source.names().finally(() => source.close()))).rejects.toThrow("stopped");
  expect(contacted).toBe(false);
});
