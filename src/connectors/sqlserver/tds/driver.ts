import { readFile } from "node:fs/promises";
import { isIP } from "node:net";
import { Connection, type ConnectionAuthentication, type ConnectionOptions } from "tedious";
import type { ConnectorContext } from "../../../model/connector.js";
import { messageOf, RowferryError } from "../../../model/errors.js";
import type { ServerAddress, SignIn } from "../connection-string.js";
import { accessTokens } from "../entra.js";
import { LinkError, ServerError } from "../failures.js";
import type { Driver, Session } from "../session.js";
import { TdsSession } from "./session.js";
import { insistOnTls, isNegotiatingTls, loginStopper } from "./tedious-internals.js";

const LOGIN_FAILED = 18456;
/** The largest packet that the server allows under TLS, rounded down to its unit of 512 bytes. */
const PACKET_SIZE = 15_872;
/** tedious would impose US English, and so change what '01/02/2020' means in a user's query. Its types lack the nulls. */
const LOGIN_DEFAULTS = { language: null, dateFormat: null, datefirst: null } as unknown as ConnectionOptions;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export async function tdsDriver(
  address: ServerAddress,
  signIn: Exclude<SignIn, { kind: "integrated" }>,
  context: ConnectorContext,
): Promise<Driver> {
  const authenticate = authenticator(signIn, address.host, context);
  const options = await connectionOptions(address);

  let hasWorked = false;

  async function connect(signal: AbortSignal): Promise<Session> {
    const authentication = await authenticate();
    const session = await connectAs(authentication, signal).catch(async (error: unknown) => {
      // A token can be revoked, or expire early by the server's clock.
      const refused =
        hasWorked && error instanceof ServerError && error.number === LOGIN_FAILED && tokenOf(authentication);
      if (!refused) throw error;
      const renewed = await authenticate(refused);
      if (tokenOf(renewed) === refused) throw error;
      return connectAs(renewed, signal);
    });
    hasWorked = true;
    return session;
  }

  async function connectAs(authentication: ConnectionAuthentication, signal: AbortSignal): Promise<Session> {
    const open = (encrypt: boolean | "strict"): Promise<Session> =>
      logIn(
        new Connection({ server: address.host, authentication, options: { ...options, encrypt } }),
        address,
        signal,
      );
    try {
      return await open(address.encrypt === "strict" ? "strict" : true);
    } catch (error) {
      // Microsoft's drivers encrypt the password even with Encrypt=False. tedious encrypts all or nothing, so all comes first.
      if (address.encrypt === "optional" && error instanceof LinkError && error.stage === "handshake")
        return open(false);
      throw error;
    }
  }

  return {
    givesSeveralResults: true,
    connect,
    exactly: (expression) => expression,
    // In a scope of its own, so that its SET and USE end with it.
    verbatim: (query, types) => ({ text: "EXEC sp_executesql @p0", parameters: [query], types }),
  };
}

const tokenOf = ({ options }: ConnectionAuthentication): string | undefined =>
  (options as { token?: string } | undefined)?.token;

function authenticator(
  signIn: Exclude<SignIn, { kind: "integrated" }>,
  host: string,
  context: ConnectorContext,
): (refusedToken?: string) => Promise<ConnectionAuthentication> {
  if (signIn.kind === "entra") {
    const token = accessTokens(signIn, host, context);
    return async (refused) => ({
      type: "azure-active-directory-access-token",
      options: { token: await token(refused) },
    });
  }
  const options = { userName: signIn.user, password: signIn.password };
  return async () =>
    signIn.kind === "ntlm"
      ? { type: "ntlm", options: { ...options, domain: signIn.domain } }
      : { type: "default", options };
}

async function connectionOptions(address: ServerAddress): Promise<ConnectionOptions> {
  const trusting = address.encrypt === "optional" || (address.trustCertificate && address.encrypt !== "strict");
  return {
    ...(address.instance === undefined ? { port: address.port } : { instanceName: address.instance }),
    database: address.database,
    appName: address.applicationName,
    readOnlyIntent: address.readOnlyIntent,
    multiSubnetFailover: address.multiSubnetFailover,
    trustServerCertificate: trusting,
    serverName: tlsName(address),
    // Where no certificate is checked, Node need not spend 40 ms on reading its own.
    cryptoCredentialsDetails: { ca: (await readCertificate(address.certificateFile)) ?? (trusting ? [] : undefined) },
    connectTimeout: address.connectTimeout * 1000 || LONGEST_TIMER_MS,
    requestTimeout: 0,
    maxRetriesOnTransientErrors: 0,
    packetSize: PACKET_SIZE,
    ...LOGIN_DEFAULTS,
  };
}

/** The name to expect in the certificate, where it is not that of the host, or of the node that Azure redirects to. */
function tlsName({ host, certificateHost }: ServerAddress): string | undefined {
  const name = certificateHost?.toLowerCase();
  if (name !== undefined) return name.startsWith("*.") && host.toLowerCase().endsWith(name.slice(1)) ? undefined : name;
  // Node objects to an address as TLS server name. With a closing dot it does not, and still checks it as an address.
  return isIP(host) === 0 ? undefined : `${host}.`;
}

async function readCertificate(file: string | undefined): Promise<Buffer | undefined> {
  if (file === undefined) return undefined;
  try {
    return await readFile(file);
  } catch (error) {
    throw new RowferryError(
      "usage",
      `Could not read the ServerCertificate of the connection string: ${messageOf(error)}`,
      {
        hint: "Give the path of a PEM file.",
      },
    );
  }
}

function logIn(connection: Connection, address: ServerAddress, signal: AbortSignal): Promise<Session> {
  signal.throwIfAborted();
  if (address.encrypt === "mandatory") insistOnTls(connection);
  return new Promise((resolve, reject) => {
    // tedious keeps only the last error, which says no more than "Login failed".
    let refusal: ServerError | undefined;
    connection.on("errorMessage", ({ number, message }) => (refusal ??= new ServerError(number, message)));
    const fail = (error: unknown): void => {
      signal.removeEventListener("abort", onAbort);
      reject(refusal ?? linkError(error, isNegotiatingTls(connection)));
      connection.close();
    };
    const stopLogin = loginStopper(connection);
    const onAbort = (): void => (stopLogin(), fail(signal.reason));
    signal.addEventListener("abort", onAbort);
    connection.on("error", fail);
    connection.connect((error) => {
      if (error || signal.aborted || refusal !== undefined) return fail(error);
      signal.removeEventListener("abort", onAbort);
      connection.off("error", fail);
      resolve(new TdsSession(connection, address));
    });
  });
}

function linkError(error: unknown, negotiatingTls: boolean): LinkError {
  if (error instanceof LinkError) return error;
  let root = error;
  while (root instanceof Error && root.cause !== undefined) root = root.cause;
  if (root instanceof AggregateError) root = root.errors[0];
  const reason = messageOf(root).split(/\n|; if the root CA/, 1)[0];
  const code = (error as { code?: string } | undefined)?.code;
  if (code === "EINSTLOOKUP" || /^Failed to connect to [^:]*\\/.test(reason)) return new LinkError("instance", reason);
  if (/certificate|ServerName/.test(reason)) return new LinkError("certificate", reason);
  if (code === "ETIMEOUT") return new LinkError("network", "it did not answer in time");
  return new LinkError(negotiatingTls ? "handshake" : "network", reason);
}
