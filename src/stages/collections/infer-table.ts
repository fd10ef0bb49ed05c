import type { ConnectorContext } from "../../model/connector.js";
import type { DocumentSource } from "../../model/document-source.js";
import { RowferryError } from "../../model/errors.js";
import { formatCount } from "../../model/format.js";
import type { TablePlan } from "../../model/plan.js";
import type { Column, Index, Table } from "../../model/schema.js";
import type { ExistingColumn } from "../../model/table-target.js";
import type { ChosenTable } from "../../shape/choose-tables.js";
import { matchName } from "../../shape/names.js";
import { listed } from "../../shape/collections/passing.js";
import { ValueSurvey } from "../../shape/collections/value-survey.js";
import { Buckets } from "../../spill/buckets.js";
import { isNested, isNull, MemberCursor, NameTable, textOfValue } from "../../values/json-members.js";
import { readCollections } from "./source-view.js";

const MOST_COLUMNS = 1600;
/** Documents tell their values apart by every byte. */
const EXACT_COLLATION = "Latin1_General_100_BIN2";

interface Survey {
  readonly properties: ReadonlyMap<string, ValueSurvey>;
  readonly documents: number;
  /** Every document has an id of its own. */
  readonly hasIds: boolean;
}

/**
 * The table that some documents make: a column for each top-level property. It has the type of the `existing` column
 * of its name, else the type that the source declares, else the narrowest that holds every value. It reads them all.
 * An upsert that has no other key gets that of the existing table, as `key`.
 */
export async function inferTable(
  source: DocumentSource,
  { table, entry }: ChosenTable,
  { existing, upserts }: { readonly existing: readonly ExistingColumn[] | undefined; readonly upserts: boolean },
  context: ConnectorContext,
): Promise<Pick<Table, "columns" | "indexes" | "estimatedRows"> & Pick<TablePlan, "key">> {
  const { properties, documents, hasIds } = await survey(source, table, context);
  const declared = table.documents?.length === 1 ? (table.documents[0].collection.fields ?? []) : [];
  const names = [...new Set([...declared.map(({ path }) => path[0]), ...properties.keys()])];
  if (names.length === 0 && existing === undefined)
    throw new RowferryError(
      "refused",
      `${table.name} has no document with a property, so no table can be made of it.`,
      {
        hint: "Leave it out with --table, or create its table first.",
      },
    );
  const renamed = Object.entries(entry.rename ?? {});
  // A plan may be written for any of the source's documents, and these may all lack a property that others have.
  for (const [from, to] of renamed) {
    if (matchName(from, names, (each) => each) !== undefined || !matchName(to, existing ?? [], ({ name }) => name))
      continue;
    names.push(from);
    const message = `No document of ${table.name} has the property ${from}, so ${to} gets no values.`;
    context.emit({
      type: "finding",
      finding: { severity: "warning", code: "unknown-property", table: table.name, message },
    });
  }
  const targetNames = names.map(
    (name) => renamed.find(([from]) => matchName(from, names, (each) => each) === name)?.[1] ?? name,
  );
  const filled = columnsFilled(targetNames, existing ?? []);
  const given = entry.key ?? (upserts && !hasIds ? fillingPrimaryKey(names, filled, existing ?? []) : undefined);
  const key = given === undefined && hasIds ? ["id"] : listed(given);
  const columns = names.map((name, index): Column => {
    const values = properties.get(name) ?? new ValueSurvey();
    const madeForJson = filled[index]?.mayHoldJson === true && values.isJson;
    const wanted =
      (madeForJson ? undefined : filled[index]?.type) ??
      declared.find(({ path }) => path.length === 1 && path[0] === name)?.type;
    const isKey = key.some((part) => matchName(part, names, (each) => each) === name);
    return { name, type: values.typeFor(wanted, isKey), nullable: !isKey, collation: EXACT_COLLATION };
  });
  const primaryKey: Index = {
    name: `${table.name}_pkey`,
    role: "primary-key",
    unique: true,
    clustered: true,
    columns: [{ name: "id", descending: false }],
    included: [],
  };
  const keyed = given === undefined && columns.some(({ nullable, type }) => !nullable && type.name !== "json");
  return {
    key: given,
    columns: columns.length > 0 ? columns : (existing ?? []),
    indexes: keyed ? [primaryKey] : [],
    estimatedRows: documents,
  };
}

/** The names whose values go into the primary key, if they fill all of it. */
function fillingPrimaryKey(
  names: readonly string[],
  filled: readonly (ExistingColumn | undefined)[],
  existing: readonly ExistingColumn[],
): string[] | undefined {
  const key = names.filter((_, index) => filled[index]?.inPrimaryKey);
  return key.length > 0 && key.length === existing.filter(({ inPrimaryKey }) => inPrimaryKey).length ? key : undefined;
}

/** The column of each name. Of `id` and `Id`, only one gets a column `id`: that of just this spelling, else the first. */
function columnsFilled(names: readonly string[], existing: readonly ExistingColumn[]): (ExistingColumn | undefined)[] {
  const matches = names.map((name) => matchName(name, existing, (column) => column.name));
  return matches.map((column, index) => {
    const exact = column === undefined ? -1 : names.indexOf(column.name);
    return index === (exact < 0 ? matches.indexOf(column) : exact) ? column : undefined;
  });
}

async function survey(source: DocumentSource, table: Table, context: ConnectorContext): Promise<Survey> {
  const properties = new Map<string, ValueSurvey>();
  const byBytes = new NameTable<ValueSurvey>();
  const cursor = new MemberCursor();
  const ids = new Buckets({ folder: context.scratchFolder });
  const counts = { documents: 0, ids: 0 };
  const meet = (name: string): ValueSurvey => {
    if (properties.size === MOST_COLUMNS)
      throw new RowferryError(
        "refused",
        `The documents of ${table.name} have more than ${formatCount(MOST_COLUMNS)} different properties, which no table holds.`,
        { hint: "Choose some with a query, or migrate to a target of documents." },
      );
    const values = new ValueSurvey();
    properties.set(name, values);
    byBytes.set(name, values);
    return values;
  };
  try {
    for await (const { documents } of readCollections(source, table)) {
      context.signal.throwIfAborted();
      const { bytes, offsets, count } = documents;
      for (let index = 0; index < count; index++, counts.documents++) {
        for (cursor.open(bytes, offsets[index], offsets[index + 1] - 1); cursor.next();) {
          const { valueStart, valueEnd } = cursor;
          const values = byBytes.get(bytes, cursor) ?? meet(cursor.name());
          values.add(bytes, valueStart, valueEnd);
          if (values !== properties.get("id") || isNull(bytes, valueStart) || isNested(bytes, valueStart)) continue;
          const id = Buffer.from(textOfValue(bytes, valueStart, valueEnd));
          ids.add(id, 0, id.length, id, 0, 0);
          counts.ids++;
        }
      }
      await ids.ready();
    }
    const hasIds = counts.ids === counts.documents && !(await hasRepeats(ids));
    return { properties, documents: counts.documents, hasIds };
  } finally {
    await ids.dispose();
  }
}

async function hasRepeats(buckets: Buckets): Promise<boolean> {
  for await (const page of buckets.read()) while (page.next()) if (!page.first) return true;
  return false;
}
