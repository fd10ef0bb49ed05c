import type { Role } from "../../model/connection-form.js";
import type { ConnectorContext } from "../../model/connector.js";
import { loadOptional } from "../../model/optional-package.js";
import { entraCredential } from "../entra.js";
import { isLoopback } from "../proxy.js";
import { settingsIn, wrongConnection } from "../stores/connection-settings.js";
import { type Fields, parseFields, textOf } from "../stores/exact-json.js";
import { CLIENT_OPTIONS, type Reply, type Request, Rest } from "../stores/rest.js";
import { type Definition, indexName } from "./definition.js";

const API_VERSION = "2024-07-01";
const FORM = "Write it as SearchEndpoint=https://NAME.search.windows.net;ApiKey=KEY, without the key for Entra ID.";

export interface Search {
  readonly filter?: string;
  readonly select?: string;
  readonly orderby?: string;
  readonly top: number;
  readonly skip?: number;
  readonly count?: boolean;
  readonly sessionId?: string;
}

/** One search service. */
export class Service {
  readonly identity: string;
  readonly rest: Rest;
  /** The one that the connection names. */
  readonly index: string | undefined;

  constructor(endpoint: URL, index: string | undefined, rest: Rest) {
    this.identity = index === undefined ? endpoint.origin : `${endpoint.origin}/${index}`;
    this.index = index;
    this.rest = rest;
  }

  static async open(connection: string, role: Role, context: ConnectorContext): Promise<Service> {
    const settings = settingsIn("AI Search", connection);
    const [address = "", key, index] = ["searchendpoint", "apikey", "index"].map(
      (name) => settings.get(name) || undefined,
    );
    if (!/^https?:\/\/[^\s=@]+$/i.test(address) || !URL.canParse(address))
      throw wrongConnection("AI Search", "has no https:// address in SearchEndpoint", FORM);
    const endpoint = new URL(new URL(address).origin);
    if (endpoint.protocol === "http:" && !isLoopback(endpoint))
      throw wrongConnection("AI Search", "would send its secret without TLS", "Use an https:// address.");
    if (index !== undefined && indexName(index) !== index)
      throw wrongConnection(
        "AI Search",
        "names an index that cannot exist",
        "An index's name has small letters, digits, - and _.",
      );
    const { SearchIndexClient, AzureKeyCredential } = await loadOptional(
      "AI Search",
      "@azure/search-documents",
      () => import("@azure/search-documents"),
    );
    const credential = key === undefined ? entraCredential(context.credential) : new AzureKeyCredential(key);
    const rest = new Rest(
      {
        product: "AI Search",
        pipeline: new SearchIndexClient(endpoint.origin, credential, CLIENT_OPTIONS).pipeline,
        endpoint: new URL(`?api-version=${API_VERSION}`, endpoint),
        headers: { "Content-Type": "application/json" },
        requestsAtOnce: 4,
        accessHint: `Give an admin key. Entra ID needs the roles Search Service Contributor and Search Index Data ${role === "source" ? "Reader" : "Contributor"}.`,
      },
      role,
      context,
    );
    return new Service(endpoint, index, rest);
  }

  send(method: "GET" | "POST" | "PUT", index: string, rest = "", request: Request = {}): Promise<Reply> {
    return this.rest.send(method, `indexes('${encodeURIComponent(index)}')${rest}`, request);
  }

  async names(): Promise<string[]> {
    if (this.index !== undefined) return [this.index];
    const { text } = await this.rest.send("GET", "indexes", { query: { $select: "name" } });
    return (JSON.parse(text) as { value: Definition[] }).value.map(({ name }) => name);
  }

  async definition(index: string): Promise<Definition | undefined> {
    const { status, text } = await this.send("GET", index, "", { accept: [404] });
    return status === 404 ? undefined : (JSON.parse(text) as Definition);
  }

  /** The service may answer in parts, and then says how to ask for the rest. */
  async search(index: string, search: Search): Promise<{ documents: Fields[]; count: number }> {
    const documents: Fields[] = [];
    let count = 0;
    for (let body: string | undefined = JSON.stringify({ search: "*", ...search }); body !== undefined;) {
      const answer = parseFields((await this.send("POST", index, "/docs/search.post.search", { body })).text);
      documents.push(...(answer.get("value") as Fields[]));
      count ||= Number(textOf(answer.get("@odata.count") ?? "0"));
      const next = answer.get("@search.nextPageParameters");
      body = next instanceof Map && documents.length < search.top ? textOf(next) : undefined;
    }
    return { documents, count };
  }

  async count(index: string, filter?: string): Promise<number> {
    return (await this.search(index, { filter, top: 0, count: true })).count;
  }
}
