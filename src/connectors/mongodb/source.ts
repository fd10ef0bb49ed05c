import type { Document } from "mongodb";
import type { ShapedBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import type { Collection, DocumentRequest, DocumentSelection, DocumentSource } from "../../model/document-source.js";
import { isTransient, messageOf, RowferryError, ValueError } from "../../model/errors.js";
import type { SourceSettings } from "../../model/plan.js";
import type { Sharing } from "../../model/sharing.js";
import { digitsOf } from "../stores/exact-json.js";
import { objectJson, withId } from "../stores/members.js";
import { notInSource, shapedBatches } from "../stores/reading.js";
import { DIALECT, readBlueprint } from "./blueprint.js";
import { BsonReader } from "./bson-reader.js";
import type { Database } from "./database.js";
import { parseDocument } from "./filter.js";
import { familiarText, keyOf, plainId } from "./keys.js";

/** Slices follow `_id`, so a filter that matches a smaller share is better served by its own index. */
const LEAST_SHARE_TO_SLICE = 0.1;

interface Read {
  readonly bytes: Buffer;
  readonly id?: string;
}

export class MongoSource implements DocumentSource {
  readonly gives = "documents";
  readonly identity: string;
  readonly concurrency: number;
  readonly sharing: Sharing;
  readonly #database: Database;
  readonly #settings: NonNullable<SourceSettings["mongodb"]>;
  readonly #projection: Document | undefined;
  readonly #hidesKey: boolean = false;
  /** The projection computes `_id`, or takes a part of it. */
  readonly #changesKey: boolean = false;

  constructor(database: Database, { mongodb = {}, maxConnections = 4 }: SourceSettings) {
    this.identity = database.identity;
    this.concurrency = maxConnections;
    this.sharing = { connections: maxConnections };
    this.#database = database;
    this.#settings = mongodb;
    if (mongodb.projection === undefined) return;
    const fields = parseDocument("projection", mongodb.projection);
    const key = fields.get("_id") ?? true;
    const flag = typeof key === "boolean" ? String(Number(key)) : digitsOf(key);
    this.#changesKey = flag === undefined || [...fields.keys()].some((name) => name.startsWith("_id."));
    // The id is made from it all the same.
    this.#hidesKey = flag === "0" && !mongodb.asStored;
    if (this.#hidesKey) fields.delete("_id");
    this.#projection = Object.fromEntries(database.values.document(fields));
  }

  async names(): Promise<string[]> {
    const { db } = this.#database;
    const all = await this.#database.ask(() =>
      db.listCollections({}, { nameOnly: true, authorizedCollections: true }).toArray(),
    );
    return all
      .map(({ name }) => name)
      .filter((name) => !name.startsWith("system."))
      .sort();
  }

  #filter({ query = "{}" }: DocumentRequest): Document {
    return Object.fromEntries(this.#database.values.document(parseDocument("filter", query)));
  }

  async describe(name: string, request: DocumentRequest): Promise<Collection> {
    const database = this.#database;
    const info = await database.info(name);
    if (info === undefined) throw notInSource("collection", name, await this.names());
    const filter = this.#filter(request);
    const collection = database.collection(name);
    await database
      .ask(() => collection.findOne(filter, { projection: this.#projection, raw: true }))
      .catch((error: unknown) => {
        if (isTransient(error) || (request.query ?? this.#projection) === undefined) throw error;
        throw new RowferryError("usage", `${name} cannot be read as asked. ${messageOf(error)}`, {
          hint: "Mend the filter or the projection.",
        });
      });
    // Views and time series do not promise that _id is there, or unique.
    const stored = (info.type ?? "collection") === "collection";
    const keyed = stored && !this.#settings.asStored && !this.#changesKey;
    const statistics = stored ? await database.db.command({ collStats: name }).catch(() => undefined) : undefined;
    const whole = request.query === undefined;
    return {
      name,
      ids: keyed ? "unique" : "unknown",
      blueprint: request.dialect === DIALECT ? await readBlueprint(database, name, keyed) : undefined,
      estimatedDocuments: whole && statistics ? Number(statistics.count) : undefined,
      estimatedBytes: whole && statistics ? Number(statistics.size) : undefined,
    };
  }

  countQuery({ collection, query = "{}" }: DocumentSelection): string {
    return `db.getCollection(${JSON.stringify(collection.name)}).countDocuments(${query})`;
  }

  async split(selection: DocumentSelection, documentsPerSlice: number): Promise<Slice[]> {
    const { collection, query } = selection;
    const database = this.#database;
    const whole = [{ bounds: [null, null] }];
    if (collection.ids !== "unique") return whole;
    if (query === undefined) return database.split(collection.name, documentsPerSlice);
    // These insist on their own index.
    if (/\$(text|near|geoNear)/.test(query)) return whole;
    const stored = database.collection(collection.name);
    const total = await database.ask(() => stored.estimatedDocumentCount());
    const matches = await database.ask(() => stored.countDocuments(this.#filter(selection)));
    if (matches <= total * LEAST_SHARE_TO_SLICE) return [{ ...whole[0], estimatedRows: matches }];
    const share = Math.min(1, matches / total);
    const slices = await database.split(collection.name, Math.ceil(documentsPerSlice / share));
    return slices.map(({ bounds, estimatedRows = 0 }) => ({
      bounds,
      estimatedRows: Math.round(estimatedRows * share),
    }));
  }

  read(selection: DocumentSelection, slice?: Slice): AsyncIterable<ShapedBatch> {
    const { name } = selection.collection;
    const typed = selection.dialect === DIALECT;
    const reader = typed ? this.#database.typed : new BsonReader(this.#database.bson, this.#settings);
    return shapedBatches(
      this.#pages(selection, slice),
      ({ bytes, id }) => {
        const members = reader.members(bytes);
        if (id === undefined) return objectJson(members);
        if (!typed && this.#hidesKey) members.delete("_id");
        return withId(id, members, typed);
      },
      ({ bytes, id }) => ({ id, place: `${name}, as BSON in base64`, text: bytes.toString("base64") }),
    );
  }

  async *#pages(selection: DocumentSelection, slice: Slice | undefined): AsyncIterable<Read[]> {
    const database = this.#database;
    const { name, ids } = selection.collection;
    const plain = selection.dialect !== DIALECT;
    const hasTextIds =
      plain &&
      ids === "unique" &&
      (await database.ask(() =>
        database.collection(name).findOne({ _id: { $gte: "" } } as Document, { projection: { _id: 1 } }),
      )) !== null;
    for await (const page of database.pages(name, this.#filter(selection), { projection: this.#projection }, slice)) {
      const keys = ids === "unique" ? page.map((bytes) => this.#keyIn(bytes)) : [];
      const textIds = new Set<string>();
      const familiar = hasTextIds ? keys.flatMap((key) => (key && familiarText(key)) ?? []) : [];
      if (familiar.length > 0) {
        for await (const twins of database.pages(name, { _id: { $in: familiar } }, { projection: { _id: 1 } }))
          for (const twin of twins) textIds.add(this.#keyIn(twin) ?? "");
      }
      yield page.map((bytes, index) => {
        const key = keys[index];
        return { bytes, id: key !== undefined && plain ? plainId(key, textIds) : key };
      });
    }
  }

  /** Nothing where it is damaged: reading the whole document then tells how. */
  #keyIn(bytes: Buffer): string | undefined {
    try {
      return keyOf(this.#database.typed.id(bytes) ?? "null");
    } catch (error) {
      if (error instanceof ValueError) return undefined;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}
