import type { Role } from "../../model/connection-form.js";
import type { ConnectorContext } from "../../model/connector.js";
import { loadOptional } from "../../model/optional-package.js";
import { entraCredential } from "../entra.js";
import { type Fields, parseFields } from "../stores/exact-json.js";
import { CLIENT_OPTIONS, type Reply, Rest } from "../stores/rest.js";
import { parseAddress } from "./address.js";

export const JSON_HEADERS = {
  Accept: "application/json;odata=minimalmetadata",
  "Content-Type": "application/json",
  DataServiceVersion: "3.0",
};

export interface Query {
  readonly filter?: string;
  readonly select?: readonly string[];
  readonly top?: number;
}

/** The Table service of one storage account. */
export class Account {
  readonly identity: string;
  readonly rest: Rest;
  /** The one that the connection names. */
  readonly table: string | undefined;

  constructor(endpoint: URL, table: string | undefined, rest: Rest) {
    const place = `${endpoint.origin}${endpoint.pathname}`.replace(/\/$/, "");
    this.identity = table === undefined ? place : `${place}/${table.toLowerCase()}`;
    this.table = table;
    this.rest = rest;
  }

  static async open(connection: string, role: Role, context: ConnectorContext): Promise<Account> {
    const { endpoint, account, development, table } = parseAddress(connection);
    const { TableServiceClient, AzureNamedKeyCredential } = await loadOptional(
      "Table storage",
      "@azure/data-tables",
      () => import("@azure/data-tables"),
    );
    const url = endpoint.origin + endpoint.pathname;
    let client;
    if (development) client = TableServiceClient.fromConnectionString("UseDevelopmentStorage=true", CLIENT_OPTIONS);
    else if (account)
      client = new TableServiceClient(url, new AzureNamedKeyCredential(account.name, account.key), CLIENT_OPTIONS);
    else if (endpoint.searchParams.has("sig")) client = new TableServiceClient(url, CLIENT_OPTIONS);
    else client = new TableServiceClient(url, entraCredential(context.credential), CLIENT_OPTIONS);
    const rest = new Rest(
      {
        product: "Table storage",
        pipeline: client.pipeline,
        endpoint,
        headers: { ...JSON_HEADERS, "x-ms-version": "2019-02-02" },
        requestsAtOnce: 32,
        accessHint: `Check the key or the signature's rights and expiry. Entra ID needs the role Storage Table Data ${role === "source" ? "Reader" : "Contributor"}.`,
      },
      role,
      context,
    );
    return new Account(endpoint, table, rest);
  }

  async names(): Promise<string[]> {
    if (this.table !== undefined) return [this.table];
    const names: string[] = [];
    let next: string | undefined;
    do {
      const reply = await this.rest.send("GET", "Tables", { query: { NextTableName: next } });
      names.push(...valuesIn(reply).map((each) => each.get("TableName") as string));
      next = reply.headers.get("x-ms-continuation-NextTableName");
    } while (next);
    return names;
  }

  async exists(table: string): Promise<boolean> {
    const query = { $top: "1", $select: "PartitionKey" };
    return (await this.rest.send("GET", `${encodeURIComponent(table)}()`, { query, accept: [404] })).status !== 404;
  }

  /** A page may be empty although more follow: only a missing continuation ends them. */
  async *pages(table: string, { filter, select, top }: Query = {}, absentIsEmpty = true): AsyncIterable<Fields[]> {
    let [partition, row]: (string | undefined)[] = [];
    do {
      const reply = await this.rest.send("GET", `${encodeURIComponent(table)}()`, {
        query: {
          $filter: filter,
          $select: select?.join(","),
          $top: top?.toString(),
          NextPartitionKey: partition,
          NextRowKey: row,
        },
        accept: absentIsEmpty && partition === undefined ? [404] : [],
      });
      if (reply.status === 404) return;
      partition = reply.headers.get("x-ms-continuation-NextPartitionKey");
      row = reply.headers.get("x-ms-continuation-NextRowKey");
      const entities = valuesIn(reply);
      if (entities.length > 0) yield entities;
    } while (partition || row);
  }

  /** The keys of the first entity that matches. */
  async first(table: string, filter?: string): Promise<Fields | undefined> {
    for await (const [entity] of this.pages(table, { filter, select: ["PartitionKey", "RowKey"], top: 1 }))
      return entity;
    return undefined;
  }
}

function valuesIn({ text }: Reply): Fields[] {
  return parseFields(text).get("value") as Fields[];
}
