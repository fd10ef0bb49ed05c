import type { ConnectorContext } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import type { TargetSettings } from "../../../model/plan.js";
import type { TableTarget } from "../../../model/table-target.js";
import { identityOf, parseConnectionString } from "../connection-string.js";
import { Server } from "../server.js";
import { sharingOf } from "../sharing.js";
import { tdsDriver } from "../tds/driver.js";
import { SqlServerTarget } from "./target.js";

const DEFAULT_CONNECTIONS = 6;

export async function openSqlServerTarget(settings: TargetSettings, context: ConnectorContext): Promise<TableTarget> {
  const address = parseConnectionString(settings.connection);
  const { signIn } = address;
  if (signIn.kind === "integrated" || address.local !== undefined || address.attachFile !== undefined) {
    throw new RowferryError("usage", "A bulk insert cannot use Integrated Security, LocalDB or a named pipe.", {
      hint: "Connect over TCP with a SQL login, with User ID=DOMAIN\\name and its password, or with Entra ID.",
    });
  }
  const driver = await tdsDriver(address, signIn, context);
  const { maxConnections = DEFAULT_CONNECTIONS } = settings;
  const server = await Server.open(address, driver, maxConnections, context, { role: "target" });
  const sharing = sharingOf(server, maxConnections, address, context);
  return new SqlServerTarget(server, identityOf(address, server.facts.database), sharing);
}
