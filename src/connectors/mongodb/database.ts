import { unescape } from "node:querystring";
import type { Collection, CollectionInfo, Db, Document, FindOptions, MongoClient, MongoClientOptions } from "mongodb";
import type { Role } from "../../model/connection-form.js";
import type { ConnectorContext, Slice } from "../../model/connector.js";
import { isTransient, messageOf, RowferryError } from "../../model/errors.js";
import { loadOptional } from "../../model/optional-package.js";
import { isBrokenLink } from "../../runtime/broken-link.js";
import { type RetryContext, withRetries } from "../../runtime/retry.js";
import { settingsIn, wrongConnection } from "../stores/connection-settings.js";
import { parseExact } from "../stores/exact-json.js";
import { type Bson, BsonReader } from "./bson-reader.js";
import { BsonValues } from "./bson-values.js";

type Driver = typeof import("mongodb");

const FORM = "Write it as mongodb://user:password@host:27017/database, with the password percent-encoded.";
const PAGE = { bytes: 256 * 1024, documents: 1000 };
/** Failovers, shutdowns, lost cursors, write conflicts, chunks that moved between shards, and the throttling of Cosmos DB. */
const TRANSIENT_CODES = new Set([
  6, 7, 43, 50, 63, 64, 89, 91, 112, 133, 134, 150, 175, 189, 262, 9001, 10058, 10107, 11600, 11602, 13388, 13435,
  13436, 16500,
]);
const TRANSIENT_LABELS = ["RetryableWriteError", "RetryableError", "SystemOverloadedError", "PoolRequestedRetry"];

export function isTransientCode(code: unknown): boolean {
  return TRANSIENT_CODES.has(Number(code));
}

interface Address {
  readonly url: string;
  readonly database: string;
  readonly options: MongoClientOptions;
}

export function parseAddress(connection: string): Address {
  const settings = /^mongodb(\+srv)?:/i.test(connection)
    ? new Map([["mongoaddress", connection]])
    : settingsIn("MongoDB", connection);
  const given = settings.get("mongoaddress") ?? "";
  const url = given.includes("://") ? given : `mongodb://${given}`;
  const path = /^mongodb(?:\+srv)?:\/\/(?:[^@/?]*@)?[^@/?]+(?:\/([^@/?]*))?(\?.*)?$/is.exec(url);
  if (path === null) throw wrongConnection("MongoDB", "is not a valid address", FORM);
  const database = settings.get("database") ?? unescape(path[1] ?? "");
  if (database === "") throw wrongConnection("MongoDB", "names no database", FORM);
  const [username, password, authSource] = ["username", "password", "authsource"].map((name) => settings.get(name));
  const named = (option: string): boolean => new RegExp(`[?&]${option}=`, "i").test(url);
  const options: MongoClientOptions = {
    ...(username && { auth: { username, password } }),
    ...(authSource && { authSource }),
    ...(!named("appName") && { appName: "rowferry" }),
    ...(!named("serverSelectionTimeoutMS") && { serverSelectionTimeoutMS: 10_000 }),
    // By default the driver waits for ever on a stalled connection.
    ...(!named("socketTimeoutMS") && { socketTimeoutMS: 600_000 }),
    // A checkpoint must not get ahead of what the server would keep after a crash.
    ...(!named("w") && { w: "majority" }),
  };
  if (/[?&]w=0(&|$)/i.test(url)) throw wrongConnection("MongoDB", "asks for unacknowledged writes", "Leave out w=0.");
  return { url, database, options };
}

/** One database, read as raw BSON. */
export class Database {
  readonly identity: string;
  readonly bson: Bson;
  readonly values: BsonValues;
  readonly typed: BsonReader;
  readonly driver: Driver;
  readonly db: Db;
  readonly #client: MongoClient;
  readonly #role: Role;
  readonly #context: RetryContext;

  constructor(driver: Driver, client: MongoClient, name: string, role: Role, context: RetryContext) {
    const { srvHost, hosts } = client.options;
    const servers =
      srvHost ??
      hosts
        .map(String)
        .sort()
        .join(",")
        .replace(/\b127\.0\.0\.1\b|\[::1\]/g, "localhost");
    this.identity = `mongodb://${servers.toLowerCase()}/${name}`;
    this.driver = driver;
    this.bson = driver.BSON;
    this.values = new BsonValues(this.bson);
    this.typed = new BsonReader(this.bson, "typed");
    this.db = client.db(name);
    this.#client = client;
    this.#role = role;
    this.#context = context;
  }

  static open(connection: string, role: Role, context: ConnectorContext): Promise<Database> {
    return withRetries(context, "", () => Database.#connect(connection, role, context));
  }

  static async #connect(connection: string, role: Role, context: ConnectorContext): Promise<Database> {
    const { url, database, options } = parseAddress(connection);
    const driver = await loadOptional("MongoDB", "mongodb", () => import("mongodb"));
    context.signal.throwIfAborted();
    let client: MongoClient;
    try {
      client = new driver.MongoClient(url, options);
    } catch {
      // The driver's message may quote the address.
      throw wrongConnection("MongoDB", "has an address or an option that the driver does not take", FORM);
    }
    const stop = (): void => void client.close();
    context.signal.addEventListener("abort", stop);
    try {
      await client.connect();
      return new Database(driver, client, database, role, context);
    } catch (error) {
      await client.close();
      context.signal.throwIfAborted();
      throw new RowferryError(role, `Could not connect to MongoDB: ${messageOf(error)}`, {
        hint: /auth/i.test(messageOf(error))
          ? "Check the user and password. A user that is kept in another database needs ?authSource=admin."
          : /wire version/.test(messageOf(error))
            ? "The driver needs MongoDB 4.4 or later. For Cosmos DB, raise the account's server version under Features."
            : "Check the host, the port, TLS and the firewall.",
        // While it selects a server, the driver has been trying again itself.
        transient: error instanceof driver.MongoNetworkError && isBrokenLink(error),
        unproven: true,
      });
    } finally {
      context.signal.removeEventListener("abort", stop);
    }
  }

  failure(error: unknown): unknown {
    const { MongoError, MongoNetworkError, MongoServerSelectionError, MongoBulkWriteError } = this.driver;
    if (!(error instanceof MongoError)) return error;
    const network = (each: unknown): boolean =>
      each instanceof MongoNetworkError || each instanceof MongoServerSelectionError;
    const transient =
      network(error) ||
      isTransientCode(error.code) ||
      TRANSIENT_LABELS.some((label) => error.hasErrorLabel(label)) ||
      // A bulk write wraps whatever interrupted it.
      (error instanceof MongoBulkWriteError && network(error.errorResponse));
    const hint =
      error.code === 13 ? `Give the user the role ${this.#role === "source" ? "read" : "readWrite"}.` : undefined;
    return new RowferryError(this.#role, `MongoDB: ${error.message}`, { transient, hint, cause: error });
  }

  /** `question` must be safe to repeat. */
  ask<T>(question: () => Promise<T>, subject = ""): Promise<T> {
    return withRetries(this.#context, subject, async () => {
      try {
        return await question();
      } catch (error) {
        throw this.failure(error);
      }
    });
  }

  collection(name: string): Collection {
    return this.db.collection(name);
  }

  async info(name: string): Promise<CollectionInfo | undefined> {
    return (await this.ask(() => this.db.listCollections({ name }, { nameOnly: false }).toArray()))[0];
  }

  /** A slice is a range of the index on `_id`. Unlike `$gte`, that runs across types. */
  async *pages(name: string, filter: Document, options: FindOptions = {}, slice?: Slice): AsyncIterable<Buffer[]> {
    const [min, max] = ((slice?.bounds ?? []) as (string | null)[]).map((json) =>
      json === null ? undefined : { _id: this.values.value(parseExact(json)) },
    );
    const range = (min ?? max) && { hint: { _id: 1 }, ...(min && { min }), ...(max && { max }) };
    const cursor = this.collection(name).find(filter, { batchSize: PAGE.documents, ...options, ...range, raw: true });
    let page: Buffer[] = [];
    let size = 0;
    try {
      for await (const document of cursor as AsyncIterable<unknown> as AsyncIterable<Buffer>) {
        page.push(document);
        if ((size += document.length) < PAGE.bytes && page.length < PAGE.documents) continue;
        yield page;
        [page, size] = [[], 0];
      }
    } catch (error) {
      throw this.failure(error);
    }
    if (page.length > 0) yield page;
  }

  /** A server that only speaks MongoDB's protocol may not know index ranges. It gets one slice. */
  async split(name: string, documentsPerSlice: number): Promise<Slice[]> {
    const total = await this.ask(() => this.collection(name).estimatedDocumentCount());
    const slices: Slice[] = [];
    let from: string | null = null;
    try {
      // A range never includes its upper end, so none can hold the greatest key of all.
      const greatest: Document = { _id: { $eq: new this.bson.MaxKey() } };
      const divisible =
        total > documentsPerSlice && (await this.ask(() => this.collection(name).countDocuments(greatest))) === 0;
      for (let more = divisible; more;) {
        const options = { projection: { _id: 1 }, skip: documentsPerSlice, limit: 1 };
        const rest: Slice = { bounds: [from ?? '{"$minKey":1}', null] };
        more = false;
        for await (const [next] of this.pages(name, {}, options, rest)) {
          const to = this.typed.id(next) ?? null;
          slices.push({ bounds: [from, to], estimatedRows: documentsPerSlice });
          [from, more] = [to, true];
        }
      }
    } catch (error) {
      if (isTransient(error)) throw error;
      return [{ bounds: [null, null], estimatedRows: total }];
    }
    return [...slices, { bounds: [from, null], estimatedRows: Math.max(0, total - slices.length * documentsPerSlice) }];
  }

  close(): Promise<void> {
    return this.#client.close();
  }
}
