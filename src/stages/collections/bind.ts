import type { DocumentSource } from "../../model/document-source.js";
import { RowferryError } from "../../model/errors.js";
import type { Plan, TablePlan } from "../../model/plan.js";
import type { Catalog, Table } from "../../model/schema.js";
import { learnOnce } from "../../model/sharing.js";
import type { TableTarget } from "../../model/table-target.js";
import type { Destination, Target } from "../../model/target.js";
import { refuseSettingsForTables } from "../../shape/foreign-settings.js";
import type { Job } from "../../shape/job.js";
import { passingJob } from "../../shape/collections/passing.js";
import { typesOf } from "../../shape/resolve-jobs.js";
import type { Ends } from "../binding.js";
import { chooseCollections } from "./choose.js";
import { inferTable } from "./infer-table.js";
import { spellProperties } from "./spell-properties.js";

/** Documents into a target of documents. */
export async function passingJobs(
  { plan, context }: Ends,
  source: DocumentSource,
  target: Target,
  catalog: Catalog,
): Promise<Job[]> {
  refuseSettingsForTables(plan, source.identity);
  const chosen = await chooseCollections(plan, source, catalog, target.dialect);
  const jobs: Job[] = [];
  for (const container of new Set(chosen.map((each) => each.container))) {
    const sharers = chosen.filter((each) => each.container === container);
    const types = typesOf(container, sharers);
    const partitionKey = plan.write === "replace" ? undefined : await target.partitionKeyOf?.(container);
    const members: Job[] = [];
    for (const [index, each] of sharers.entries()) {
      const holdsDoubles =
        target.holdsDoubles === true && !source.holdsDoubles && plan.target.inexactNumbers !== "round";
      const holdsRepeatedIds = target.holdsRepeatedIds ?? target.partitionKeyOf !== undefined;
      const spell = await spellProperties(source, each, context.emit, plan.like);
      const traits = {
        holdsDoubles,
        holdsRepeatedIds,
        setsSystemProperties: target.setsSystemProperties,
        partitionKey,
      };
      members.push(passingJob(each, types[index], plan, traits, spell));
    }
    const destination = sharedDestination(members.map((member) => member.destination));
    jobs.push(...members.map((member) => ({ ...member, destination })));
  }
  return jobs;
}

function sharedDestination([first, ...others]: readonly Destination[]): Destination {
  return others.reduce((shared, other) => {
    if (shared.partitionKey && other.partitionKey && shared.partitionKey.join() !== other.partitionKey.join())
      throw new RowferryError("usage", `The sources that share "${shared.name}" differ in partitionKey.`, {
        hint: "A container has one. Give each entry the same.",
      });
    return {
      ...shared,
      partitionKey: shared.partitionKey ?? other.partitionKey,
      throughput: shared.throughput ?? other.throughput,
      indexing: shared.indexing ?? other.indexing,
      fields: undefined,
      idsRepeat: shared.idsRepeat || other.idsRepeat,
      expires: shared.expires || other.expires,
      estimatedDocuments: shared.estimatedDocuments + other.estimatedDocuments,
      estimatedBytes: shared.estimatedBytes + other.estimatedBytes,
    };
  }, first);
}

/** Documents into a target of rows: the tables that they make, and a plan with an entry for each. */
export async function inferredTables(
  { plan, context }: Ends,
  source: DocumentSource,
  target: TableTarget,
  catalog: Catalog,
): Promise<{ plan: Plan; catalog: Catalog; tables: Map<TablePlan, Table> }> {
  const tables = new Map<TablePlan, Table>();
  for (const chosen of await chooseCollections(plan, source, catalog)) {
    const { entry } = chosen;
    const name = entry.name ?? chosen.table.name;
    const { key, ...inferred } = await learnOnce(context, `table ${chosen.table.name} ${name}`, async () => {
      const existing = await target.columnsOf?.(name, { replace: plan.write === "replace" });
      return inferTable(source, chosen, { existing, upserts: plan.write === "upsert" }, context);
    });
    const table = { ...chosen.table, ...inferred };
    tables.set({ ...entry, table: table.name, key, query: undefined, filter: undefined }, table);
  }
  return {
    plan: { ...plan, tables: [...tables.keys()] },
    catalog: { ...catalog, tables: [...tables.values()] },
    tables,
  };
}
