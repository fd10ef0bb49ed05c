import type { IndexingPolicy } from "@azure/cosmos";
import * as z from "zod";
import type { Indexing } from "../../../model/plan.js";

// Since 2019 the service's default is this too; the preset says so outright.
const RANGE_POLICY = {
  indexingMode: "consistent",
  automatic: true,
  includedPaths: [
    { path: "/*", indexes: ["Number", "String"].map((dataType) => ({ kind: "Range", dataType, precision: -1 })) },
  ],
  excludedPaths: [{ path: '/"_etag"/?' }],
};

// Ids stay indexed, so look-ups and sync are as quick as ever, and time to live can be on.
const LIGHT_POLICY = {
  indexingMode: "consistent",
  automatic: true,
  includedPaths: [],
  excludedPaths: [{ path: "/*" }],
};

const paths = z.array(
  z.looseObject({ path: z.string().regex(/^\/(.*\/)?[*?]$/, "must start with / and end in /? or /*") }),
);
const policySchema = z.looseObject({
  indexingMode: z
    .string()
    .regex(/^(consistent|lazy|none)$/i, "must be consistent or none")
    .optional(),
  automatic: z.boolean().optional(),
  includedPaths: paths.optional(),
  excludedPaths: paths.optional(),
  compositeIndexes: z.array(z.array(z.looseObject({ path: z.string() })).min(2)).optional(),
  indexingPolicy: z.never("must be left out: give what is inside it").optional(),
});

/** Undefined leaves it to the service. */
export function policyOf(indexing: Indexing): IndexingPolicy | undefined {
  if (indexing === "light") return LIGHT_POLICY as IndexingPolicy;
  return indexing === "default" ? undefined : ((indexing === "range" ? RANGE_POLICY : indexing) as IndexingPolicy);
}

/** Why the service would refuse the policy, if we can tell. */
export function policyFault(policy: unknown, expires: boolean): string | undefined {
  const parsed = policySchema.safeParse(policy);
  if (!parsed.success) return `${parsed.error.issues[0].path.join(".")}: ${parsed.error.issues[0].message}`;
  const { indexingMode, includedPaths = [], excludedPaths = [] } = parsed.data;
  const all = [...includedPaths, ...excludedPaths].map(({ path }) => path);
  if (indexingMode?.toLowerCase() === "none") {
    if (expires) return "time to live needs an index; use the mode consistent and exclude /*";
    return all.length > 0 ? "the mode none takes no paths" : undefined;
  }
  if (all.length > 0 && !all.includes("/*")) return "/* must be among its included or excluded paths";
  const twice = all.find((path, index) => all.indexOf(path) !== index);
  return twice && `it names ${twice} twice`;
}
