import type { Reply, Request } from "./http.js";

export const RANGE_HEADER = "x-ms-documentdb-partitionkeyrangeid";
export const SESSION_HEADER = "x-ms-session-token";

const containerOf = (path: string): string | undefined => /^\/dbs\/[^/]+\/colls\/[^/]+(?=\/docs)/.exec(path)?.[0];

/** A token is `range:version#sequence#...`, or `range:sequence` from an old account. */
function isLater(token: string, other: string): boolean {
  const [a, b] = [token, other].map((text) =>
    text
      .slice(text.indexOf(":") + 1)
      .split("#", 2)
      .map(Number),
  );
  return a[0] === b[0] ? a[1] > b[1] : a[0] > b[0];
}

/** The latest session token of each partition. A read that carries it sees every write that we were told of. */
export class Sessions {
  readonly #tokens = new Map<string, Map<string, string>>();
  readonly #parents = new Map<string, ReadonlyMap<string, readonly string[]>>();

  note(request: Request, reply: Reply): void {
    const header = reply.headers[SESSION_HEADER];
    const container = header && containerOf(request.path);
    if (!container) return;
    const tokens = this.#tokens.get(container) ?? new Map<string, string>();
    this.#tokens.set(container, tokens);
    for (const token of header.split(",")) {
      const range = token.slice(0, token.indexOf(":"));
      const known = tokens.get(range);
      if (known === undefined || isLater(token, known)) tokens.set(range, token);
    }
  }

  noteParents(containerPath: string, parentsByRange: ReadonlyMap<string, readonly string[]>): void {
    this.#parents.set(containerPath, parentsByRange);
  }

  /** A range without a token of its own goes by its parents'. Those of a large container's every range would not fit in a header. */
  tokenFor(request: Request): string | undefined {
    const container = containerOf(request.path) ?? "";
    const tokens = this.#tokens.get(container);
    if (tokens === undefined) return undefined;
    const range = request.headers?.[RANGE_HEADER] ?? "";
    const forebears = this.#parents.get(container)?.get(range) ?? [...tokens.keys()];
    return tokens.get(range) ?? forebears.flatMap((parent) => tokens.get(parent) ?? []).join(",");
  }

  forget(containerPath: string): void {
    this.#tokens.delete(containerPath);
    this.#parents.delete(containerPath);
  }
}
