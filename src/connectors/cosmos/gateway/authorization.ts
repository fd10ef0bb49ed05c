import { createHmac } from "node:crypto";
import type { TokenCredential } from "../../../model/connector.js";
import { messageOf, RowferryError } from "../../../model/errors.js";
import { type EntraCredential, entraCredential } from "../../entra.js";
import type { CosmosAddress, EntraSignIn } from "../connection-string.js";
import { credentialFor } from "./entra.js";

/** Gives the `authorization` header of a request. */
export interface Authorizer {
  authorize(method: string, path: string, date: string): string | Promise<string>;
  /** Called after a 401. Tells whether a second attempt could fare better. */
  renew(): boolean;
}

export function keyAuthorizer(key: Buffer): Authorizer {
  let last = { request: "", header: "" };
  return {
    authorize(method, path, date) {
      const request = method + path + date;
      if (request !== last.request) last = { request, header: sign(key, method, path, date) };
      return last.header;
    },
    renew: () => false,
  };
}

function sign(key: Buffer, method: string, path: string, date: string): string {
  const steps = path.split("/").filter(Boolean).map(decodeURIComponent);
  // A path that ends in a type, such as `docs`, is signed with its parent's link.
  const isFeed = steps.length % 2 === 1;
  const type = steps.at(isFeed ? -1 : -2) ?? "";
  // An offer is known by its id alone.
  const link = type === "offers" && !isFeed ? steps[1].toLowerCase() : (isFeed ? steps.slice(0, -1) : steps).join("/");
  const text = `${method.toLowerCase()}\n${type}\n${link}\n${date.toLowerCase()}\n\n`;
  return encodeURIComponent(`type=master&ver=1.0&sig=${createHmac("sha256", key).update(text).digest("base64")}`);
}

const RENEW_AHEAD_MS = 5 * 60_000;
const ASK_AT_MOST_EVERY_MS = 30_000;
const COMMON_SCOPE = "https://cosmos.azure.com/.default";

export class EntraAuthorizer implements Authorizer {
  readonly #credential: EntraCredential;
  readonly #method: EntraSignIn;
  #scope: string;
  #header: Promise<string> | undefined;
  #renewAt = Infinity;

  constructor({ endpoint, signIn }: CosmosAddress, credential: TokenCredential | undefined) {
    this.#method = signIn;
    this.#credential = entraCredential(credential, (identity) => credentialFor(identity, signIn));
    this.#scope = `${endpoint.origin}/.default`;
  }

  authorize(): Promise<string> {
    if (this.#header === undefined || Date.now() >= this.#renewAt) {
      this.#renewAt = Infinity;
      this.#header = this.#signIn();
    }
    return this.#header;
  }

  renew(): boolean {
    if (this.#renewAt !== Infinity) this.#renewAt = 0;
    return true;
  }

  async #signIn(): Promise<string> {
    try {
      const access = await this.#credential.getToken(this.#scope);
      const expiry = access.expiresOnTimestamp;
      this.#renewAt = Math.min(expiry, Math.max(expiry - RENEW_AHEAD_MS, Date.now() + ASK_AT_MOST_EVERY_MS));
      return `type=aad&ver=1.0&sig=${access.token}`;
    } catch (cause) {
      if (cause instanceof RowferryError) throw cause;
      if (this.#scope !== COMMON_SCOPE && messageOf(cause).includes("AADSTS500011")) {
        this.#scope = COMMON_SCOPE;
        return this.#signIn();
      }
      this.#renewAt = 0;
      throw new RowferryError("target", `Could not sign in to Entra ID: ${messageOf(cause).split("\n")[0]}`, {
        hint: this.#method.clientId
          ? "Check TenantId, ClientId, and the secret or certificate."
          : "Run az login, or add AccountKey= to the connection string.",
        // A renewal in the middle of a load is worth trying again. The first contact is never retried.
        transient: true,
        cause,
      });
    }
  }
}
