import { messageOf, RowferryError } from "../../model/errors.js";
import { isBrokenLink } from "../../runtime/broken-link.js";
import { describeServer, type ServerAddress } from "./connection-string.js";
import { quoteName } from "./sql.js";

/** An error that the server itself sent. */
export class ServerError extends Error {
  override readonly name: string = "ServerError";
  readonly number: number;

  constructor(number: number, message: string) {
    super(message);
    this.number = number;
  }
}

/** The way to the server failed. `stage` tells how far it got. */
export class LinkError extends Error {
  override readonly name: string = "LinkError";
  readonly stage: "network" | "instance" | "certificate" | "handshake" | "no-tls" | "idle";

  constructor(stage: LinkError["stage"], message: string) {
    super(message);
    this.stage = stage;
  }
}

// prettier-ignore
const TRANSIENT = new Set([
  // Failover, restart, a replica that is behind, a serverless database waking, a killed session.
  596, 615, 921, 922, 926, 927, 941, 952, 976, 978, 982, 983, 988, 3947, 3948, 4221, 6005, 6006, 17142, 18401, 40020, 40143,
  40166, 40197, 40540, 40613, 40623, 40671, 42108, 42109, 49802,
  // Resource limits.
  1204, 1232, 8645, 8651, 10928, 10929, 10936, 17809, 40189, 40501, 40642, 40648, 40675, 40903, 49918, 49919, 49920,
  // Deadlocks and other conflicts, those of memory-optimised tables too, and aborted snapshots.
  601, 1205, 1222, 3941, 3950, 3953, 3957, 3958, 3960, 3961, 3966, 41301, 41302, 41305, 41325, 41839,
  // A statement that met DDL.
  539, 2816, 4117, 4184, 4891, 41339, 41383,
]);
const CANNOT_OPEN_DATABASE = [4060, 4063, 4064, 911, 916];
/** A wrong, disabled, locked or expired login. */
const BAD_LOGIN = [18452, 18456, 18470, 18486, 18487, 18488];
const FIREWALL = [40615, 40914, 47073];
const PERMISSION_DENIED = [229, 230, 262, 297, 300];
const MEMORY_OPTIMIZED_IN_TRANSACTION = 41368;

/** The server will not run the statement, now or later. A refused sign-in has no `cause`, and is not one. */
export function isRefusal(error: unknown): error is RowferryError {
  return error instanceof RowferryError && !error.transient && error.cause instanceof ServerError;
}

export function serverErrorNumber(error: RowferryError): number | undefined {
  return error.cause instanceof ServerError ? error.cause.number : undefined;
}

export function isPermissionDenied(error: RowferryError): boolean {
  return PERMISSION_DENIED.includes(serverErrorNumber(error) ?? 0);
}

export function secondResultSet(): RowferryError {
  return new RowferryError("usage", "The query gives more than one result set.", {
    hint: "Keep one SELECT that returns rows, and make a query of its own from each other one.",
  });
}

function sentence(error: unknown): string {
  const text = messageOf(error).trim().replace(/\.$/, "");
  return error instanceof ServerError ? `${text} (error ${error.number}).` : `${text}.`;
}

const LINK_HINTS: Record<LinkError["stage"], string> = {
  network:
    "Check the host and port (a comma goes before the port: Server=host,1433), that the server has TCP/IP enabled, and that no firewall is in between.",
  instance:
    "Check the instance name, and that SQL Server Browser runs and UDP port 1434 is open. Or give the port: Server=host,port.",
  certificate:
    "If the server has its own self-signed certificate, add TrustServerCertificate=True to the connection string. To check it instead, give ServerCertificate=<PEM file>, and HostNameInCertificate if it names another host.",
  handshake: "Enable TLS 1.2 on the server, or on a network that you trust add Encrypt=False to the connection string.",
  "no-tls": "Give the server a certificate, or on a network that you trust add Encrypt=False to the connection string.",
  idle: "Look for a transaction that blocks the read. For a slow query, raise Command Timeout (seconds; 0 is no limit) in the connection string.",
};

const STRICT_CERTIFICATE_HINT =
  "Encrypt=Strict always checks it. Give ServerCertificate=<PEM file>, and HostNameInCertificate if it names another host.";

/** Until one sign-in has worked, a silent host or an unknown database is a mistake. Afterwards it is an outage. */
export function connectFailure(error: unknown, address: ServerAddress, workedBefore: boolean): RowferryError {
  if (error instanceof RowferryError) return error;
  const fail = (what: string, hint: string, transient = false, unproven = false): RowferryError =>
    new RowferryError("source", `${what}: ${sentence(error)}`, { hint, transient, unproven });
  const server = `SQL Server at ${describeServer(address)}`;

  if (!(error instanceof ServerError)) {
    const stage = error instanceof LinkError ? error.stage : "network";
    if (stage === "certificate") {
      const hint = address.encrypt === "strict" ? STRICT_CERTIFICATE_HINT : LINK_HINTS[stage];
      return fail(`The certificate of ${server} is not trusted`, hint);
    }
    const transient = stage !== "no-tls" && (workedBefore || isBrokenLink(error));
    return fail(`Could not connect to ${server}`, LINK_HINTS[stage], transient, !workedBefore);
  }
  if (TRANSIENT.has(error.number)) return fail(`${server} is not available`, "Try again in a few minutes.", true);
  if (CANNOT_OPEN_DATABASE.includes(error.number)) {
    const hint = "Check the Database in the connection string, and that this login has a user in it.";
    return fail(`${server} could not open the database`, hint, workedBefore);
  }
  if (FIREWALL.includes(error.number)) {
    const hint = "Allow this machine's address under the server's Networking settings in the Azure portal.";
    return fail(`The firewall of ${server} refused this machine`, hint);
  }
  const hint =
    address.signIn.kind === "entra"
      ? "Give this identity a user in the database: CREATE USER [name] FROM EXTERNAL PROVIDER."
      : address.signIn.kind === "sql"
        ? 'Check the user, password and database, and that the server allows SQL logins. A password that holds ; goes in quotes: Password="...".'
        : "Check the Windows account, and that it has a login on the server.";
  return fail(`${server} refused the sign-in`, hint, workedBefore && !BAD_LOGIN.includes(error.number));
}

export function statementFailure(error: unknown, subject: string, user = "user"): RowferryError {
  if (error instanceof RowferryError) return error;
  const fail = (hint: string, transient: boolean): RowferryError =>
    new RowferryError("source", `Could not read ${subject}: ${sentence(error)}`, { hint, transient, cause: error });
  const again = "Run the same command again once the server is available.";
  if (error instanceof LinkError) return fail(error.stage === "idle" ? LINK_HINTS.idle : again, true);
  if (!(error instanceof ServerError)) return fail("Check that the server is SQL Server 2012 or later.", false);
  if (TRANSIENT.has(error.number)) return fail(again, true);
  if (PERMISSION_DENIED.includes(error.number)) {
    return fail(`Grant what it names. For all tables: ALTER ROLE db_datareader ADD MEMBER ${quoteName(user)};`, false);
  }
  if (error.number === MEMORY_OPTIMIZED_IN_TRANSACTION) {
    return fail("Use a query that reads the table WITH (SNAPSHOT), in place of a filter.", false);
  }
  return fail("Try the same table, query or filter in a SQL editor, as the same login.", false);
}
