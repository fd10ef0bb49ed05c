import type { ConnectionForm } from "../model/connection-form.js";
import type { ConnectorContext } from "../model/connector.js";
import type { DocumentSource } from "../model/document-source.js";
import type { SourceSettings, TargetSettings } from "../model/plan.js";
import { SOURCE_SETTINGS, TARGET_SETTINGS } from "../model/settings/index.js";
import type { Source } from "../model/source.js";
import type { TableTarget } from "../model/table-target.js";
import type { Target } from "../model/target.js";
import { BACPAC_FORM } from "./bacpac/form.js";
import { COSMOS_FORM } from "./cosmos/form.js";
import { FILES_FORM } from "./files/form.js";
import { BLOB_ADDRESS, S3_ADDRESS, URL_ADDRESS } from "./files/places/addresses.js";
import { BLOB_FORM, S3_FORM, URL_FORM } from "./files/places/forms.js";
import { FOLDER_FORM } from "./folder/form.js";
import { MONGODB_FORM } from "./mongodb/form.js";
import { POSTGRES_FORM } from "./postgres/form.js";
import { SEARCH_FORM } from "./search/form.js";
import { SQL_SERVER_FORM } from "./sqlserver/form.js";
import { TABLES_FORM } from "./tables/form.js";

export const OWN_SETTINGS = { source: { ...SOURCE_SETTINGS, maxRu: true }, target: TARGET_SETTINGS };

const OF_FILES = ["files", "csv"] as const;

export type OwnSetting = keyof typeof OWN_SETTINGS.source | keyof typeof OWN_SETTINGS.target;

export interface Registration {
  readonly label: string;
  readonly example: string;
  readonly recognises: RegExp;
  /** Its forms hold parts that an earlier connector would take for its own, such as `AccountKey=`. */
  readonly askedFirst?: boolean;
  /** Forms that would be another connector's if they were given as the source. */
  readonly alsoAsTarget?: RegExp;
  /** Known before connecting. A `path` starts from the current folder; `tables` is a target with a schema. */
  readonly kind?: "path" | "tables";
  /** Without it, the wizard takes only a pasted connection. */
  readonly form?: ConnectionForm;
  /** Which of the settings that only some connectors understand it takes. The others are refused. */
  readonly settings?: readonly OwnSetting[];
  readonly source?: () => Promise<
    (settings: SourceSettings, context: ConnectorContext) => Promise<Source | DocumentSource>
  >;
  readonly target?: () => Promise<
    (settings: TargetSettings, context: ConnectorContext) => Promise<Target | TableTarget>
  >;
}

const fileSource: Registration["source"] = async () => (await import("./files/source.js")).openFileSource;

const fileTarget: Registration["target"] = async () => (await import("./files/target.js")).openFileTarget;

/** On a server, only the ending tells a bacpac from other files. */
const storedSource: Registration["source"] = async () => async (settings, context) =>
  /\.[bd]acpac["']?\s*([?;]|$)/i.test(settings.connection)
    ? (await import("./bacpac/index.js")).openStoredBacpac(settings, context)
    : (await import("./files/source.js")).openFileSource(settings, context);

/** With settings for files, a folder may hold any format. */
const folderTarget: Registration["target"] = async () => async (settings, context) =>
  settings.files || settings.csv
    ? (await import("./files/target.js")).openFileTarget(settings, context)
    : (await import("./folder/index.js")).openFolder(settings, context);

/** The first that recognises a connection gets it. Each is loaded only then. */
export const BUILT_IN: readonly Registration[] = [
  {
    label: "Cosmos DB",
    settings: ["partitionKeyValue", "keepSystemProperties", "maxRu", "inexactNumbers", "deleteListed"],
    example: "AccountEndpoint=...;AccountKey=...;Database=...",
    recognises: /(^|;)\s*Account(Endpoint|Key)\s*=/i,
    form: COSMOS_FORM,
    source: async () => (await import("./cosmos/index.js")).openCosmosSource,
    target: async () => (await import("./cosmos/index.js")).openCosmos,
  },
  {
    label: "PostgreSQL",
    kind: "tables",
    example: "postgres://user@host/database",
    // Npgsql also takes Server=, so its strings are told from SQL Server's by a setting or host that only they have.
    recognises:
      /^(jdbc:)?postgres(ql)?:\/\/|^(?!\w+:)((.*;)?\s*(Host|Ssl ?Mode)\s*=|(.*;)?\s*Server\s*=[^;]*\.postgres\.database\.|([^;]*\s)?(host|dbname)\s*=)/is,
    alsoAsTarget: /^(?!\w+:)(?=(.*;)?\s*Server\s*=)(.*;)?\s*(Port|User ?name)\s*=/is,
    form: POSTGRES_FORM,
    source: async () => (await import("./postgres/source/index.js")).openPostgresSource,
    target: async () => (await import("./postgres/target/index.js")).openPostgres,
  },
  {
    label: "SQL Server",
    settings: ["parameters", "defaults"],
    kind: "tables",
    example: "Server=...;Database=...",
    recognises: /^(jdbc:sqlserver|mssql|sqlserver):\/\/|(^|;)\s*(Server|Data Source|Addr|Address|Network Address)\s*=/i,
    form: SQL_SERVER_FORM,
    source: async () => (await import("./sqlserver/source/index.js")).openSqlServer,
    target: async () => (await import("./sqlserver/target/index.js")).openSqlServerTarget,
  },
  {
    label: "a SQL Server export",
    example: "shop.bacpac",
    kind: "path",
    recognises: /^(?!https?:\/\/).*\.(bacpac|dacpac)$/is,
    form: BACPAC_FORM,
    source: async () => (await import("./bacpac/index.js")).openBacpac,
  },
  {
    label: "files",
    settings: OF_FILES,
    example: "orders.json",
    kind: "path",
    recognises: /^(?!\w{2,}:\/\/|[\w ]+=[^/\\]*$|.*;.*=)(.*\.(jsonl?|ndjson|[ct]sv|parquet|gz|gzip|br|zz)$|.*\*)/is,
    form: FILES_FORM,
    source: fileSource,
    target: fileTarget,
  },
  {
    label: "Azure Blob Storage",
    settings: OF_FILES,
    example: "https://account.blob.core.windows.net/container/orders.json",
    recognises: BLOB_ADDRESS,
    askedFirst: true,
    form: BLOB_FORM,
    source: storedSource,
    target: fileTarget,
  },
  {
    label: "S3",
    settings: OF_FILES,
    example: "s3://bucket/orders.json",
    recognises: S3_ADDRESS,
    askedFirst: true,
    form: S3_FORM,
    source: storedSource,
    target: fileTarget,
  },
  {
    label: "MongoDB",
    settings: ["mongodb"],
    example: "mongodb://user@host/database",
    recognises: /^mongodb(\+srv)?:\/\/|(^|;)\s*MongoAddress\s*=/i,
    askedFirst: true,
    form: MONGODB_FORM,
    source: async () => (await import("./mongodb/index.js")).openMongoSource,
    target: async () => (await import("./mongodb/index.js")).openMongoTarget,
  },
  {
    label: "Table storage",
    settings: ["azureTables"],
    example: "https://account.table.core.windows.net/Orders",
    recognises:
      /^https:\/\/\w+(-secondary)?\.table\.(core|cosmos)\.|(^|;)\s*TableEndpoint\s*=|^(?=(.*;)?\s*Table\s*=)(.*;)?\s*(AccountName|UseDevelopmentStorage)\s*=/is,
    askedFirst: true,
    form: TABLES_FORM,
    source: async () => (await import("./tables/index.js")).openTablesSource,
    target: async () => (await import("./tables/index.js")).openTablesTarget,
  },
  {
    label: "AI Search",
    settings: ["search"],
    example: "SearchEndpoint=https://...;ApiKey=...",
    recognises: /(^|;)\s*SearchEndpoint\s*=/i,
    askedFirst: true,
    form: SEARCH_FORM,
    source: async () => (await import("./search/index.js")).openSearchSource,
    target: async () => (await import("./search/index.js")).openSearchTarget,
  },
  {
    label: "a URL",
    settings: OF_FILES,
    example: "https://example.com/orders.json",
    recognises: URL_ADDRESS,
    form: URL_FORM,
    source: storedSource,
  },
  {
    label: "standard input or output",
    settings: OF_FILES,
    example: "-",
    recognises: /^-$/,
    source: fileSource,
    target: fileTarget,
  },
  {
    label: "a folder",
    settings: OF_FILES,
    example: "out/",
    kind: "path",
    // Not a mistyped connection string or address, whose secrets would become a folder's name, and not a data file.
    recognises: /^(?!\w{2,}:\/\/|[\w ]+=|.*;.*=|.*\.(jsonl?|csv|parquet|bak|mdf|zip|gz)$)/is,
    form: FOLDER_FORM,
    source: fileSource,
    target: folderTarget,
  },
];
