import type { ForeignKey, Index, ReferentialAction, Table, TableName } from "../../model/schema.js";
import type { ModelElement } from "./model-elements.js";

const ACTIONS: readonly ReferentialAction[] = ["no action", "cascade", "set null", "set default"];
const INDEX_ROLES: Readonly<Record<string, Index["role"] | undefined>> = {
  SqlPrimaryKeyConstraint: "primary-key",
  SqlUniqueConstraint: "unique-constraint",
  SqlIndex: "index",
};

export function tableNameOf(element: ModelElement | undefined): TableName {
  const [schema = "", name = ""] = element?.nameParts ?? [];
  return { schema, name };
}

/** The indexes, foreign keys and checks among the elements that belong to one table. */
export function readConstraints(
  table: TableName,
  members: readonly ModelElement[],
): Pick<Table, "indexes" | "foreignKeys" | "checks"> {
  const indexes: Index[] = [];
  const foreignKeys: ForeignKey[] = [];
  const checks: Table["checks"][number][] = [];
  for (const [position, member] of members.entries()) {
    // Newer exports do not say what the server called a constraint that its author left unnamed.
    const name =
      member.ownName ||
      member.annotation("SqlInlineConstraintAnnotation")?.ownName ||
      `${table.name}_${member.type.replace(/^Sql|Constraint$/g, "")}_${position + 1}`;
    const disabled = member.flag("IsDisabled");
    const role = INDEX_ROLES[member.type];
    if (role !== undefined) indexes.push(readIndex(member, name, role));
    else if (member.type === "SqlForeignKeyConstraint") foreignKeys.push(readForeignKey(member, name, disabled));
    else if (member.type === "SqlCheckConstraint") {
      checks.push({ name, expression: member.properties.CheckExpressionScript ?? "", disabled });
    }
  }
  return { indexes: [...indexes], foreignKeys, checks };
}

function columnNames(element: ModelElement, relationship: string): string[] {
  return element.all(relationship).map((column) => column.ownName);
}

function readIndex(element: ModelElement, name: string, role: Index["role"]): Index {
  return {
    name,
    role,
    unique: role !== "index" || element.flag("IsUnique"),
    clustered: element.flag("IsClustered", role === "primary-key"),
    columns: element.all("ColumnSpecifications").map((specification) => ({
      name: specification.one("Column")?.ownName ?? "",
      descending: !specification.flag("IsAscending", true),
    })),
    included: columnNames(element, "IncludedColumns"),
    filter: element.properties.FilterPredicate,
    disabled: element.flag("IsDisabled"),
  };
}

function readForeignKey(element: ModelElement, name: string, disabled: boolean): ForeignKey {
  const action = (property: string): ReferentialAction => ACTIONS[Number(element.properties[property])] ?? "no action";
  return {
    name,
    columns: columnNames(element, "Columns"),
    parent: tableNameOf(element.one("ForeignTable")),
    parentColumns: columnNames(element, "ForeignColumns"),
    onDelete: action("OnDeleteAction"),
    onUpdate: action("OnUpdateAction"),
    trusted: !disabled && element.annotation("IsNotTrustedPropertyAnnotation") === undefined,
    disabled,
  };
}
