import type { ConnectorContext } from "../../model/connector.js";
import type { Sharing } from "../../model/sharing.js";
import type { ServerAddress } from "./connection-string.js";
import type { Server } from "./server.js";

export function sharingOf(
  server: Server,
  connections: number,
  { signIn }: ServerAddress,
  { credential }: ConnectorContext,
): Sharing {
  const asksPerson = signIn.kind === "entra" && (signIn.method === "interactive" || signIn.method === "device-code");
  return {
    connections,
    oneThread: asksPerson && credential === undefined,
    keepTo: (share) => server.resize(share.connections),
  };
}
