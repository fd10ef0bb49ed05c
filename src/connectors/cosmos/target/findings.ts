import type { Finding } from "../../../model/events.js";
import { MOST_RESOURCES, MOST_SHARERS } from "../../../model/limits.js";
import type { Provisioned } from "../../../model/prices.js";
import { shellName } from "../../../runtime/shell-word.js";
import { creationCommands, timeToLiveCommand } from "../az-commands.js";
import { blueprintOf, originOf } from "../blueprint.js";
import { nameFault } from "../connection-string.js";
import { samePath, samePaths } from "../document-keys.js";
import { countScripts } from "../scripts.js";
import { policyFault } from "./indexing.js";
import { isMade, isShared, type Layout, offerText, type Placement } from "./layout.js";

export interface Setting {
  readonly endpoint: URL;
  readonly database: string;
  readonly usesEntra: boolean;
  /** Databases and containers that the account has now. */
  readonly resources: number;
}

const MOST_KEY_LEVELS = 3;

const finding =
  (severity: Finding["severity"]) =>
  (code: string, message: string, remedy: string): Finding => ({ severity, code, message, remedy });
const blocking = finding("blocking");
const warning = finding("warning");

function* offerFindings(owner: string, { ru, autoscale }: Provisioned): Generator<Finding> {
  const [least, step] = autoscale ? [1000, 1000] : [400, 100];
  if (ru >= least && ru % step === 0) return;
  const nearest = Math.max(least, Math.ceil(ru / step) * step);
  yield blocking(
    "throughput-invalid",
    `${owner} cannot have ${offerText({ ru, autoscale })}: Cosmos DB takes ${least} or more, in steps of ${step}.`,
    `Ask for ${autoscale ? "autoscale:" : ""}${nearest}.`,
  );
}

function* keyFindings(placement: Placement): Generator<Finding> {
  const { name, partitionKey: asked, knownPaths } = placement.destination;
  const key = placement.definition.partitionKey;
  const paths = key?.paths ?? [];
  const anew = "Load into another container, or make this one anew with --write replace and --partition-key.";
  if (paths.length === 0 || key?.systemKey) {
    yield blocking("partition-key-absent", `The container ${name} is of the old kind without a partition key.`, anew);
  } else if (asked && !samePaths(asked, paths)) {
    yield blocking(
      "partition-key-differs",
      `The container ${name} is partitioned by ${paths.join(", ")}, not by ${asked.join(", ")}, and a key cannot be changed.`,
      `Leave the partition key out to use the container's own. Or: ${anew}`,
    );
  } else if (paths.length > MOST_KEY_LEVELS || !paths.every((path) => /^(\/("[^"]+"|[^/"*?]+))+$/.test(path))) {
    const remedy = `Give up to ${MOST_KEY_LEVELS} paths such as /address/postalCode.`;
    yield blocking("partition-key-invalid", `${paths.join(", ")} cannot be the partition key of ${name}.`, remedy);
  } else if (knownPaths && placement.existing && !asked) {
    const unknown = paths.find((path) => !["/id", ...knownPaths].some((known) => samePath(known, path)));
    if (unknown === undefined) return;
    yield blocking(
      "partition-key-unknown",
      `The container ${name} is partitioned by ${unknown}, which no document has, so all would share one partition.`,
      `Rename a column to match it; case counts. Or: ${anew}`,
    );
  }
}

function* madeFindings({ definition, offer }: Placement): Generator<Finding> {
  const { id, indexingPolicy, defaultTtl } = definition;
  const badName = nameFault(id);
  if (badName) {
    yield blocking(
      "container-name",
      `The container name ${JSON.stringify(id)} ${badName}.`,
      "Give the table another name in the plan.",
    );
  }
  const badPolicy = indexingPolicy && policyFault(indexingPolicy, defaultTtl !== undefined);
  if (badPolicy) {
    yield blocking(
      "indexing-invalid",
      `The indexing policy of ${id} is not valid: ${badPolicy}.`,
      "Correct the policy.",
    );
  }
  if (offer) yield* offerFindings(`The container ${id}`, offer);
}

function* keptFindings(placement: Placement, { endpoint, database }: Setting): Generator<Finding> {
  const { destination, definition, asked, offer, namesIndexing } = placement;
  const { name } = destination;
  if (destination.expires && definition.defaultTtl === undefined) {
    yield blocking(
      "ttl-off",
      `The documents for ${name} have a ttl, but time to live is off in that container, so none would expire.`,
      `Leave ttl out of the plan, or turn it on, which also acts on documents that are there. In ${shellName()}:\n${timeToLiveCommand(endpoint, database, name)}`,
    );
  }
  if ((definition.defaultTtl ?? -1) > 0 && !destination.expires) {
    const message = `The container ${name} deletes each document ${definition.defaultTtl} seconds after it is written.`;
    yield warning("ttl-default", message, "Set ttl to -1 in the plan to keep them.");
  }
  if (typeof asked === "object" && !asked.shared && (asked.ru !== offer?.ru || asked.autoscale !== offer.autoscale)) {
    const message = `The container ${name} exists, and keeps its ${offer ? offerText(offer) : "throughput"}.`;
    yield warning("throughput-kept", message, "Change it in the Azure portal; a running load follows.");
  }
  if (namesIndexing) {
    const message = `The container ${name} exists, and keeps its indexing policy.`;
    yield finding("info")("indexing-kept", message, "Change it in the Azure portal if it differs.");
  }
}

function* throughputFindings(
  { survey, placements, sharedOffer, sharers }: Layout,
  database: string,
): Generator<Finding> {
  const wishes = placements.filter(isMade).flatMap(({ asked }) => asked ?? []);
  const shared = wishes.filter(isShared);
  const { mode } = survey.offers;
  if (mode === "serverless") {
    if (wishes.every((asked) => asked === "serverless")) return;
    return yield warning(
      "throughput-ignored",
      "The account is serverless, so it has no throughput to set.",
      "Leave throughput out.",
    );
  }
  if (mode === "provisioned" && wishes.includes("serverless")) {
    const remedy = "Leave throughput out to get the least, or use an account that was created as serverless.";
    yield blocking(
      "not-serverless",
      "The account has provisioned throughput; only a whole account can be serverless.",
      remedy,
    );
  }
  if (shared.length === 0) return;
  if (sharedOffer === undefined) {
    if (mode === "unknown") return;
    const message = `The database ${database} was created without shared throughput, which cannot be added.`;
    return yield blocking(
      "throughput-not-shared",
      message,
      "Name a new database, or give each container its own throughput.",
    );
  }
  if (!survey.database) yield* offerFindings(`The database ${database}`, sharedOffer);
  if (shared.some(({ ru, autoscale }) => ru !== sharedOffer.ru || autoscale !== sharedOffer.autoscale)) {
    const message = `The database ${database} has one shared throughput, ${offerText(sharedOffer)}, and not the other that was asked for.`;
    yield warning("throughput-kept", message, "Change it in the Azure portal; a running load follows.");
  }
  if (sharers > MOST_SHARERS) {
    yield blocking(
      "too-many-containers",
      `${sharers} containers would share the throughput of ${database}, and the limit is ${MOST_SHARERS}.`,
      "Put several tables in one container, or give some containers their own throughput.",
    );
  }
}

/** What a copy of a Cosmos DB container will not share with its original. */
function* copyFindings(placement: Placement, { usesEntra }: Setting): Generator<Finding> {
  const { destination, definition } = placement;
  const { name } = destination;
  const { settings, scripts, partitionKey = [] } = blueprintOf(destination) ?? {};
  if (settings === undefined) return;
  if (scripts === undefined || (usesEntra && countScripts(scripts) > 0)) {
    const message = `An Entra ID data role cannot ${scripts ? "create" : "list"} scripts, so ${name} gets none of the source's stored procedures, triggers and functions.`;
    yield warning("scripts-not-copied", message, "Create them in the Azure portal, or connect with a key.");
  }
  if (!isMade(placement)) {
    const message = `The container ${name} exists, and keeps its own indexing policy, time to live and unique keys.`;
    return yield finding("info")("settings-kept", message, "With --write replace it gets the source's.");
  }
  if ((settings.defaultTtl ?? -1) > 0) {
    const message = `${name} deletes each document ${settings.defaultTtl} seconds after it is written, as its source does. For a copy that time starts again.`;
    yield warning("ttl-restarts", message, "Set ttl to -1 in the plan to keep them.");
  }
  if (settings.uniqueKeyPolicy?.uniqueKeys?.length && !samePaths(partitionKey, definition.partitionKey?.paths ?? [])) {
    const message = `Unique keys hold within a partition, so under the new key of ${name} they cover other documents than in the source.`;
    yield warning("unique-keys-move", message, "To choose others, create the container first.");
  }
}

function isOwnSource({ existing, destination }: Placement): boolean {
  return existing !== undefined && blueprintOf(destination)?.origin === originOf(existing);
}

/** With `deleteListed`, nothing is made, and the source may be the container itself. */
export function* deletionFindings({ placements }: Layout): Generator<Finding> {
  for (const placement of placements) {
    const { name } = placement.destination;
    if (placement.existing === undefined) {
      yield blocking("container-absent", `There is no container ${name} to delete from.`, "Check its name.");
    } else if (placement.action === "keep") yield* keyFindings(placement);
    else yield blocking("delete-listed", `deleteListed cannot replace ${name}.`, "Use --write upsert.");
  }
}

export function* findingsOf(layout: Layout, setting: Setting): Generator<Finding> {
  const { endpoint, database } = setting;
  for (const placement of layout.placements) {
    if (isOwnSource(placement)) {
      const message = `The container ${placement.destination.name} is both the source and the target.`;
      yield blocking("source-is-target", message, "Give the copy another name with --name, or another database.");
    }
    yield* keyFindings(placement);
    yield* copyFindings(placement, setting);
    yield* isMade(placement) ? madeFindings(placement) : keptFindings(placement, setting);
  }
  yield* throughputFindings(layout, database);

  const added = layout.placements.filter(({ action }) => action === "create").length + (layout.survey.database ? 0 : 1);
  if (added > 0 && setting.resources + added > MOST_RESOURCES) {
    yield blocking(
      "too-many-containers",
      `The account has ${setting.resources} databases and containers, this adds ${added}, and the limit is ${MOST_RESOURCES}.`,
      "Choose fewer tables with --table, or put several in one container by giving them one name in the plan.",
    );
  }
  const made = layout.placements.filter(isMade);
  if (setting.usesEntra && made.length > 0) {
    yield blocking(
      "cannot-create",
      `An Entra ID data role cannot create databases or containers, and ${made.length} of the containers must be created.`,
      [
        `Run these in ${shellName()}, here or in Azure Cloud Shell, then the same command again:`,
        ...creationCommands(endpoint, database, layout, made),
      ].join("\n"),
    );
  }
}
