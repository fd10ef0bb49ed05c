import type { ChangeSpan, Tracker } from "../../../model/changes.js";
import { inPortions } from "../../../model/lists.js";
import type { Column, Table, TableName } from "../../../model/schema.js";
import { isOrdered } from "../key-text.js";
import type { Server } from "../server.js";
import { Parameters, quoteName } from "../sql.js";
import { captureBarrier, readCaptureHead } from "./capture-job.js";
import { fromHex, isTable, type Method, selectChanged, stepped, toHex } from "./method.js";

const LSN_BYTES = 10;
const INSTANCES_PER_STATEMENT = 500;
const SUBJECT = { subject: "the state of change data capture" };

/** CDC allows a partition to be switched in or out, and captures none of its rows. */
const PARTITIONED = `SELECT SCHEMA_NAME(t.schema_id) AS [schema], t.name FROM sys.tables AS t
WHERE EXISTS (SELECT 1 FROM sys.partitions AS p WHERE p.object_id = t.object_id AND p.partition_number > 1)`;

export interface Instance {
  readonly source_schema: string;
  readonly source_table: string;
  readonly capture_instance: string;
  readonly create_date: string;
  readonly captured_column_list: string;
}

/** The capture instances that this login may read, the oldest first. Undefined where the database has CDC off. */
export async function readInstances(server: Server): Promise<Instance[] | undefined> {
  const text = "SELECT is_cdc_enabled AS isOn FROM sys.databases WHERE name = DB_NAME()";
  const databases = await server.recordsIfAllowed<{ isOn: boolean }>({ text }, { ...SUBJECT, together: true });
  if (!databases?.[0]?.isOn) return undefined;
  // Unlike cdc.change_tables, the procedure is open to a login that does not own the database.
  const found = await server.recordsIfAllowed<Instance>({ text: "EXEC sys.sp_cdc_help_change_data_capture" }, SUBJECT);
  return (found ?? []).sort((a, b) => a.create_date.localeCompare(b.create_date));
}

export function instancesOf(table: Table, all: readonly Instance[]): Instance[] {
  return all.filter((each) => isTable(table, each.source_schema, each.source_table));
}

/** The `varchar` columns of a change table have the database's code page, and lose what that lacks. */
async function readFaithfulCollations(server: Server, tables: readonly Table[]): Promise<Set<string | undefined>> {
  const own = server.facts.collation ?? "";
  const faithful = new Set([own, undefined]);
  const text = `SELECT 1 AS same WHERE CONVERT(int, COLLATIONPROPERTY(@p0, 'CodePage')) = CONVERT(int, COLLATIONPROPERTY(@p1, 'CodePage'))`;
  for (const name of new Set(tables.flatMap(({ columns }) => columns.flatMap(({ collation }) => collation ?? []))))
    if (name !== own && (await server.records({ text, parameters: [name, own] }, SUBJECT)).length > 0)
      faithful.add(name);
  return faithful;
}

/** A change row has NULL for computed columns, and for the old values of large ones. */
function isRemembered({ type, computed, collation }: Column, faithful: ReadonlySet<string | undefined>): boolean {
  if (computed !== undefined || !isOrdered(type) || type.length === "max") return false;
  return !/^(var)?char$/.test(type.name) || faithful.has(collation);
}

function trackerOf(table: Table, instance: Instance, faithful: ReadonlySet<string | undefined>): Tracker {
  const quoted = new Set<string>(instance.captured_column_list.match(/\[(?:[^\]]|\]\])*\]/g));
  const captured = table.columns.filter(({ name }) => quoted.has(quoteName(name)));
  return {
    table,
    method: "cdc",
    via: instance.capture_instance,
    remembers: captured.filter((column) => isRemembered(column, faithful)).map(({ name }) => name),
    blindTo: table.columns.filter((each) => !captured.includes(each) && !each.computed).map(({ name }) => name),
  };
}

/** The oldest LSN that each instance still has. Undefined before capture has begun, or once the instance is gone. */
async function readFloors(server: Server, trackers: readonly Tracker[]): Promise<(string | undefined)[]> {
  const floors = [];
  for (const some of inPortions(trackers, INSTANCES_PER_STATEMENT)) {
    const parameters = new Parameters();
    const list = some.map(
      ({ via = "" }, index) => `${toHex(`sys.fn_cdc_get_min_lsn(${parameters.add(via)})`)} AS f${index}`,
    );
    const statement = { text: `SELECT ${list.join(", ")}`, parameters: parameters.values };
    const [row] = await server.records<Record<string, string | null>>(statement, SUBJECT);
    floors.push(...Object.values(row).map((lsn) => (lsn === null || BigInt(lsn) === 0n ? undefined : lsn)));
  }
  return floors;
}

function changesIn({ from: { tracker, position }, to }: ChangeSpan, parameters: Parameters): string {
  const range = [stepped(position, 1n), to].map((lsn) => fromHex(parameters.add(lsn), LSN_BYTES)).join(", ");
  return `cdc.${quoteName(`fn_cdc_get_all_changes_${tracker.via}`)}(${range}, N'all update old') AS c`;
}

export function changeDataCapture(server: Server): Method {
  return {
    async survey(tables) {
      const all = (await readInstances(server)) ?? [];
      if (all.length === 0) return [];
      const faithful = await readFaithfulCollations(server, tables);
      const partitioned = (await server.recordsIfAllowed<TableName>({ text: PARTITIONED }, SUBJECT)) ?? [];
      const missesRows = (table: Table): boolean =>
        partitioned.some(({ schema, name }) => isTable(table, schema, name));
      return tables.flatMap((table) =>
        instancesOf(table, all)
          .map((instance) => ({ ...trackerOf(table, instance, faithful), missesRows: missesRows(table) }))
          .sort((a, b) => a.blindTo.length - b.blindTo.length)
          .slice(0, 1),
      );
    },

    async heads(trackers) {
      const { position: latest, ...health } = await readCaptureHead(server);
      return (await readFloors(server, trackers)).map((floor) => {
        if (latest === undefined || floor === undefined) return { ...health, position: undefined };
        // A new instance begins ahead of what capture has reached.
        return { ...health, position: floor > latest ? stepped(floor, -1n) : latest };
      });
    },

    changesIn,

    read(from, to, columns) {
      const parameters = new Parameters();
      // No DISTINCT: keys that the collation takes for one are different ids.
      return selectChanged(server, from.tracker, columns, changesIn({ from, to }, parameters), parameters.values);
    },

    async lost(cursors) {
      const text = `SELECT ${toHex("sys.fn_cdc_get_max_lsn()")} AS latest`;
      const [[{ latest }], floors] = await Promise.all([
        server.records<{ latest: string | null }>({ text }, SUBJECT),
        readFloors(
          server,
          cursors.map(({ tracker }) => tracker),
        ),
      ]);
      return cursors.map(({ position }, index) => {
        const [next, floor] = [stepped(position, 1n), floors[index]];
        return floor === undefined || latest === null || next < floor || (position > latest && next !== floor);
      });
    },

    barrier: () => captureBarrier(server),
  };
}
