import type { Session } from "./session.ts";
import type { WorkloadEntry } from "../catalog/workload.ts";
import { TransactionLog, type CaptureOptions } from "../capture/log.ts";
import { quoteName, sameName, type Node } from "../parser/tokens.ts";
import { fail } from "../sql-error.ts";
import { collationNamed, type Collation } from "../values/collation.ts";
import { isSystemType, sqlType, type SqlType } from "../values/types.ts";
import { Sqlite } from "./sqlite.ts";
import type { Table } from "./table.ts";

/** A row of sys.objects. Its other fields depend on its type. */
export interface DatabaseObject {
  id: number;
  schema: string;
  name: string;
  type: "U" | "V" | "PK" | "UQ" | "F" | "C" | "D" | "SO" | "SP" | "TR" | "P" | "FN" | "IF" | "TF";
  parent?: DatabaseObject;
  table?: Table;
  [field: string]: any;
}

export interface DatabaseOptions extends CaptureOptions {
  database?: string;
  user?: string;
  collation?: string;
  /** The major version: 12 is SQL Server 2014, 16 (the default) is 2022. Older ones lack the newer catalog. */
  version?: number;
  /** SERVERPROPERTY('EngineEdition'). */
  engineEdition?: number;
  /** What the plan cache shows, and with `queryStore` Query Store too. */
  workload?: WorkloadEntry[];
  queryStore?: boolean;
  /** Page counts are this many times what the rows need, as after a mass delete. */
  bloat?: number;
  snapshotIsolation?: boolean;
  readCommittedSnapshot?: boolean;
  /** Permissions that the login lacks, such as "UNMASK", "VIEW DATABASE STATE" or "SELECT ON dbo.Orders". */
  denied?: string[];
  /** Tables whose rows the catalog shows in a second partition. Nothing else follows from that. */
  partitioned?: string[];
}

export const fullName = (object: DatabaseObject) => `${object.schema}.${object.name}`;
export const quotedName = (object: DatabaseObject) => `${quoteName(object.schema)}.${quoteName(object.name)}`;

export class Database {
  readonly sqlite = new Sqlite();
  readonly id = 5;
  bloat = 1;
  partitioned: string[] = [];
  readonly log: TransactionLog;
  readonly schemas = new Map([
    [1, "dbo"],
    [2, "guest"],
    [3, "INFORMATION_SCHEMA"],
    [4, "sys"],
  ]);
  readonly aliasTypes: SqlType[] = [];
  readonly properties: { major: number; minor: number; name: string; value: Buffer | null }[] = [];
  readonly denied = new Set<string>();
  readonly #objects = new Map<string, DatabaseObject>();
  #lastId = 1_000_000;
  workload: WorkloadEntry[];
  queryStore: boolean;
  name = "standin";
  user = "sa";
  collation: Collation;
  version = 16;
  engineEdition = 3;
  snapshotIsolation = false;
  readCommittedSnapshot = false;
  readOnly = false;
  /** Those of the clients. */
  readonly sessions = new Set<Session>();
  rowVersion = 2000n;
  /** Rises with every change, so that the catalog views know when they are stale. */
  changes = 0;

  constructor(options: DatabaseOptions) {
    this.workload = options.workload ?? [];
    this.queryStore = options.queryStore ?? false;
    this.log = new TransactionLog(this, options);
    this.name = options.database ?? this.name;
    for (const key of [
      "user",
      "bloat",
      "partitioned",
      "version",
      "engineEdition",
      "snapshotIsolation",
      "readCommittedSnapshot",
    ])
      this[key] = options[key] ?? this[key];
    this.collation = collationNamed(options.collation ?? "SQL_Latin1_General_CP1_CI_AS");
    for (const permission of options.denied ?? []) this.denied.add(permission.toUpperCase());
  }

  objects = (...types: string[]) =>
    [...this.#objects.values()].filter((each) => types.length === 0 || types.includes(each.type));
  children = (parent: DatabaseObject, ...types: string[]) =>
    this.objects(...types).filter((each) => each.parent === parent);
  schemaId = (name: string) => [...this.schemas].find(([, each]) => sameName(each, name))?.[0];
  /** Whose statement runs, and so whose temporary tables a name can mean. */
  running?: Session;
  #key = (path: string[]) =>
    `${path.at(-1)![0] === "#" ? this.running?.id : path.at(-2) || "dbo"}\0${path.at(-1)}`.toLowerCase();

  dropTemporaryTables(session: Session) {
    this.running = session;
    for (const [key, object] of this.#objects) if (key.startsWith(`${session.id}\0#`)) this.delete(object);
  }

  find(path: string[]): DatabaseObject | undefined {
    return path.length > 2 && !sameName(path.at(-3)!, this.name) ? undefined : this.#objects.get(this.#key(path));
  }

  get(path: string[], ...types: string[]): DatabaseObject {
    const found = this.find(path);
    return found && types.includes(found.type) ? found : fail(208, `Invalid object name '${path.join(".")}'.`);
  }

  add(path: string[], fields: Partial<DatabaseObject>): DatabaseObject {
    const schema = this.schemas.get(this.schemaId(path.at(-2) || "dbo")!);
    if (!schema)
      fail(
        2760,
        `The specified schema name "${path.at(-2)}" either does not exist or you do not have permission to use it.`,
      );
    if (this.find(path)) fail(2714, `There is already an object named '${path.at(-1)}' in the database.`);
    const object = { ...fields, id: (this.#lastId += 57), schema, name: path.at(-1) } as DatabaseObject;
    this.#objects.set(this.#key(path), object);
    return object;
  }

  delete(object: DatabaseObject) {
    this.log.forget(object);
    for (const each of [object, ...this.children(object)]) this.#objects.delete(this.#key([each.schema, each.name]));
  }

  findAliasType = (path: string[]) =>
    this.aliasTypes.find(({ alias }) => this.#key([alias!.schema, alias!.name]) === this.#key(path));

  /** The type that a declaration names. A string without a length has `defaultLength`. */
  type({ path, sizes }: Node, defaultLength = 1): SqlType {
    const name = path.at(-1).toLowerCase();
    const alias = this.findAliasType(path);
    if (alias) return alias;
    if (!isSystemType(name)) fail(2715, `Cannot find data type ${path.join(".")}.`);
    return sqlType(name, sizes.length === 0 && /char|binary/.test(name) ? [defaultLength] : sizes, this.collation);
  }

  text = (name: string, length: number) => sqlType(name, [length], this.collation);
}
