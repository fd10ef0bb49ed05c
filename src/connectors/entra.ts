import type * as AzureIdentity from "@azure/identity";
import type { TokenCredential } from "../model/connector.js";

export type Identity = typeof AzureIdentity;

type AccessToken = NonNullable<Awaited<ReturnType<TokenCredential["getToken"]>>>;

const RENEW_BEFORE_MS = 5 * 60_000;

export interface EntraCredential extends TokenCredential {
  getToken(scopes: string | string[]): Promise<AccessToken>;
}

/** The caller's own credential, or else the one that `make` gives when a token is first needed: the library is slow to load. */
export function entraCredential(
  given: TokenCredential | undefined,
  make = (identity: Identity): TokenCredential | Promise<TokenCredential> => new identity.DefaultAzureCredential(),
): EntraCredential {
  let credential = given;
  return {
    // An SDK's client adds options after the scopes.
    async getToken(...request) {
      if (credential === undefined) {
        const made = await make(await import("@azure/identity"));
        credential ??= made;
      }
      const token = await credential.getToken(...request);
      if (token === null) throw new Error("no token was given");
      return token;
    },
  };
}

/**
 * A token that is good for a new connection. One sign-in serves all who wait, so that a person is asked once.
 * The one that a server has `refused` counts as expired.
 */
export function renewingToken(
  signIn: (isRenewal: boolean) => Promise<AccessToken>,
): (refused?: string) => Promise<string> {
  let current: AccessToken | undefined;
  let renewal: Promise<AccessToken> | undefined;
  return async (refused) => {
    if (
      current === undefined ||
      current.token === refused ||
      current.expiresOnTimestamp - Date.now() <= RENEW_BEFORE_MS
    )
      current = await (renewal ??= signIn(current !== undefined).finally(() => (renewal = undefined)));
    return current.token;
  };
}
