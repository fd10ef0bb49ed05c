import { setTimeout as sleep } from "node:timers/promises";
import type { DocumentBatch } from "../../model/batch.js";
import { withRetries } from "../../runtime/retry.js";
import { keyOfId } from "../../shape/id-rule.js";
import { Buckets } from "../../spill/buckets.js";
import { Digester } from "./digest.js";
import { explain } from "./explain.js";
import type { Suspect } from "./match.js";
import { excerptOf, idFromKey, putInt, readDocument, RECORD } from "./records.js";
import type { Difference } from "./result.js";
import type { Scope } from "./scope.js";
import type { Sightings } from "./source-side.js";
import { agrees, type Standing, StandingBuilder } from "./standing.js";

/** How many differences a verification describes. */
export const EXAMPLES = 1000;
const MOST_READINGS = 3;
const PAUSE_MS = 300;
const ABSENT: Standing = { rows: 0, copies: 0, matched: false, signature: 0 };

const digester = new Digester();

export interface Reading {
  readonly standing: Standing;
  /** Set for the first of those that differ. */
  readonly difference?: Difference;
}

/**
 * Reads these ids from both sides, and describes up to `most` that differ. One that differs and has changed since it
 * was last seen may be on its way, so it is read a few more times.
 */
export async function examine(scope: Scope, suspects: readonly Suspect[], most: number): Promise<Map<string, Reading>> {
  const readings = new Map<string, Reading>();
  for (let reading = 1; suspects.length > 0; reading++) {
    const found = await withRetries(scope.session, scope.destination.name, () => readBothSides(scope, suspects, most));
    for (const { id } of suspects) readings.set(id, found.get(id) ?? { standing: ABSENT });
    if (reading === MOST_READINGS) break;
    suspects = suspects.flatMap((suspect) => {
      const standing = found.get(suspect.id)?.standing ?? ABSENT;
      return agrees(standing) || standing.signature === suspect.standing?.signature ? [] : [{ ...suspect, standing }];
    });
    if (suspects.length > 0) await sleep(PAUSE_MS, undefined, { signal: scope.session.signal });
  }
  return readings;
}

export function sightingsByMember(suspects: readonly Suspect[]): Map<number, Sightings> {
  const groups = new Map<number, Map<string, Suspect["sighting"]>>();
  for (const { id, member, sighting } of suspects)
    groups.set(member, (groups.get(member) ?? new Map<string, Suspect["sighting"]>()).set(id, sighting));
  return groups;
}

/** Through buckets, since a thousand documents may not fit in memory. */
async function readBothSides(scope: Scope, suspects: readonly Suspect[], most: number): Promise<Map<string, Reading>> {
  const buckets = new Buckets({ folder: scope.session.scratchFolder });
  const digest = Buffer.alloc(8);
  const put = (id: string, kind: number, ...payload: readonly Buffer[]): void => {
    const key = Buffer.from(JSON.stringify(id));
    const bytes = Buffer.concat(payload);
    buckets.add(key, 1, key.length - 1, bytes, 0, bytes.length, kind);
  };
  const putAll = async (batch: DocumentBatch, kind: number): Promise<number> => {
    let count = 0;
    digester.open(batch, kind === RECORD.document && scope.store.holdsDoubles);
    for (let index = 0; index < batch.count; index++) {
      if (!readDocument(digester, index)) continue;
      putInt(digest, 0, digester.low);
      putInt(digest, 4, digester.high);
      const text = batch.bytes.subarray(batch.offsets[index], batch.offsets[index + 1] - 1);
      put(idFromKey(digester.bytes, digester.idStart, digester.idEnd), kind, digest, text);
      count++;
    }
    await buckets.ready();
    return count;
  };
  try {
    for (const [member, sightings] of sightingsByMember(suspects)) {
      await scope.sides[member].fetch(sightings, async ({ documents, rejected }) => {
        for (const { id = "", reason } of rejected) put(id, RECORD.rejectedRow, Buffer.from(reason));
        await putAll(await scope.store.expected(documents), RECORD.row);
      });
    }
    // A look-up in a file reads all of it, so it is stopped once it has found what the scan found.
    let awaited = suspects.reduce((total, { standing }) => total + (standing?.copies || Infinity), 0);
    for await (const batch of scope.store.lookup(suspects.map(({ id }) => id)))
      if ((awaited -= await putAll(batch, RECORD.document)) <= 0) break;
    return await judge(scope, buckets, most);
  } finally {
    await buckets.dispose();
  }
}

/** What a description needs of one id. */
interface Texts {
  row?: string;
  reason?: string;
  /** A copy that is not the row's equal. */
  document?: Buffer;
}

async function judge(scope: Scope, buckets: Buckets, most: number): Promise<Map<string, Reading>> {
  const readings = new Map<string, Reading>();
  const builder = new StandingBuilder();
  let texts: Texts = {};
  for await (const page of buckets.read()) {
    while (page.next()) {
      const { bytes, payloadStart, payloadEnd, tag } = page;
      if (page.first) {
        builder.reset();
        texts = {};
      }
      if (tag === RECORD.rejectedRow) {
        builder.rejectedRow();
        texts.reason = bytes.toString("utf8", payloadStart, payloadEnd);
      } else {
        const [low, high] = [bytes.readInt32LE(payloadStart), bytes.readInt32LE(payloadStart + 4)];
        const text = bytes.subarray(payloadStart + 8, payloadEnd);
        if (tag === RECORD.row) {
          builder.row(low, high);
          texts.row = text.toString();
        } else if (!builder.document(low, high)) texts.document ??= Buffer.from(text);
      }
      if (!page.last) continue;
      const id = idFromKey(bytes, page.keyStart, page.keyEnd);
      const { rows, copies, matched, signature } = builder;
      const standing = { rows, copies, matched, signature };
      const described = !agrees(standing) && most-- > 0;
      readings.set(id, { standing, difference: described ? describe(scope, id, standing, texts) : undefined });
    }
  }
  return readings;
}

function describe({ store, sides, members }: Scope, id: string, standing: Standing, texts: Texts): Difference {
  const { rows, copies, matched } = standing;
  const { row, document } = texts;
  const reasons = [
    ...(texts.reason === undefined ? [] : [`The row is rejected. ${texts.reason}`]),
    ...(copies > 1 ? [`The id is there ${copies} times.`] : []),
  ];
  return {
    kind: copies === 0 ? "missing" : rows === 0 || matched ? "extra" : "different",
    id,
    key: keyOfId(sides[members.ofId(id)].job, id),
    reason: reasons.join(" ") || undefined,
    ...(document &&
      (row === undefined
        ? { excerpt: excerptOf(document, 0, document.length) }
        : explain(row, document.toString(), store.holdsDoubles))),
  };
}
