import { readFile } from "node:fs/promises";
import type { ConnectionOptions } from "node:tls";
import type { ConnectorContext } from "../../model/connector.js";
import { messageOf, RowferryError } from "../../model/errors.js";
import { entraCredential, renewingToken } from "../entra.js";
import type { Address } from "./address.js";

/** The TLS settings to try, in order. `false` is no TLS. */
export async function tlsAttempts(address: Address): Promise<(ConnectionOptions | false)[]> {
  const { sslMode, host } = address;
  if (sslMode === "disable" || host.startsWith("/")) return [false];
  const [ca, cert, key] = await Promise.all(
    [address.rootCertificate, address.certificate, address.certificateKey].map(readPem),
  );
  const tls: ConnectionOptions = { ca, cert, key, host, rejectUnauthorized: sslMode.startsWith("verify") };
  if (sslMode === "verify-ca") tls.checkServerIdentity = () => undefined;
  return sslMode === "allow" ? [false, tls] : sslMode === "prefer" ? [tls, false] : [tls];
}

async function readPem(path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return undefined;
  return readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
    throw new RowferryError("usage", `The certificate file ${path} cannot be read (${error.code}).`, {
      hint: "Check sslrootcert, sslcert and sslkey.",
    });
  });
}

/** Asked for each new connection, since a token lasts about an hour and a load can last longer. */
export function entraPassword({ host }: Address, context: Pick<ConnectorContext, "credential">): () => Promise<string> {
  const cloud = /\.(usgovcloudapi\.net|chinacloudapi\.cn)$/i.exec(host)?.[1].toLowerCase() ?? "windows.net";
  const credential = entraCredential(context.credential);
  return renewingToken(async (isRenewal) => {
    try {
      return await credential.getToken(`https://ossrdbms-aad.database.${cloud}/.default`);
    } catch (error) {
      throw new RowferryError(
        "target",
        `Could not get an Entra ID token for PostgreSQL: ${messageOf(error).split("\n")[0]}`,
        {
          hint: "Sign in with az login, or give a password.",
          transient: isRenewal,
        },
      );
    }
  });
}
