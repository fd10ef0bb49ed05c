import { ExpressionError } from "../../expressions/syntax.js";
import type { RowBatch } from "../../model/batch.js";
import type { Slice } from "../../model/connector.js";
import { RowferryError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import { type Column, qualifiedName, type Table, type UnreadableColumn } from "../../model/schema.js";
import type { Selection } from "../../model/source.js";
import { cellJson } from "../../values/json.js";
import { type Archive, damaged, type Entry } from "./archive.js";
import type { Formula, ModelTable } from "./model.js";
import { type Parts, partsOfSlice, sliceParts, totalBytes } from "./parts.js";
import { Projection, RowFailure } from "./projection.js";
import { FramingError, RowScanner } from "./row-scanner.js";

const SAMPLE_BYTES = 192 * 1024;
const USE_SERVER = "Migrate this table from a live server, or leave it out with --table.";
const EXPORT_AGAIN = "Export the database again, or leave this table out with --table.";
const CHANGE_FILTER = "Change the filter, or migrate this table from a live server.";
const EXCLUDE_COLUMN = 'Leave the column out with "exclude" in the plan, or migrate this table from a live server.';

/** One table of a bacpac: what it looks like, and its rows. */
export class TableReader {
  readonly #archive: Archive;
  readonly #model: ModelTable;
  readonly #name: string;
  readonly #parts: readonly Entry[];
  readonly #loss: RowferryError | undefined;
  readonly #signal: AbortSignal;
  #rowsPerByte: Promise<number> | undefined;

  constructor(archive: Archive, model: ModelTable, parts: Parts, signal: AbortSignal) {
    this.#archive = archive;
    this.#model = model;
    this.#name = qualifiedName(model);
    this.#parts = parts.present;
    if (parts.listed > parts.present.length)
      this.#loss = damaged(
        archive.path,
        `it has ${parts.present.length} of the ${parts.listed} data parts that it lists for ${this.#name}`,
      );
    this.#signal = signal;
  }

  get hasData(): boolean {
    return totalBytes(this.#parts) > 0;
  }

  async describe(): Promise<Table> {
    const { schema, name, stored, formulas, columnOrder, indexes, foreignKeys, checks, comment } = this.#model;
    const readable = new Map(stored.map((column) => [column.name, column]));
    const unreadable: UnreadableColumn[] = [];
    for (const formula of formulas) {
      const column = await this.#computed(formula);
      if ("reason" in column) unreadable.push(column);
      else readable.set(column.name, column);
    }
    const columns = formulas.length === 0 ? stored : columnOrder.flatMap((column) => readable.get(column) ?? []);
    const estimatedBytes = totalBytes(this.#parts);
    const estimatedRows = Math.round(estimatedBytes * (await this.#density()));
    const described = { schema, name, columns, unreadable, indexes, foreignKeys, checks, comment };
    return { kind: "table", ...described, estimatedRows, estimatedBytes };
  }

  async check({ columns, filter }: Selection): Promise<Finding[]> {
    const table = this.#name;
    const findings: Finding[] = [];
    const block = (code: string, message: string, remedy: string): void => {
      findings.push({ severity: "blocking", code, table, message, remedy });
    };
    if (this.#loss !== undefined) block("missing-data", this.#loss.message, EXPORT_AGAIN);
    if (this.#layoutFault !== undefined) block("unknown-layout", this.#layoutFault, USE_SERVER);
    const columnFault = await this.#fault(() => new Projection(this.#model, columns), false);
    if (columnFault !== undefined) block("unreadable-column", `Cannot read ${table}: ${columnFault}.`, EXCLUDE_COLUMN);
    const filterFault = filter && (await this.#fault(() => new Projection(this.#model, [], filter), true));
    if (filterFault)
      block("filter", `The filter of ${table} cannot be evaluated on a bacpac: ${filterFault}.`, CHANGE_FILTER);
    const masked = this.#model.masked.filter((name) => columns.includes(name));
    if (masked.length > 0) {
      findings.push({
        severity: "warning",
        code: "masked-columns",
        table,
        message: `${table} has masked columns (${masked.join(", ")}). The bacpac holds what its exporter was shown.`,
        remedy: "Make sure that it was exported by a login with the UNMASK permission.",
      });
    }
    return findings;
  }

  async split(rowsPerSlice: number): Promise<Slice[]> {
    return sliceParts(this.#parts, await this.#density(), rowsPerSlice);
  }

  async *read({ columns, filter }: Selection, slice: Slice | undefined): AsyncGenerator<RowBatch> {
    if (this.#loss !== undefined) throw this.#loss;
    if (this.#layoutFault !== undefined) throw new RowferryError("refused", this.#layoutFault, { hint: USE_SERVER });
    try {
      yield* this.#project(new Projection(this.#model, columns, filter), partsOfSlice(this.#parts, slice));
    } catch (cause) {
      if (!(cause instanceof ExpressionError)) throw cause;
      const column = cause.cause instanceof RowFailure ? cause.cause.column : undefined;
      const what = column ?? (filter === undefined ? "the columns" : "the filter");
      const hint = column === undefined && filter !== undefined ? CHANGE_FILTER : EXCLUDE_COLUMN;
      throw new RowferryError("source", `Cannot evaluate ${what} of ${this.#name}: ${cause.message}.`, { hint, cause });
    }
  }

  get #layoutFault(): string | undefined {
    if (this.#model.unknown.length === 0 || !this.hasData) return undefined;
    const columns = this.#model.unknown.map(({ name, what }) => `${name} (${what})`).join(", ");
    return `${this.#name} cannot be read, because it is not known how a bacpac stores ${columns}.`;
  }

  async #computed({ name, expression }: Formula): Promise<Column | UnreadableColumn> {
    const project = (): Projection => new Projection(this.#model, [name]);
    const fault = await this.#fault(project, true);
    if (fault === undefined) return project().columns[0];
    return { name, expression, reason: `a bacpac stores only its formula, and ${fault}` };
  }

  /** Why a projection cannot be had. With `trial`, one that ordinary values can defeat is tried on every row. */
  async #fault(project: () => Projection, trial: boolean): Promise<string | undefined> {
    try {
      const projection = project();
      if (!trial || !projection.fallible || this.#layoutFault !== undefined) return undefined;
      const batches = this.#project(projection, this.#parts);
      while (!(await batches.next()).done);
    } catch (error) {
      if (error instanceof ExpressionError) return error.message;
      if (!isDamage(error)) throw error;
    }
    return undefined;
  }

  async *#project(projection: Projection, parts: readonly Entry[]): AsyncGenerator<RowBatch> {
    const key = projection.evaluates ? this.#storedKey().map((name) => [name, projection.alsoScan(name)] as const) : [];
    try {
      for await (const scanned of this.#scan(projection.inputs, parts)) {
        const batch = projection.apply(scanned);
        if (batch.count > 0) yield batch;
      }
    } catch (cause) {
      if (!(cause instanceof RowFailure)) throw cause;
      const values = key.map(([name, position]) => `${name} ${cellJson(cause.batch, cause.row, position)}`);
      const row = key.length === 0 ? "one row" : `the row with ${values.join(", ")}`;
      throw new ExpressionError(`for ${row} ${cause.message}`, { cause });
    }
  }

  /** The columns by which a message names a row. */
  #storedKey(): string[] {
    const { indexes, stored } = this.#model;
    const key = indexes.find((index) => index.role === "primary-key")?.columns.map(({ name }) => name) ?? [];
    return key.filter((name) => stored.some((column) => column.name === name));
  }

  async *#scan(columns: readonly string[], parts: readonly Entry[]): AsyncGenerator<RowBatch> {
    const scanner = new RowScanner(this.#model.stored, columns);
    for (const part of parts) {
      try {
        for await (const batch of scanner.batches(this.#archive.read(part), part.uncompressedSize)) {
          this.#signal.throwIfAborted();
          yield batch;
        }
      } catch (cause) {
        if (this.#signal.aborted) throw new RowferryError("cancelled", "The read was stopped.", { cause });
        if (!(cause instanceof FramingError)) throw cause;
        const where = `${part.fileName} in ${this.#archive.path}`;
        throw new RowferryError("source", `Cannot read ${this.#name} from ${where}: ${cause.message}.`, {
          hint: "The file may be damaged: export it again. If that does not help, migrate this table from a live server.",
          cause,
        });
      }
    }
  }

  #density(): Promise<number> {
    return (this.#rowsPerByte ??= this.#sample());
  }

  /** Rows per byte at the start of the table, which is exact for a small table. */
  async #sample(): Promise<number> {
    let rows = 0;
    let bytes = 0;
    try {
      for await (const batch of this.#scan([], this.#layoutFault === undefined ? this.#parts : [])) {
        rows += batch.count;
        bytes += batch.bytes.length;
        if (bytes >= SAMPLE_BYTES) break;
      }
    } catch (error) {
      if (!isDamage(error)) throw error;
    }
    return bytes === 0 ? 1 / (16 * this.#model.stored.length + 1) : rows / bytes;
  }
}

/** Damage is reported when its table is read. It must not keep the other tables from being migrated. */
function isDamage(error: unknown): boolean {
  return error instanceof RowferryError && error.code === "source";
}
