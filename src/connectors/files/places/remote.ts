import type { Role } from "../../../model/connection-form.js";
import type { ConnectorContext } from "../../../model/connector.js";
import { messageOf, RowferryError } from "../../../model/errors.js";
import { isBrokenLink } from "../../../runtime/broken-link.js";
import { withRetries } from "../../../runtime/retry.js";
import type { ByteSpan, StoredFile } from "../place.js";

const PIECE_BYTES = 256 * 1024;
/** Time enough for one part of an upload on a slow line. */
const ANSWER_SECONDS = 600;
const SILENCE_SECONDS = 120;
const BUSY_STATUS = new Set([408, 429, 500, 502, 503, 504]);

export interface Entry {
  readonly path: string;
  readonly size: number;
  readonly etag: string;
}

export interface Download {
  readonly etag: string | undefined;
  /** The Content-Range header. */
  readonly range: string | undefined;
  readonly body: AsyncIterable<Buffer>;
}

/** What a server said against a request. */
export interface Refusal {
  readonly status: number;
  /** Its own word for that, such as `NoSuchBucket`. */
  readonly code?: string;
  /** The client has put the cause right. */
  readonly mended?: boolean;
}

/** What differs between a web server, Blob Storage and S3. */
export interface Service {
  show(path: string): string;
  /** Only while the file is as `entry` has it. */
  download(entry: Entry, span: ByteSpan, signal: AbortSignal): Promise<Download>;
  /** Undefined where no server answered. */
  refusal(error: unknown): Refusal | undefined;
  /** The next step for one who was not let in. */
  readonly accessHint: string;
}

/** Listings and headers differ in whether they quote it. */
const unquoted = (etag: string): string => etag.replace(/^"(.*)"$/, "$1");

/** Makes a service's requests, repeats those that fail in passing, and words the others without a secret. */
export class Remote {
  readonly #service: Service;
  readonly #role: Role;
  readonly #context: ConnectorContext;
  readonly #closing = new AbortController();
  readonly #inFlight = new Set<AbortController>();
  /** Until a server has answered, one that cannot be reached is likelier a wrong address than an outage. */
  #reached = false;

  constructor(service: Service, role: Role, context: ConnectorContext) {
    this.#service = service;
    this.#role = role;
    this.#context = context;
    if (context.signal.aborted) this.close();
    context.signal.addEventListener("abort", this.close);
  }

  readonly close = (): void => {
    this.#context.signal.removeEventListener("abort", this.close);
    this.#closing.abort(this.#context.signal.reason ?? new RowferryError("cancelled", "The storage was closed."));
    for (const request of this.#inFlight) request.abort();
  };

  /** `request` must be safe to repeat. */
  call<T>(path: string, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#retried(async () => {
      const control = new AbortController();
      this.#inFlight.add(control);
      try {
        return await this.#within(ANSWER_SECONDS, path, control, () => request(control.signal));
      } finally {
        this.#inFlight.delete(control);
      }
    });
  }

  /** The same, with undefined for what is not there. */
  find<T>(path: string, request: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    return this.call(path, (signal) =>
      request(signal).catch((error: unknown) => {
        if (this.#service.refusal(error)?.status === 404) return undefined;
        throw error;
      }),
    );
  }

  file(entry: Entry): StoredFile {
    const { path, size, etag } = entry;
    const read = ({ start, end } = { start: 0, end: size }): AsyncIterable<Buffer> =>
      this.#read(entry, start, Math.min(end, size));
    return { path, shown: this.#service.show(path), size, version: `${size}-${unquoted(etag)}`, read };
  }

  /** After a broken connection it goes on from the byte that it had reached. */
  async *#read(entry: Entry, position: number, end: number): AsyncIterable<Buffer> {
    let pieces: AsyncGenerator<Buffer, void> | undefined;
    try {
      while (position < end) {
        const next = await this.#retried(() =>
          (pieces ??= this.#download(entry, { start: position, end })).next().catch((error: unknown) => {
            pieces = undefined;
            throw error;
          }),
        );
        if (next.done === true) return;
        position += next.value.length;
        yield next.value;
      }
    } finally {
      await pieces?.return();
    }
  }

  async *#download(entry: Entry, span: ByteSpan): AsyncGenerator<Buffer, void> {
    const { path } = entry;
    const control = new AbortController();
    let left = span.end - span.start;
    this.#inFlight.add(control);
    try {
      const { etag, range, body } = await this.#within(SILENCE_SECONDS, path, control, () =>
        this.#service.download(entry, span, control.signal).catch((error: unknown) => {
          throw [404, 412, 416].includes(this.#service.refusal(error)?.status ?? 0) ? this.#replaced(path) : error;
        }),
      );
      const chunks = body[Symbol.asyncIterator]();
      try {
        // Not every server heeds If-Match, or Range.
        if (etag === undefined || unquoted(etag) !== unquoted(entry.etag)) throw this.#replaced(path);
        if (!(range ?? `bytes 0-${entry.size - 1}/`).startsWith(`bytes ${span.start}-${span.end - 1}/`)) {
          throw new RowferryError(
            this.#role,
            `The server of ${this.#service.show(path)} sent another part of it than was asked for.`,
            {
              hint: "Download the file, and give its path.",
            },
          );
        }
        while (left > 0) {
          yield await this.#within(SILENCE_SECONDS, path, control, async () => {
            const piece = await gather(chunks, left);
            left -= piece.length;
            if (left < 0) throw this.#replaced(path);
            return piece;
          });
        }
      } finally {
        await chunks.return?.();
      }
    } finally {
      this.#inFlight.delete(control);
      if (left !== 0) control.abort();
    }
  }

  #retried<T>(attempt: () => Promise<T>): Promise<T> {
    return withRetries({ emit: this.#context.emit, signal: this.#closing.signal }, "", attempt);
  }

  async #within<T>(seconds: number, path: string, control: AbortController, work: () => Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    const timer = setTimeout(() => control.abort(), seconds * 1000);
    try {
      const result = await work();
      this.#reached = true;
      return result;
    } catch (error) {
      throw this.#explain(path, control.signal.aborted ? new Error(`no answer came in ${seconds} s`) : error);
    } finally {
      clearTimeout(timer);
    }
  }

  #replaced(path: string): RowferryError {
    return new RowferryError(this.#role, `${this.#service.show(path)} was replaced or removed while it was read.`, {
      hint: "Wait until it is no longer being written, then run the command again.",
    });
  }

  /** The SDKs' errors hold the request with its signature, so none is kept as a cause. */
  #explain(path: string, error: unknown): RowferryError {
    if (error instanceof RowferryError) return error;
    const shown = this.#service.show(path);
    const refusal = this.#service.refusal(error);
    if (refusal === undefined) {
      const { code = "" } = error as NodeJS.ErrnoException;
      const reason = (messageOf(error).split("\n")[0] || code).replace(/\S*(:\/\/|\?)\S+/g, "(an address)");
      return new RowferryError(this.#role, `Cannot reach ${shown}: ${reason.replace(/\.$/, "")}.`, {
        hint: "Check the address and the network. For a private certificate authority, set NODE_EXTRA_CA_CERTS.",
        transient: this.#reached || isBrokenLink(error),
      });
    }
    const { status, code = "" } = refusal;
    const busy = BUSY_STATUS.has(status) || code === "RequestTimeout" || refusal.mended === true;
    const denied = status === 401 || status === 403;
    const answer = /^\w{1,64}$/.test(code) ? `${status} ${code}` : status;
    return new RowferryError(this.#role, `The server of ${shown} answered ${answer}.`, {
      hint: busy ? "Run the same command again later." : denied ? this.#service.accessHint : "Check the address.",
      transient: busy,
    });
  }
}

/** A socket gives small chunks, in buffers that it may share. */
async function gather(chunks: AsyncIterator<Buffer>, left: number): Promise<Buffer> {
  const gathered: Buffer[] = [];
  let size = 0;
  // The last piece waits for the end of the answer, so that its connection can be used again.
  while (size < PIECE_BYTES || size === left) {
    const next = await chunks.next();
    if (next.done === true) {
      if (size === left) break;
      throw new Error("the answer ended early");
    }
    gathered.push(next.value);
    size += next.value.length;
  }
  return Buffer.concat(gathered, size);
}
