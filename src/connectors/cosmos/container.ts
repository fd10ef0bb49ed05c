import type { ContainerDefinition, Resource } from "@azure/cosmos";
import { DocumentKeys } from "./document-keys.js";
import { ContainerGone } from "./failures.js";
import type { Gateway } from "./gateway/gateway.js";
import { jsonOf } from "./gateway/http.js";
import { wait } from "../../runtime/retry.js";
import type { RateController } from "./gateway/rate-controller.js";

export type StoredContainer = ContainerDefinition & Resource;

/** A span of effective keys, in upper-case hex. `max` is outside it. */
export interface Span {
  readonly min: string;
  readonly max: string;
}

/** A physical partition. */
export interface Range extends Span {
  readonly id: string;
  readonly maxBytes: Buffer;
  readonly controller: RateController;
}

interface StoredRange {
  readonly id: string | number;
  readonly minInclusive: string;
  readonly maxExclusive: string;
  readonly parents?: readonly string[];
}

const RANGES_FRESH_MS = 2_000;

export const ALL_KEYS: Span = { min: "", max: "FF" };

/** Gives the rate controller for a span that is one of `count`. */
export type Budgets = (span: Span, count: number) => RateController;

export function containerPath(database: string, name: string): string {
  return encodeURI(`/dbs/${database}/colls/${name}`);
}

/** An existing container, and where its documents lie. */
export class Container {
  readonly name: string;
  readonly documentsPath: string;
  readonly keys: DocumentKeys;
  readonly hasUniqueKeys: boolean;
  /** In key order, without gaps. A range that lives on keeps its object. */
  ranges: readonly Range[] = [];
  onRangesLoaded: (() => void) | undefined;
  readonly #gateway: Gateway;
  readonly #path: string;
  readonly resourceId: string;
  readonly #budgets: Budgets;
  #loadedAt = -Infinity;
  #loading: Promise<void> | undefined;
  #confirming: Promise<void> | undefined;

  constructor(gateway: Gateway, database: string, stored: StoredContainer, budgets: Budgets) {
    this.name = stored.id;
    this.keys = new DocumentKeys(stored.partitionKey ?? { paths: [] });
    this.hasUniqueKeys = (stored.uniqueKeyPolicy?.uniqueKeys?.length ?? 0) > 0;
    this.#gateway = gateway;
    this.#path = containerPath(database, stored.id);
    this.documentsPath = `${this.#path}/docs`;
    this.resourceId = stored._rid;
    this.#budgets = budgets;
  }

  /** The index in `ranges` for the document that `keys` last read. */
  locate(): number {
    let low = 0;
    let high = this.ranges.length - 1;
    if (high === 0) return 0;
    const key = this.keys.effective();
    while (low < high) {
      const middle = (low + high) >> 1;
      if (key.isBelow(this.ranges[middle].maxBytes)) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  rangeAt(key: string): Range {
    return this.ranges.find(({ max }) => max > key) as Range;
  }

  /** The partitions that hold some of the span, each with that part of it. */
  partsOf(span: Span): [Range, Span][] {
    return this.ranges
      .filter(({ min, max }) => min < span.max && max > span.min)
      .map((range) => [
        range,
        { min: range.min > span.min ? range.min : span.min, max: range.max < span.max ? range.max : span.max },
      ]);
  }

  /** The service's own figures, which cost nothing and can be some minutes old. */
  async usage(): Promise<{ estimatedDocuments?: number; estimatedBytes?: number }> {
    const headers = { "x-ms-documentdb-populatequotainfo": "true" };
    const reply = await this.#gateway.request({ method: "GET", path: this.#path, headers });
    const usage = new URLSearchParams(reply.headers["x-ms-resource-usage"]?.replaceAll(";", "&"));
    const [count, kilobytes] = ["documentsCount", "documentsSize"].map((name) => Number(usage.get(name) ?? -1));
    return count >= 0 && kilobytes >= 0 ? { estimatedDocuments: count, estimatedBytes: kilobytes * 1024 } : {};
  }

  loadRanges(): Promise<void> {
    return (this.#loading ??= this.#loadRanges().finally(() => (this.#loading = undefined)));
  }

  /** For a reader that would find out about a split by itself. */
  async refreshRanges(): Promise<void> {
    if (performance.now() - this.#loadedAt > RANGES_FRESH_MS) await this.loadRanges();
  }

  /** After a 410: the container may be another, or its partitions may be. */
  async reload(): Promise<void> {
    await this.confirm();
    await this.loadRanges();
  }

  /** Throws if the container was deleted, or made anew under the same name. */
  confirm(): Promise<void> {
    return (this.#confirming ??= this.#confirm().finally(() => (this.#confirming = undefined)));
  }

  async #confirm(): Promise<void> {
    const reply = await this.#gateway.request({ method: "GET", path: this.#path });
    if (reply.status !== 200 && reply.status !== 404) throw this.#gateway.refusal(reply);
    if (reply.status === 200 && (jsonOf(reply) as Resource | undefined)?._rid === this.resourceId) return;
    throw new ContainerGone(this.name, reply.status === 200);
  }

  async #loadRanges(): Promise<void> {
    const patience = this.#gateway.patience();
    for (;;) {
      const stored = await this.#readRanges();
      const replaced = new Set(stored.flatMap((range) => range.parents ?? []));
      const live = stored
        .map((range) => ({ id: String(range.id), min: range.minInclusive, max: range.maxExclusive }))
        .filter((range) => !replaced.has(range.id))
        .sort((a, b) => (a.min < b.min ? -1 : 1));
      const whole = live.every((range, index) => range.min === (live[index - 1]?.max ?? ALL_KEYS.min));
      if (whole && live.at(-1)?.max === ALL_KEYS.max) {
        const parents = new Map(stored.map((range) => [String(range.id), range.parents ?? []]));
        this.#gateway.sessions.noteParents(this.#path, parents);
        const known = new Map(this.ranges.map((range) => [range.id, range]));
        this.ranges = live.map(
          (range) =>
            known.get(range.id) ?? {
              ...range,
              maxBytes: Buffer.from(range.max, "hex"),
              controller: this.#budgets(range, live.length),
            },
        );
        this.#loadedAt = performance.now();
        return this.onRangesLoaded?.();
      }
      // In the middle of a split the list can name one child and not yet the other.
      await wait(patience.failed(`The partitions of ${this.name} do not cover all keys.`), this.#gateway.signal);
    }
  }

  async #readRanges(): Promise<StoredRange[]> {
    const ranges: StoredRange[] = [];
    let continuation: string | undefined;
    do {
      const headers = continuation ? { "x-ms-continuation": continuation } : undefined;
      const reply = await this.#gateway.request({ method: "GET", path: `${this.#path}/pkranges`, headers });
      if (reply.status !== 200) throw this.#gateway.refusal(reply);
      ranges.push(...((jsonOf(reply) as { PartitionKeyRanges?: StoredRange[] } | undefined)?.PartitionKeyRanges ?? []));
      continuation = reply.headers["x-ms-continuation"];
    } while (continuation);
    return ranges;
  }
}
