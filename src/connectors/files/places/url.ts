import { createHash, randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unescape } from "node:querystring";
import { PassThrough } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { type Dispatcher, EnvHttpProxyAgent, interceptors, request } from "undici";
import type { ConnectorContext } from "../../../model/connector.js";
import { explainDiskError } from "../../../model/disk-errors.js";
import { RowferryError } from "../../../model/errors.js";
import { proxyFor } from "../../proxy.js";
import type { ByteSpan, OpenPlace, Place, StoredFile } from "../place.js";
import { LocalPlace } from "./local.js";
import { type Download, type Entry, type Refusal, Remote, type Service } from "./remote.js";

const MOST_REDIRECTS = 10;

type Answer = Dispatcher.ResponseData;

class StatusError extends Error {
  constructor(readonly status: number) {
    super(`status ${status}`);
  }
}

export const openUrl: OpenPlace = async (address, role, context) => {
  if (role === "target") {
    throw new RowferryError("usage", "A URL can be read, but not written to.", {
      hint: "Write to a file, to Blob Storage or to S3.",
    });
  }
  // With a bare / or ? in a password, the rest of it would be taken for the path, and shown.
  if (!URL.canParse(address) || /^\w+:\/\/[^/?#@]*:\d*[/?#][^/]*@[^/]*\//.test(address)) {
    throw new RowferryError("usage", "The address is not a valid URL.", {
      hint: "Percent-encode the user and password: %40 for @, %2F for /, %25 for %.",
    });
  }
  return new UrlPlace(new URL(address), context);
};

/** One file on a web server. Its query is never shown, since any of it may be a signature. */
class UrlPlace implements Place, Service {
  readonly path: string;
  readonly accessHint = "Check the user and password in the address, or whether its signature has expired.";
  readonly #url: URL;
  readonly #headers: Record<string, string> = { "accept-encoding": "identity", "user-agent": "rowferry" };
  readonly #dispatcher: Dispatcher;
  readonly #remote: Remote;
  readonly #copy: LocalPlace;
  #file: Promise<StoredFile | undefined> | undefined;

  constructor(url: URL, context: ConnectorContext) {
    if (url.username !== "" || url.password !== "") {
      const login = `${unescape(url.username)}:${unescape(url.password)}`;
      this.#headers.authorization = `Basic ${Buffer.from(login).toString("base64")}`;
    }
    this.path = unescape(url.pathname.slice(1));
    this.#url = new URL(url.origin + url.pathname + url.search);
    const proxy = proxyFor({ endpoint: this.#url }, context.env);
    const noProxy = context.env.no_proxy ?? context.env.NO_PROXY ?? "";
    this.#dispatcher = new EnvHttpProxyAgent({ httpProxy: proxy, httpsProxy: proxy, noProxy }).compose(
      interceptors.redirect({ maxRedirections: MOST_REDIRECTS }),
    );
    this.#remote = new Remote(this, "source", context);
    this.#copy = new LocalPlace(join(context.scratchFolder, `download-${randomUUID()}`), context.signal);
  }

  show(path: string): string {
    return `${this.#url.origin}/${path}`;
  }

  async file(path: string): Promise<StoredFile | undefined> {
    if (path !== this.path) return undefined;
    return (this.#file ??= this.#remote.find(path, (signal) => this.#look(signal)));
  }

  async download({ etag }: Entry, { start, end }: ByteSpan, signal: AbortSignal): Promise<Download> {
    const { headers, body } = await this.#get(signal, { range: `bytes=${start}-${end - 1}`, "if-match": etag });
    return { etag: headers.etag?.toString(), range: headers["content-range"]?.toString(), body };
  }

  refusal(error: unknown): Refusal | undefined {
    return error instanceof StatusError ? error : undefined;
  }

  async close(): Promise<void> {
    this.#remote.close();
    await Promise.allSettled([this.#dispatcher.destroy(), this.#copy.close()]);
    await Promise.allSettled([rm(this.#copy.path, { force: true })]);
  }

  /** By GET, because a signed address allows no other method. */
  async #look(signal: AbortSignal): Promise<StoredFile> {
    const first = await this.#get(signal, { range: "bytes=0-0" }).catch((error: unknown) => {
      // An empty file has no first byte.
      if (this.refusal(error)?.status === 416) return this.#get(signal);
      throw error;
    });
    if (first.statusCode !== 206) return this.#save(first);
    await first.body.dump();
    const { etag } = first.headers;
    const size = /\/(\d+)$/.exec(String(first.headers["content-range"]))?.[1];
    if (size === undefined || typeof etag !== "string" || etag.startsWith("W/") || this.#isPacked(first)) {
      return this.#save(await this.#get(signal));
    }
    return this.#remote.file({ path: this.path, size: Number(size), etag });
  }

  /** Without ranges and a strong ETag, only a copy is sure to stay the same from one read to the next. */
  async #save(answer: Answer): Promise<StoredFile> {
    const { path } = this.#copy;
    const hash = createHash("sha256");
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await pipeline(
        answer.body,
        this.#isPacked(answer) ? createGunzip() : new PassThrough(),
        async function* (pieces: AsyncIterable<Buffer>) {
          for await (const piece of pieces) {
            hash.update(piece);
            yield piece;
          }
        },
        createWriteStream(path, { mode: 0o600 }),
      );
    } catch (error) {
      throw explainDiskError(error, path);
    }
    const copy = (await this.#copy.file(path)) as StoredFile;
    const whyCopied = "its server gives no ranges with a strong ETag, so it is downloaded whole";
    return { ...copy, path: this.path, shown: this.show(this.path), version: hash.digest("hex"), whyCopied };
  }

  /** Object stores send what was uploaded, whatever was asked for. A name that says so is unpacked with its format. */
  #isPacked({ headers }: Answer): boolean {
    return headers["content-encoding"] === "gzip" && !/\.gz(ip)?$/i.test(this.path);
  }

  async #get(signal: AbortSignal, headers: Record<string, string> = {}): Promise<Answer> {
    const dispatcher = this.#dispatcher;
    const answer = await request(this.#url, { dispatcher, signal, headers: { ...this.#headers, ...headers } });
    // A body that is given up fails with nobody reading it.
    answer.body.on("error", () => {});
    if (answer.statusCode === 200 || answer.statusCode === 206) return answer;
    await answer.body.dump();
    throw new StatusError(answer.statusCode);
  }
}
