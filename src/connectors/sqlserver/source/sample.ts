import type { FanOut, Sample, SampleLimits } from "../../../model/evidence.js";
import { type ForeignKey, qualifiedName, type Table } from "../../../model/schema.js";
import type { Selection } from "../../../model/source.js";
import {
  isCheapToGroup,
  MOST_CHILDREN,
  PAGE_BYTES,
  SAMPLED_PARENTS,
  sampleOfFirst,
  sampleSize,
  type Taken,
  takeRows,
} from "../../relational/sampling.js";
import { isRefusal } from "../failures.js";
import { columnNamed } from "../key-range.js";
import { relationOf, runsVerbatim } from "../selection-sql.js";
import type { Server } from "../server.js";
import { quoteName, quoteTable } from "../sql.js";
import { filterCondition } from "../user-text.js";
import { readSelection } from "./read.js";

const sampleClause = (share: number): string =>
  `TABLESAMPLE SYSTEM (${Math.max(share * 100, 1e-6).toFixed(6)} PERCENT) REPEATABLE (1)`;

/** A small table whole, else random pages. Where the server cannot sample, as for a view, the first rows. */
export async function sampleSelection(server: Server, selection: Selection, limits: SampleLimits): Promise<Sample> {
  const { table, filter } = selection;
  const columns = selection.columns.map((name) => columnNamed(table, name));
  const { total, rowBytes, wanted, most, byPages } = sampleSize(table, limits);
  const select = (prefix: string, from: string, userText: boolean): Promise<Taken> => {
    const text = `${prefix}SELECT TOP (${most}) ${server.selectList("t", columns)} FROM ${from}`;
    const statement = { text, types: columns.map(({ type }) => type) };
    return takeRows(server.rows(statement, { subject: qualifiedName(table), userText, snapshot: true }), most, limits);
  };

  if (byPages) {
    const share = wanted / total;
    const pages = `${quoteTable(table)} ${sampleClause(share)}`;
    const where = filter === undefined ? "" : ` WHERE ${filterCondition(filter)}`;
    const from = `(SELECT ${selection.columns.map(quoteName).join(", ")} FROM ${pages}${where}) AS t`;
    const taken = await select("", from, filter !== undefined).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
    });
    if (taken !== undefined && (taken.count > 0 || filter !== undefined)) {
      return {
        method: taken.whole ? "blocks" : "first",
        batches: taken.batches,
        population: filter === undefined ? total : Math.round(taken.count / share),
        // Large values lie outside the pages that are sampled, so the rows as read may show that a page holds more.
        blockRows: Math.max(1, Math.round(PAGE_BYTES / Math.min(rowBytes, taken.bytes / taken.count || rowBytes))),
      };
    }
  }
  const relation = runsVerbatim(table) && filter === undefined ? undefined : relationOf(selection, "t");
  const first = await (relation === undefined
    ? takeRows(readSelection(server, selection), most, limits)
    : select(relation.prefix, relation.from, relation.userText));
  return sampleOfFirst(first, total);
}

/** A large table is counted for a few parents, and only where an index makes each count a seek. */
export async function countChildren(
  server: Server,
  child: Table,
  key: ForeignKey,
  parent: Table,
): Promise<FanOut | undefined> {
  const own = key.columns.map((name) => `c.${quoteName(name)}`);
  const small = isCheapToGroup(child);
  const seeks = child.indexes.some(
    ({ columns, filter, disabled }) => !disabled && filter === undefined && key.columns.includes(columns[0]?.name),
  );
  if (!small && !seeks) return undefined;

  const parents = parent.estimatedRows ?? 0;
  const sampled = parents > 2 * SAMPLED_PARENTS;
  const pages = sampled ? ` ${sampleClause(SAMPLED_PARENTS / parents)}` : "";
  const matches = own.map((column, at) => `${column} = p.${quoteName(key.parentColumns[at])}`).join(" AND ");
  const children = `SELECT TOP (${MOST_CHILDREN}) 1 AS one FROM ${quoteTable(child)} AS c WHERE ${matches}`;
  const text = small
    ? `SELECT COUNT(*) AS children FROM ${quoteTable(child)} AS c WHERE ${own[0]} IS NOT NULL GROUP BY ${own.join(", ")}`
    : `SELECT TOP (${2 * SAMPLED_PARENTS}) (SELECT COUNT(*) FROM (${children}) AS k) AS children FROM ${quoteTable(parent)} AS p${pages}`;
  const records = await server.recordsIfAllowed<{ children: number }>(
    { text },
    { subject: qualifiedName(child), snapshot: true },
  );
  const counts = records?.map(({ children }) => children).filter((count) => count > 0);
  return counts && { counts, complete: small || !sampled };
}
