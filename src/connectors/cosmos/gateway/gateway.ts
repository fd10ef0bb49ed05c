import { once, setMaxListeners } from "node:events";
import type { Dispatcher } from "undici";
import type { ConnectorContext } from "../../../model/connector.js";
import { isTransient, RowferryError } from "../../../model/errors.js";
import type { Emit } from "../../../model/events.js";
import type { Regions } from "../../../model/prices.js";
import { eagerly, Patience, wait, withFirstContact } from "../../../runtime/retry.js";
import { isLoopback } from "../../proxy.js";
import type { CosmosAddress } from "../connection-string.js";
import { cancelled, explanation, isPassing, networkFailure, refusal, regionMoved, statusText } from "../failures.js";
import { type Authorizer, EntraAuthorizer, keyAuthorizer } from "./authorization.js";
import { exchange, jsonOf, openConnections, type Reply, type Request } from "./http.js";
import { Pacer } from "./pacer.js";
import type { RateController } from "./rate-controller.js";
import { SESSION_HEADER, Sessions } from "./sessions.js";

interface AccountDescription {
  readonly writableLocations?: readonly { readonly databaseAccountEndpoint: string }[];
  readonly readableLocations?: readonly unknown[];
  readonly enableMultipleWriteLocations?: boolean;
}

/** What a request is expected to cost, and the partition whose budget pays. */
export interface Payment {
  readonly units: number;
  readonly controller: RateController;
}

const COMMON_HEADERS = {
  accept: "application/json",
  "cache-control": "no-cache",
  "user-agent": "rowferry",
  "x-ms-version": "2020-07-15",
  "x-ms-cosmos-sdk-supportedcapabilities": "1",
  "x-ms-cosmos-allow-tentative-writes": "true",
};
const FIRST_CONTACT_MS = 10_000;
const FIRST_CONTACT_ATTEMPTS = 4;
const REGION_CHECK_GAP_MS = 1_000;
const FINISH_STEP_MS = 30_000;
const CAP_CATCH_UP_MS = 50;

/** Every request to the account passes here, the SDK's too: one proxy, signature, region, session and cap for all. */
export class Gateway {
  readonly endpoint: URL;
  readonly usesEntra: boolean;
  readonly emit: Emit;
  readonly sessions = new Sessions();
  /** Holds all requests together to `maxRu`. */
  readonly cap: Pacer;
  regions: Regions = { count: 1, multiWrite: false };
  readonly #connections: Dispatcher;
  readonly #authorizer: Authorizer;
  readonly #patienceMs: number;
  readonly #wholeCap: number;
  readonly #stop = new AbortController();
  readonly #release: () => void;
  #origin: string;
  #regionCheck: Promise<void> = Promise.resolve();
  #nextRegionCheck = 0;
  #step: Promise<unknown> | undefined;
  #closed: Promise<void> | undefined;

  constructor(address: CosmosAddress, context: ConnectorContext, maxRu: number | undefined, patienceMs: number) {
    this.endpoint = address.endpoint;
    this.usesEntra = address.key === undefined;
    this.emit = context.emit;
    this.#wholeCap = maxRu ?? Infinity;
    this.cap = new Pacer(this.#wholeCap, CAP_CATCH_UP_MS);
    this.#origin = address.endpoint.origin;
    this.#patienceMs = patienceMs;
    this.#connections = openConnections(address, context.env);
    this.#authorizer = address.key ? keyAuthorizer(address.key) : new EntraAuthorizer(address, context.credential);
    setMaxListeners(0, this.signal);
    const close = (): void => void this.close();
    context.signal.addEventListener("abort", close);
    this.#release = () => context.signal.removeEventListener("abort", close);
    if (context.signal.aborted) close();
  }

  /** Aborted once the caller has stopped the run or closed the target. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** The first contact. What fails here is most likely a mistake, so only a broken connection is tried again. */
  async connect(): Promise<void> {
    this.signal.throwIfAborted();
    const stopped = once(this.signal, "abort").then(() => this.signal.throwIfAborted());
    // Signing in can take its time, and is not counted against the account.
    await Promise.race([this.#authorizer.authorize("GET", "/", ""), stopped]);
    const done = new AbortController();
    const silence = wait(FIRST_CONTACT_MS, done.signal).then(() => {
      throw networkFailure(this.#origin, new Error(`no answer within ${FIRST_CONTACT_MS / 1000} s`));
    });
    const reading = withFirstContact(this, () => this.#readAccount(FIRST_CONTACT_ATTEMPTS));
    await Promise.race([reading, silence]).finally(() => done.abort());
  }

  /** Takes only this part of the cap. */
  keepTo(fraction: number): void {
    this.cap.rate = this.#wholeCap * fraction;
  }

  patience(): Patience {
    return new Patience(this.emit, eagerly(this.#patienceMs));
  }

  /** Waits until both the partition and the cap have room for a request. */
  async admit({ units, controller }: Payment): Promise<void> {
    await controller.pacer.acquire(units, this.signal);
    await this.cap.acquire(units, this.signal);
  }

  /** Puts what a request did cost in the place of its estimate. */
  settle({ units, controller }: Payment, charge: number): void {
    this.cap.correct(charge - units);
    controller.answered(units, charge);
  }

  /** One attempt. A failure of the network is thrown as a transient error; any reply is returned. */
  async send(request: Request, reads: boolean): Promise<Reply> {
    const token = reads ? this.sessions.tokenFor(request) : undefined;
    const sent = token ? { ...request, headers: { ...request.headers, [SESSION_HEADER]: token } } : request;
    try {
      const reply = await this.#exchange(this.#origin, sent);
      this.sessions.note(request, reply);
      if (regionMoved(reply)) await this.followWriteRegion();
      else if (reply.status === 503) void this.followWriteRegion();
      return reply;
    } catch (error) {
      void this.followWriteRegion();
      throw error;
    }
  }

  /** Tries until the reply is one that waiting would not change. */
  async request(request: Request, payment?: Payment): Promise<Reply> {
    const patience = this.patience();
    for (;;) {
      if (payment) await this.admit(payment);
      const sentAt = performance.now();
      let reply: Reply;
      try {
        reply = await this.send(request, true);
      } catch (error) {
        if (!isTransient(error)) throw error;
        await wait(patience.failed(error.message), this.signal);
        continue;
      }
      if (payment) this.settle(payment, reply.charge);
      if (!isPassing(reply)) return reply;
      const waitMs = patience.failed(`Cosmos DB answers with ${statusText(reply)}.`);
      if (reply.status === 429) payment?.controller.throttled(reply.retryAfterMs, sentAt);
      await wait(reply.retryAfterMs || waitMs, this.signal);
    }
  }

  refusal(reply: Reply): RowferryError {
    return refusal(this.endpoint, reply, explanation(reply));
  }

  /** Asks the account where writes go now. If it cannot say, the next failure asks again. */
  followWriteRegion(): Promise<void> {
    if (performance.now() >= this.#nextRegionCheck && !this.signal.aborted) {
      this.#nextRegionCheck = Infinity;
      this.#regionCheck = this.#readAccount(1)
        .catch((error: Error) => this.emit({ type: "detail", message: `Reading the account failed: ${error.message}` }))
        .finally(() => (this.#nextRegionCheck = performance.now() + REGION_CHECK_GAP_MS));
    }
    return this.#regionCheck;
  }

  /** Runs a step that would do harm if left half done. Stopping waits a while for it. One at a time. */
  async uninterrupted(step: () => Promise<void>): Promise<void> {
    if (this.#closed) throw cancelled();
    const running = step();
    this.#step = running.catch(() => undefined);
    await running.finally(() => (this.#step = undefined));
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#shutDown());
  }

  async #shutDown(): Promise<void> {
    this.#release();
    if (this.#step) await Promise.race([this.#step, wait(FINISH_STEP_MS, this.signal)]);
    this.#stop.abort(cancelled());
    await this.#connections.destroy();
  }

  async #exchange(origin: string, request: Request, renewed = false): Promise<Reply> {
    this.signal.throwIfAborted();
    const date = new Date().toUTCString();
    const authorization = await this.#authorizer.authorize(request.method, request.path, date);
    const headers = { ...COMMON_HEADERS, ...request.headers, "x-ms-date": date, authorization };
    const reply = await exchange(this.#connections, origin, { ...request, headers }).catch((error: unknown) => {
      throw this.signal.aborted ? cancelled() : networkFailure(origin, error);
    });
    return reply.status === 401 && !renewed && this.#authorizer.renew() ? this.#exchange(origin, request, true) : reply;
  }

  async #readAccount(attempts: number): Promise<void> {
    const reply = await this.#exchange(this.endpoint.origin, { method: "GET", path: "/" });
    if (isPassing(reply) && attempts > 1) {
      await wait(reply.retryAfterMs || 200, this.signal);
      return this.#readAccount(attempts - 1);
    }
    if (reply.status === 401 || reply.status === 403 || isPassing(reply)) throw this.refusal(reply);
    const account = jsonOf(reply) as AccountDescription | null | undefined;
    if (!Array.isArray(account?.writableLocations)) {
      throw new RowferryError("target", `${this.endpoint.host} does not answer as a Cosmos DB for NoSQL account.`, {
        hint: "Copy AccountEndpoint from the URI on the account's Keys page.",
      });
    }
    const count = Math.max(1, account.readableLocations?.length ?? 1);
    this.regions = { count, multiWrite: count > 1 && account.enableMultipleWriteLocations === true };

    // An emulator advertises the address that it has inside its container.
    const advertised = String(account.writableLocations[0]?.databaseAccountEndpoint);
    if (isLoopback(this.endpoint) || !URL.canParse(advertised)) return;
    const region = new URL(advertised);
    if (region.protocol === this.endpoint.protocol && !isLoopback(region)) this.#origin = region.origin;
  }
}
