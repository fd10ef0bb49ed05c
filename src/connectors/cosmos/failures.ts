import { messageOf, RowferryError } from "../../model/errors.js";
import { shellName } from "../../runtime/shell-word.js";
import { roleCommand } from "./az-commands.js";
import { jsonOf, type Reply } from "./gateway/http.js";

export interface Status {
  readonly status: number;
  readonly substatus: number;
}

/** The substatus for a query whose partitions' answers the client has to merge. */
export const NEEDS_MERGING = 1004;

/** The service's refusal, with its codes for callers that expect one. */
export class ServiceError extends RowferryError implements Status {
  readonly status: number;
  readonly substatus: number;

  constructor({ status, substatus }: Status, message: string, hint: string) {
    super("target", message, { hint });
    this.status = status;
    this.substatus = substatus;
  }

  get needsMerging(): boolean {
    return this.status === 400 && this.substatus === NEEDS_MERGING;
  }
}

/** The container was deleted, or made anew under its name. */
export class ContainerGone extends RowferryError {
  readonly fate: string;

  constructor(name: string, madeAnew: boolean) {
    const fate = `The container ${name} was deleted${madeAnew ? " and made anew" : ""} during the run`;
    super("target", `${fate}, so what was written is gone.`, { hint: "Load it again with --write upsert." });
    this.fate = fate;
  }
}

/** Throws the failure as the source's. The code that it comes from serves the target too. */
export function ofSource(error: unknown): never {
  if (!(error instanceof RowferryError) || error.code !== "target") throw error;
  const isGone = error instanceof ContainerGone || (error instanceof ServiceError && error.status === 404);
  throw new RowferryError("source", error instanceof ContainerGone ? `${error.fate}.` : error.message, {
    hint: isGone ? "Once the source is as it should be, load again with --write mirror." : error.hint,
    transient: error.transient,
    cause: error,
  });
}

export function cancelled(): RowferryError {
  return new RowferryError("cancelled", "The work on Cosmos DB was stopped.");
}

export function statusText({ status, substatus }: Status): string {
  return substatus === 0 ? `status ${status}` : `status ${status}/${substatus}`;
}

export function regionMoved({ status, substatus }: Status): boolean {
  return status === 403 && (substatus === 3 || substatus === 1008);
}

/** The same request may succeed later. */
export function isPassing(answer: Status): boolean {
  const { status, substatus } = answer;
  // A replica is behind, or a new container cannot be read yet.
  const isEarly = status === 404 && (substatus === 1002 || substatus === 1013);
  return [408, 424, 429, 449, 500, 502, 503, 504].includes(status) || isEarly || regionMoved(answer);
}

/** The service's own sentence, without the diagnostics that follow it. */
export function explanation(reply: Reply): string {
  const body = jsonOf(reply) as { message?: unknown; Errors?: unknown } | null | undefined;
  const text = String(body?.message ?? body?.Errors ?? "");
  // A fault in a query comes as a list of objects.
  const sentence = /"Errors"\s*:\s*\[\s*(?:\{.*?"message"\s*:\s*)?"((?:[^"\\]|\\.)*)"/is.exec(text)?.[1] ?? text;
  return sentence
    .split(/[\r\n]|ActivityId:/)[0]
    .replace(/sig(=|%3d)\S+/gi, "sig=...")
    .slice(0, 400)
    .trim();
}

export function refusal(endpoint: URL, answer: Status, said: string): ServiceError {
  const { status, substatus } = answer;
  const fail = (what: string, hint: string, quote = said): ServiceError =>
    new ServiceError(
      answer,
      `Cosmos DB at ${endpoint.host} ${what} (${statusText(answer)})${quote ? `: ${quote}` : "."}`,
      hint,
    );

  if ((status === 401 || status === 403) && /not valid at the current time|token (has )?expir|start time/i.test(said)) {
    return fail("found the request out of date", "Set this machine's clock right.", "");
  }
  if (status === 401 && /local auth/i.test(said)) {
    return fail("does not accept keys", "Leave AccountKey out of the connection string to sign in with Entra ID.", "");
  }
  if (status === 401) {
    const hint = "Copy a read-write key from the account's Keys page, or for Entra ID sign in to the account's tenant.";
    return fail("did not accept the key or token", hint, "");
  }
  if (status === 403 && /firewall|public internet|virtual network|vnet/i.test(said)) {
    return fail("has a firewall that keeps this machine out", "Allow its address on the account's Networking page.");
  }
  if (status === 403 && (substatus === 5301 || substatus === 5302 || /rbac|principal/i.test(said))) {
    return fail("gives this identity no role for that", `Grant one, in ${shellName()}:\n${roleCommand(endpoint)}`);
  }
  if (status === 403)
    return fail("forbade the request", "Check the account's firewall, and that the key or role may write.");
  if (status === 404) {
    return fail("no longer has the database or container", "If it was deleted, load again with --write replace.", "");
  }
  return fail("refused a request", "Put right what it names, then run the same command again.");
}

export function networkFailure(origin: string, cause: unknown): RowferryError {
  const { host } = new URL(origin);
  const code = String((cause as { code?: unknown } | undefined)?.code ?? "");
  const said = messageOf(cause).split("\n")[0] || code;
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|PRX_TLS/.test(code)) {
    return new RowferryError("target", `The certificate of ${host} is not trusted: ${said}.`, {
      hint: "If a proxy or an emulator on another machine signs it, name that authority's PEM file in NODE_EXTRA_CA_CERTS.",
      cause,
    });
  }
  const reason = /ENOTFOUND|EAI_AGAIN/.test(code)
    ? `the name is not known (${said})`
    : /SSL|EPROTO/.test(code)
      ? "it does not answer in TLS"
      : said;
  return new RowferryError("target", `Cannot reach Cosmos DB at ${host}: ${reason}.`, {
    hint: "Check AccountEndpoint and the network, and HTTPS_PROXY and NO_PROXY if there is a proxy.",
    transient: true,
    cause,
  });
}
