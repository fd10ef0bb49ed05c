import { messageOf } from "../model/errors.js";

const CODES =
  /^(ECONNRESET|EPIPE|ECONNABORTED|ERR_STREAM_PREMATURE_CLOSE|UND_ERR_(SOCKET|RES_CONTENT_LENGTH_MISMATCH))$/;
/** Drivers that keep no code: Node's HTTP, tedious, pg and MongoDB's. */
const WORDS =
  /ECONNRESET|EPIPE|socket hang up|^aborted$|unexpected end of|terminated unexpectedly|connection .*closed/i;

/** Something took the connection, and then it broke. A refusal or a silence is not that. */
export function isBrokenLink(error: unknown): boolean {
  return CODES.test(String((error as { code?: unknown } | undefined)?.code)) || WORDS.test(messageOf(error));
}
