import type { AnyBulkWriteOperation, Document, WriteError } from "mongodb";
import type { ConnectorContext, Slice } from "../../model/connector.js";
import { isTransient, messageOf, ValueError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import { formatCount } from "../../model/format.js";
import { listNames } from "../../model/nearest.js";
import type { TargetSettings } from "../../model/plan.js";
import type { Destination } from "../../model/target.js";
import { kindOf, type TypeTree, typeTreeOf } from "../stores/column-kinds.js";
import { type Fields, nameIn, parseExact } from "../stores/exact-json.js";
import { freeName, type Members } from "../stores/members.js";
import { portionsOf } from "../stores/portions.js";
import type { Answer, Keyed, PutMode, Shelf, Stored } from "../stores/shelf.js";
import { COMPARED_FORMS } from "../stores/value-forms.js";
import { type Blueprint, blueprintIn } from "./blueprint.js";
import { BsonReader } from "./bson-reader.js";
import { type Database, isTransientCode } from "./database.js";
import { idValueOf, keyOf } from "./keys.js";

const MOST_BYTES = 16 * 1024 * 1024;
const DUPLICATE_KEY = 11000;
const NAMESPACE_EXISTS = 48;
const KEYS_AT_ONCE = 1000;
const DOCUMENTS_PER_SLICE = 50_000;
/** An ObjectId that starts so would date from 1970, so no driver makes one. */
const SERIAL_START = "01";

interface Item extends Keyed {
  readonly document: Map<string, unknown>;
}

export class MongoShelf implements Shelf<Item> {
  readonly name: string;
  readonly isCopy: boolean;
  readonly storesId: Shelf["storesId"];
  readonly serial = {
    key: (bytes: Buffer): string => keyOf(`{"$oid":"${SERIAL_START}${bytes.toString("hex")}"}`),
    made: (key: string): boolean => key.startsWith(SERIAL_START) && key.endsWith("~~objectId"),
  };
  readonly #database: Database;
  readonly #destination: Destination;
  readonly #context: ConnectorContext;
  readonly #idField: string | undefined;
  readonly #blueprint: Blueprint | undefined;
  readonly #types: TypeTree;
  readonly #reader: BsonReader;
  #idIndex: Promise<unknown> | undefined;

  constructor(
    database: Database,
    destination: Destination,
    { mongodb = {} }: TargetSettings,
    context: ConnectorContext,
  ) {
    this.name = destination.name;
    this.#database = database;
    this.#destination = destination;
    this.#context = context;
    this.#idField = mongodb.idField;
    this.#blueprint = blueprintIn(destination.blueprint);
    this.isCopy = this.#blueprint?.keyed === true && mongodb.idField === undefined;
    this.storesId = mongodb.keepId && !this.isCopy ? "always" : "where-needed";
    this.#types = typeTreeOf(destination.fields);
    this.#reader = this.#blueprint ? database.typed : new BsonReader(database.bson, COMPARED_FORMS);
  }

  #ask<T>(question: () => Promise<T>): Promise<T> {
    return this.#database.ask(question, this.name);
  }

  ownKey(document: Fields): string | undefined {
    const name = this.#idField === undefined ? "_id" : nameIn(document, this.#idField);
    const value = name === undefined ? undefined : document.get(name);
    if (name === undefined || value === undefined) {
      if (this.#idField === undefined) return undefined;
      throw new ValueError(`The document has no ${this.#idField} to copy to _id.`);
    }
    const own = document.get("_id");
    if (name !== "_id" && own !== undefined) document.set(freeName("id", document), own);
    const type = this.#types.get(name);
    if (type !== undefined) this.#types.set("_id", type);
    document.set("_id", value);
    return this.#keyIn(this.#serialize(new Map([["_id", this.#database.values.value(value, type)]])));
  }

  #serialize(document: Map<string, unknown>): Buffer {
    return Buffer.from(this.#database.bson.serialize(document));
  }

  #keyIn(bytes: Buffer): string {
    return keyOf(this.#database.typed.id(bytes) ?? "null");
  }

  #idOf(key: string): unknown {
    return this.#database.values.value(idValueOf(key));
  }

  encode(key: string, fields: Fields): Item {
    const document = this.#database.values.document(fields, this.#types);
    if (!document.has("_id")) document.set("_id", this.#idOf(key));
    const size = this.#database.bson.calculateObjectSize(document);
    if (size >= MOST_BYTES)
      throw new ValueError(`As BSON the document is ${formatCount(size)} bytes, over the limit of 16 MB.`);
    return { key, document };
  }

  membersOf({ document }: Item): Members {
    return this.#stored(this.#serialize(document)).members;
  }

  #stored(bytes: Buffer): Stored {
    const members = this.#reader.members(bytes);
    if (!this.isCopy) members.delete("_id");
    return { key: this.#keyIn(bytes), members };
  }

  async state(): Promise<"absent" | "empty" | "occupied"> {
    if ((await this.#ask(() => this.#database.info(this.name))) === undefined) return "absent";
    const any = await this.#ask(() => this.#database.collection(this.name).findOne({}, { projection: { _id: 1 } }));
    return any === null ? "empty" : "occupied";
  }

  async check(absent: boolean): Promise<Finding[]> {
    const { name } = this;
    const type = absent ? undefined : (await this.#ask(() => this.#database.info(name)))?.type;
    if (/[$\0]|^system\.|^\.|\.$/.test(name) || (type ?? "collection") !== "collection") {
      const message = absent
        ? `MongoDB cannot have a collection called ${name}.`
        : `${name} is a ${type}, not a plain collection.`;
      return [
        { severity: "blocking", code: "unusable-collection", message, remedy: "Give it another name in the plan." },
      ];
    }
    const names = (this.#destination.fields ?? [])
      .filter((field) => kindOf(field.type) === "instant" || field.type.name === "datetimeoffset")
      .map(({ path }) => path.join("."));
    if (names.length === 0) return [];
    const message = `In ${name}, ${listNames(names)} will be text: a date of MongoDB has no offset, and nothing finer than a millisecond.`;
    return [{ severity: "info", code: "dates-as-text", message, names }];
  }

  async create(): Promise<void> {
    const { db, values } = this.#database;
    const parse = (json: string): Document =>
      Object.fromEntries(values.value(parseExact(json)) as Map<string, unknown>);
    const { options = "{}", indexes = [] } = this.#blueprint ?? {};
    await this.#ask(() =>
      db.command({ create: this.name, ...parse(options) }).catch((error: { code?: number }) => {
        if (error.code !== NAMESPACE_EXISTS) throw error;
      }),
    );
    for (const index of indexes.map(parse)) {
      await this.#ask(() => db.command({ createIndexes: this.name, indexes: [index] })).catch((error: unknown) => {
        if (isTransient(error) || this.#context.signal.aborted) throw error;
        const message = `The index ${index.name} of ${this.name} was not copied. ${messageOf(error)}`;
        this.#context.emit({ type: "finding", finding: { severity: "warning", code: "index-not-copied", message } });
      });
    }
  }

  /** Dropping the collection would take its indexes, validation and sharding too. */
  async clear(): Promise<void> {
    await this.#ask(() => this.#database.collection(this.name).deleteMany({}));
  }

  async put(items: readonly Item[], mode: PutMode): Promise<Answer[]> {
    await this.#indexIds(items);
    const errors = await this.#bulk(items, mode === "replace");
    const answers = items.map((_, index): Answer => {
      const error = errors.get(index);
      if (error === undefined) return "written";
      return isTransientCode(error.code) ? "busy" : { reason: `MongoDB refused it: ${error.errmsg?.slice(0, 500)}` };
    });
    if (mode === "replace") return answers;

    // The duplicate may be in another unique index, which is a rejection.
    const clashing = new Map(
      [...errors].filter(([, { code }]) => code === DUPLICATE_KEY).map(([index]) => [items[index].key, index]),
    );
    const present: number[] = [];
    for await (const page of this.#find(
      "_id",
      [...clashing.keys()].map((key) => this.#idOf(key)),
      { _id: 1 },
    ))
      present.push(...page.flatMap(({ key }) => clashing.get(key) ?? []));
    const again =
      mode === "first" && present.length > 0
        ? await this.put(
            present.map((index) => items[index]),
            "replace",
          )
        : [];
    for (const [nth, index] of present.entries()) answers[index] = again[nth] ?? "exists";
    return answers;
  }

  /** Ids that are not the key must be found without reading the whole collection. An index that is there already will do. */
  async #indexIds(items: readonly Item[]): Promise<void> {
    if (this.isCopy || this.#destination.withoutIds) return;
    if (items.every(({ key, document }) => (document.get("id") ?? key) === key)) return;
    const collection = this.#database.collection(this.name);
    await (this.#idIndex ??= this.#ask(async () => {
      if (!(await collection.indexes()).some(({ key }) => Object.keys(key)[0] === "id"))
        await collection.createIndex({ id: 1 });
    }));
  }

  #bulk(items: readonly Item[], replace: boolean): Promise<Map<number, WriteError>> {
    const operations = items.map(({ document }): AnyBulkWriteOperation =>
      replace
        ? {
            replaceOne: {
              filter: { _id: { $eq: document.get("_id") } } as Document,
              replacement: document,
              upsert: true,
            },
          }
        : { insertOne: { document } },
    );
    const options = { ordered: false, forceServerObjectId: true };
    return this.#ask(async () => {
      try {
        await this.#database.collection(this.name).bulkWrite(operations, options);
        return new Map();
      } catch (error) {
        if (!(error instanceof this.#database.driver.MongoBulkWriteError)) throw error;
        const errors = [error.writeErrors].flat();
        if (errors.length === 0 || error.result.getWriteConcernError() !== undefined) throw error;
        return new Map(errors.map((each) => [each.index, each]));
      }
    });
  }

  async delete(keys: readonly string[]): Promise<void> {
    for (const portion of portionsOf(keys, KEYS_AT_ONCE)) {
      const filter: Document = { _id: { $in: portion.map((key) => this.#idOf(key)) } };
      await this.#ask(() => this.#database.collection(this.name).deleteMany(filter));
    }
  }

  count(): Promise<number> {
    return this.#ask(() => this.#database.collection(this.name).countDocuments());
  }

  split(): Promise<Slice[]> {
    return this.#ask(() => this.#database.split(this.name, DOCUMENTS_PER_SLICE));
  }

  async *scan(slice: Slice, keysOnly: boolean): AsyncIterable<Stored[]> {
    const projection = keysOnly ? { _id: 1, id: 1 } : undefined;
    for await (const page of this.#database.pages(this.name, {}, { projection }, slice))
      yield page.map((bytes) => this.#stored(bytes));
  }

  at(keys: readonly string[]): AsyncIterable<Stored[]> {
    return this.#find(
      "_id",
      keys.map((key) => this.#idOf(key)),
    );
  }

  holdingIds(ids: readonly string[]): AsyncIterable<Stored[]> {
    return this.#find("id", ids);
  }

  async *#find(field: string, values: readonly unknown[], projection?: Document): AsyncIterable<Stored[]> {
    for (const portion of portionsOf(values, projection ? KEYS_AT_ONCE : KEYS_AT_ONCE / 5)) {
      yield await this.#ask(async () => {
        const found: Stored[] = [];
        for await (const page of this.#database.pages(this.name, { [field]: { $in: portion } }, { projection }))
          found.push(...page.map((bytes) => this.#stored(bytes)));
        return found;
      });
    }
  }
}
