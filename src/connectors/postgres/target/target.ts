import type { RowBatch } from "../../../model/batch.js";
import type { Slice } from "../../../model/connector.js";
import type { Emit, Finding } from "../../../model/events.js";
import type { Enforcement } from "../../../model/going-live.js";
import type { Plan } from "../../../model/plan.js";
import type { Catalog } from "../../../model/schema.js";
import type { Sharing } from "../../../model/sharing.js";
import type {
  ExistingColumn,
  Finalised,
  KeyValues,
  Placement,
  TableChanges,
  TableRequest,
  TableTarget,
} from "../../../model/table-target.js";
import type { ChunkOptions, ChunkWriter, Destination, FinishOptions, Inspection } from "../../../model/target.js";
import { gathered } from "../../gathered.js";
import { existingNamed } from "../../relational/match-tables.js";
import { nearestType, parseType } from "../column-types.js";
import { type Database, inGroups } from "../database.js";
import { inSlice } from "../page-range.js";
import { caselessKeyStatements } from "./caseless-keys.js";
import { addNewColumns, enforceOnlyKeys, openBatch, savedPositions } from "./changes.js";
import { openChunk } from "./chunk-writer.js";
import { createSchemasAndSequences, createTable } from "./create-statements.js";
import { enforcementOf } from "./enforcement.js";
import { readExisting } from "./existing.js";
import { Finaliser } from "./finalise.js";
import { preflight } from "./findings.js";
import { planFinishing, type Step, validation } from "./finish-statements.js";
import { handleForeignKeys } from "./foreign-keys.js";
import { type Layout, type Mapping, mapTables } from "./layout.js";
import { ensureBookkeeping, PostgresLedger, withRows } from "./ledger.js";
import { namingOf } from "./match-tables.js";
import { incomingTable, insertAbsent } from "./merge.js";
import { isSmall } from "./packs.js";
import { emptyTables, makeTables, setAside } from "./prepare.js";
import { hasKeyIn, readRows, splitTable } from "./read-back.js";
import { isWrittenSince, markWrites } from "./write-marks.js";

const PHASES: readonly Step["phase"][] = ["key", "index", "column", "check", "foreign key"];

export class PostgresTarget implements TableTarget {
  readonly takes = "rows";
  readonly identity: string;
  /** The connections set the limit. */
  readonly destinationsAtOnce = 150;
  readonly ledger: PostgresLedger;
  readonly changes: TableChanges = {
    saved: (passId) => savedPositions(this.#database, passId),
    openBatch: (destination, passId) => openBatch(this.#database, this.#layoutOf(destination), passId),
    markWrites: gathered((destinations: readonly Destination[]) =>
      markWrites(
        this.#database,
        destinations.map((destination) => this.#layoutOf(destination)),
      ),
    ),
    isWrittenSince: (destination, mark) => isWrittenSince(this.#database, this.#layoutOf(destination), mark),
    begin: async (destinations) => {
      const layouts = destinations.map((destination) => this.#layoutOf(destination));
      if (await addNewColumns(this.#database, layouts)) return true;
      await enforceOnlyKeys(this.#database, this.#mapping);
      await this.#placeAgain();
      return false;
    },
  };
  readonly enforcement: Enforcement;
  readonly sharing: Sharing;
  readonly #database: Database;
  readonly #emit: Emit;
  readonly #countWithOthers = gathered((queries: readonly string[]) => this.#count(queries));
  /** Set by `place`, and again once `prepare` has made tables. */
  #mapping!: Mapping;

  constructor(database: Database, emit: Emit) {
    this.identity = database.identity;
    this.ledger = new PostgresLedger(database, () => this.#mapping);
    this.enforcement = enforcementOf(database, () => this.#mapping);
    this.sharing = { connections: database.connections, keepTo: ({ connections }) => database.resize(connections) };
    this.#database = database;
    this.#emit = emit;
  }

  async place(requests: readonly TableRequest[], catalog: Catalog, plan: Plan): Promise<Placement[]> {
    this.#mapping = mapTables(requests, catalog, plan, await readExisting(this.#database));
    const { after } = handleForeignKeys(this.#mapping);
    return this.#mapping.layouts.map((layout) => ({
      name: layout.shown,
      limits: layout.columns.map(({ limits }) => limits ?? {}),
      after: after.get(layout)?.map(({ shown }) => shown) ?? [],
    }));
  }

  async columnsOf(name: string, { replace }: { readonly replace: boolean }): Promise<ExistingColumn[] | undefined> {
    const existing = await readExisting(this.#database);
    const table = existingNamed(name, existing.tables, namingOf(undefined));
    if (table === undefined || (replace && table.made !== undefined)) return undefined;
    return table.columns.map(({ name, type, isEnum, inPrimaryKey }) => ({
      name,
      inPrimaryKey,
      type: nearestType(parseType(type, isEnum)),
      nullable: true,
    }));
  }

  async inspect(): Promise<Inspection> {
    const { layouts } = this.#mapping;
    const readable = layouts.filter(({ existing }) => existing?.privileges.includes("SELECT"));
    const occupied = new Set((await withRows(this.#database, readable)).map(({ shown }) => shown));
    const absent = new Set(layouts.filter(({ action }) => action !== "keep").map(({ shown }) => shown));
    return { occupied, absent, findings: this.#findings() };
  }

  script(): string {
    const mapping = this.#mapping;
    const { steps } = planFinishing(mapping);
    const statements = (all: readonly string[]): string[] => all.map((statement) => `${statement};`);
    const comment = (text: string): string => text.trim().replace(/^/gm, "-- ");
    const tables = mapping.layouts.flatMap((layout) => {
      if (layout.action === "keep") return comment(`${layout.source} goes into ${layout.shown}, which exists.`);
      return statements([...(layout.existing ? [`DROP TABLE ${layout.quoted}`] : []), ...createTable(layout, mapping)]);
    });
    return [
      ...handleForeignKeys(mapping).setAside.map(({ name, childName }) =>
        comment(`The foreign key ${name} of ${childName} is set aside for the load.`),
      ),
      ...statements(createSchemasAndSequences(mapping)),
      ...tables,
      ...statements(mapping.plan.write === "replace" ? emptyTables(mapping) : []),
      "\n-- The rows are loaded here. Afterwards the sequences are set, and the tables analysed.\n",
      ...statements(caselessKeyStatements(mapping)),
      ...statements(PHASES.flatMap((phase) => steps.filter((step) => step.phase === phase).map(({ sql }) => sql))),
      ...statements(steps.flatMap(({ validate }) => (validate ? [validation(validate)] : []))),
      ...this.#findings().flatMap(({ definitions = [] }) =>
        definitions.map(({ name, sql }) => `\n${comment(`Not translated: ${name}\n${sql.trim()}`)}`),
      ),
    ].join("\n");
  }

  async prepare(_: readonly Destination[], { replace }: { readonly replace: boolean }): Promise<void> {
    await this.#makeTables(replace);
    // A table that an interrupted load left bare needs its key before rows can be merged into it.
    if ((this.#mapping.plan.write ?? "replace") !== "replace") await this.#addKeys((await this.inspect()).occupied);
  }

  async prepareForRepair(): Promise<void> {
    await this.#database.repeatable(ensureBookkeeping);
    await this.#makeTables(false);
    await this.#addKeys(new Set(this.#mapping.layouts.map(({ shown }) => shown)));
  }

  countQuery(destination: Destination): string {
    return `SELECT count(*) FROM ${this.#layoutOf(destination).quoted}`;
  }

  openChunk(
    destination: Destination,
    options: ChunkOptions | Pick<ChunkOptions, "kind">,
  ): Promise<ChunkWriter<RowBatch>> {
    const layout = this.#layoutOf(destination);
    const foreseen = "passId" in options ? this.ledger.foresee(layout, options) : undefined;
    return openChunk(this.#database, layout, options, foreseen);
  }

  async finish(destination: Destination, { kind, chunks }: FinishOptions): Promise<ReadonlyMap<number, number>> {
    const layout = this.#layoutOf(destination);
    if (layout.key !== undefined || kind === "create" || chunks.length === 0) return new Map();
    const skipped = await this.#database.transaction(async (transaction) => {
      if ((await transaction.query("SELECT WHERE to_regclass($1) IS NOT NULL", [incomingTable(layout)])).length === 0)
        return 0;
      const [{ count }] = await transaction.query<{ count: string }>(`SELECT count(*) FROM ${incomingTable(layout)}`);
      await transaction.query("SET LOCAL extra_float_digits = 3");
      return Number(count) - (await transaction.change(insertAbsent(layout)));
    });
    return new Map(kind === "insert" ? [[chunks[0][0], skipped]] : []);
  }

  finalise(): Promise<Finalised> {
    const { steps } = planFinishing(this.#mapping);
    if (steps.length > 0)
      this.#emit({ type: "notice", level: "info", message: "Building keys, indexes and constraints." });
    return new Finaliser(this.#database, this.#mapping).finalise(steps);
  }

  async count(destination: Destination): Promise<number> {
    if (this.#layoutOf(destination).existing === undefined) return 0;
    const query = this.countQuery(destination);
    return isSmall(this.#layoutOf(destination)) ? this.#countWithOthers(query) : (await this.#count([query]))[0];
  }

  async split(destination: Destination): Promise<Slice[]> {
    const layout = this.#layoutOf(destination);
    return layout.existing === undefined ? [] : splitTable(this.#database, layout, this.#mapping.existing.version);
  }

  async *read(
    destination: Destination,
    part: Slice | { readonly keys: readonly KeyValues[] },
  ): AsyncIterable<RowBatch> {
    const layout = this.#layoutOf(destination);
    if (layout.existing === undefined) return;
    yield* readRows(
      this.#database,
      layout,
      "keys" in part ? hasKeyIn(layout, part.keys) : inSlice(part),
      this.#mapping.existing.postgis,
    );
  }

  async remove(destination: Destination, keys: readonly KeyValues[]): Promise<void> {
    const layout = this.#layoutOf(destination);
    await this.#database.query(`DELETE FROM ${layout.quoted} WHERE ${hasKeyIn(layout, keys)}`);
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  async #count(queries: readonly string[]): Promise<number[]> {
    const groups = inGroups(queries).map((group) => this.#database.askAll<{ count: string }[][]>(group));
    return (await Promise.all(groups)).flat().map(([{ count }]) => Number(count));
  }

  async #makeTables(replace: boolean): Promise<void> {
    await setAside(this.#database, handleForeignKeys(this.#mapping).setAside);
    await makeTables(this.#database, this.#mapping, replace);
    await this.#placeAgain();
  }

  async #placeAgain(): Promise<void> {
    const { layouts, catalog, plan } = this.#mapping;
    await this.place(
      layouts.map(({ request }) => request),
      catalog,
      plan,
    );
  }

  async #addKeys(tables: ReadonlySet<string>): Promise<void> {
    const sources = new Set(this.#mapping.layouts.filter(({ shown }) => tables.has(shown)).map(({ source }) => source));
    const keys = planFinishing(this.#mapping).steps.filter(
      ({ validate, vital, table }) => !validate && vital && sources.has(table),
    );
    await new Finaliser(this.#database, this.#mapping).addAll(keys);
  }

  #findings(): Finding[] {
    return preflight(this.#mapping, planFinishing(this.#mapping).omissions, handleForeignKeys(this.#mapping));
  }

  #layoutOf({ name }: Destination): Layout {
    return this.#mapping.layouts.find(({ shown }) => shown === name) as Layout;
  }
}
