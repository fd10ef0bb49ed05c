import * as z from "zod";
import { DURATION } from "./format.js";
import { SOURCE_SETTINGS, TARGET_SETTINGS } from "./settings/index.js";
import { like } from "./settings/like.js";

const text = z.string().min(1);
const names = z.array(text);
const oneOrMore = z.union([text, names.min(1)]);
const positive = z.number().positive();
const writeMode = z.enum(["insert", "upsert", "mirror", "replace"]);

export const LOSS_KINDS = ["time-precision", "time-offset", "invalid-text"] as const;

const THROUGHPUT_FORMS = "expected N, autoscale:N, shared:N, shared:autoscale:N or serverless";

const throughput = z
  .union([z.int().positive(), z.string().regex(/^(serverless|(shared:)?(autoscale:)?[1-9]\d*)$/, THROUGHPUT_FORMS)], {
    error: THROUGHPUT_FORMS,
  })
  .describe("RU/s of a new container: N, autoscale:N, shared:N, shared:autoscale:N or serverless.");

const indexing = z
  .union([z.enum(["default", "range", "light"]), z.record(z.string(), z.json())])
  .describe(
    "Indexing policy of a new container: a preset, or the policy itself. light indexes only ids, until cut-over.",
  );

const STEADY_FORMS = "expected N, autoscale:N, shared:N, shared:autoscale:N or least";

const steadyThroughput = z
  .union([z.int().positive(), z.string().regex(/^(least|(shared:)?(autoscale:)?[1-9]\d*)$/, STEADY_FORMS)], {
    error: STEADY_FORMS,
  })
  .describe("RU/s from the cut-over on: N, autoscale:N or least. With shared: before it, only the database's.");

const steady = z
  .strictObject({
    throughput: steadyThroughput.optional(),
    indexing: indexing.optional().describe("Indexing policy that the cut-over applies. After light, default."),
  })
  .describe("What the application gets, where throughput and indexing are set for the load.");

const connection = text.describe("Connection string or path. Write secrets as ${ENV_VAR}, or all of it as env:NAME.");

const source = z.strictObject({
  connection,
  maxConnections: z.int().min(1).max(64).optional().describe("Connections to the server at once. Default 4."),
  maxMegabytesPerSecond: positive.optional().describe("Cap on the rate of reading."),
  maxRu: positive.optional().describe("Cosmos DB: cap on the request units that reading uses per second."),
  allowedHours: z
    .array(
      z
        .string()
        .regex(/^([01]\d|2[0-3]):[0-5]\d-(([01]\d|2[0-3]):[0-5]\d|24:00)$/, "expected a span such as 22:00-06:00"),
    )
    .min(1)
    .optional()
    .describe("Spans of this machine's local time, such as 22:00-06:00, outside which no chunk is started."),
  accept: z
    .array(z.enum(["masked-columns", "row-level-security", "encrypted-columns", "changes", "orphan-rows"]))
    .optional()
    .describe(
      "Copy what this login sees, although that may not be the real data. `changes`: nor of one moment. `orphan-rows`: nor have rows without a parent.",
    ),
  ...SOURCE_SETTINGS,
});

const target = z.strictObject({
  connection,
  throughput: throughput.optional(),
  indexing: indexing.optional(),
  steady: steady.optional(),
  maxRu: positive.optional().describe("Cap on the request units used per second, over all containers."),
  maxDocumentBytes: z
    .int()
    .positive()
    .optional()
    .describe("Larger documents are rejected. Default: the 2 MB of Cosmos DB."),
  acceptLoss: z
    .array(z.enum(LOSS_KINDS))
    .optional()
    .describe("PostgreSQL: what values may lose where a column cannot hold them whole."),
  append: z
    .boolean()
    .optional()
    .describe("With insert, a table without a key gets every row, even if it has an equal one."),
  caseInsensitive: z
    .enum(["where-needed", "keys"])
    .optional()
    .describe("PostgreSQL: columns that go on ignoring case. Default: those whose foreign key would fail otherwise."),
  maxConnections: z.int().min(2).max(64).optional().describe("PostgreSQL: connections at once. Default 6."),
  ...TARGET_SETTINGS,
});

const valueOptions = {
  omitNulls: z.boolean().optional().describe("Leave out properties that are NULL."),
  decimals: z
    .enum(["string", "number"])
    .optional()
    .describe("number: write a decimal as a number wherever that is exact."),
  timeZone: z
    .union([text, z.record(text, text)])
    .optional()
    .describe("IANA zone in which datetime columns were written, for all of them or by column. They become UTC."),
};

const columnOptions = {
  include: names.min(1).optional().describe("Only these columns."),
  exclude: names.optional().describe("All columns but these."),
  rename: z.record(text, text).optional().describe("Property name by column."),
  jsonColumns: names.optional().describe("Text columns that hold JSON, to be nested in the document."),
  filter: text.optional().describe("T-SQL condition that a row must meet."),
  ...valueOptions,
};

const joinColumns = z.record(text, text);

const embedLevel = z.strictObject({
  table: text.describe("The table to embed, as Schema.Table."),
  as: text.optional().describe("Property that takes it. Default: the table's name."),
  on: joinColumns.optional().describe("Join without a foreign key: the outer table's column by this table's column."),
  foreignKey: text.optional().describe("The foreign key to follow, by its name or a column, where there are several."),
  form: z.enum(["array", "object"]).optional().describe("Default: an object for many-to-one, else an array."),
  through: z
    .union([text, z.strictObject({ table: text, outer: joinColumns.optional(), inner: joinColumns.optional() })])
    .optional()
    .describe("Junction table of a many-to-many. outer and inner give each side's column by the junction's column."),
  ...columnOptions,
});

export type EmbedPlan = z.infer<typeof embedLevel> & { embed?: EmbedPlan[] };

const embed: z.ZodType<EmbedPlan> = embedLevel.extend({ embed: z.lazy(() => z.array(embed)).optional() });

const table = z.strictObject({
  table: text.optional().describe("Schema.Table, Table or a view. * and ? match many tables."),
  query: text.optional().describe("A SELECT to read in place of a table. Needs a name."),
  name: text
    .optional()
    .describe("The container, which entries may share, or the target table. Default: the table's name."),
  type: text
    .optional()
    .describe("Value of the type property, and start of each id. Default in a shared container: the table's name."),
  key: oneOrMore.optional().describe("Columns that tell the rows apart and make the id. Default: the primary key."),
  id: text.optional().describe("Template for the id, such as order-{OrderID}."),
  partitionKey: oneOrMore.optional().describe("A path such as /CustomerId, or up to three for a hierarchical key."),
  constants: z.record(text, z.json()).optional().describe("Properties that every document gets."),
  synthetic: z.record(text, text).optional().describe("Text properties made from templates, such as {Region}-{Year}."),
  ttl: z
    .union([z.literal(-1), z.int().min(1).max(2147483647)], {
      error: "expected a whole number of seconds, or -1 for never",
    })
    .optional()
    .describe("Seconds after which Cosmos DB deletes each document."),
  module: text.optional().describe("JavaScript module whose default export is (doc) => doc | null."),
  throughput: throughput.optional(),
  indexing: indexing.optional(),
  steady: steady.optional(),
  ...columnOptions,
  asText: names.optional().describe("PostgreSQL: columns to store as text, which loses nothing."),
  embed: z.array(embed).optional().describe("Related tables to nest in each document."),
});

const sync = z.strictObject({
  loadFrom: text.optional().describe("A replica or database snapshot of the source, from which to do the full load."),
  compareEvery: z
    .string()
    .regex(DURATION, "expected a length of time such as 15m, 6h or 1d")
    .optional()
    .describe("How often to compare a table whose changes cannot all be seen. Default 1h."),
  modifiedColumns: z
    .record(text, text.nullable())
    .optional()
    .describe("By table, the column that holds the time of a row's last change. null: it has none to trust."),
});

export const planSchema = z
  .strictObject({
    $schema: z.string().optional(),
    $digest: z.string().optional().describe("Written by assess, which tells by it whether the file was edited."),
    version: z.literal(1).optional().describe("Format of this file. Default 1."),
    source,
    target,
    write: writeMode.optional().describe("What to do where the target holds documents. Unset, it must be empty."),
    only: z
      .enum(["schema", "data"])
      .optional()
      .describe("PostgreSQL: make the tables without rows, or fill existing ones."),
    names: z.enum(["default", "source", "camel", "snake"]).optional().describe("Spelling of property names."),
    separator: z
      .string()
      .optional()
      .describe("Nests a query's column aliases. Default is a dot; empty turns nesting off."),
    metadata: z.boolean().optional().describe("false leaves out _migrationRunId and _migratedAt."),
    addIds: z
      .boolean()
      .optional()
      .describe("false adds no id to documents, and leaves their own as they are. For files."),
    like: like.optional(),
    typeProperty: text.optional().describe("Property that tells tables apart in a shared container. Default type."),
    ...valueOptions,
    timeZone: text.optional().describe("IANA zone in which datetime columns were written. They become UTC."),
    sync: sync.optional().describe("Settings of rowferry sync."),
    tables: z.array(table).min(1).optional().describe("What to migrate. Default: every table."),
  })
  .meta({ title: "rowferry plan" });

export type Plan = z.infer<typeof planSchema>;
export type SourceSettings = Plan["source"];
export type TargetSettings = Plan["target"];
export type TablePlan = z.infer<typeof table>;
export type ColumnOptions = Pick<TablePlan, keyof typeof columnOptions>;
export type Throughput = z.infer<typeof throughput>;
export type Steady = z.infer<typeof steady>;
export type SteadyThroughput = z.infer<typeof steadyThroughput>;
export type Indexing = z.infer<typeof indexing>;
export type LossKind = (typeof LOSS_KINDS)[number];
export type WriteMode = z.infer<typeof writeMode>;
