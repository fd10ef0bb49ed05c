import * as z from "zod";
import { RowferryError } from "./errors.js";
import { suggestName } from "./nearest.js";
import { type Plan, planSchema } from "./plan.js";

const MOST_MISTAKES = 10;
const MAX_DEPTH = 64;

interface SchemaNode {
  readonly $ref?: string;
  readonly $defs?: Record<string, SchemaNode>;
  readonly properties?: Record<string, SchemaNode>;
  readonly items?: SchemaNode;
  readonly anyOf?: readonly SchemaNode[];
}

export function planJsonSchema(): object {
  return z.toJSONSchema(planSchema, { io: "input" });
}

/** Checks a plan. Each mistake is named by its path, with the nearest valid name. */
export function parsePlan(input: unknown): Plan {
  const version = (input as { version?: unknown } | null)?.version;
  if (typeof version === "number" && version > 1) {
    throw new RowferryError("usage", `This plan has format ${version}, from a newer rowferry.`, {
      hint: "Upgrade rowferry to run it.",
    });
  }
  if (isDeeperThan(input, MAX_DEPTH))
    throw new RowferryError("usage", `The plan is nested more than ${MAX_DEPTH} levels deep.`);
  // The schema would pass over it in silence.
  if (hasProtoKey(input)) {
    throw new RowferryError("usage", "A plan cannot have a key named __proto__.", {
      hint: "For a column of that name, write __PROTO__.",
    });
  }
  const result = planSchema.safeParse(input, { reportInput: true });
  const mistakes = result.success
    ? entryMistakes(result.data)
    : result.error.issues.flatMap((issue) => issueMistakes(issue));
  if (result.success && mistakes.length === 0) return result.data;
  const lines = mistakes.slice(0, MOST_MISTAKES);
  throw new RowferryError("usage", lines.length === 1 ? lines[0] : `The plan has mistakes:\n  ${lines.join("\n  ")}`);
}

function hasProtoKey(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.hasOwn(value, "__proto__") || Object.values(value).some(hasProtoKey);
}

function isDeeperThan(value: unknown, depth: number): boolean {
  return (
    typeof value === "object" &&
    value !== null &&
    (depth === 0 || Object.values(value).some((inner) => isDeeperThan(inner, depth - 1)))
  );
}

function entryMistakes(plan: Plan): string[] {
  return (plan.tables ?? []).flatMap(({ table, query, name }, index) => {
    if (table === undefined && query === undefined) return [`tables[${index}]: give either "table" or "query".`];
    return table === undefined && name === undefined
      ? [`tables[${index}]: a query needs a "name" for its container.`]
      : [];
  });
}

function issueMistakes(issue: z.core.$ZodIssue, outer: readonly PropertyKey[] = []): string[] {
  const path = [...outer, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map(
      (key) => `${z.core.toDotPath([...path, key])} is not a setting. ${suggestName(key, settingsAt(path))}`,
    );
  }
  const place = z.core.toDotPath(path) || "The plan";
  if (issue.input === undefined && issue.code === "invalid_type") return [`${place} is missing.`];
  if (issue.code === "invalid_value" && typeof issue.input === "string") {
    return [`${place} cannot be "${issue.input}". ${suggestName(issue.input, issue.values.map(String))}`];
  }
  if (issue.code === "invalid_union") {
    // The alternative that has the value's own type knows best what is wrong with it.
    const fitting = issue.errors.filter(
      (issues) => !issues.some((inner) => inner.code === "invalid_type" && inner.path.length === 0),
    );
    const kinds = issue.errors.flat().flatMap((inner) => (inner.code === "invalid_type" ? [inner.expected] : []));
    if (fitting.length === 0 && issue.message === "Invalid input")
      return [`${place}: expected ${kinds.join(" or ").replace("record", "object")}.`];
    if (fitting.length === 1 && issue.message === "Invalid input")
      return fitting[0].flatMap((inner) => issueMistakes(inner, path));
  }
  return [`${place}: ${issue.message.replace(/^Invalid input: /, "")}.`];
}

function settingsAt(path: readonly PropertyKey[]): string[] {
  const root = planJsonSchema() as SchemaNode;
  const resolve = (node: SchemaNode | undefined): SchemaNode | undefined =>
    node?.$ref === undefined
      ? (node?.anyOf?.find((option) => option.properties) ?? node)
      : resolve(root.$defs?.[node.$ref.replace("#/$defs/", "")]);
  let node: SchemaNode | undefined = root;
  for (const step of path) node = resolve(typeof step === "number" ? node?.items : node?.properties?.[String(step)]);
  return Object.keys(node?.properties ?? {});
}
