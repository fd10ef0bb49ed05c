import type { RowBatch } from "../../../model/batch.js";
import type { Changes, ChangeSpan, Tracker } from "../../../model/changes.js";
import { inPortions } from "../../../model/lists.js";
import { qualifiedName, type Table } from "../../../model/schema.js";
import { columnNamed } from "../key-range.js";
import type { Server } from "../server.js";
import { Parameters } from "../sql.js";

/** One way of seeing changes. It is given only its own trackers, and never none. */
export interface Method extends Pick<Changes, "heads" | "read" | "lost" | "barrier"> {
  /** Trackers for those of the tables that it can follow. */
  survey: Changes["survey"];
  /** What `read` selects from, where finding it empty costs no scan. */
  changesIn?(span: ChangeSpan, parameters: Parameters): string;
}

/** Longer than any interval at which capture runs by default. */
export const STALLED_AFTER_SECONDS = 60;

const TABLES_PER_PROBE = 100;

export function isTable({ schema, name }: Table, schemaName: string, tableName: string): boolean {
  return schema === schemaName && name === tableName;
}

/** Reads columns of the tracker's table from `from`, in which they go by the alias `c`. */
export function selectChanged(
  server: Server,
  { table }: Tracker,
  names: readonly string[],
  from: string,
  parameters: readonly string[],
): AsyncIterable<RowBatch> {
  const columns = names.map((name) => columnNamed(table, name));
  return server.rows(
    {
      text: `SELECT ${server.selectList("c", columns)} FROM ${from}`,
      parameters,
      types: columns.map(({ type }) => type),
    },
    { subject: `the changes of ${qualifiedName(table)}`, snapshot: true },
  );
}

/** Which spans have changes. After a refusal all may, and their own reads show whose it was. */
export async function probeChanges(server: Server, method: Method, spans: readonly ChangeSpan[]): Promise<boolean[]> {
  const found: boolean[] = [];
  for (const some of inPortions(spans, TABLES_PER_PROBE)) {
    const parameters = new Parameters();
    const froms = some.flatMap((span) => method.changesIn?.(span, parameters) ?? []);
    const list = froms.map((from, at) => `CASE WHEN EXISTS (SELECT 1 FROM ${from}) THEN 1 ELSE 0 END AS c${at}`);
    const statement = { text: `SELECT ${list.join(", ")}`, parameters: parameters.values };
    const [row] =
      list.length === 0
        ? []
        : ((await server.recordsIfAllowed<Record<string, number>>(statement, {
            subject: "which tables have changed",
            snapshot: true,
          })) ?? []);
    found.push(...some.map((_, at) => row?.[`c${at}`] !== 0));
  }
  return found;
}

/** Binary positions travel and are saved as `0x` and hex digits of a fixed number, which order as their bytes do. */
export function toHex(expression: string): string {
  return `CONVERT(varchar(22), ${expression}, 1)`;
}

export function fromHex(parameter: string, bytes: number): string {
  return `CONVERT(binary(${bytes}), ${parameter}, 1)`;
}

export function stepped(position: string, by: bigint): string {
  return `0x${(BigInt(position) + by)
    .toString(16)
    .toUpperCase()
    .padStart(position.length - 2, "0")}`;
}
