import type { ConnectorContext, TokenCredential } from "../../model/connector.js";
import { messageOf, RowferryError } from "../../model/errors.js";
import { entraCredential, type Identity, renewingToken } from "../entra.js";
import { invalidConnection } from "./connection-settings.js";
import type { EntraSignIn } from "./connection-string.js";

/** The public client that Microsoft's SQL drivers sign users in with. */
const SQL_CLIENT_ID = "2fd908ad-0664-4344-b9be-cd3e8b574c38";

export function createCredential(
  identity: Identity,
  signIn: EntraSignIn,
  { env, emit }: ConnectorContext,
): TokenCredential {
  const { user, password } = signIn;
  const tenantId = signIn.tenant ?? env.AZURE_TENANT_ID;
  switch (signIn.method) {
    case "default":
      return new identity.DefaultAzureCredential({ tenantId, managedIdentityClientId: user });
    case "managed-identity":
      return new identity.ManagedIdentityCredential({ clientId: user });
    case "workload-identity":
      return new identity.WorkloadIdentityCredential({ tenantId, clientId: user });
    case "interactive":
      return new identity.InteractiveBrowserCredential({ tenantId, loginHint: user });
    case "device-code":
      return new identity.DeviceCodeCredential({
        tenantId,
        userPromptCallback: ({ message }) => emit({ type: "notice", level: "warning", message }),
      });
    case "password":
      if (!user || !password) throw invalidConnection("lacks the user or the password", "Add User ID and Password.");
      return new identity.UsernamePasswordCredential(tenantId ?? "organizations", SQL_CLIENT_ID, user, password);
    case "service-principal": {
      const [clientId, tenant = tenantId] = (user ?? "").split("@");
      if (clientId && tenant && password) return new identity.ClientSecretCredential(tenant, clientId, password);
      throw invalidConnection(
        "lacks the client id, secret or tenant of the service principal",
        "Give User ID=<client id>;Password=<secret>;Tenant ID=<tenant>, or set AZURE_TENANT_ID for the last.",
      );
    }
  }
}

export function accessTokens(
  signIn: EntraSignIn,
  host: string,
  context: ConnectorContext,
): (refused?: string) => Promise<string> {
  const cloud = /\.database\.(usgovcloudapi\.net|chinacloudapi\.cn)$/i.exec(host)?.[1] ?? "windows.net";
  const credential = entraCredential(context.credential, (identity) => createCredential(identity, signIn, context));
  return renewingToken(async (isRenewal) => {
    try {
      return await credential.getToken(`https://database.${cloud.toLowerCase()}/.default`);
    } catch (error) {
      if (error instanceof RowferryError) throw error;
      const [reason] = messageOf(error).split("\n", 1);
      const safe = signIn.password === undefined ? reason : reason.replaceAll(signIn.password, "***");
      throw new RowferryError("source", `Could not get an Entra ID token for SQL Server: ${safe}`, {
        hint: signIn.method === "default" ? "Sign in with az login." : "Check the identity in the connection string.",
        transient: isRenewal,
      });
    }
  });
}
