import { isBinary, isText, postgresTypeName } from "../../expressions/postgres/terms.js";
import { familyOf, isInteger, scaleOf } from "../../expressions/types.js";
import type { SqlType } from "../../model/schema.js";
import type { ColumnLimits, ColumnRequest } from "../../model/table-target.js";
import type { PostgresType } from "../../values/postgres/writer.js";

const MAX_TIME_DIGITS = 6;
const PLAIN_TYPES: Partial<Record<string, PostgresType>> = {
  boolean: { kind: "boolean" },
  smallint: { kind: "integer", width: 2 },
  integer: { kind: "integer", width: 4 },
  bigint: { kind: "integer", width: 8 },
  real: { kind: "float", width: 4 },
  "double precision": { kind: "float", width: 8 },
  date: { kind: "date" },
  uuid: { kind: "uuid" },
  bytea: { kind: "bytea" },
  jsonb: { kind: "jsonb" },
  geography: { kind: "geography" },
  geometry: { kind: "geometry" },
};

const NEAREST_TYPES: Partial<Record<PostgresType["kind"], SqlType["name"]>> = {
  boolean: "bit",
  integer: "bigint",
  date: "date",
  time: "time",
  timestamp: "datetime2",
  timestamptz: "datetimeoffset",
  uuid: "uniqueidentifier",
  bytea: "varbinary",
  jsonb: "json",
};

export const isSpatial = ({ name }: SqlType): boolean => name === "geography" || name === "geometry";
export const holdsJson = (request: ColumnRequest): boolean =>
  request.holdsJson || /^(json|vector)$/.test(request.column.type.name);

/** The type of a new column. */
export function newColumnType(request: ColumnRequest, postgis: string | null): string {
  const { type } = request.column;
  if (request.asText) return "text";
  if (request.holdsJson) return "jsonb";
  if (isSpatial(type) && postgis !== null) return `${postgis}.${type.name}`;
  return postgresTypeName(type).replace(/^timestamp\(/, request.timeZone === undefined ? "$&" : "timestamptz(");
}

const ENUM: PostgresType = { kind: "text" };
const NO_LIMITS: ColumnLimits = {};
/** Thousands of columns have a few dozen types. */
const parsed = new Map<string, PostgresType>();

/** Reads a type as we declare it or as the server prints it. */
export function parseType(declared: string, isEnum = false): PostgresType {
  if (isEnum) return ENUM;
  const type = parsed.get(declared) ?? readType(declared);
  parsed.set(declared, type);
  return type;
}

function readType(declared: string): PostgresType {
  const [size, scale = 0] =
    /\((\d+)(?:,(-?\d+))?\)/
      .exec(declared)
      ?.slice(1)
      .map((part) => Number(part ?? 0)) ?? [];
  const name = declared.replace(/\(.*\)/, "").replace(/^.*\.(?=(geography|geometry|citext)$)/, "");
  const digits = size ?? MAX_TIME_DIGITS;
  if (/^(text|xml|json|citext|(var|bp)?char|character( varying)?)$/.test(name)) return { kind: "text", length: size };
  if (name === "numeric")
    return { kind: "numeric", limits: size === undefined ? undefined : { precision: size, scale } };
  if (/^time( without time zone)?$/.test(name)) return { kind: "time", digits };
  if (/^timestamp( without time zone)?$/.test(name)) return { kind: "timestamp", digits };
  if (/^timestamp(tz| with time zone)$/.test(name)) return { kind: "timestamptz", digits };
  return PLAIN_TYPES[name] ?? { kind: "other" };
}

/** The type of SQL Server in which a value is best sent to a column of this one. */
export function nearestType(type: PostgresType): SqlType {
  if (type.kind === "float") return { name: type.width === 4 ? "real" : "float" };
  if (type.kind === "numeric")
    return { name: "decimal", precision: 38, scale: type.limits && Math.max(0, type.limits.scale) };
  return { name: NEAREST_TYPES[type.kind] ?? "nvarchar" };
}

/** What a column of this type cannot hold of the source's values, or `undefined` if it cannot take them at all. */
export function limitsOf(request: ColumnRequest, target: PostgresType): ColumnLimits | undefined {
  const { type } = request.column;
  const { name } = type;
  const when = (fits: boolean, limits = NO_LIMITS): ColumnLimits | undefined => (fits ? limits : undefined);
  switch (target.kind) {
    case "text":
      return { validTextOnly: isText(type), asText: !isText(type) && name !== "xml" && !holdsJson(request) };
    case "boolean":
      return when(name === "bit");
    case "integer":
      return when(isInteger(type) || (name === "decimal" && scaleOf(type) === 0));
    case "numeric":
      return when(familyOf(type) === "exact" && name !== "bit");
    case "float":
      return when(name === "real" || (name === "float" && target.width === 8));
    case "time":
    case "timestamp":
    case "timestamptz": {
      const fits = target.kind === "time" ? name === "time" : name.includes("datetime");
      const fractionDigits = scaleOf(type) > target.digits ? target.digits : undefined;
      return when(fits, { fractionDigits, dropsOffset: name === "datetimeoffset" });
    }
    case "date":
      return when(name === "date");
    case "uuid":
      return when(name === "uniqueidentifier");
    case "bytea":
      return when(isBinary(type) || name === "udt");
    case "jsonb":
      return when(holdsJson(request));
    case "geography":
    case "geometry":
      return when(name === "geography" || name === target.kind, { asText: true });
    case "other":
      return undefined;
  }
}
