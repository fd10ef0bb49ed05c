import type { CosmosClient, Database, OfferDefinition, Resource } from "@azure/cosmos";
import pLimit from "p-limit";
import { SERVERLESS_RU } from "../../model/limits.js";
import type { Provisioned } from "../../model/prices.js";
import { nameFault } from "./connection-string.js";
import { type Budgets, Container, type StoredContainer } from "./container.js";
import { ServiceError } from "./failures.js";
import type { Gateway } from "./gateway/gateway.js";
import { RateController } from "./gateway/rate-controller.js";
import { fromSdk, sdkClient, unless } from "./gateway/sdk-client.js";

/** What the account says of throughput. `unknown`: it will not say, as to an Entra ID identity. */
export interface Offers {
  readonly mode: "provisioned" | "serverless" | "unknown";
  /** By the resource id of the database or container. */
  readonly byResource: ReadonlyMap<string, Provisioned>;
  /** The offers' own ids, likewise. */
  readonly ids: ReadonlyMap<string, string>;
}

/** The database as it is now. */
export interface Survey {
  readonly database: Resource | undefined;
  readonly containers: ReadonlyMap<string, StoredContainer>;
  readonly offers: Offers;
  readonly sharedOffer: Provisioned | undefined;
}

/** Metadata has a small budget of its own. */
export const METADATA_REQUESTS_AT_ONCE = 4;

export const refusedAsServerless = (error: unknown): boolean =>
  error instanceof ServiceError && error.status === 400 && /serverless/i.test(error.message);

/** Reads the control plane. */
export class Account {
  readonly gateway: Gateway;
  readonly database: Database;
  readonly client: CosmosClient;
  /** The containers of a database with shared throughput lie on the same physical partitions. */
  readonly #sharedBudgets = new Map<string, RateController>();
  readonly #controllers: RateController[] = [];
  #fraction = 1;
  #survey: Promise<Survey> | undefined;

  constructor(gateway: Gateway, database: string) {
    this.gateway = gateway;
    this.client = sdkClient(gateway);
    this.database = this.client.database(database);
  }

  /** Read once, until `forget`. */
  survey(): Promise<Survey> {
    return (this.#survey ??= this.#readSurvey());
  }

  forget(): void {
    this.#survey = undefined;
  }

  async readContainer(name: string): Promise<StoredContainer | undefined> {
    return (await unless([404], this.database.container(name).read()))?.resource;
  }

  /** With its partitions and their budgets. Undefined where it is absent. */
  async openContainer(name: string): Promise<{ stored: StoredContainer; container: Container } | undefined> {
    if (nameFault(name)) return undefined;
    // For the budgets, which meet any failure of it.
    this.survey().catch(() => undefined);
    const stored = await this.readContainer(name);
    if (stored === undefined) return undefined;
    const container = new Container(this.gateway, this.database.id, stored, await this.#budgets(stored));
    await container.loadRanges();
    return { stored, container };
  }

  /** Databases and containers in the whole account, as far as this identity may list them. */
  async countResources(): Promise<number> {
    const databases = (await unless([403], this.client.databases.readAll().fetchAll()))?.resources ?? [];
    const lists = await pLimit(METADATA_REQUESTS_AT_ONCE).map(databases, ({ id }) =>
      unless([403, 404], this.client.database(id).containers.readAll().fetchAll()),
    );
    return lists.reduce((sum, list) => sum + (list?.resources.length ?? 0), databases.length);
  }

  async #budgets(container: StoredContainer): Promise<Budgets> {
    const { offers, sharedOffer } = await this.survey();
    const own = offers.mode === "serverless" ? SERVERLESS_RU : offers.byResource.get(container._rid)?.ru;
    if (own !== undefined || sharedOffer === undefined) {
      return (_span, count) => this.#controller(own && own / count);
    }
    return ({ min, max }, count) => {
      const controller = this.#sharedBudgets.get(`${min}-${max}`) ?? this.#controller(sharedOffer.ru / count);
      this.#sharedBudgets.set(`${min}-${max}`, controller);
      return controller;
    };
  }

  /** Takes only this part of each partition's budget. A partition is scanned by one copy alone, so this is for writers. */
  keepTo(fraction: number): void {
    for (const controller of this.#controllers) controller.scale(fraction / this.#fraction);
    this.#fraction = fraction;
  }

  #controller(offered: number | undefined): RateController {
    const controller = new RateController(offered && offered * this.#fraction);
    this.#controllers.push(controller);
    return controller;
  }

  async #readSurvey(): Promise<Survey> {
    const [read, listed, offers] = await Promise.all([
      unless([404], this.database.read()),
      unless([404], this.database.containers.readAll().fetchAll()),
      this.#readOffers(),
    ]);
    const database = read?.resource;
    return {
      database,
      containers: new Map(listed?.resources.map((container) => [container.id, container])),
      offers,
      sharedOffer: database && offers.byResource.get(database._rid),
    };
  }

  async #readOffers(): Promise<Offers> {
    const byResource = new Map<string, Provisioned>();
    const ids = new Map<string, string>();
    try {
      const { resources } = await this.client.offers.query<OfferDefinition>({ query: "SELECT * FROM root" }).fetchAll();
      for (const { id, offerResourceId, content } of resources) {
        if (offerResourceId && id) ids.set(offerResourceId, id);
        const most = content?.offerAutopilotSettings?.maxThroughput;
        const ru = most ?? content?.offerThroughput;
        if (offerResourceId && ru) byResource.set(offerResourceId, { ru, autoscale: most !== undefined });
      }
      return { mode: "provisioned", byResource, ids };
    } catch (caught) {
      const error = fromSdk(caught);
      if (!(error instanceof ServiceError)) throw error;
      return { mode: refusedAsServerless(error) ? "serverless" : "unknown", byResource, ids };
    }
  }
}
