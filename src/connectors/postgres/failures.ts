import pg from "pg";
import { messageOf, RowferryError } from "../../model/errors.js";
import { isBrokenLink } from "../../runtime/broken-link.js";
import { BOOKKEEPING_SCHEMA as OURS } from "./names.js";

/** Lost connections, deadlocks, too many connections, timeouts of a session, an outdated snapshot, and a server that is stopping or starting. */
const TRANSIENT_STATES = /^(08(?!P01)|25P0[34]|40(?!002)|53300|55P03|57P0[1235]|72000)/;

const STARTING = "57P03";

/** PgBouncer calls every failure of its own a violation of the protocol, a lost server too. PostgreSQL names the routine that failed. */
const isOfPooler = ({ code, routine }: pg.DatabaseError): boolean => code === "08P01" && routine === undefined;

const HINTS: Partial<Record<string, string>> = {
  "28P01": "Check the user and the password.",
  "28000": "Check the user, and that pg_hba.conf or the firewall admits this machine.",
  "3D000": "Create it first: CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0.",
  "25006": "The server is read-only. Connect to the primary, or free some of its disk.",
  "42501": "Use the tables' owner, or see docs/postgres.md for the rights that are needed.",
  "53100": "Give the server more disk, then run the same command again.",
  "53300": "Lower target.maxConnections in the plan.",
  "2BP01": "Drop what depends on it yourself: rowferry never cascades.",
};

const SHARE_BOOKKEEPING = `Another role began the record of runs here. Use that role, or have it run: GRANT ALL ON SCHEMA ${OURS} TO your_role; GRANT ALL ON ALL TABLES IN SCHEMA ${OURS} TO your_role;`;

/** The server's own error, also from inside one of ours. */
export function serverError(error: unknown): pg.DatabaseError | undefined {
  const inner = error instanceof RowferryError ? error.cause : error;
  return inner instanceof pg.DatabaseError ? inner : undefined;
}

export function describeServerError({ message, detail }: pg.DatabaseError): string {
  return `${message}.${detail === undefined ? "" : ` ${detail.slice(0, 300)}`}`;
}

/** For what the driver throws. Before `connected`, a wrong address is likelier than an outage, so little is retried. */
export function explain(error: unknown, identity: string, connected: boolean): RowferryError {
  if (error instanceof RowferryError) return error;
  const server = serverError(error);
  if (server !== undefined) {
    const state = server.code ?? "";
    const wantsTls = state === "28000" && /no encryption|SSL off|SSL connection is required/i.test(server.message);
    const hint = state === "42501" && server.message.endsWith(`schema ${OURS}`) ? SHARE_BOOKKEEPING : HINTS[state];
    return new RowferryError("target", `${identity}: ${describeServerError(server)}`, {
      hint: wantsTls ? "The server may take only TLS connections: leave sslmode=disable out." : (hint ?? server.hint),
      transient: TRANSIENT_STATES.test(state) || (connected && isOfPooler(server)),
      unproven: !connected && state !== STARTING,
      cause: server,
    });
  }
  const code = (error as NodeJS.ErrnoException).code ?? "";
  const reason = messageOf(error) || code;
  const fail = (message: string, hint: string, transient = false): RowferryError =>
    new RowferryError("target", message, { hint, transient, unproven: !connected });
  if (/does not support SSL/.test(reason))
    return fail(
      `${identity} does not offer TLS.`,
      "Turn TLS on there, or on a network that you trust add sslmode=disable.",
    );
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return fail(
      `The certificate of ${identity} is not trusted: ${reason}.`,
      "Give its authority's certificate as sslrootcert=FILE, or add sslmode=require to encrypt without checking.",
    );
  if (/password must be a/.test(reason))
    return fail(`${identity} asks for a password.`, "Give it in the connection string, or in PGPASSWORD.");
  return connected
    ? fail(`The connection to ${identity} was lost: ${reason}.`, "Run the same command again to go on.", true)
    : fail(
        `Cannot reach ${identity}: ${reason}.`,
        "Check the host and the port, that the server runs, and that its firewall admits this machine.",
        isBrokenLink(error),
      );
}
