import type { S3 } from "@aws-sdk/client-s3";
import type { Role } from "../../../model/connection-form.js";
import type { ConnectorContext } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import { loadOptional } from "../../../model/optional-package.js";
import type { ByteSpan, OpenPlace, Place, StoredFile } from "../place.js";
import { type Download, type Entry, type Refusal, Remote, type Service } from "./remote.js";
import { parseS3Address, type S3Address } from "./s3-address.js";
import { type Multipart, upload } from "./upload.js";

const DISCARD_MS = 5000;

/** Under Node 20 a new client prints that later SDKs need Node 22. This variable is its only switch, and is put back at once. */
function quietly<T>(create: () => T): T {
  const name = "AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED";
  if (name in process.env) return create();
  process.env[name] = "true";
  try {
    return create();
  } finally {
    delete process.env[name];
  }
}

export const openS3: OpenPlace = async (text, role, context) => {
  const address = parseS3Address(text, context.env);
  const sdk = await loadOptional("S3", "@aws-sdk/client-s3", () => import("@aws-sdk/client-s3"));
  const { region, endpoint, credentials } = address;
  const client = quietly(
    () =>
      new sdk.S3({
        region,
        endpoint,
        credentials,
        forcePathStyle: endpoint !== undefined,
        followRegionRedirects: true,
        // The identity shows the endpoint, so no other may take its place.
        ignoreConfiguredEndpointUrls: true,
        defaultsMode: "standard",
        // Retries are ours, since they also cover a read that breaks off.
        maxAttempts: 1,
        // Many other makers' servers refuse the newer checksums. Each part carries its MD5.
        requestChecksumCalculation: "WHEN_REQUIRED",
        responseChecksumValidation: "WHEN_REQUIRED",
      }),
  );
  const place = new S3Place(client, address, role, context);
  try {
    await client.config.credentials().catch((cause: unknown) => {
      throw new RowferryError(role, "No credentials for S3 were found.", {
        hint: "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. Read a public file by its https:// address.",
        cause,
      });
    });
    if (role === "target") await place.confirmBucket();
    return place;
  } catch (error) {
    await place.close();
    throw error;
  }
};

class S3Place implements Place, Service {
  readonly path: string;
  readonly accessHint =
    "Check the keys, and that they allow s3:GetObject and s3:ListBucket, and s3:PutObject for a target.";
  readonly #client: S3;
  readonly #address: S3Address;
  readonly #remote: Remote;

  constructor(client: S3, address: S3Address, role: Role, context: ConnectorContext) {
    this.path = address.path;
    this.#client = client;
    this.#address = address;
    this.#remote = new Remote(this, role, context);
  }

  show(path: string): string {
    const { bucket, endpoint } = this.#address;
    return `${endpoint ?? "s3:/"}/${bucket}/${path}`;
  }

  /** An absent bucket would otherwise look like an empty target until the load is over. */
  async confirmBucket(): Promise<void> {
    const Bucket = this.#address.bucket;
    const found = await this.#remote.find("", (abortSignal) =>
      this.#client.headBucket({ Bucket }, { abortSignal }).catch((error: unknown) => {
        // A policy may allow only one folder.
        if (this.refusal(error)?.status === 403) return true;
        throw error;
      }),
    );
    if (found !== undefined) return;
    throw new RowferryError("refused", `There is no bucket ${this.show("")}.`, {
      hint: "Create it, or check its name.",
    });
  }

  async file(path: string): Promise<StoredFile | undefined> {
    if (path === "" || path.endsWith("/")) return undefined;
    const found = await this.#remote.find(path, (abortSignal) =>
      this.#client.headObject(this.#object(path), { abortSignal }),
    );
    return found && this.#remote.file({ path, size: found.ContentLength ?? 0, etag: found.ETag ?? "" });
  }

  async *list(folder: string, { deep }: { readonly deep: boolean }): AsyncIterable<StoredFile> {
    const request = { Bucket: this.#address.bucket, Prefix: folder, Delimiter: deep ? undefined : "/" };
    let ContinuationToken: string | undefined;
    do {
      const page = await this.#remote.call(folder, (abortSignal) =>
        this.#client.listObjectsV2({ ...request, ContinuationToken }, { abortSignal }),
      );
      for (const { Key: path = "/", Size: size = 0, ETag: etag = "" } of page.Contents ?? []) {
        if (!path.endsWith("/")) yield this.#remote.file({ path, size, etag });
      }
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  write(path: string, pieces: AsyncIterable<Buffer>): Promise<void> {
    return upload(pieces, {
      whole: ({ bytes, md5 }) =>
        this.#remote.call(path, (abortSignal) =>
          this.#client.putObject(
            { ...this.#object(path), Body: bytes, ContentMD5: md5.toString("base64") },
            { abortSignal },
          ),
        ),
      begin: () => this.#beginMultipart(path),
    });
  }

  async download({ path, etag }: Entry, { start, end }: ByteSpan, abortSignal: AbortSignal): Promise<Download> {
    const request = { ...this.#object(path), Range: `bytes=${start}-${end - 1}`, IfMatch: etag };
    const answer = await this.#client.getObject(request, { abortSignal });
    return { etag: answer.ETag, range: answer.ContentRange, body: answer.Body as AsyncIterable<Buffer> };
  }

  refusal(error: unknown): Refusal | undefined {
    const { name, $metadata } = error as {
      name?: string;
      $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean };
    };
    const status = $metadata?.httpStatusCode;
    if (status === undefined || status < 300) return undefined;
    // An answer without a body gets a made-up name.
    const code = /^(Unknown|Error$|\d)/.test(name ?? "") ? undefined : name;
    // The SDK has learnt the server's time, and signs with that from now on.
    return { status, code, mended: status === 403 && $metadata?.clockSkewCorrected };
  }

  async close(): Promise<void> {
    this.#remote.close();
    this.#client.destroy();
  }

  async #beginMultipart(path: string): Promise<Multipart> {
    const { UploadId } = await this.#remote.call(path, (abortSignal) =>
      this.#client.createMultipartUpload(this.#object(path), { abortSignal }),
    );
    const target = { ...this.#object(path), UploadId };
    return {
      put: async (index, { bytes, md5 }) => {
        const part = { ...target, PartNumber: index + 1, Body: bytes, ContentMD5: md5.toString("base64") };
        const { ETag = "" } = await this.#remote.call(path, (abortSignal) =>
          this.#client.uploadPart(part, { abortSignal }),
        );
        return ETag;
      },
      commit: (names) => {
        const Parts = names.map((ETag, index) => ({ ETag, PartNumber: index + 1 }));
        return this.#remote.call(path, (abortSignal) =>
          this.#client.completeMultipartUpload({ ...target, MultipartUpload: { Parts } }, { abortSignal }),
        );
      },
      // Also once the run is cancelled: parts that are left behind are charged for.
      discard: () => this.#client.abortMultipartUpload(target, { abortSignal: AbortSignal.timeout(DISCARD_MS) }),
    };
  }

  #object(path: string): { Bucket: string; Key: string } {
    return { Bucket: this.#address.bucket, Key: path };
  }
}
