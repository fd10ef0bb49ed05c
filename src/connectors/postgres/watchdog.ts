import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import type pg from "pg";
import { serverError } from "./failures.js";

const LOOK_EVERY_MS = 2 * 60_000;
const LOOKS_UNTIL_STALLED = 5;

/** Names one transaction, also behind a pooler. */
export const OWN_TRANSACTION = "SELECT pg_backend_pid() AS pid, extract(epoch FROM now())::text AS began";
const THAT_TRANSACTION = `FROM pg_stat_activity
  WHERE (pid = $1 AND extract(epoch FROM xact_start)::text = $2 OR xact_start IS NOT NULL AND starts_with(query, $3))`;
const AT_WORK = `SELECT ${THAT_TRANSACTION} AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'
  UNION ALL SELECT WHERE NOT current_setting('track_activities')::boolean`;

export interface ServerSide {
  readonly pid: number;
  readonly began: string;
}

/**
 * Ends a connection that has stalled. A statement may be silent for hours, as while it builds an index, so no time limit
 * can tell. The server is asked on another connection whether it is at work on this one.
 */
export class Watchdog {
  /** Starts each message, and so names the transaction, while `serverSide` is not known. */
  readonly tag = `/* ${randomUUID()} */`;
  serverSide: ServerSide | undefined;
  readonly #socket: Socket;
  readonly #newClient: () => pg.Client;
  readonly #timer = setInterval(() => void this.#look(), LOOK_EVERY_MS).unref();
  #waits = 0;
  #bytes = 0;
  #looks = 0;

  constructor(socket: Socket, newClient: () => pg.Client) {
    this.#socket = socket;
    this.#newClient = newClient;
  }

  /** Only the time in here counts: a reader that is held back is silent too. */
  async during<T>(answer: Promise<T>): Promise<T> {
    this.#waits++;
    try {
      return await answer;
    } finally {
      this.#waits--;
      this.#looks = 0;
    }
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #look(): Promise<void> {
    const bytes = this.#socket.bytesRead;
    const isSilent = this.#waits > 0 && bytes === this.#bytes;
    this.#bytes = bytes;
    const isIdle = isSilent && !(await this.#ask(AT_WORK));
    this.#looks = isIdle && bytes === this.#socket.bytesRead ? this.#looks + 1 : 0;
    if (this.#looks < LOOKS_UNTIL_STALLED) return;
    this.#socket.destroy(new Error(`it was silent for ${(LOOKS_UNTIL_STALLED * LOOK_EVERY_MS) / 60_000} minutes`));
    // The server may never learn of that, and the next attempt would wait for this one's locks.
    await this.#ask(`SELECT pg_terminate_backend(pid) ${THAT_TRANSACTION}`);
  }

  /** Whether that gives a row. A server or pooler that lives, but has no room for the question, gets the benefit of the doubt. */
  async #ask(text: string): Promise<boolean> {
    const client = this.#newClient();
    let connected = false;
    try {
      await client.connect();
      connected = true;
      const values = [this.serverSide?.pid, this.serverSide?.began, this.tag];
      const query = { text, values, query_timeout: LOOK_EVERY_MS / 4 };
      return (await client.query(query)).rows.length > 0;
    } catch (error) {
      return connected || serverError(error) !== undefined;
    } finally {
      await client.end();
    }
  }
}
