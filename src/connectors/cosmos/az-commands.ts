import type { Provisioned } from "../../model/prices.js";
import { azShell } from "./az-shell.js";
import type { Layout, Placement } from "./target/layout.js";

const DATA_CONTRIBUTOR = "00000000-0000-0000-0000-000000000002";

const option = (name: string, value: string | number): string => azShell().option(name, value);

const accountName = (endpoint: URL): string => endpoint.hostname.split(".")[0].replace(/[^a-z0-9-]/g, "");

const lookUp = (endpoint: URL, field: string): string =>
  `az cosmosdb list --query "[?name=='${accountName(endpoint)}'].${field}" --output tsv`;

/** Both shells spell this, and a variable in double quotes, alike. */
const inItsGroup = (endpoint: URL): string => `--resource-group="$(${lookUp(endpoint, "resourceGroup")})"`;

function command(endpoint: URL, words: string, options: readonly string[]): string {
  const account = [option("account-name", accountName(endpoint)), inItsGroup(endpoint)];
  return ["az cosmosdb sql", words, ...account, ...options].join(" ");
}

function containerCommand(
  endpoint: URL,
  verb: string,
  database: string,
  name: string,
  options: readonly string[],
): string {
  return command(endpoint, `container ${verb}`, [option("database-name", database), option("name", name), ...options]);
}

function offerOptions(offer: Provisioned | undefined): string[] {
  return offer ? [option(offer.autoscale ? "max-throughput" : "throughput", offer.ru)] : [];
}

function createContainer(endpoint: URL, database: string, { definition, offer, existing }: Placement): string {
  const { id, partitionKey, indexingPolicy, defaultTtl, ...others } = definition;
  if (partitionKey?.paths.length === 1 && existing === undefined && !Object.values(others).some(Boolean)) {
    return containerCommand(endpoint, "create", database, id, [
      option("partition-key-path", partitionKey.paths[0]),
      option("partition-key-version", 2),
      ...offerOptions(offer),
      ...(indexingPolicy ? [option("idx", JSON.stringify(indexingPolicy))] : []),
      ...(defaultTtl === undefined ? [] : [option("ttl", defaultTtl)]),
    ]);
  }
  // `container create` takes one key path, and not every setting that a container can have.
  const options = offer?.autoscale ? { autoscaleSettings: { maxThroughput: offer.ru } } : { throughput: offer?.ru };
  const path = `/sqlDatabases/${encodeURIComponent(database)}/containers/${encodeURIComponent(id)}?api-version=2024-11-15`;
  const body = JSON.stringify({ properties: { resource: definition, options } });
  return `az rest --method=put ${azShell().outputAnd("url", lookUp(endpoint, "id"), path)} ${option("body", body)}`;
}

/** The commands that make these containers, and the database if it is absent. */
export function creationCommands(
  endpoint: URL,
  database: string,
  layout: Layout,
  made: readonly Placement[],
): string[] {
  const createDatabase = command(endpoint, "database create", [
    option("name", database),
    ...offerOptions(layout.sharedOffer),
  ]);
  return [
    ...(layout.survey.database ? [] : [createDatabase]),
    ...made.flatMap((placement) => [
      ...(placement.existing ? [containerCommand(endpoint, "delete", database, placement.existing.id, [])] : []),
      createContainer(endpoint, database, placement),
    ]),
  ];
}

export function timeToLiveCommand(endpoint: URL, database: string, name: string): string {
  return containerCommand(endpoint, "update", database, name, [option("ttl", -1)]);
}

export function roleCommand(endpoint: URL): string {
  return command(endpoint, "role assignment create", [
    option("role-definition-id", DATA_CONTRIBUTOR),
    option("scope", "/"),
    '--principal-id="$(az ad signed-in-user show --query id --output tsv)"',
  ]);
}

export function indexingCommand(endpoint: URL, database: string, name: string, policy: object): string {
  return containerCommand(endpoint, "update", database, name, [option("idx", JSON.stringify(policy))]);
}

/** For a container, or without one for the database's shared throughput. */
export function throughputCommands(
  endpoint: URL,
  database: string,
  container: string | undefined,
  now: Provisioned,
  wanted: Provisioned,
): string[] {
  const run = (verb: string, options: readonly string[]): string =>
    container === undefined
      ? command(endpoint, `database throughput ${verb}`, [option("name", database), ...options])
      : containerCommand(endpoint, `throughput ${verb}`, database, container, options);
  const migrate = run("migrate", [option("throughput-type", wanted.autoscale ? "autoscale" : "manual")]);
  return [...(now.autoscale === wanted.autoscale ? [] : [migrate]), run("update", offerOptions(wanted))];
}

/** Availability is measured by the hour. Latency has a metric for each way of connecting. */
const ALERTS = [
  ["normalized-ru", "avg NormalizedRUConsumption > 80", "5m", "1m", 2],
  ["throttling", "count TotalRequests > 100 where StatusCode includes 429", "5m", "1m", 2],
  ["availability", "avg ServiceAvailability < 99.9", "1h", "15m", 1],
  ["latency-direct", "avg ServerSideLatencyDirect > 20", "5m", "1m", 3],
  ["latency-gateway", "avg ServerSideLatencyGateway > 20", "5m", "1m", 3],
] as const;

const IN_GROUP = '--resource-group="$GROUP"';

export function alertCommands(endpoint: URL): string[] {
  const account = accountName(endpoint);
  const shell = azShell();
  const email = shell.required("ALERT_EMAIL", "Set it to the address that gets the alerts");
  return [
    shell.assign("GROUP", lookUp(endpoint, "resourceGroup")),
    shell.assign("ACCOUNT", lookUp(endpoint, "id")),
    shell.assign(
      "ACTION",
      `az monitor action-group create --name=${account}-alerts ${IN_GROUP} --short-name=cosmos --action email owner ${email} --query id --output tsv`,
    ),
    ...ALERTS.map(([name, condition, window, every, severity]) =>
      [
        `az monitor metrics alert create --name=${account}-${name} ${IN_GROUP} --scopes "$ACCOUNT" --action "$ACTION"`,
        `--condition '${condition}' --window-size=${window} --evaluation-frequency=${every} --severity=${severity}`,
      ].join(" "),
    ),
  ];
}

export function backupCommands(endpoint: URL): string[] {
  const account = `--name=${accountName(endpoint)} ${inItsGroup(endpoint)}`;
  return [
    `az cosmosdb show ${account} --query backupPolicy`,
    "# For a restore to any moment of the last 7 days. An account cannot go back to periodic backups.",
    `# az cosmosdb update ${account} --backup-policy-type=Continuous --continuous-tier=Continuous7Days`,
  ];
}
