import type { SourceEvidence } from "../../../model/evidence.js";
import { qualifiedName } from "../../../model/schema.js";
import {
  isCheapToGroup,
  MOST_CHILDREN,
  PAGE_BYTES,
  SAMPLED_PARENTS,
  sampleOfFirst,
  sampleSize,
  takeRows,
} from "../../relational/sampling.js";
import { equalities, readSelection } from "./read.js";
import { isRefusal, type Reader } from "./reader.js";
import { listOf, relationOf } from "./relation.js";

const sampleClause = (share: number): string => `TABLESAMPLE SYSTEM (${share * 100}) REPEATABLE (1)`;

export function evidenceOf(reader: Reader): SourceEvidence {
  return {
    async sample(selection, limits) {
      const { total, rowBytes, wanted, most, byPages } = sampleSize(selection.table, limits);
      const take = (clause?: string): ReturnType<typeof takeRows> =>
        takeRows(readSelection(reader, { ...selection, key: undefined }, undefined, clause), most, limits);
      const pages = byPages ? await take(sampleClause(wanted / total)) : undefined;
      if (pages !== undefined && pages.count > 0) {
        return {
          method: pages.whole ? "blocks" : "first",
          batches: pages.batches,
          population: selection.filter === undefined ? total : Math.round((pages.count * total) / wanted),
          blockRows: Math.max(1, Math.round(PAGE_BYTES / rowBytes)),
        };
      }
      return sampleOfFirst(await take(), total);
    },

    /** A large table is counted for a few parents, and only where an index makes each count a seek. */
    async fanOut(child, { columns: inner, parentColumns: outer }, parent) {
      const small = isCheapToGroup(child);
      if (!small && !child.indexes.some(({ columns }) => inner.includes(columns[0]?.name))) return undefined;
      const share = small ? 1 : Math.min(1, SAMPLED_PARENTS / (parent.estimatedRows ?? 1));
      const selection = { table: child, columns: inner };
      const children = await relationOf(reader, selection);
      const parents = await relationOf(reader, { table: parent, columns: outer }, { sample: sampleClause(share) });
      const matches = equalities("p", { selection, outer, inner }, "c");
      const select = small
        ? `SELECT count(*)::int FROM ${children} c WHERE num_nulls(${listOf("c", inner)}) = 0 GROUP BY ${listOf("c", inner)}`
        : `SELECT (SELECT count(*)::int FROM (SELECT FROM ${children} c WHERE ${matches} LIMIT ${MOST_CHILDREN}) k) AS count
           FROM ${parents} p LIMIT ${2 * SAMPLED_PARENTS}`;
      try {
        const rows = await reader.query<{ count: number }>(qualifiedName(child), select);
        return { counts: rows.map(({ count }) => count).filter((count) => count > 0), complete: share === 1 };
      } catch (error) {
        if (isRefusal(error)) return undefined;
        throw error;
      }
    },
  };
}
