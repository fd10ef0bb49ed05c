import type { ConnectorContext } from "../../model/connector.js";
import type { DocumentSource } from "../../model/document-source.js";
import type { SourceSettings, TargetSettings } from "../../model/plan.js";
import type { Target } from "../../model/target.js";
import { StoreTarget } from "../stores/store-target.js";
import { DIALECT } from "./definition.js";
import { Service } from "./service.js";
import { SearchShelf } from "./shelf.js";
import { SearchSource } from "./source.js";

export async function openSearchSource(settings: SourceSettings, context: ConnectorContext): Promise<DocumentSource> {
  return new SearchSource(await Service.open(settings.connection, "source", context), settings);
}

export async function openSearchTarget(settings: TargetSettings, context: ConnectorContext): Promise<Target> {
  const service = await Service.open(settings.connection, "target", context);
  return new StoreTarget(
    {
      identity: service.identity,
      sharing: service.rest.sharing,
      dialect: DIALECT,
      maxDocumentBytes: 16_000_000,
      async shelf(destination) {
        const existing = await service.definition(SearchShelf.nameOf(service, destination));
        return new SearchShelf(service, destination, existing, settings, context);
      },
      close: () => service.rest.close(),
    },
    context,
  );
}
