import { setMaxListeners } from "node:events";
import {
  createDefaultHttpClient,
  createHttpHeaders,
  createPipelineRequest,
  type HttpMethods,
  type Pipeline,
  type PipelineResponse,
} from "@azure/core-rest-pipeline";
import pLimit, { type LimitFunction } from "p-limit";
import type { Role } from "../../model/connection-form.js";
import type { ConnectorContext } from "../../model/connector.js";
import { messageOf, RowferryError } from "../../model/errors.js";
import type { Sharing } from "../../model/sharing.js";
import { isBrokenLink } from "../../runtime/broken-link.js";
import { withRetries } from "../../runtime/retry.js";

const TRANSIENT = new Set([408, 429, 500, 502, 503, 504]);
const TIMEOUT_MS = 120_000;

/** For the SDK's client. The waits are ours, so that they are shown. */
export const CLIENT_OPTIONS = { retryOptions: { maxRetries: 0 }, allowInsecureConnection: true };

export interface Service {
  /** As in "Table storage". */
  readonly product: string;
  /** Signs each request. The SDK's own methods would pass numbers through doubles and rename properties. */
  readonly pipeline: Pipeline;
  /** The address that paths are added to, with any signature. */
  readonly endpoint: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly requestsAtOnce: number;
  readonly accessHint: string;
}

export interface Request {
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  /** Failures that the caller deals with. */
  readonly accept?: readonly number[];
}

export interface Reply {
  readonly status: number;
  readonly text: string;
  readonly headers: PipelineResponse["headers"];
}

/** The service's own words in the body of a failure. */
export function reasonIn(text: string): string {
  const json = /"(?:value|message)"\s*:\s*("(?:[^"\\]|\\.)*")/i.exec(text)?.[1];
  const words = json === undefined ? (/<Message[^>]*>([^<]*)/i.exec(text)?.[1] ?? "") : (JSON.parse(json) as string);
  return words.split("\n")[0].replace(/^\d+:/, "").trim().slice(0, 500);
}

/** Sends ready-made bodies to an Azure service. Until it has answered once, only a broken connection is tried again. */
export class Rest {
  readonly sharing: Sharing;
  readonly #service: Service;
  readonly #role: Role;
  readonly #context: ConnectorContext;
  readonly #http = createDefaultHttpClient();
  readonly #limit: LimitFunction;
  readonly #closing = new AbortController();
  readonly #close = (): void => this.#closing.abort(this.#context.signal.reason);
  #reached = false;

  constructor(service: Service, role: Role, context: ConnectorContext) {
    this.#service = service;
    this.#role = role;
    this.#context = context;
    this.#limit = pLimit(service.requestsAtOnce);
    this.sharing = {
      connections: service.requestsAtOnce,
      keepTo: ({ connections }) => void (this.#limit.concurrency = connections),
    };
    setMaxListeners(0, this.#closing.signal);
    if (context.signal.aborted) this.#close();
    context.signal.addEventListener("abort", this.#close);
  }

  url(path: string, query: Request["query"] = {}): string {
    const { origin, pathname, search } = this.#service.endpoint;
    const pairs = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}=${encodeURIComponent(value)}`,
    );
    const all = [search.slice(1), ...pairs].filter(Boolean).join("&");
    return `${origin}${pathname.replace(/\/$/, "")}/${path}${all && "?"}${all}`;
  }

  send(method: HttpMethods, path: string, request: Request = {}): Promise<Reply> {
    return this.retrying(() => this.once(method, path, request));
  }

  once(method: HttpMethods, path: string, request: Request): Promise<Reply> {
    return this.#limit(() => this.#attempt(method, path, request));
  }

  retrying<T>(attempt: () => Promise<T>): Promise<T> {
    return withRetries({ emit: this.#context.emit, signal: this.#closing.signal }, this.#service.product, attempt);
  }

  failure({ status, text }: Pick<Reply, "status" | "text">, transient = TRANSIENT.has(status)): RowferryError {
    const { product, accessHint } = this.#service;
    return new RowferryError(this.#role, `${product} answered ${status}. ${reasonIn(text)}`.trim(), {
      transient,
      hint: status === 401 || status === 403 ? accessHint : undefined,
    });
  }

  async #attempt(method: HttpMethods, path: string, { query, headers, body, accept }: Request): Promise<Reply> {
    const { product, pipeline, endpoint } = this.#service;
    // The pipeline's own timeout ends with the headers, and a body can stall too.
    const control = new AbortController();
    const abort = (): void => control.abort();
    this.#closing.signal.throwIfAborted();
    this.#closing.signal.addEventListener("abort", abort);
    const timer = setTimeout(abort, TIMEOUT_MS);
    const request = createPipelineRequest({
      url: this.url(path, query),
      method,
      body,
      headers: createHttpHeaders({ ...this.#service.headers, ...headers }),
      abortSignal: control.signal,
      allowInsecureConnection: true,
    });
    const response = await pipeline
      .sendRequest(this.#http, request)
      .finally(() => {
        clearTimeout(timer);
        this.#closing.signal.removeEventListener("abort", abort);
      })
      .catch((error: unknown) => {
        this.#closing.signal.throwIfAborted();
        // The error holds the request, secrets and all, so it is not kept as the cause.
        const words = control.signal.aborted
          ? `no answer came in ${TIMEOUT_MS / 1000} s`
          : messageOf(error).split("\n")[0].replace(/\?\S*/g, "");
        throw new RowferryError(this.#role, `Could not reach ${product} at ${endpoint.host}: ${words}`, {
          hint: "Check the address, the network and the sign-in.",
          transient: this.#reached || isBrokenLink(error),
          unproven: !this.#reached,
        });
      });
    this.#reached = true;
    const reply = { status: response.status, text: response.bodyAsText ?? "", headers: response.headers };
    if (reply.status >= 300 && !accept?.includes(reply.status)) throw this.failure(reply);
    return reply;
  }

  close(): Promise<void> {
    this.#context.signal.removeEventListener("abort", this.#close);
    this.#close();
    return Promise.resolve();
  }
}
