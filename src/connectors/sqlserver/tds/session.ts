import { type Connection, Request, TYPES } from "tedious";
import type { Timeouts } from "../connection-string.js";
import { LinkError } from "../failures.js";
import { unlessIdle } from "../idle-timer.js";
import type { ResultBatch, Session, Statement } from "../session.js";
import { Inbox } from "./inbox.js";
import { ResultScanner } from "./result-scanner.js";
import { divertResponses, type RawResponse, sendBulkRows } from "./tedious-internals.js";

/** tedious sends the statement. The answer goes from its socket straight to our scanner. */
export class TdsSession implements Session {
  readonly #connection: Connection;
  readonly #timeouts: Timeouts;
  #idleSeconds = 0;
  #busy = false;
  #lost: Error | undefined;
  #onResponse: ((response: RawResponse) => void) | undefined;
  #onLoss: ((error: Error) => void) | undefined;

  constructor(connection: Connection, timeouts: Timeouts) {
    this.#connection = connection;
    this.#timeouts = timeouts;
    divertResponses(connection, (response) => this.#onResponse?.(response));
    connection.on("error", (error) => this.#lose(new LinkError("network", error.message)));
    connection.on("end", () => this.close());
  }

  get usable(): boolean {
    return !this.#busy && this.#lost === undefined;
  }

  async *run({ text, parameters = [], types, bulk, scans, several }: Statement): AsyncGenerator<ResultBatch> {
    this.#idleSeconds = this.#timeouts[scans ? "scanTimeout" : "idleTimeout"];
    this.#busy = true;
    const response = new Promise<RawResponse>((resolve) => (this.#onResponse = resolve));
    const completed = this.#send(text, parameters, bulk);
    const { payloads, forTedious } = await this.#wait(response);
    const scanner = new ResultScanner(types, (token) => forTedious.write(token), several);
    const inbox = new Inbox(payloads);
    try {
      while (!inbox.exhausted) {
        const payload = inbox.take();
        if (payload === undefined) await this.#wait(inbox.arrival());
        const batch = payload && scanner.push(payload);
        if (several) yield* scanner.tails.splice(0);
        if (batch !== undefined) yield batch;
      }
    } catch (error) {
      // A server that ends the session says why first. That it then hung up is what makes another try worthwhile.
      if (!(error instanceof LinkError) || scanner.error === undefined) throw error;
      throw new LinkError(error.stage, scanner.error.message);
    }
    forTedious.end();
    // The answer is whole, so a connection that is lost now takes nothing from it.
    await this.#wait(completed).catch(() => undefined);
    const last = scanner.finish();
    this.#busy = false;
    if (last !== undefined) yield last;
  }

  close(): void {
    this.#lose(new LinkError("network", "the connection was closed"));
  }

  #send(text: string, parameters: readonly string[], bulk: Statement["bulk"]): Promise<void> {
    return new Promise((resolve) => {
      const request = new Request(text, (error) => {
        if (error) this.#lose(new LinkError("network", `the connection was lost (${error.message})`));
        resolve();
      });
      parameters.forEach((value, index) =>
        request.addParameter(`p${index}`, TYPES.NVarChar, value, { length: Math.max(4000, value.length) }),
      );
      if (bulk !== undefined) sendBulkRows(this.#connection, request, bulk);
      else if (parameters.length === 0) this.#connection.execSqlBatch(request);
      else this.#connection.execSql(request);
    });
  }

  /** tedious leaves its streams hanging when the socket goes, so every wait also ends with the connection. */
  #wait<Result>(wait: Promise<Result>): Promise<Result> {
    const whileConnected = new Promise<Result>((resolve, reject) => {
      this.#onLoss = reject;
      if (this.#lost !== undefined) reject(this.#lost);
      wait.then(resolve, reject);
    });
    return unlessIdle(whileConnected, this.#idleSeconds, (error) => this.#lose(error));
  }

  #lose(error: Error): void {
    if (this.#lost !== undefined) return;
    this.#lost = error;
    this.#onLoss?.(error);
    this.#connection.close();
  }
}
