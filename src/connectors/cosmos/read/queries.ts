import pLimit from "p-limit";
import type { Json } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import { inPortions } from "../../../model/lists.js";
import type { Nesting } from "../../../model/target.js";
import { documentText } from "../../../values/document-batch.js";
import { pathSteps } from "../../../values/json-scan.js";
import { ALL_KEYS, type Container, type Range, type Span } from "../container.js";
import { statusText } from "../failures.js";
import type { Gateway } from "../gateway/gateway.js";
import { type Patience, wait } from "../../../runtime/retry.js";
import { RANGE_HEADER, SESSION_HEADER } from "../gateway/sessions.js";
import { KEY_HEADER, type KeyScope } from "./key-scope.js";
import { documentsOf, type Rows } from "./reply-rows.js";

export interface Page extends Rows {
  readonly charge: number;
  /** The part of the keys that this page is from, and the token for its next page. */
  readonly span: Span;
  readonly continuation: string | undefined;
  /** How far the partition's writes have come. */
  readonly sessionToken: string | undefined;
}

interface Query {
  readonly query: string;
  readonly parameters?: readonly { readonly name: string; readonly value: Json }[];
  readonly firstPage?: number;
  /** Keeps pages small, for a caller that holds several. */
  readonly streams?: boolean;
  /** Holds it to one logical partition, which the span must hold. */
  readonly partitionKey?: string;
}

const QUERY_HEADERS = {
  "content-type": "application/query+json",
  "x-ms-documentdb-isquery": "true",
  "x-ms-documentdb-query-enablecrosspartition": "true",
  // For a container that has no index.
  "x-ms-documentdb-query-enable-scan": "true",
  "x-ms-documentdb-responsecontinuationtokenlimitinkb": "1",
};
/** The service also ends a page at 4 MB. */
const PAGE_DOCUMENTS = { least: 20, first: 400, most: 2000 };
const PAGE_BYTES = 512 * 1024;
const PAGE_SECONDS = 0.2;
const FIRST_PAGE_UNITS = 5;
/** At 1,023 bytes an id, a query stays under the service's 512 KB. */
const IDS_PER_QUERY = 400;
const ROWS_PER_QUERY = 100;
const PARTITIONS_AT_ONCE = 8;

export function unreadablePage({ name }: Container): RowferryError {
  return new RowferryError("target", `Cosmos DB sent a page of ${name} that cannot be read.`, {
    hint: "Check any proxy on the way, then run the same command again.",
  });
}

/** The headers that send a read to one logical partition, or else to a span of a physical one. */
export function addressOf({ min, max }: Span, range: Range, partitionKey?: string): Record<string, string> {
  if (partitionKey !== undefined) return { [KEY_HEADER]: partitionKey };
  const whole = { [RANGE_HEADER]: range.id };
  if (min === range.min && max === range.max) return whole;
  return { ...whole, "x-ms-read-key-type": "EffectivePartitionKeyRange", "x-ms-start-epk": min, "x-ms-end-epk": max };
}

/** Reads documents as bytes, one physical partition at a time and within its budget. */
export class Queries {
  readonly #gateway: Gateway;
  readonly #container: Container;

  constructor(gateway: Gateway, container: Container) {
    this.#gateway = gateway;
    this.#container = container;
  }

  scan(span: Span, keysOnly: boolean, continuation?: string): AsyncGenerator<Page> {
    return this.#overSpan(span, { query: this.#select(keysOnly) }, continuation, this.#gateway.patience());
  }

  /** For a query whose answer is the partitions' answers, one after the other. */
  run(span: Span, query: Query): AsyncGenerator<Page> {
    return this.#overSpan(span, query, undefined, this.#gateway.patience());
  }

  async count(scope?: KeyScope): Promise<number> {
    // Every page holds a part of the count.
    const query = { query: "SELECT VALUE COUNT(1) FROM c", partitionKey: scope?.header };
    let total = 0;
    await pLimit(PARTITIONS_AT_ONCE).map<Span, void>(scope ? [scope.span] : this.#container.ranges, async (range) => {
      for await (const page of this.run(range, query)) {
        for (let index = 0; index < page.count; index++) {
          total += Number(documentText(page, index));
        }
      }
    });
    return total;
  }

  /** The session token of each partition. Every write or deletion there moves it on. */
  sessionTokens(): Promise<(string | undefined)[]> {
    const query = { query: "SELECT c.id FROM c", firstPage: 1 };
    return pLimit(PARTITIONS_AT_ONCE).map(this.#container.ranges, async (range) => {
      for await (const page of this.run(range, query)) return page.sessionToken;
      return undefined;
    });
  }

  async holdsAny(): Promise<boolean> {
    const query = { query: "SELECT c.id FROM c", firstPage: 1 };
    let found = false;
    const look = async (range: Span): Promise<void> => {
      for await (const page of found ? [] : this.run(range, query)) if ((found ||= page.count > 0)) return;
    };
    await pLimit(PARTITIONS_AT_ONCE).map(this.#container.ranges, look);
    return found;
  }

  async *lookup(ids: readonly string[], keysOnly: boolean): AsyncGenerator<Page> {
    const searches = this.#whereToLook([...new Set(ids)]).flatMap(([span, wanted]) =>
      inPortions(wanted, IDS_PER_QUERY).map((some) => () => {
        const parameters = some.map((value, index) => ({ name: `@i${index}`, value }));
        const query = `${this.#select(keysOnly)} WHERE c.id IN (${parameters.map(({ name }) => name).join(",")})`;
        return this.run(span, { query, parameters });
      }),
    );
    let running: AsyncGenerator<Page>[] = [];
    while (running.length + searches.length > 0) {
      running.push(...searches.splice(0, PARTITIONS_AT_ONCE - running.length).map((start) => start()));
      const steps = await Promise.all(running.map((search) => search.next()));
      running = running.filter((_, index) => !steps[index].done);
      for (const step of steps) if (!step.done) yield step.value;
    }
  }

  /** The keys of the documents that have, at `path`, an object with the members of one of `rows`, or an array with one. */
  async *holding(path: Nesting["path"], rows: readonly Readonly<Record<string, Json>>[]): AsyncGenerator<Page> {
    const place = `c${path.map(({ name }) => `[${JSON.stringify(name)}]`).join("")}`;
    const list = path.at(-1)?.form === "array" ? place : `[${place}]`;
    for (const some of inPortions(rows, ROWS_PER_QUERY)) {
      const parameters = some.map((value, index) => ({ name: `@r${index}`, value }));
      const tests = parameters.map(({ name }) => `ARRAY_CONTAINS(${list}, ${name}, true)`);
      const query = { query: `${this.#select(true)} WHERE ${tests.join(" OR ")}`, parameters };
      yield* this.run(ALL_KEYS, query);
    }
  }

  /** An id that is the partition key can be in one partition only. */
  #whereToLook(ids: readonly string[]): [Span, readonly string[]][] {
    const { keys, ranges } = this.#container;
    if (keys.paths.join() !== "/id") return ranges.map((range) => [range, ids]);
    const searches = ranges.map((range): [Span, string[]] => [range, []]);
    for (const id of ids) {
      const document = Buffer.from(JSON.stringify({ id }));
      keys.read(document, 0, document.length);
      searches[this.#container.locate()][1].push(id);
    }
    return searches;
  }

  #select(keysOnly: boolean): string {
    if (!keysOnly) return "SELECT * FROM c";
    const names = new Set(["id", ...this.#container.keys.paths.map((path) => pathSteps(path)[0])]);
    const members = Array.from(names, (name) => JSON.stringify(name)).map((name) => `${name}: c[${name}]`);
    return `SELECT VALUE {${members.join(", ")}} FROM c`;
  }

  async *#overSpan(
    span: Span,
    query: Query,
    continuation: string | undefined,
    patience: Patience,
  ): AsyncGenerator<Page> {
    for (const [range, part] of this.#container.partsOf(span))
      yield* this.#inRange(range, part, query, continuation, patience);
  }

  async *#inRange(
    range: Range,
    span: Span,
    query: Query,
    continuation: string | undefined,
    patience: Patience,
  ): AsyncGenerator<Page> {
    const gateway = this.#gateway;
    const { controller } = range;
    const body = JSON.stringify({ query: query.query, parameters: query.parameters });
    let size = query.firstPage ?? PAGE_DOCUMENTS.first;
    let units = FIRST_PAGE_UNITS;
    do {
      const headers = {
        ...QUERY_HEADERS,
        ...addressOf(span, range, query.partitionKey),
        ...(continuation && { "x-ms-continuation": continuation }),
        "x-ms-max-item-count": String(size),
      };
      const request = { method: "POST", path: this.#container.documentsPath, headers, body };
      const reply = await gateway.request(request, { units, controller });
      if (reply.status === 410) {
        await wait(patience.failed(`Cosmos DB answers with ${statusText(reply)}.`), gateway.signal);
        await this.#container.reload();
        // A partition's continuation holds for each of its heirs.
        return yield* this.#overSpan(span, query, continuation, patience);
      }
      if (reply.status !== 200) throw gateway.refusal(reply);
      const documents = documentsOf(reply.body);
      if (documents === undefined) throw unreadablePage(this.#container);
      patience.progressed();
      continuation = reply.headers["x-ms-continuation"];
      yield { ...documents, charge: reply.charge, span, continuation, sessionToken: reply.headers[SESSION_HEADER] };

      const unitsEach = Math.max(reply.charge, 1) / Math.max(documents.count, 1);
      const affordable = (Math.min(controller.budget, gateway.cap.rate) * PAGE_SECONDS) / unitsEach;
      const fitting =
        query.streams && documents.count > 0 ? (PAGE_BYTES * documents.count) / documents.bytes.length : Infinity;
      size = Math.round(Math.max(PAGE_DOCUMENTS.least, Math.min(affordable, fitting, PAGE_DOCUMENTS.most)));
      units = Math.min(size * unitsEach, reply.charge * 2);
    } while (continuation);
  }
}
