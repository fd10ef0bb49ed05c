import * as jsonc from "jsonc-parser";
import type { Indexing } from "../../model/plan.js";
import { placeOf } from "../../model/secrets.js";
import { pairs, partitionKeyOf, stemOf, textOrFile, TUNED } from "../ends.js";
import type { Settings } from "../settings.js";
import type { SinkEnd, Translation } from "../translation.js";
import { databaseAddress, streamAddress } from "./addresses.js";
import { listOf } from "./arguments.js";

type Adapter = (translation: Translation, settings: Settings) => SinkEnd | Promise<SinkEnd>;

/** dt.exe reads a policy's names in any letter case. The service does not. */
function inCamelCase(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inCamelCase);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [
      name.replace(/^./, (first) => first.toLowerCase()),
      inCamelCase(inner),
    ]),
  );
}

async function indexingOf(translation: Translation, settings: Settings): Promise<Indexing | undefined> {
  const text = await textOrFile(translation, settings, "IndexingPolicy", "IndexingPolicyFile");
  if (text === undefined) return undefined;
  const errors: jsonc.ParseError[] = [];
  const policy: unknown =
    text.split(/[[{]/).length > 2000 ? undefined : jsonc.parse(text, errors, { allowTrailingComma: true });
  if (errors.length === 0 && typeof policy === "object" && policy !== null && !Array.isArray(policy))
    return inCamelCase(policy) as Indexing;
  const name = settings.oneOf("IndexingPolicy", "IndexingPolicyFile") ?? "";
  throw settings.mistake(
    name,
    "is not a JSON object",
    "A shell may remove quotes; a policy in a file is safe from that.",
  );
}

async function collection(translation: Translation, settings: Settings, name: string): Promise<SinkEnd> {
  const { connection, place } = databaseAddress(translation, "target", settings);
  const idField = settings.text("IdField") ?? "id";
  const dates = { String: "full", Epoch: "epoch", Both: "both" } as const;
  return {
    place: `${place}/${name}`,
    settings: {
      connection,
      throughput: settings.count("CollectionThroughput") ?? 1000,
      indexing: await indexingOf(translation, settings),
    },
    entry: { name, partitionKey: partitionKeyOf(settings, "PartitionKey", keyPaths(settings)) },
    write: settings.flag("UpdateExisting") ? "upsert" : "insert",
    takes: "identified",
    forms: { dates: dates[settings.choice("Dates", ["String", "Epoch", "Both"]) ?? "String"], binary: "array" },
    rules: {
      transformations: idField === "id" ? undefined : { [idField]: { name: "id" } },
      generateIds: settings.flag("DisableIdGeneration") ? false : undefined,
    },
  };
}

/** Either target takes the key with or without its slash. */
function keyPaths(settings: Settings): string[] {
  const key = settings.text("PartitionKey");
  return key === undefined ? [] : [/^(\/|[a-z]:\/)/i.test(key) ? key : `/${key}`];
}

const sequential: Adapter = (translation, settings) => {
  translation.passOver(settings, ["ParallelRequests"], TUNED);
  return collection(translation, settings, settings.required("Collection"));
};

const bulk: Adapter = (translation, settings) => {
  translation.passOver(settings, ["BatchSize", "MaxScriptSize"], TUNED);
  const procedure = settings.text("StoredProcFile");
  if (procedure !== undefined && !/(^|[\\/])BulkInsert\.js$/i.test(procedure))
    throw settings.mistake(
      "StoredProcFile",
      "cannot be run",
      "Convert with --out, and put its logic in the plan's module.",
    );
  translation.passOver(settings, ["StoredProcFile"], "Documents are written without a stored procedure.");
  const name = settings.required("Collection");
  if (listOf(settings, "Collection").length > 1 || /\[\d+-\d+\]/.test(name))
    throw settings.mistake(
      "Collection",
      "names several collections",
      "Name one: Cosmos DB spreads it by /t.PartitionKey.",
    );
  return collection(translation, settings, name.replace(/;$/, ""));
};

const jsonFile: Adapter = (translation, settings) => {
  const { connection, place } = streamAddress(translation, "target", settings.required("File"), "/t.File");
  const compression = settings.flag("Compress") ? "gzip" : "none";
  return {
    place,
    settings: { connection, files: { format: "json", compression, indent: settings.flag("Prettify") } },
    entry: { name: stemOf(place) },
    write: settings.flag("Overwrite") ? "replace" : undefined,
    overwriteBy: "/t.Overwrite",
    takes: "documents",
    forms: { dates: "trimmed", bareNumbers: true },
  };
};

const tableApi: Adapter = (translation, settings) => {
  translation.passOver(settings, ["MaxBatchSize", "MaxInputBufferSize"], TUNED);
  translation.passOver(
    settings,
    ["Throughput"],
    "A new table gets the account's default; create it first for another.",
  );
  const name = settings.required("TableName");
  return {
    place: `${placeOf(settings.required("ConnectionString"))}/${name}`,
    settings: { connection: translation.secret("target", settings, "ConnectionString") + pairs({ Table: name }) },
    entry: { name },
    write: settings.flag("Overwrite") ? "upsert" : "insert",
    takes: "documents",
  };
};

export const TARGETS: Readonly<Record<string, Adapter>> = {
  DocumentDB: sequential,
  DocumentDBBulk: bulk,
  JsonFile: jsonFile,
  TableAPIBulk: tableApi,
};
