import type { Finding } from "../../../model/events.js";
import type { SourceSettings } from "../../../model/plan.js";
import { qualifiedName, type TableName } from "../../../model/schema.js";
import type { Selection } from "../../../model/source.js";
import { SQL_SERVER_2016 } from "../catalog-queries.js";
import type { Server } from "../server.js";
import { quoteName } from "../sql.js";
import { type Indirection, reachOf } from "./reach.js";

// Three features hand a reader something other than the data, without an error, and would fool verify too.

type GuardCode = NonNullable<SourceSettings["accept"]>[number];

interface Hazard extends TableName {
  /** The column, or for row-level security the policy. */
  readonly detail: string;
}

interface Guard {
  readonly code: GuardCode;
  readonly feature: string;
  readonly query: string;
  readonly perColumn: boolean;
  readonly effect: (details: string) => string;
  readonly remedy: string;
}

const SQL_SERVER_2022 = 16;
const TABLE = "SCHEMA_NAME(o.schema_id) AS [schema], o.name";
const UNMASK_COLUMN =
  "HAS_PERMS_BY_NAME(QUOTENAME(SCHEMA_NAME(o.schema_id)) + '.' + QUOTENAME(o.name), 'OBJECT', 'UNMASK', QUOTENAME(c.name), 'COLUMN')";
const UNMASK_DATABASE = "HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK')";

const INDIRECTIONS = `
SELECT o.name, m.definition FROM sys.objects AS o JOIN sys.sql_modules AS m ON m.object_id = o.object_id WHERE o.type <> 'TR'
UNION ALL SELECT name, base_object_name FROM sys.synonyms`;

function guardsFor(version: number, user: string): Guard[] {
  const unmasked =
    version >= SQL_SERVER_2022
      ? `COALESCE(${UNMASK_COLUMN}, ${UNMASK_DATABASE}, 0)`
      : `COALESCE(${UNMASK_DATABASE}, 0)`;
  return [
    {
      code: "masked-columns",
      feature: "dynamic data masking",
      query: `SELECT ${TABLE}, c.name AS detail FROM sys.masked_columns AS c
JOIN sys.objects AS o ON o.object_id = c.object_id WHERE c.is_masked = 1 AND ${unmasked} = 0`,
      perColumn: true,
      effect: (columns) => `This login sees masks in place of the values of ${columns}`,
      remedy: `Run GRANT UNMASK TO ${quoteName(user)}; or exclude those columns`,
    },
    {
      code: "row-level-security",
      feature: "row-level security",
      query: `SELECT ${TABLE}, p.name AS detail FROM sys.security_policies AS p
JOIN sys.security_predicates AS f ON f.object_id = p.object_id
JOIN sys.objects AS o ON o.object_id = f.target_object_id WHERE p.is_enabled = 1 AND f.predicate_type = 0`,
      perColumn: false,
      effect: (policies) => `The security policy ${policies} can hide rows from any login, sysadmin too`,
      remedy:
        "Turn the policy off for the migration (ALTER SECURITY POLICY ... WITH (STATE = OFF)), or make sure that it lets this login see every row",
    },
    {
      code: "encrypted-columns",
      feature: "Always Encrypted",
      query: `SELECT ${TABLE}, c.name AS detail FROM sys.columns AS c
JOIN sys.objects AS o ON o.object_id = c.object_id WHERE c.encryption_type IS NOT NULL AND o.type = 'U'`,
      perColumn: true,
      effect: (columns) => `Always Encrypted gives only ciphertext for ${columns}`,
      remedy: "Decrypt those columns first, or exclude them",
    },
  ];
}

/** Each guard with the tables that it concerns. Those are undefined where this login may not ask. */
export type Hazards = readonly (Guard & { readonly hazards: readonly Hazard[] | undefined })[];

export function readHazards(server: Server): Promise<Hazards> {
  const { version, user } = server.facts;
  const guards = version < SQL_SERVER_2016 ? [] : guardsFor(version, user);
  return Promise.all(
    guards.map(async (guard) => {
      const options = { subject: `the settings of ${guard.feature}`, together: true };
      return { ...guard, hazards: await server.recordsIfAllowed<Hazard>({ text: guard.query }, options) };
    }),
  );
}

export async function guardFindings(
  server: Server,
  guards: Hazards,
  selections: readonly Selection[],
  accepted: readonly GuardCode[],
  seesDefinitions: boolean,
): Promise<Finding[]> {
  const { user } = server.facts;
  const findings: Finding[] = [];
  const report = (code: GuardCode, message: string, remedy: string, table?: string): void => {
    findings.push(
      accepted.includes(code)
        ? { severity: "warning", code, table, message: `${message} The plan accepts that.` }
        : {
            severity: "blocking",
            code,
            table,
            message,
            remedy: `${remedy}. To copy what this login sees, add "${code}" to source.accept in the plan.`,
          },
    );
  };

  let indirections: readonly Indirection[] | undefined;
  for (const { code, feature, hazards, perColumn, effect, remedy } of guards) {
    // Without VIEW DEFINITION the catalog lists no policies, nor the tables behind a view, and gives no error.
    const indirect = selections.some(({ table }) => table.kind !== "table");
    if (hazards === undefined || (!seesDefinitions && (!perColumn || indirect))) {
      report(
        code,
        `This login cannot see whether ${feature} is in use.`,
        `Run GRANT VIEW DEFINITION TO ${quoteName(user)}`,
      );
    }
    if (hazards === undefined || hazards.length === 0) continue;

    indirections ??= await server.records<Indirection>({ text: INDIRECTIONS }, { subject: "view definitions" });
    for (const selection of selections) {
      const name = qualifiedName(selection.table);
      const reaches = reachOf(selection, indirections);
      const details = hazards
        .filter((hazard) => reaches(hazard, perColumn ? hazard.detail : undefined))
        .map((hazard) =>
          qualifiedName(hazard) === name ? hazard.detail : `${hazard.detail} (on ${qualifiedName(hazard)})`,
        );
      if (details.length > 0) report(code, `${effect(details.join(", "))}.`, remedy, name);
    }
  }
  return findings;
}
