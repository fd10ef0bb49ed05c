import { randomUUID } from "node:crypto";
import type { ContainerClient } from "@azure/storage-blob";
import type { Role } from "../../../model/connection-form.js";
import type { ConnectorContext, TokenCredential } from "../../../model/connector.js";
import { messageOf, RowferryError } from "../../../model/errors.js";
import { loadOptional } from "../../../model/optional-package.js";
import { entraCredential } from "../../entra.js";
import type { ByteSpan, OpenPlace, Place, StoredFile } from "../place.js";
import { type BlobAddress, parseBlobAddress } from "./blob-address.js";
import { type Download, type Entry, type Refusal, Remote, type Service } from "./remote.js";
import { upload } from "./upload.js";

/** Retries are ours, since they also cover a read that breaks off. */
const OPTIONS = { retryOptions: { maxTries: 1 } };

export const openBlob: OpenPlace = async (text, role, context) => {
  const address = parseBlobAddress(text);
  const sdk = await loadOptional("Blob Storage", "@azure/storage-blob", () => import("@azure/storage-blob"));
  const { key, sas } = address;
  const url = `${address.endpoint}/${address.container}`;
  const placeOf = (client: ContainerClient): Place => new BlobPlace(client, address, role, context);
  if (key !== undefined) {
    return placeOf(new sdk.ContainerClient(url, new sdk.StorageSharedKeyCredential(key.account, key.secret), OPTIONS));
  }
  const anonymous = new sdk.ContainerClient(sas === undefined ? url : `${url}?${sas}`, undefined, OPTIONS);
  if (sas !== undefined || (role === "source" && (await isPublic(anonymous, address.path, context.signal)))) {
    return placeOf(anonymous);
  }
  if (!url.startsWith("https:")) {
    throw new RowferryError("usage", "The Blob Storage address would send an Entra ID token without TLS.", {
      hint: "Use an https:// address, or give a key or a SAS.",
    });
  }
  return placeOf(new sdk.ContainerClient(url, explainedCredential(role, context), OPTIONS));
};

async function isPublic(client: ContainerClient, path: string, signal: AbortSignal): Promise<boolean> {
  const abortSignal = AbortSignal.any([signal, AbortSignal.timeout(30_000)]);
  const asked = /^$|\*|\/$/.test(path)
    ? client.listBlobsFlat({ abortSignal }).byPage({ maxPageSize: 1 }).next()
    : client.getBlobClient(path).getProperties({ abortSignal });
  return (await Promise.allSettled([asked]))[0].status === "fulfilled";
}

function explainedCredential(role: Role, context: ConnectorContext): TokenCredential {
  const credential = entraCredential(context.credential);
  return {
    async getToken(scopes) {
      try {
        return await credential.getToken(scopes);
      } catch (cause) {
        throw new RowferryError(role, `Could not sign in to Entra ID: ${messageOf(cause).split("\n")[0]}`, {
          hint: "Run az login, or add a SAS to the address.",
          cause,
        });
      }
    },
  };
}

/** With a hierarchical namespace, a folder is an empty blob with this mark. */
const isFolder = (metadata?: Record<string, string>): boolean => metadata?.hdi_isfolder === "true";

class BlobPlace implements Place, Service {
  readonly path: string;
  readonly accessHint =
    "Check the key, or the SAS's expiry and permissions, or that you have a Storage Blob Data role; then the account's firewall.";
  readonly #container: ContainerClient;
  readonly #base: string;
  readonly #remote: Remote;

  constructor(container: ContainerClient, address: BlobAddress, role: Role, context: ConnectorContext) {
    this.path = address.path;
    this.#container = container;
    this.#base = `${address.endpoint}/${address.container}/`;
    this.#remote = new Remote(this, role, context);
  }

  show(path: string): string {
    return this.#base + path;
  }

  async file(path: string): Promise<StoredFile | undefined> {
    if (path === "" || path.endsWith("/")) return undefined;
    const blob = this.#container.getBlobClient(path);
    const found = await this.#remote.find(path, (abortSignal) => blob.getProperties({ abortSignal }));
    if (found === undefined || isFolder(found.metadata)) return undefined;
    return this.#remote.file({ path, size: found.contentLength ?? 0, etag: found.etag ?? "" });
  }

  async *list(folder: string, { deep }: { readonly deep: boolean }): AsyncIterable<StoredFile> {
    let continuationToken: string | undefined;
    do {
      const page = await this.#remote.find(folder, async (abortSignal) => {
        const options = { prefix: folder || undefined, includeMetadata: true, abortSignal };
        const blobs = deep
          ? this.#container.listBlobsFlat(options)
          : this.#container.listBlobsByHierarchy("/", options);
        for await (const first of blobs.byPage({ continuationToken })) return first;
      });
      for (const { name, properties, metadata } of page?.segment.blobItems ?? []) {
        if (name.endsWith("/") || isFolder(metadata)) continue;
        yield this.#remote.file({ path: name, size: properties.contentLength ?? 0, etag: properties.etag });
      }
      continuationToken = page?.continuationToken;
    } while (continuationToken);
  }

  write(path: string, pieces: AsyncIterable<Buffer>): Promise<void> {
    const blob = this.#container.getBlockBlobClient(path);
    const send = (request: (abortSignal: AbortSignal) => Promise<unknown>): Promise<unknown> =>
      this.#remote.call(path, (abortSignal) =>
        request(abortSignal).catch(async (error: unknown) => {
          if (this.refusal(error)?.code !== "ContainerNotFound") throw error;
          await this.#container.createIfNotExists({ abortSignal });
          return request(abortSignal);
        }),
      );
    // Blocks of another attempt, which the service keeps for a week, can then never be taken for ours.
    const attempt = randomUUID();
    return upload(pieces, {
      whole: ({ bytes, md5 }) =>
        send((abortSignal) =>
          blob.upload(bytes, bytes.length, { blobHTTPHeaders: { blobContentMD5: md5 }, abortSignal }),
        ),
      begin: async () => ({
        put: async (index, { bytes, md5 }) => {
          const name = Buffer.from(attempt + String(index).padStart(12, "0")).toString("base64");
          await send((abortSignal) =>
            blob.stageBlock(name, bytes, bytes.length, { transactionalContentMD5: md5, abortSignal }),
          );
          return name;
        },
        commit: (names) => send((abortSignal) => blob.commitBlockList([...names], { abortSignal })),
      }),
    });
  }

  async download({ path, etag }: Entry, { start, end }: ByteSpan, abortSignal: AbortSignal): Promise<Download> {
    const conditions = { ifMatch: etag.startsWith('"') ? etag : `"${etag}"` };
    const answer = await this.#container.getBlobClient(path).download(start, end - start, { conditions, abortSignal });
    return { etag: answer.etag, range: answer.contentRange, body: answer.readableStreamBody as AsyncIterable<Buffer> };
  }

  refusal(error: unknown): Refusal | undefined {
    const { statusCode, code, details } = error as {
      statusCode?: number;
      code?: string;
      details?: { errorCode?: string };
    };
    return statusCode === undefined || statusCode < 300
      ? undefined
      : { status: statusCode, code: details?.errorCode ?? code };
  }

  async close(): Promise<void> {
    this.#remote.close();
  }
}
