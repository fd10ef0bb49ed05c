import { PassThrough, type Readable } from "node:stream";
import type { Connection, Request } from "tedious";
import { LinkError } from "../failures.js";

// The only file that uses tedious beyond its public interface, and the reason that its version is pinned.

const BULK_LOAD_PACKET = 7;

export interface RawResponse {
  /** Decrypted packet payloads without their headers. Not reading them holds the server back. */
  readonly payloads: Readable;
  /** What tedious gets in their place: write the tokens that it must see, and end it to complete the request. */
  readonly forTedious: PassThrough;
}

/** From now on each response goes to `receive` and not to tedious's parser. Call it after the login. */
export function divertResponses(connection: Connection, receive: (response: RawResponse) => void): void {
  const createParser = connection.createTokenStreamParser.bind(connection);
  connection.createTokenStreamParser = (payloads, handler) => {
    const forTedious = new PassThrough();
    receive({ payloads, forTedious });
    return createParser(forTedious as typeof payloads, handler);
  };
}

/** The bulk load of tedious takes each value as a number or a `Date`, so we give it the message ready-made. */
export function sendBulkRows(connection: Connection, request: Request, message: readonly Buffer[]): void {
  connection.makeRequest(request, BULK_LOAD_PACKET, message);
}

/** Asked to encrypt, tedious still sends the password in the clear to a server that says it has no TLS. */
export function insistOnTls(connection: Connection): void {
  const sendLogin = connection.sendLogin7Packet.bind(connection);
  connection.sendLogin7Packet = () => {
    if (!connection.messageIo.tlsNegotiationComplete) throw new LinkError("no-tls", "it does not offer encryption");
    sendLogin();
  };
}

export function isNegotiatingTls(connection: Connection): boolean {
  return connection.messageIo?.securePair !== undefined && !connection.messageIo.tlsNegotiationComplete;
}

/** Gives what ends a login. After a mere `close`, tedious goes on with it, and keeps the process alive until it times out. */
export function loginStopper(connection: Connection): () => void {
  const stopped = new AbortController();
  const connect = connection.connectOnPort.bind(connection);
  connection.connectOnPort = (port, inParallel, timeout, connector) =>
    connect(port, inParallel, AbortSignal.any([timeout, stopped.signal]), connector);
  return () => {
    stopped.abort();
    connection.socket?.on("error", () => undefined).destroy(new Error("the login was stopped"));
  };
}
