import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openBacpac } from "../../src/connectors/bacpac/index.js";
import { openSqlServer } from "../../src/connectors/sqlserver/source/index.js";
import { type TableDefinition, writeBacpac } from "../../src/demo/bacpac-writer.js";
import type { Rejection } from "../../src/model/batch.js";
import type { Finding } from "../../src/model/events.js";
import { MAX_DOCUMENT_BYTES } from "../../src/model/limits.js";
import { planSchema, type TablePlan } from "../../src/model/plan.js";
import type { Source } from "../../src/model/source.js";
import { resolveJobs } from "../../src/shape/resolve-jobs.js";
import { findOrphans } from "../../src/stages/documents/embed-orphans.js";
import type { ReadContext } from "../../src/stages/read-context.js";
import { needsWholeScan, shapeSlice } from "../../src/stages/documents/shape-slice.js";
import { documentText } from "../../src/values/document-batch.js";
import { type SqlServerOptions, startSqlServer } from "../standins/sqlserver/index.js";
import { scratchFolder } from "../support/scratch.js";

export type Opener = (bacpac: string) => Promise<Source>;

const context = () => ({ emit() {}, signal: new AbortController().signal, scratchFolder: scratchFolder(), env: {} });

function closedAtEnd(source: Source) {
  onTestFinished(() => source.close());
  return source;
}

export const fromBacpac: Opener = async (connection) => closedAtEnd(await openBacpac({ connection }, context()));

export async function serve(options: SqlServerOptions) {
  const server = await startSqlServer(options);
  onTestFinished(() => server.close());
  return server;
}

export const connectTo = async ({ connectionString }: { connectionString: string }) =>
  closedAtEnd(await openSqlServer({ connection: connectionString, maxConnections: 1 }, context()));

export const fromServer: Opener = async (bacpac) => connectTo(await serve({ bacpac }));

export async function bacpacOf(tables: readonly TableDefinition[]) {
  const path = join(scratchFolder(), "test.bacpac");
  await writeBacpac(path, { name: "Test", tables }, { compress: false });
  return path;
}

export async function jobOf(source: Source, entry: TablePlan) {
  const plan = planSchema.parse({ source: { connection: "-" }, target: { connection: "-" }, tables: [entry] });
  const queries = new Map<TablePlan, any>();
  if (entry.query) queries.set(plan.tables![0], await source.describeQuery!(entry.name!, entry.query));
  return resolveJobs(plan, await source.catalog(), queries)[0];
}

/** All that one entry of a plan gives, read in several slices where the source can join. */
export async function run(source: Source, entry: TablePlan, { maxBytes = MAX_DOCUMENT_BYTES, rowsPerSlice = 2 } = {}) {
  const job = await jobOf(source, entry);
  const findings: Finding[] = [];
  const reading: ReadContext = {
    source,
    settings: { maxDocumentBytes: maxBytes },
    scratchFolder: scratchFolder(),
    emit: (event) => event.type === "finding" && findings.push(event.finding),
    pace: (rows) => rows,
  };
  const lines: string[] = [];
  const rejected: Rejection[] = [];
  findings.push(...(await findOrphans(reading, job)));
  for (const slice of needsWholeScan(reading, job) ? [undefined] : await source.split(job.selection, rowsPerSlice)) {
    for await (const batch of shapeSlice(reading, job, slice)) {
      for (let index = 0; index < batch.documents.count; index++) lines.push(documentText(batch.documents, index));
      rejected.push(...batch.rejected);
    }
  }
  lines.sort();
  const documents: any[] = lines.map((line) => JSON.parse(line));
  const byId = Object.fromEntries(documents.map((document) => [document.id, document]));
  return { lines, documents, byId, rejected, findings, scratch: reading.scratchFolder };
}
