import type { RowBatch } from "../../../model/batch.js";
import type { Slice } from "../../../model/connector.js";
import type { Plan } from "../../../model/plan.js";
import type { Catalog } from "../../../model/schema.js";
import type { Sharing } from "../../../model/sharing.js";
import type {
  ExistingColumn,
  Finalised,
  KeyValues,
  Placement,
  TableRequest,
  TableTarget,
} from "../../../model/table-target.js";
import type { ChunkOptions, ChunkWriter, Destination, FinishOptions, Inspection } from "../../../model/target.js";
import { existingNamed } from "../../relational/match-tables.js";
import { BOOKKEEPING_SCHEMA as OURS } from "../catalog-queries.js";
import { isRefusal } from "../failures.js";
import type { Server } from "../server.js";
import { describeWire } from "./bulk-format.js";
import { type Inlet, openChunk } from "./chunk-writer.js";
import { Connection, execute, executeScan, inTransaction } from "./connection.js";
import { createSchemas, createTable, finishingSteps } from "./definitions.js";
import { readExisting } from "./existing.js";
import { finalise } from "./finalise.js";
import { preflight } from "./findings.js";
import { handleForeignKeys, setAside } from "./foreign-keys.js";
import { type Layout, type Mapping, mapTables } from "./layout.js";
import { ensureBookkeeping, hasRows, SqlServerLedger } from "./ledger.js";
import { incomingTable, insertAbsent } from "./merge.js";
import { namingOf } from "./names.js";
import { inSlice, readRows, removeRows, splitTable, withKeys } from "./read-back.js";

export class SqlServerTarget implements TableTarget {
  readonly takes = "rows";
  readonly identity: string;
  readonly sharing: Sharing;
  readonly ledger: SqlServerLedger;
  readonly #server: Server;
  readonly #inlets = new Map<Layout, Inlet>();
  /** Set by `place`, and again after each change to the tables. */
  #mapping!: Mapping;

  constructor(server: Server, identity: string, sharing: Sharing) {
    this.identity = identity;
    this.sharing = sharing;
    this.ledger = new SqlServerLedger(server, () => this.#mapping);
    this.#server = server;
  }

  async place(requests: readonly TableRequest[], catalog: Catalog, plan: Plan): Promise<Placement[]> {
    const mapping = (this.#mapping = mapTables(requests, catalog, plan, await readExisting(this.#server)));
    const { after } = handleForeignKeys(mapping);
    return mapping.layouts.map((layout) => {
      const parents = after.get(layout) ?? [];
      const limits = layout.columns.map((column) => column.limits ?? {});
      return { name: layout.shown, limits, after: parents.map(({ shown }) => shown) };
    });
  }

  /** Also with `replace`, which empties a table and keeps its columns. */
  async columnsOf(name: string): Promise<readonly ExistingColumn[] | undefined> {
    const table = existingNamed(name, (await readExisting(this.#server)).tables, namingOf(undefined));
    const key = table?.indexes.find(({ role }) => role === "primary-key")?.columns ?? [];
    return table?.columns.map((column) => ({
      ...column,
      inPrimaryKey: key.some((part) => part.name === column.name),
      mayHoldJson: table.record !== undefined && column.type.name === "nvarchar" && column.type.length === "max",
    }));
  }

  async inspect(): Promise<Inspection> {
    const mapping = this.#mapping;
    const [occupied, absent] = [new Set<string>(), new Set<string>()];
    for (const layout of mapping.layouts) {
      if (layout.existing === undefined) absent.add(layout.shown);
      else if (layout.existing.rights.includes("SELECT") && (await hasRows(this.#server, layout)))
        occupied.add(layout.shown);
    }
    return { occupied, absent, findings: preflight(mapping, handleForeignKeys(mapping), this.#server.facts.user) };
  }

  script(): string {
    const mapping = this.#mapping;
    const note = (text: string): string => `-- ${text.replace(/\s/g, " ")}`;
    const batch = (sql: string): string => `${sql};\nGO`;
    const fate = mapping.plan.write === "replace" ? "is emptied first" : "exists";
    return [
      ...handleForeignKeys(mapping).setAside.map((key) =>
        note(`${key.name} of ${key.childName} is turned off for the load.`),
      ),
      ...createSchemas(mapping).map(batch),
      ...mapping.layouts.map((layout) =>
        layout.existing
          ? note(`${layout.source} goes into ${layout.shown}, which ${fate}.`)
          : batch(createTable(layout)),
      ),
      "\n-- The rows are loaded here.\n",
      ...finishingSteps(mapping).map(({ sql, what, layout }) =>
        typeof sql === "string" ? batch(sql) : note(`In ${layout.shown}, ${what} is left out: ${sql.obstacle}.`),
      ),
    ].join("\n");
  }

  async prepare(_: readonly Destination[], { replace }: { readonly replace: boolean }): Promise<void> {
    const server = this.#server;
    await setAside(server, handleForeignKeys(this.#mapping).setAside);
    for (const statement of createSchemas(this.#mapping)) await execute(server, this.identity, statement);
    for (const layout of this.#mapping.layouts) {
      const { quoted, shown, source, existing } = layout;
      if (existing === undefined) {
        await inTransaction(server, shown, async (connection) => {
          await connection.run(createTable(layout));
          // A dropped table's number may be given to another.
          const note = `DELETE FROM ${OURS}.made WHERE id = OBJECT_ID(@p0); INSERT INTO ${OURS}.made VALUES (OBJECT_ID(@p0), @p1, 0)`;
          await connection.run(note, quoted, source);
        });
      } else if (replace) {
        // The server truncates no table that a foreign key, a view or change capture depends on.
        await execute(server, shown, `TRUNCATE TABLE ${quoted}`).catch((error: unknown) =>
          isRefusal(error) ? executeScan(server, shown, `DELETE FROM ${quoted}`) : Promise.reject(error),
        );
      }
    }
    await this.#placeAgain();
  }

  async prepareForRepair(): Promise<void> {
    await ensureBookkeeping(this.#server);
    await this.prepare([], { replace: false });
  }

  countQuery(destination: Destination): string {
    return `SELECT COUNT_BIG(*) AS [rows] FROM ${this.#layoutOf(destination).quoted}`;
  }

  async openChunk(
    destination: Destination,
    options: ChunkOptions | Pick<ChunkOptions, "kind">,
  ): Promise<ChunkWriter<RowBatch>> {
    const layout = this.#layoutOf(destination);
    if (!this.#inlets.has(layout)) {
      const wire = await describeWire(this.#server, layout);
      this.#inlets.set(layout, this.#inlets.get(layout) ?? { layout, wire, fatalRows: new Map() });
    }
    return openChunk(this.#server, this.#inlets.get(layout) as Inlet, options);
  }

  async finish(destination: Destination, { kind, chunks }: FinishOptions): Promise<ReadonlyMap<number, number>> {
    const layout = this.#layoutOf(destination);
    if (layout.key !== undefined || kind === "create" || chunks.length === 0) return new Map();
    const connection = await Connection.take(this.#server, layout.shown);
    try {
      const [{ id }] = await connection.run<{ id: number | null }>(
        "SELECT OBJECT_ID(@p0) AS id",
        incomingTable(layout),
      );
      if (id === null) return new Map();
      const [{ skipped }] = await connection.scan<{ skipped: number }>(insertAbsent(layout));
      return new Map(kind === "insert" ? [[chunks[0][0], skipped]] : []);
    } finally {
      connection.discard();
    }
  }

  async finalise(): Promise<Finalised> {
    await this.#placeAgain();
    return finalise(this.#server, this.#mapping);
  }

  async count(destination: Destination): Promise<number> {
    if (this.#layoutOf(destination).existing === undefined) return 0;
    const text = this.countQuery(destination);
    return (await this.#server.records<{ rows: number }>({ text, scans: true }, { subject: destination.name }))[0].rows;
  }

  split(destination: Destination): Promise<Slice[]> {
    return splitTable(this.#server, this.#layoutOf(destination));
  }

  async *read(
    destination: Destination,
    part: Slice | { readonly keys: readonly KeyValues[] },
  ): AsyncIterable<RowBatch> {
    const layout = this.#layoutOf(destination);
    if (layout.existing === undefined) return;
    for (const condition of "keys" in part ? withKeys(layout, part.keys) : [inSlice(layout.existing, part)])
      yield* readRows(this.#server, layout, condition);
  }

  remove(destination: Destination, keys: readonly KeyValues[]): Promise<void> {
    return removeRows(this.#server, this.#layoutOf(destination), keys);
  }

  async close(): Promise<void> {
    this.#server.close();
  }

  async #placeAgain(): Promise<void> {
    const { layouts, catalog, plan } = this.#mapping;
    this.#inlets.clear();
    await this.place(
      layouts.map(({ request }) => request),
      catalog,
      plan,
    );
  }

  #layoutOf(destination: Destination): Layout {
    const { layouts } = this.#mapping;
    // A table that was just made has the server's spelling, as of a schema that was there in another case.
    return (layouts.find(({ shown }) => shown === destination.name) ??
      layouts.find(({ shown }) => shown.toLowerCase() === destination.name.toLowerCase())) as Layout;
  }
}
