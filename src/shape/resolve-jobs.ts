import type { Json } from "../model/connector.js";
import { RowferryError } from "../model/errors.js";
import { groupBy } from "../model/lists.js";
import type { Plan, TablePlan } from "../model/plan.js";
import { type Catalog, qualifiedName, type Table } from "../model/schema.js";
import { chooseTables, type ChosenTable } from "./choose-tables.js";
import { type Member, resolveDestination } from "./destinations.js";
import { type Embed, planWithin, resolveEmbeds } from "./embed/resolve.js";
import { ColumnList, missedColumns, resolveFields } from "./fields.js";
import { resolveId, resolveTemplate } from "./id-rule.js";
import type { Field, Job } from "./job.js";
import { resolveLike } from "./like/rows.js";
import { RESERVED_PROPERTIES, RUN_PROPERTIES } from "./names.js";

const ID_AND_STAMP_BYTES = 90;

/** Binds a plan to a source's tables. Every mistake in a name shows here, before anything is written. */
export function resolveJobs(plan: Plan, catalog: Catalog, queries: ReadonlyMap<TablePlan, Table> = new Map()): Job[] {
  const containers = groupBy(chooseTables(plan, catalog, queries), ({ container }) => container);
  return [...containers].flatMap(([name, sharers]) => {
    const types = typesOf(name, sharers);
    const members = sharers.map(({ table, entry }, index) => ({
      entry,
      job: resolveJob(table, entry, types[index], plan, catalog),
    }));
    const destination = resolveDestination(name, members, plan);
    return members.map(({ job }) => ({ destination, ...job }));
  });
}

export function typesOf(container: string, sharers: readonly ChosenTable[]): (string | undefined)[] {
  if (sharers.length === 1) return [sharers[0].entry.type];
  const types = sharers.map(({ table, entry }) => {
    const namesakes = sharers.filter((other) => other.table.name === table.name).length;
    return entry.type ?? (namesakes === 1 ? table.name : qualifiedName(table));
  });
  const repeated = types.find((type, index) => types.indexOf(type) !== index);
  if (repeated === undefined) return types;
  throw new RowferryError(
    "usage",
    `Two sources go into "${container}" with the type "${repeated}", so their ids could collide.`,
    {
      hint: 'Give each its own "type" in the plan.',
    },
  );
}

/** The properties that are the same in every document. It refuses these, and synthetic ones, where their name is taken. */
export function addedProperties(
  source: string,
  entry: TablePlan,
  type: string | undefined,
  plan: Plan,
): [string, Json][] {
  const constants: [string, Json][] = Object.entries(entry.constants ?? {});
  if (type !== undefined) constants.unshift([plan.typeProperty ?? "type", type]);
  const added = [...constants.map(([name]) => name), ...Object.keys(entry.synthetic ?? {})];
  const taken = [...RESERVED_PROPERTIES, ...added];
  const repeated = taken.find((name, index) => taken.indexOf(name) !== index);
  if (repeated !== undefined) {
    throw new RowferryError(
      "usage",
      `The plan adds the property "${repeated}" to ${source}, but the document uses that name already.`,
      {
        hint: "Choose another name. The id, the ttl and the type have settings of their own.",
      },
    );
  }
  if (entry.ttl !== undefined) constants.push(["ttl", entry.ttl]);
  return constants;
}

function resolveJob(
  table: Table,
  entry: TablePlan,
  type: string | undefined,
  plan: Plan,
  catalog: Catalog,
): Member["job"] {
  const source = qualifiedName(table);
  const constants = addedProperties(source, entry, type, plan);
  const withoutIds = plan.addIds === false;
  const reserved = withoutIds ? RUN_PROPERTIES : RESERVED_PROPERTIES;
  const taken = [...reserved, ...constants.map(([name]) => name), ...Object.keys(entry.synthetic ?? {})];

  const columns = new ColumnList();
  const { fields, rule, key } = plan.like
    ? resolveLike(plan.like, table, entry, plan, columns)
    : { fields: resolveFields(table, entry, plan, columns, taken), ...resolveId(table, entry, type, columns) };
  const synthetic = Object.entries(entry.synthetic ?? {}).map(
    ([name, text]) => [name, resolveTemplate(table, text, columns)] as const,
  );
  const enclosing = { table, columns, taken: [...taken, ...fields.map(({ path }) => path[0])] };
  const embeds = entry.embed ? resolveEmbeds(enclosing, entry.embed, { plan: planWithin(plan, entry), catalog }) : [];
  if (columns.names.length === 0) {
    throw new RowferryError("usage", `No column of ${source} is left to migrate.`, {
      hint: "Exclude fewer columns, or leave the table out.",
    });
  }
  return {
    source,
    selection: { table, columns: columns.names, filter: entry.filter, key, missed: missedColumns(table, entry) },
    fields,
    omitNulls: entry.omitNulls ?? plan.omitNulls ?? false,
    // Where ids are taken off again, only a join needs real ones.
    id: withoutIds && embeds.length === 0 ? { prefix: "", template: [], guaranteed: true } : rule,
    constants,
    synthetic,
    embeds,
    module: entry.module,
    estimatedDocumentBytes: ID_AND_STAMP_BYTES + estimateObjectBytes(table, fields, embeds),
  };
}

function estimateObjectBytes(
  { estimatedBytes, estimatedRows }: Table,
  fields: readonly Field[],
  embeds: readonly Embed[],
): number {
  const names = fields.reduce((total, { path }) => total + path.join().length + 4, 0);
  const values = estimatedBytes && estimatedRows ? estimatedBytes / estimatedRows : fields.length * 12;
  const embedded = embeds.reduce((total, embed) => {
    const { table } = embed.selection;
    const perRow = embed.dependent && estimatedRows ? (table.estimatedRows ?? estimatedRows) / estimatedRows : 1;
    return total + embed.name.length + 4 + perRow * estimateObjectBytes(table, embed.fields, embed.embeds);
  }, 0);
  return Math.round(names + values + embedded);
}
