import { readFile } from "node:fs/promises";
import type { TokenCredential } from "../../../model/connector.js";
import { messageOf, RowferryError } from "../../../model/errors.js";
import type { Identity } from "../../entra.js";
import type { EntraSignIn } from "../connection-string.js";

async function readCertificate(path: string): Promise<string> {
  const pem = await readFile(path, "utf8").catch((cause: NodeJS.ErrnoException) => {
    const message = `The file in ClientCertificatePath cannot be read (${cause.code ?? messageOf(cause)}).`;
    throw new RowferryError("usage", message, { hint: "Check the path, which starts from the current folder." });
  });
  if (pem.includes("-----BEGIN CERTIFICATE-----") && pem.includes("PRIVATE KEY-----")) return pem;
  throw new RowferryError("usage", "The file in ClientCertificatePath is not PEM with a certificate and its key.", {
    hint: "To convert a .pfx file, run: openssl pkcs12 -in FILE.pfx -out FILE.pem",
  });
}

export async function credentialFor(identity: Identity, signIn: EntraSignIn): Promise<TokenCredential> {
  const { tenantId, clientId, clientSecret, certificatePath, certificatePassword, interactive } = signIn;
  if (tenantId && clientId && clientSecret)
    return new identity.ClientSecretCredential(tenantId, clientId, clientSecret);
  if (tenantId && clientId && certificatePath) {
    const certificate = await readCertificate(certificatePath);
    return new identity.ClientCertificateCredential(tenantId, clientId, { certificate, certificatePassword });
  }
  if (!interactive) return new identity.DefaultAzureCredential({ tenantId, managedIdentityClientId: clientId });
  return new identity.ChainedTokenCredential(
    new identity.DefaultAzureCredential({ tenantId }),
    new identity.InteractiveBrowserCredential({ tenantId, clientId }),
  );
}
