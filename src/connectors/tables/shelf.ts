import type { Slice } from "../../model/connector.js";
import { ValueError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import { listNames } from "../../model/nearest.js";
import type { TargetSettings } from "../../model/plan.js";
import type { Destination } from "../../model/target.js";
import { escapeIdPart, ID_JOINER } from "../../shape/ids.js";
import { pathSteps } from "../../values/json-scan.js";
import { type TypeTree, typeTreeOf } from "../stores/column-kinds.js";
import { type Fields, jsonOf, nameIn, parseFields, textOf, valueAt } from "../stores/exact-json.js";
import type { Members } from "../stores/members.js";
import { literal } from "../stores/odata.js";
import { portionsOf } from "../stores/portions.js";
import type { Answer, Keyed, PutMode, Shelf, Stored } from "../stores/shelf.js";
import { COMPARED_FORMS } from "../stores/value-forms.js";
import type { Account, Query } from "./account.js";
import { DIALECT, entityOf, keyIn, membersOf, propertyName, SYSTEM_NAMES } from "./entities.js";
import { DEFAULT_PARTITION, type EntityKey, entityKeyOf, keyFault, keySpelling, textOfKey } from "./keys.js";
import { splitTable } from "./split.js";
import { entityPath, type Operation, Transactions } from "./transactions.js";

/** A filter may have 15 comparisons. */
const IDS_IN_A_FILTER = 15;
const KEYS_AT_ONCE = 64;

interface Item extends Keyed, Operation {
  readonly body: string;
}

function tableName(name: string): string {
  const kept = name.normalize("NFKD").replace(/[^a-z0-9]/gi, "");
  const valid = /^[a-z]../i.test(kept) ? kept : `Table${kept}`;
  return (valid.toLowerCase() === "tables" ? `Table${valid}` : valid).slice(0, 63);
}

export class TableShelf implements Shelf<Item> {
  readonly name: string;
  readonly isCopy: boolean;
  readonly storesId = "where-needed";
  readonly keyFollowsId: boolean;
  readonly #account: Account;
  readonly #destination: Destination;
  readonly #settings: NonNullable<TargetSettings["azureTables"]>;
  /** The source is Table storage too. */
  readonly #typed: boolean;
  readonly #types: TypeTree;

  constructor(account: Account, destination: Destination, { azureTables = {} }: TargetSettings) {
    const { partitionKey, stablePaths, blueprint } = destination;
    const source = (blueprint as Record<string, { keyed: boolean } | undefined> | null | undefined)?.[DIALECT];
    const byFields = (azureTables.partitionKeyField ?? azureTables.rowKeyField) !== undefined;
    this.name = account.table ?? tableName(destination.name);
    this.isCopy = source?.keyed === true && !byFields && partitionKey === undefined;
    this.keyFollowsId =
      !byFields && partitionKey?.every((path) => path === "/id" || stablePaths.includes(path)) === true;
    this.#account = account;
    this.#destination = destination;
    this.#settings = azureTables;
    this.#typed = source !== undefined;
    this.#types = typeTreeOf(destination.fields);
  }

  ownKey(document: Fields, id: string | undefined): string | undefined {
    const { partitionKeyField, rowKeyField } = this.#settings;
    const paths = partitionKeyField === undefined ? this.#destination.partitionKey : undefined;
    const ofPaths = paths && partitionOf(document, paths);
    const partition = ofPaths ?? takeKey(document, "PartitionKey", partitionKeyField, id);
    const row =
      paths && rowKeyField === undefined && id !== undefined ? undefined : takeKey(document, "RowKey", rowKeyField, id);
    if (partition === undefined && row === undefined) return undefined;
    if (row === undefined && id === undefined) throw new ValueError("The document has no RowKey.");
    return textOfKey([partition ?? DEFAULT_PARTITION, row ?? keySpelling.key(id ?? "")]);
  }

  encode(key: string, document: Fields): Item {
    const entityKey = entityKeyOf(key);
    for (const [index, fault] of entityKey.map(keyFault).entries())
      if (fault !== undefined) throw new ValueError(`Its ${SYSTEM_NAMES[index]} ${fault}.`);
    return { key, entityKey, body: jsonOf(entityOf(entityKey, document, this.#types)) };
  }

  membersOf({ body }: Item): Members {
    return this.#stored(parseFields(body)).members;
  }

  #stored(entity: Fields): Stored {
    const key = textOfKey(keyIn(entity));
    for (const name of SYSTEM_NAMES) entity.delete(name);
    return { key, members: membersOf(entity, this.#typed ? "typed" : COMPARED_FORMS) };
  }

  async state(): Promise<"absent" | "empty" | "occupied"> {
    if (!(await this.#account.exists(this.name))) return "absent";
    return (await this.#account.first(this.name)) === undefined ? "empty" : "occupied";
  }

  check(): Promise<Finding[]> {
    const { name, fields = [] } = this.#destination;
    const changes = [...new Set(fields.map(({ path }) => path[0]))]
      .filter((each) => propertyName(each) !== each)
      .map((each) => `${each} becomes ${propertyName(each)}`);
    if (name !== this.name && this.#account.table === undefined) changes.unshift(`${name} becomes ${this.name}`);
    const message = `Table storage allows few characters in names: ${listNames(changes)}.`;
    return Promise.resolve(changes.length > 0 ? [{ severity: "info", code: "renamed", message, names: changes }] : []);
  }

  /** For most of a minute after a table was deleted, its name cannot be used. */
  create(): Promise<void> {
    const { rest } = this.#account;
    const request = {
      body: JSON.stringify({ TableName: this.name }),
      headers: { Prefer: "return-no-content" },
      accept: [409],
    };
    return rest.retrying(async () => {
      const reply = await rest.once("POST", "Tables", request);
      if (reply.text.includes("TableBeingDeleted")) throw rest.failure(reply, true);
    });
  }

  /** Deleting the table would take its access policies too, and needs wider rights. */
  async clear(): Promise<void> {
    for await (const page of this.#account.pages(this.name, { select: ["PartitionKey", "RowKey"] }))
      await this.#delete(page.map(keyIn));
  }

  put(items: readonly Item[], mode: PutMode): Promise<Answer[]> {
    const verb = mode === "add" ? "POST" : mode === "replace" && this.#settings.merge ? "MERGE" : "PUT";
    return new Transactions(this.#account.rest, this.name, verb).run(items);
  }

  delete(keys: readonly string[]): Promise<void> {
    return this.#delete(keys.map(entityKeyOf));
  }

  async #delete(keys: readonly EntityKey[]): Promise<void> {
    await new Transactions(this.#account.rest, this.name, "DELETE").run(keys.map((entityKey) => ({ entityKey })));
  }

  /** The service keeps no count. */
  async count(): Promise<number> {
    const counts = await Promise.all(
      (await this.split()).map(async ({ bounds }) => {
        let count = 0;
        for await (const page of this.#account.pages(this.name, {
          filter: (bounds as string) || undefined,
          select: ["RowKey"],
        }))
          count += page.length;
        return count;
      }),
    );
    return counts.reduce((a, b) => a + b, 0);
  }

  split(): Promise<Slice[]> {
    return splitTable(this.#account, this.name);
  }

  scan({ bounds }: Slice, keysOnly: boolean): AsyncIterable<Stored[]> {
    return this.#query({
      filter: (bounds as string) || undefined,
      select: keysOnly ? ["PartitionKey", "RowKey", "id"] : undefined,
    });
  }

  async *#query(query: Query): AsyncIterable<Stored[]> {
    for await (const page of this.#account.pages(this.name, query)) yield page.map((entity) => this.#stored(entity));
  }

  async *at(keys: readonly string[]): AsyncIterable<Stored[]> {
    const possible = keys.map(entityKeyOf).filter((key) => key.every((part) => keyFault(part) === undefined));
    for (const portion of portionsOf(possible, KEYS_AT_ONCE)) {
      const replies = await Promise.all(
        portion.map((key) => this.#account.rest.send("GET", entityPath(this.name, key), { accept: [404] })),
      );
      yield replies.filter(({ status }) => status !== 404).map(({ text }) => this.#stored(parseFields(text)));
    }
  }

  /** Either way the service reads the whole table: only keys have an index. */
  async *holdingIds(ids: readonly string[]): AsyncIterable<Stored[]> {
    const few = ids.length <= IDS_IN_A_FILTER && ids.every((id) => /^[\w |~.-]{1,100}$/.test(id));
    if (few) return yield* this.#query({ filter: ids.map((id) => `id eq ${literal(id)}`).join(" or ") });
    const wanted = new Set(ids.map((id) => JSON.stringify(id)));
    for await (const page of this.#query({ filter: "id ge ''", select: ["PartitionKey", "RowKey", "id"] }))
      yield* this.at(page.filter(({ members }) => wanted.has(members.get("id") ?? "")).map(({ key }) => key));
  }
}

function partitionOf(document: Fields, paths: readonly string[]): string {
  const texts = paths.map((path) => textOf(valueAt(document, pathSteps(path)) ?? ""));
  return texts.length === 1 ? keySpelling.key(texts[0]) : texts.map(escapeIdPart).join(ID_JOINER);
}

/** Moves a property into a key. An id stays, to find the entity by. */
function takeKey(
  document: Fields,
  keyName: string,
  field: string | undefined,
  id: string | undefined,
): string | undefined {
  const name = nameIn(document, field ?? keyName);
  const value = name === undefined ? null : (document.get(name) ?? null);
  if (value === null && field !== undefined) throw new ValueError(`The document has no ${field} for its ${keyName}.`);
  if (name === undefined || value === null) return undefined;
  const fault = keyFault(textOf(value));
  if (fault !== undefined) throw new ValueError(`${name} cannot be its ${keyName}: it ${fault}.`);
  if (name !== "id" || id === undefined) document.delete(name);
  return textOf(value);
}
