import type { ConnectorContext } from "../../../model/connector.js";
import type { SourceSettings } from "../../../model/plan.js";
import type { Source } from "../../../model/source.js";
import { readCatalog } from "../catalog.js";
import { changesOn } from "../changes/index.js";
import { identityOf, parseConnectionString, type ServerAddress } from "../connection-string.js";
import { loadNativeDriver, type NativeDriver } from "../odbc/msnodesqlv8.js";
import { Server } from "../server.js";
import { sharingOf } from "../sharing.js";
import type { Driver } from "../session.js";
import { splitSelection } from "../split.js";
import { readActivity, readChangeMark } from "./activity.js";
import { readAggregates } from "./aggregates.js";
import { checkSelections } from "./check.js";
import { describeQuery } from "./describe-query.js";
import { joinsOn } from "./joins.js";
import { slicesOfKeys } from "./key-lookup.js";
import { readSelection } from "./read.js";
import { retirementOf } from "./retirement.js";
import { countChildren, sampleSelection } from "./sample.js";
import { surveyServer } from "./survey.js";
import { declarationsOf } from "./user-parameters.js";
import { readWorkload } from "./workload.js";

const DEFAULT_CONNECTIONS = 4;

const needsNativeDriver = ({ signIn, local, attachFile }: ServerAddress): boolean =>
  signIn.kind === "integrated" || local !== undefined || attachFile !== undefined;

async function driverFor(address: ServerAddress, context: ConnectorContext, native?: NativeDriver): Promise<Driver> {
  const { signIn } = address;
  if (signIn.kind === "integrated" || needsNativeDriver(address)) {
    const { odbcDriver } = await import("../odbc/driver.js");
    return odbcDriver(address, native ?? loadNativeDriver());
  }
  const { tdsDriver } = await import("../tds/driver.js");
  return tdsDriver(address, signIn, context);
}

/** `native` stands for the package msnodesqlv8 when given. */
export async function openSqlServer(
  settings: SourceSettings,
  context: ConnectorContext,
  native?: NativeDriver,
): Promise<Source> {
  const address = parseConnectionString(settings.connection);
  const concurrency = settings.maxConnections ?? DEFAULT_CONNECTIONS;
  const server = await Server.open(address, await driverFor(address, context, native), concurrency, context, {
    declarations: declarationsOf(settings.parameters),
  });
  return {
    identity: identityOf(address, server.facts.database),
    concurrency,
    waitsForCatalog: true,
    sharing: {
      ...sharingOf(server, concurrency, address, context),
      ...(needsNativeDriver(address) && { oneThread: true }),
    },
    catalog: () => readCatalog(server),
    check: (selections) => checkSelections(server, selections, settings.accept),
    split: (selection, rowsPerSlice) => splitSelection(server, selection, rowsPerSlice),
    read: (selection, slice) => readSelection(server, selection, slice),
    join: joinsOn(server),
    changes: changesOn(server),
    evidence: {
      sample: (selection, limits) => sampleSelection(server, selection, limits),
      fanOut: (child, key, parent) => countChildren(server, child, key, parent),
      survey: (tables) => surveyServer(server, tables),
      workload: (tables) => readWorkload(server, tables),
    },
    retirement: retirementOf(server),
    describeQuery: (name, query) => describeQuery(server, name, query),
    activity: (tables) => readActivity(server, tables),
    changeMark: () => readChangeMark(server),
    slicesOfKeys,
    aggregate: (request) => readAggregates(server, request),
    close: async () => server.close(),
  };
}
