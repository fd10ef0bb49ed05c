import type { ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import type { Collection, DocumentRequest, DocumentSelection, DocumentSource } from "../../model/document-source.js";
import { RowferryError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import type { SourceSettings } from "../../model/plan.js";
import type { Sharing } from "../../model/sharing.js";
import type { Fields } from "../stores/exact-json.js";
import { freeName, type Members, objectJson, renamed, withId } from "../stores/members.js";
import { allOf } from "../stores/odata.js";
import { notInSource, shapedBatches } from "../stores/reading.js";
import { reasonIn } from "../stores/rest.js";
import type { Account } from "./account.js";
import { DIALECT, keyIn, membersOf, SYSTEM_NAMES } from "./entities.js";
import { textOfKey } from "./keys.js";
import { splitTable } from "./split.js";

/** The service allows 15, and a slice may add three. */
const MOST_COMPARISONS = 12;

export class TablesSource implements DocumentSource {
  readonly gives = "documents";
  readonly identity: string;
  readonly concurrency: number;
  readonly sharing: Sharing;
  readonly #account: Account;
  readonly #settings: NonNullable<SourceSettings["azureTables"]>;

  constructor(account: Account, { azureTables = {}, maxConnections = 8 }: SourceSettings) {
    this.identity = account.identity;
    this.concurrency = maxConnections;
    this.sharing = { connections: maxConnections };
    this.#account = account;
    this.#settings = azureTables;
  }

  names(): Promise<string[]> {
    return this.#account.names();
  }

  async describe(name: string, { query, dialect }: DocumentRequest): Promise<Collection> {
    const account = this.#account;
    if (!(await account.exists(name))) throw notInSource("table", name, account.table ? [] : await this.names());
    if (query !== undefined) {
      const reply = await account.rest.send("GET", `${name}()`, {
        query: { $filter: query, $top: "1" },
        accept: [400, 501],
      });
      if (reply.status >= 400) {
        throw new RowferryError(
          "usage",
          `Table storage does not take the filter for ${name}. ${reasonIn(reply.text)}`,
          {
            hint: "Write an OData filter, such as PartitionKey eq 'north' and Age gt 30.",
          },
        );
      }
    }
    const { asStored, partitionKeyField, rowKeyField, internalFields = "all" } = this.#settings;
    const keyed = !asStored && internalFields === "all" && (partitionKeyField ?? rowKeyField) === undefined;
    return {
      name,
      ids: asStored ? "unknown" : "unique",
      blueprint: dialect === DIALECT ? { [DIALECT]: { keyed } } : undefined,
    };
  }

  check(selections: readonly DocumentSelection[]): Promise<Finding[]> {
    const message = "The service sets each entity's Timestamp itself, so the copies will have the time of the copy.";
    const copies = selections.some(({ dialect }) => dialect === DIALECT);
    return Promise.resolve(copies ? [{ severity: "info", code: "new-timestamps", message }] : []);
  }

  async split({ collection, query = "" }: DocumentSelection): Promise<Slice[]> {
    // A filter on keys is a range already, and one that is long has no room for another.
    const whole =
      /PartitionKey\s+eq/.test(query) || (query.match(/\s(eq|ne|[gl][te])\s/g) ?? []).length > MOST_COMPARISONS;
    return whole ? [{ bounds: "" }] : splitTable(this.#account, collection.name);
  }

  read({ collection, query, dialect }: DocumentSelection, slice?: Slice): AsyncIterable<ShapedBatch> {
    const { select, asStored } = this.#settings;
    const filter = allOf(query, slice?.bounds as string | undefined);
    const pages = this.#account.pages(
      collection.name,
      { filter, select: select && [...new Set([...SYSTEM_NAMES, ...select])] },
      false,
    );
    return shapedBatches(pages, (entity) => {
      const id = textOfKey(keyIn(entity));
      const members = this.#members(entity, dialect === DIALECT);
      return asStored ? objectJson(members) : withId(id, members, dialect === DIALECT);
    });
  }

  #members(entity: Fields, typed: boolean): Members {
    const { partitionKeyField, rowKeyField, etagField, internalFields = "all" } = this.#settings;
    if (typed || internalFields !== "all") entity.delete("Timestamp");
    if (internalFields !== "all") entity.delete("PartitionKey");
    if (internalFields === "none") entity.delete("RowKey");
    let members = membersOf(entity, typed ? "typed" : this.#settings);
    if (etagField !== undefined && !typed) members.set("odata.etag", JSON.stringify(entity.get("odata.etag") ?? null));
    for (const [from, to = from] of [
      ["PartitionKey", partitionKeyField],
      ["RowKey", rowKeyField],
      ["odata.etag", etagField],
    ] as const) {
      if (to === from || !members.has(from)) continue;
      if (members.has(to) && members.get(to) !== members.get(from))
        members = renamed(members, to, freeName(to, members));
      members = renamed(members, from, to);
    }
    return members;
  }

  close(): Promise<void> {
    return this.#account.rest.close();
  }
}
