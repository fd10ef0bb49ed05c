import type { ConnectorContext } from "../../model/connector.js";
import type { DocumentSource } from "../../model/document-source.js";
import type { SourceSettings, TargetSettings } from "../../model/plan.js";
import type { Target } from "../../model/target.js";
import { StoreTarget } from "../stores/store-target.js";
import { Account } from "./account.js";
import { DIALECT } from "./entities.js";
import { TableShelf } from "./shelf.js";
import { TablesSource } from "./source.js";

export async function openTablesSource(settings: SourceSettings, context: ConnectorContext): Promise<DocumentSource> {
  return new TablesSource(await Account.open(settings.connection, "source", context), settings);
}

export async function openTablesTarget(settings: TargetSettings, context: ConnectorContext): Promise<Target> {
  const account = await Account.open(settings.connection, "target", context);
  return new StoreTarget(
    {
      identity: account.identity,
      sharing: account.rest.sharing,
      dialect: DIALECT,
      maxDocumentBytes: 4 * 1024 * 1024,
      shelf: (destination) => Promise.resolve(new TableShelf(account, destination, settings)),
      close: () => account.rest.close(),
    },
    context,
  );
}
