import pLimit from "p-limit";
import type { Json } from "../../../model/connector.js";
import { RowferryError } from "../../../model/errors.js";
import type { ChangeFeed, FeedPage } from "../../../model/going-live.js";
import { DocumentBatchBuilder } from "../../../values/document-batch.js";
import { ALL_KEYS, type Container, type Span } from "../container.js";
import { statusText } from "../failures.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Reply } from "../gateway/http.js";
import { wait } from "../../../runtime/retry.js";
import type { KeyScope } from "./key-scope.js";
import { addressOf, unreadablePage } from "./queries.js";
import { documentsOf } from "./reply-rows.js";

/** How far a span of keys has been read. It names no partition, so it outlives splits and merges. */
type Cursor = { readonly min: string; readonly max: string; readonly etag?: string };

type Position = {
  readonly container: string;
  /** Where a span without an etag starts, as an HTTP date. */
  readonly since?: string;
  readonly cursors: readonly Cursor[];
};

const NOW = "*";
const PAGE_DOCUMENTS = 1000;
const PAGE_UNITS = 5;
const PARTITIONS_AT_ONCE = 8;

/** An etag is a partition's sequence number in quotes. One of any other form compares with nothing. */
const sequenceOf = (etag: string | undefined): number => Number(/^"(\d{1,15})"$/.exec(etag ?? "")?.[1]);

/** Reads each physical partition itself, since the SDK's iterator parses every document. */
export class CosmosChangeFeed implements ChangeFeed {
  readonly #gateway: Gateway;
  readonly #container: Container;
  readonly #scope: KeyScope | undefined;

  constructor(gateway: Gateway, container: Container, scope?: KeyScope) {
    this.#scope = scope;
    this.#gateway = gateway;
    this.#container = container;
  }

  async positionAt(moment: "beginning" | "now" | Date): Promise<Json> {
    const container = this.#container.resourceId;
    const all = this.#scope?.span ?? ALL_KEYS;
    if (moment instanceof Date) return { container, since: moment.toUTCString(), cursors: [{ ...all }] };
    if (moment === "beginning") return { container, cursors: [{ ...all }] };
    // Saved as it is, "now" would mean a later moment after each restart.
    const cursors: Cursor[] = [];
    await pLimit(PARTITIONS_AT_ONCE).map(this.#container.partsOf(all), async ([, span]) => {
      for (const waiting: Cursor[] = [{ ...span, etag: NOW }]; waiting.length > 0;) {
        const { cursor, heirs } = await this.#nextPage(waiting.shift() as Cursor, undefined);
        cursors.push(cursor);
        waiting.unshift(...heirs);
      }
    });
    return { container, cursors: cursors.sort(byKey) };
  }

  knows(position: Json): boolean {
    return (position as Position).container === this.#container.resourceId;
  }

  /** With `until`, a partition is left once it has passed that position, so that steady writing cannot keep the read from ending. */
  async *read(saved: Json, until?: Json): AsyncGenerator<FeedPage> {
    const position = saved as Position;
    await this.#container.confirm();
    if (!this.knows(saved)) {
      throw new RowferryError("refused", `The position is of an earlier container named ${this.#container.name}.`, {
        hint: "To read this one from its start, add --restart.",
      });
    }
    const ends = (until as Position | undefined)?.cursors ?? [];
    const isThere = ({ min, max, etag }: Cursor): boolean =>
      ends.some((end) => end.min === min && end.max === max && sequenceOf(etag) >= sequenceOf(end.etag));
    const drained = position.cursors.filter(isThere);
    // A page of each in turn, so that a busy partition does not starve the others.
    for (const waiting = position.cursors.filter((cursor) => !isThere(cursor)); waiting.length > 0;) {
      const { cursor, heirs, reply } = await this.#nextPage(waiting.shift() as Cursor, position.since);
      waiting.unshift(...heirs);
      (reply.status === 304 || isThere(cursor) ? drained : waiting).push(cursor);
      const documents = reply.status === 304 ? new DocumentBatchBuilder(0).take() : documentsOf(reply.body);
      if (documents === undefined) throw unreadablePage(this.#container);
      yield { documents, position: { ...position, cursors: [...drained, ...waiting].sort(byKey) } };
    }
  }

  /** Reads from the first partition in the span. `heirs` is the rest of the span, for which the same etag holds. */
  async #nextPage(from: Cursor, since: string | undefined): Promise<{ cursor: Cursor; heirs: Cursor[]; reply: Reply }> {
    const gateway = this.#gateway;
    const patience = gateway.patience();
    for (;;) {
      const range = this.#container.rangeAt(from.min);
      const span = { min: from.min, max: range.max < from.max ? range.max : from.max };
      const headers = {
        "a-im": "Incremental Feed",
        "x-ms-max-item-count": String(PAGE_DOCUMENTS),
        ...addressOf(span, range, this.#scope?.header),
        ...(from.etag !== undefined && { "if-none-match": from.etag }),
        ...(since !== undefined && from.etag === undefined && { "if-modified-since": since }),
      };
      const request = { method: "GET", path: this.#container.documentsPath, headers };
      const reply = await gateway.request(request, { units: PAGE_UNITS, controller: range.controller });
      if (reply.status === 200 || reply.status === 304) {
        const { etag } = reply.headers;
        if (etag === undefined) throw unreadablePage(this.#container);
        return { cursor: { ...span, etag }, heirs: span.max < from.max ? [{ ...from, min: span.max }] : [], reply };
      }
      if (reply.status !== 410) throw gateway.refusal(reply);
      await wait(patience.failed(`Cosmos DB answers with ${statusText(reply)}.`), gateway.signal);
      await this.#container.reload();
    }
  }
}

const byKey = (a: Span, b: Span): number => (a.min < b.min ? -1 : 1);
