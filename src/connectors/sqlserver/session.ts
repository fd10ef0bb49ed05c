import type { RowBatch } from "../../model/batch.js";
import type { SqlType } from "../../model/schema.js";

/** T-SQL that gives at most one result set, unless it says `several`. */
export interface Statement {
  readonly text: string;
  /** The values of `@p0`, `@p1`... They travel as nvarchar, because drivers round every other type. */
  readonly parameters?: readonly string[];
  /** The type of each result column, where the select list came from `Server.selectList`. */
  readonly types?: readonly SqlType[];
  /** It goes through a whole table before it says anything, so the server may be silent for long. */
  readonly scans?: boolean;
  /** It is several SELECTs. Only for a driver that `givesSeveralResults`. */
  readonly several?: boolean;
  /** After the INSERT BULK in `text` has run: its rows, which are sent in its place. Only over TDS. */
  readonly bulk?: readonly Buffer[];
}

export interface ResultBatch extends RowBatch {
  readonly names: readonly string[];
  /** Which of several results it belongs to, counted from 0. */
  readonly result?: number;
  /** Over TDS: those of the text columns, as the server spells them. */
  readonly collations?: readonly (Buffer | undefined)[];
}

/** One signed-in connection, running one statement at a time. */
export interface Session {
  /** False once it is closed or lost, or was left in the middle of an answer. */
  readonly usable: boolean;
  /** Ends without an error only if the server has finished the statement without one. */
  run(statement: Statement): AsyncIterable<ResultBatch>;
  close(): void;
}

export interface Driver {
  readonly givesSeveralResults?: boolean;
  connect(signal: AbortSignal): Promise<Session>;
  /** What to select so that a value of this type arrives exactly. */
  exactly(expression: string, type: SqlType): string;
  /** A statement for a query that cannot be a derived table, and whose result has these types. */
  verbatim(query: string, types: readonly SqlType[]): Statement;
}

export const BATCH_BYTES = 256 * 1024;
