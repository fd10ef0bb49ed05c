import { setTimeout as sleep } from "node:timers/promises";
import type { Queue } from "bullmq";
import type { QueueServer } from "../../runtime/queue-server.js";
import { Seal, seal } from "../../runtime/sealed.js";
import { type Envelope, LEASE_MS, type Message, type Notice, PULSE_MS, reportsQueue } from "./board.js";

/** Beyond this many envelopes that the coordinator has yet to read, those with bytes wait. */
const MOST_UNREAD = 64;

/** A worker's messages to its coordinator. Those that gather while one envelope is on its way share the next. */
export class Outbox {
  readonly #seal = new Seal();
  readonly #server: QueueServer;
  readonly #queue: Queue<Envelope>;
  readonly #key: Buffer;
  #waiting: object[] = [];
  #sent = 0;
  #closed = false;
  #next: Promise<void> | undefined;
  #last: Promise<void> = Promise.resolve();

  static async open(server: QueueServer, { start, publicKey }: Notice): Promise<Outbox> {
    return new Outbox(server, await server.queue(reportsQueue(start)), publicKey);
  }

  private constructor(server: QueueServer, queue: Queue<Envelope>, publicKey: string) {
    this.#server = server;
    this.#queue = queue;
    this.#key = this.#seal.keyWith(publicKey);
  }

  get id(): string {
    return this.#seal.publicKey;
  }

  /** It leaves with the next `send`. */
  add(message: Message): void {
    if (message.type !== "report" || message.report.bytes === undefined) return void this.#waiting.push(message);
    const bytes = Buffer.from(message.report.bytes).toString("base64");
    this.#waiting.push({ ...message, report: { ...message.report, bytes } });
  }

  /** After one failure every later call fails too, so that the coordinator never hears what follows a gap. */
  send(message: Message): Promise<void> {
    this.add(message);
    return (this.#next ??= this.#last =
      this.#last.then(() => {
        this.#next = undefined;
        const sealed = seal(this.#key, JSON.stringify(this.#waiting.splice(0)));
        return this.#deliver({ from: this.id, number: this.#sent++, sealed });
      }));
  }

  async room(signal: AbortSignal): Promise<void> {
    while ((await this.#server.call(this.#queue.getWaitingCount())) > MOST_UNREAD)
      await sleep(50, undefined, { signal });
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#server.release(this.#queue);
  }

  async #deliver(envelope: Envelope): Promise<void> {
    for (const end = performance.now() + LEASE_MS; ; await sleep(PULSE_MS)) {
      try {
        return void (await this.#server.call(this.#queue.add("reports", envelope)));
      } catch (error) {
        if (this.#closed || performance.now() > end) throw error;
      }
    }
  }
}
