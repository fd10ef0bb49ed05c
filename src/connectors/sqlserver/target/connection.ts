import { RowferryError } from "../../../model/errors.js";
import { transact } from "../../../runtime/retry.js";
import { isPermissionDenied, statementFailure } from "../failures.js";
import { recordsOf } from "../records.js";
import type { Server } from "../server.js";
import type { Session, Statement } from "../session.js";

const HINTS = {
  denied: "See docs/sqlserver-target.md for the rights that are needed.",
  refused: "Mend what the server names, then run the same command again.",
};

/** One connection, held for several statements. Every failure is a `RowferryError`. */
export class Connection {
  readonly #server: Server;
  readonly #session: Session;
  readonly #subject: string;
  #held = true;

  static async take(server: Server, subject: string): Promise<Connection> {
    return new Connection(server, await server.take(), subject);
  }

  private constructor(server: Server, session: Session, subject: string) {
    this.#server = server;
    this.#session = session;
    this.#subject = subject;
  }

  async run<Row>(text: string, ...parameters: string[]): Promise<Row[]> {
    return this.#send<Row>({ text, parameters });
  }

  /** For a statement that works through a whole table, as building an index does. */
  async scan<Row>(text: string, ...parameters: string[]): Promise<Row[]> {
    return this.#send<Row>({ text, parameters, scans: true });
  }

  /** An INSERT BULK statement, and the message of rows that it announces. */
  async bulk(text: string, rows: readonly Buffer[]): Promise<void> {
    await this.#send({ text });
    await this.#send({ text, bulk: rows });
  }

  /** For a connection that is as it was when taken. */
  release(): void {
    if (this.#held) this.#server.give(this.#session);
    this.#held = false;
  }

  /** Unless it was released, closes it. The server then rolls back, and forgets its settings and temporary tables. */
  discard(): void {
    if (this.#held) this.#session.close();
    this.release();
  }

  async #send<Row>(statement: Statement): Promise<Row[]> {
    try {
      if (!this.#held) throw new RowferryError("cancelled", "The chunk was given up.");
      return await recordsOf<Row>(this.#session.run(statement));
    } catch (error) {
      if (error instanceof RowferryError) throw error;
      const failure = statementFailure(error, this.#subject);
      throw new RowferryError("target", failure.message.replace("Could not read", "Could not write to"), {
        hint: failure.transient ? failure.hint : isPermissionDenied(failure) ? HINTS.denied : HINTS.refused,
        transient: failure.transient,
        cause: error,
      });
    }
  }
}

export function inTransaction<T>(
  server: Server,
  subject: string,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  return transact(
    server.retryContext,
    () => Connection.take(server, subject),
    (connection) => connection.run("BEGIN TRANSACTION").then(() => work(connection)),
    (connection) => connection.run("COMMIT TRANSACTION").then(() => connection.release()),
  );
}

export function execute<Row>(server: Server, subject: string, text: string, ...parameters: string[]): Promise<Row[]> {
  return inTransaction(server, subject, (connection) => connection.run<Row>(text, ...parameters));
}

/** The same for a statement that works through a whole table. */
export function executeScan(server: Server, subject: string, text: string, ...parameters: string[]): Promise<unknown> {
  return inTransaction(server, subject, (connection) => connection.scan(text, ...parameters));
}
