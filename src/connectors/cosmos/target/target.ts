import pLimit from "p-limit";
import type { DocumentBatch } from "../../../model/batch.js";
import type { Json, Slice } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import type { Finding } from "../../../model/events.js";
import type { AccountSurvey } from "../../../model/evidence.js";
import type { ChangeFeed, SteadyState } from "../../../model/going-live.js";
import { MAX_DOCUMENT_BYTES } from "../../../model/limits.js";
import { suggestName } from "../../../model/nearest.js";
import type { TargetSettings } from "../../../model/plan.js";
import type { Sharing } from "../../../model/sharing.js";
import type {
  ChunkOptions,
  ChunkWriter,
  Destination,
  Inspection,
  Nesting,
  ScannedBatch,
  Target,
} from "../../../model/target.js";
import { Account, METADATA_REQUESTS_AT_ONCE } from "../account.js";
import { blueprintOf, DIALECT } from "../blueprint.js";
import { ALL_KEYS, type Span } from "../container.js";
import type { Gateway } from "../gateway/gateway.js";
import { withShortestNumbers } from "../numbers.js";
import { CosmosChangeFeed } from "../read/change-feed.js";
import type { Page } from "../read/queries.js";
import { addScripts, countScripts } from "../scripts.js";
import type { Backlog } from "../write/backlog.js";
import { Documents } from "../write/documents.js";
import { costOf } from "./cost.js";
import { deletionFindings, findingsOf } from "./findings.js";
import { isMade, type Layout, layOut } from "./layout.js";
import { createContainer, createDatabase, recreateContainer } from "./provision.js";
import { steadyStateOf } from "./steady-state.js";
import { surveyAccount } from "./survey.js";

type Options = { readonly replace: boolean };

const PARTITIONS_EMPTIED_AT_ONCE = 8;

async function* withDocuments(pages: AsyncIterable<Page> | undefined): AsyncGenerator<DocumentBatch> {
  for await (const { count, bytes, offsets } of pages ?? []) if (count > 0) yield { count, bytes, offsets };
}

export class CosmosTarget implements Target {
  readonly identity: string;
  readonly durableWrites = true;
  readonly destinationsAtOnce = 32;
  readonly holdsDoubles = true;
  readonly setsSystemProperties = true;
  readonly dialect = DIALECT;
  readonly steady: SteadyState;
  readonly sharing: Sharing = {
    bytesWorthAThread: 500e6,
    spareCores: 1,
    keepTo: ({ fraction }) => {
      this.#gateway.keepTo((this.#fraction = fraction));
      if (this.#writing !== undefined) this.#account.keepTo(fraction);
    },
    heldBack: () => {
      const verdicts = Array.from(this.#writing ?? [], (documents) => documents.heldBack);
      // A budget is taken to hold the writes back until it has shown that it does not.
      return this.#writing !== undefined && (verdicts.includes(true) || !verdicts.includes(false));
    },
  };
  readonly #settings: TargetSettings;
  readonly #gateway: Gateway;
  readonly #account: Account;
  readonly #backlog: Backlog;
  readonly #opened = new Map<string, Promise<Documents | undefined>>();
  /** Set once a chunk has been opened. */
  #writing: Set<Documents> | undefined;
  #fraction = 1;

  constructor(settings: TargetSettings, gateway: Gateway, database: string, backlog: Backlog) {
    this.identity = `${gateway.endpoint.origin}/dbs/${database}`;
    this.#settings = settings;
    this.#gateway = gateway;
    this.#account = new Account(gateway, database);
    this.#backlog = backlog;
    // Its own, so that a review does not make a running sync read the account again.
    this.steady = steadyStateOf(new Account(gateway, database));
  }

  async inspect(destinations: readonly Destination[], { replace }: Options): Promise<Inspection> {
    const layout = await this.#layOut(destinations, replace);
    const creates = layout.placements.some(({ action }) => action === "create");
    const resources = creates ? await this.#account.countResources() : 0;
    const existing = layout.placements.flatMap((placement) => placement.existing?.id ?? []);
    const held = await pLimit(this.destinationsAtOnce).map(existing, (name) => this.#holdsDocuments(name));
    return {
      occupied: new Set(existing.filter((_, index) => held[index])),
      findings: this.#findings(layout, resources),
      cost: costOf(layout, this.#gateway.regions, this.#settings.maxRu),
    };
  }

  survey(): Promise<AccountSurvey> {
    return surveyAccount(this.#account);
  }

  async prepare(destinations: readonly Destination[], { replace }: Options): Promise<void> {
    const account = this.#account;
    const layout = await this.#layOut(destinations, replace);
    for (const finding of this.#findings(layout, 0)) {
      if (finding.severity === "blocking")
        throw new RowferryError("refused", finding.message, { hint: finding.remedy });
    }
    try {
      if (!layout.survey.database && destinations.length > 0) await createDatabase(account, layout.sharedOffer);
      for (const placement of layout.placements) {
        if (placement.action === "recreate") await recreateContainer(account, placement);
        else if (placement.action === "empty") await this.#empty(placement.destination);
      }
      const absent = layout.placements.filter(({ action }) => action === "create");
      await pLimit(METADATA_REQUESTS_AT_ONCE).map(absent, (placement) => createContainer(account, placement));
    } finally {
      const made = layout.placements.filter(isMade);
      if (made.length > 0) account.forget();
      for (const { destination } of made) this.#opened.delete(destination.name);
    }
    for (const { destination } of layout.placements) await this.#copyScripts(destination);
  }

  async partitionKeyOf(name: string): Promise<readonly string[] | undefined> {
    const paths = (await this.#open(name))?.container.keys.paths;
    return paths?.length ? paths : undefined;
  }

  /** Verify reads this side's numbers as doubles, and so are those of another container, or that the plan rounds. */
  expected(destination: Destination, documents: DocumentBatch): DocumentBatch {
    const areDoubles = blueprintOf(destination) !== undefined || this.#settings.inexactNumbers === "round";
    return areDoubles ? withShortestNumbers(documents) : documents;
  }

  async openChunk(destination: Destination, options: ChunkOptions): Promise<ChunkWriter> {
    if (this.#writing === undefined) this.#account.keepTo(this.#fraction);
    this.#writing ??= new Set();
    const documents = await this.#open(destination.name);
    if (documents) this.#writing.add(documents);
    if (documents && this.#settings.deleteListed) return documents.openDeletion();
    if (documents) return documents.openChunk(destination, options);
    throw new RowferryError("target", `The container ${destination.name} is not in ${this.identity}.`, {
      hint: "If it was deleted during the run, load again with --write replace.",
    });
  }

  async finish({ name }: Destination): Promise<ReadonlyMap<number, number>> {
    // Writes go by name, so they would have followed unnoticed into a container that was made anew.
    await (await this.#opened.get(name))?.container.confirm();
    return new Map();
  }

  countQuery(_: Destination, idPrefix: string): string {
    return `SELECT VALUE COUNT(1) FROM c${idPrefix === "" ? "" : ` WHERE STARTSWITH(c.id, ${JSON.stringify(idPrefix)})`}`;
  }

  async count({ name }: Destination): Promise<number> {
    this.#refuseComparing();
    return (await this.#open(name))?.queries.count() ?? 0;
  }

  async split({ name }: Destination): Promise<Slice[]> {
    const documents = await this.#open(name);
    await documents?.container.refreshRanges();
    const spans: readonly Span[] = documents?.container.ranges ?? [ALL_KEYS];
    return spans.map(({ min, max }) => ({ bounds: { min, max } }));
  }

  async *scan(
    { name }: Destination,
    slice: Slice,
    options?: { readonly keysOnly?: boolean },
  ): AsyncIterable<ScannedBatch> {
    this.#refuseComparing();
    const documents = await this.#open(name);
    const { min, max, continuation: start } = slice.bounds as unknown as Span & { readonly continuation?: string };
    for await (const page of documents?.queries.scan({ min, max }, options?.keysOnly ?? false, start) ?? []) {
      const { count, bytes, offsets, charge, span, continuation } = page;
      // After a split, a token speaks for only a part of the slice.
      const whole = span.min === min && span.max === max;
      const rest = whole && continuation ? { bounds: { min, max, continuation } } : undefined;
      if (count > 0) yield { count, bytes, offsets, rest, requestUnits: charge };
    }
  }

  async changeMark({ name }: Destination): Promise<string | undefined> {
    const documents = await this.#open(name);
    await documents?.container.refreshRanges();
    const tokens = await documents?.queries.sessionTokens();
    return tokens?.every(Boolean) ? [documents?.container.resourceId, ...tokens].join(" ") : undefined;
  }

  async *lookup({ name }: Destination, ids: readonly string[]): AsyncIterable<DocumentBatch> {
    yield* withDocuments((await this.#open(name))?.queries.lookup(ids, false));
  }

  holding(
    { name }: Destination,
    { path, properties }: Nesting,
    keys: readonly (readonly Json[])[],
  ): AsyncIterable<DocumentBatch> | undefined {
    if (path.slice(0, -1).some(({ form }) => form === "array")) return undefined;
    const rows = keys.map((key) => Object.fromEntries(properties.map((property, at) => [property, key[at]])));
    const opening = (): Promise<Documents | undefined> => this.#open(name);
    return (async function* () {
      yield* withDocuments((await opening())?.queries.holding(path, rows));
    })();
  }

  async remove({ name }: Destination, documents: AsyncIterable<DocumentBatch>): Promise<void> {
    await (await this.#open(name))?.remove(documents);
  }

  async changeFeed(name: string): Promise<ChangeFeed> {
    const documents = await this.#open(name);
    if (documents) return new CosmosChangeFeed(this.#gateway, documents.container);
    throw new RowferryError("usage", `The container ${name} is not in ${this.identity}.`, {
      hint: suggestName(name, [...(await this.#account.survey()).containers.keys()]),
    });
  }

  async close(): Promise<void> {
    await this.#gateway.close();
    this.#backlog.close();
  }

  async #layOut(destinations: readonly Destination[], replace: boolean): Promise<Layout> {
    this.#account.forget();
    return layOut(await this.#account.survey(), destinations, this.#settings, replace);
  }

  /** A mirror would delete all that is not listed, too. */
  #refuseComparing(): void {
    if (!this.#settings.deleteListed) return;
    throw new RowferryError("usage", "With deleteListed the target is no copy, so it cannot be compared or mirrored.", {
      hint: "Use migrate with --write upsert, and without --verify.",
    });
  }

  #findings(layout: Layout, resources: number): Finding[] {
    if (this.#settings.deleteListed) return [...deletionFindings(layout)];
    const { endpoint, usesEntra } = this.#gateway;
    return [...findingsOf(layout, { endpoint, usesEntra, resources, database: this.#account.database.id })];
  }

  /** To any container that is still empty, since a run may have been killed just after making it. */
  async #copyScripts(destination: Destination): Promise<void> {
    const scripts = blueprintOf(destination)?.scripts;
    if (countScripts(scripts) === 0 || this.#gateway.usesEntra || this.#settings.deleteListed) return;
    if (await this.#holdsDocuments(destination.name)) return;
    await addScripts(this.#account.database.container(destination.name), scripts);
  }

  async #holdsDocuments(name: string): Promise<boolean> {
    return (await (await this.#open(name))?.queries.holdsAny()) ?? false;
  }

  async #empty(destination: Destination): Promise<void> {
    await pLimit(PARTITIONS_EMPTIED_AT_ONCE).map(await this.split(destination), (slice) =>
      this.remove(destination, this.scan(destination, slice, { keysOnly: true })),
    );
  }

  /** Undefined where the container is absent, which is asked anew each time. */
  async #open(name: string): Promise<Documents | undefined> {
    const opening = this.#opened.get(name) ?? this.#read(name);
    this.#opened.set(name, opening);
    let documents: Documents | undefined;
    try {
      return (documents = await opening);
    } finally {
      if (documents === undefined) this.#opened.delete(name);
    }
  }

  async #read(name: string): Promise<Documents | undefined> {
    const container = (await this.#account.openContainer(name))?.container;
    if (container === undefined) return undefined;
    return new Documents(
      this.#gateway,
      container,
      this.#backlog,
      this.#settings.maxDocumentBytes ?? MAX_DOCUMENT_BYTES,
    );
  }
}
