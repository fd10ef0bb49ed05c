import { createHttpHeaders } from "@azure/core-rest-pipeline";
import { CosmosClient } from "@azure/cosmos";
import { messageOf, RowferryError } from "../../../model/errors.js";
import { ServiceError } from "../failures.js";
import type { Gateway } from "./gateway.js";
import type { Reply, Request } from "./http.js";

/** Microsoft's SDK over our gateway, which signs and retries for it and turns each refusal into a `ServiceError`. */
export function sdkClient(
  gateway: Gateway,
  send = async (request: Request): Promise<Reply> => {
    const reply = await gateway.request(request);
    if (reply.status >= 400) throw gateway.refusal(reply);
    return reply;
  },
): CosmosClient {
  return new CosmosClient({
    endpoint: gateway.endpoint.origin,
    userAgentSuffix: "rowferry",
    connectionPolicy: { enableEndpointDiscovery: false },
    httpClient: {
      async sendRequest(request) {
        const path = new URL(request.url).pathname;
        const headers = Object.fromEntries(Array.from(request.headers, ([name, value]) => [name.toLowerCase(), value]));
        const body = request.body as string | undefined;
        const reply = await send({ method: request.method, path, headers, body });
        return {
          request,
          status: reply.status,
          headers: createHttpHeaders(reply.headers as Record<string, string>),
          bodyAsText: reply.body.toString(),
        };
      },
    },
  });
}

/** The result of an SDK call, or undefined where the service answers with one of these statuses. */
export async function unless<T>(statuses: readonly number[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    const failure = fromSdk(error);
    if (failure instanceof ServiceError && statuses.includes(failure.status)) return undefined;
    throw failure;
  }
}

export function fromSdk(error: unknown): RowferryError {
  if (error instanceof RowferryError) return error;
  return new RowferryError("target", `A request to Cosmos DB failed: ${messageOf(error).split("\n")[0]}`, {
    hint: "Run the same command again to go on.",
    cause: error,
  });
}

/** Everything that was set on a resource, also what is newer than this code. */
export function settingsOf<T extends object>(resource: T): T {
  return Object.fromEntries(Object.entries(resource).filter(([name]) => !name.startsWith("_"))) as T;
}
