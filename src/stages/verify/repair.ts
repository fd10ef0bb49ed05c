import { rm } from "node:fs/promises";
import pLimit from "p-limit";
import type { DocumentBatch } from "../../model/batch.js";
import { plural } from "../../model/format.js";
import { totalOf } from "../../model/lists.js";
import { listNames } from "../../model/nearest.js";
import type { TableTarget } from "../../model/table-target.js";
import { withRetries } from "../../runtime/retry.js";
import { TaskGroup } from "../../runtime/task-group.js";
import { DocumentBatchBuilder, documentId } from "../../values/document-batch.js";
import { unitOf } from "../containers.js";
import { reportFindings } from "../findings.js";
import { refuseIfNameless } from "../load/mirror.js";
import { rewriteRows } from "../rows/rewrite-rows.js";
import type { Session } from "../session.js";
import { Digester } from "./digest.js";
import { sightingsByMember } from "./examine.js";
import type { Comparison } from "./full.js";
import { Match, type Suspect } from "./match.js";
import { idFromKey, readDocument } from "./records.js";
import { differencesIn } from "./result.js";
import type { Scope } from "./scope.js";
import type { Take } from "./source-side.js";

const IDS_AT_ONCE = 100_000;
/** Up to here rows are looked up by key. More are quicker to pick from their slices. */
const FEW_IDS = 2000;
const SHOWN_IDS = 5;

export interface Damaged {
  readonly scope: Scope;
  readonly comparison: Comparison;
}

/** By member. */
export interface Repairs {
  readonly rewritten: number[];
  readonly removed: number[];
}

function deletable({ strays, spares }: Comparison): number {
  return strays + totalOf(spares, (count) => count);
}

/** Rewriting an id leaves one copy of it, so one that is there twice is rewritten only when `deleting`. */
export function needsRewriting(comparison: Comparison, deleting: boolean): boolean {
  const { tables, strays, contested } = comparison;
  return totalOf(tables, differencesIn) > (deleting ? strays : deletable(comparison) + contested);
}

async function* toRewrite(match: Match, deleting: boolean): AsyncIterable<Suspect[]> {
  for await (const suspects of match.suspects(() => IDS_AT_ONCE))
    yield suspects.filter(
      ({ sighting, standing }) => sighting !== "absent" && (deleting || (standing?.copies ?? 0) < 2),
    );
}

/** Where no document agrees, and they have properties that the plan does not make, it may not be the load's plan. */
export async function agreeOnReshaping(session: Session, damaged: readonly Damaged[]): Promise<void> {
  const lines = damaged
    .flatMap(({ comparison }) => comparison.tables)
    .filter(({ different, missing, expected }) => different > 1 && different + missing === expected)
    .flatMap(({ target, different, differences }) => {
      const lost = differences
        .flatMap(({ properties = [] }) => properties)
        .flatMap(({ property, source }) => (source === undefined ? property : []));
      const count = plural(different, unitOf(session));
      return lost.length === 0 ? [] : `\n  ${target}: all ${count} differ, and have ${listNames([...new Set(lost)])}`;
    });
  if (lines.length > 0)
    await session.obtainConsent({
      kind: "delete",
      message: `--repair drops properties that this plan does not make. Did the load have other flags?${lines.join("")}`,
    });
}

export async function agreeOnRemoving(session: Session, damaged: readonly Damaged[]): Promise<void> {
  for (const { target, differences } of session.source.documents
    ? damaged.flatMap((each) => each.comparison.tables)
    : [])
    refuseIfNameless(
      target,
      differences.filter(({ kind }) => kind === "missing"),
    );
  const lines = damaged
    .filter(({ comparison }) => deletable(comparison) > 0)
    .map(({ scope, comparison }) => {
      const strays = deletable(comparison);
      const ids = comparison.tables
        .flatMap(({ differences }) => differences)
        .flatMap(({ kind, id }) => (kind === "extra" ? (id ?? []) : []))
        .slice(0, SHOWN_IDS);
      const examples = ids.length === 0 ? "" : ` (id ${ids.join(", ")}${strays > ids.length ? ", ..." : ""})`;
      return `\n  ${scope.destination.name}: ${plural(strays, unitOf(session))}${examples}`;
    });
  if (lines.length > 0)
    await session.obtainConsent({
      kind: "delete",
      message: `--repair with --write mirror deletes what the source does not have:${lines.join("")}`,
    });
}

/** Mends all, each table after those that it refers to, and has a target with constraints put them back. */
export async function repairAll(
  session: Session,
  damaged: readonly Damaged[],
  deleting: boolean,
  atOnce: number,
): Promise<Map<Damaged, Repairs>> {
  const limit = pLimit(atOnce);
  const done = new Map<Damaged, Repairs>();
  for (let left = damaged; left.length > 0; left = left.filter((each) => !done.has(each))) {
    const waiting = new Set(left.map(({ scope }) => scope.destination.name));
    const group = new TaskGroup(session);
    for (const each of left.filter(({ scope }) => !scope.destination.after?.some((name) => waiting.has(name))))
      group.add(limit(async () => (session.signal.throwIfAborted(), done.set(each, await repair(each, deleting)))));
    await group.settled();
  }
  const { rows } = session.target;
  if (damaged.length > 0 && rows !== undefined)
    reportFindings((await withRetries(session, rows.identity, () => rows.finalise())).findings, session.emit);
  return done;
}

/** Mends every difference of the comparison, not only its examples. */
export async function repair({ scope, comparison }: Damaged, deleting: boolean): Promise<Repairs> {
  const repairs = { rewritten: scope.sides.map(() => 0), removed: scope.sides.map(() => 0) };
  if (deleting && comparison.strays > 0)
    await Match.of(scope, comparison.scans, (match) => scope.store.remove(strays(scope, match, repairs.removed)));
  if (needsRewriting(comparison, deleting))
    await Match.of(scope, comparison.scans, (match) => rewrite(scope, match, deleting, repairs.rewritten));
  await rm(scope.folders.target, { recursive: true, force: true });
  return repairs;
}

/** A table takes the source's rows themselves, by the code that loaded it. */
async function rewriteTable(
  { session, sides: [{ job }] }: Scope,
  table: TableTarget,
  portions: AsyncIterable<Suspect[]>,
  rewritten: number[],
): Promise<void> {
  for await (const suspects of portions) {
    const ids = suspects.map(({ id }) => id);
    const { written, rejected } = await withRetries(session, job.source, () => rewriteRows(session, table, job, ids));
    rewritten[0] += written;
    for (const { key, reason } of rejected.slice(0, SHOWN_IDS))
      session.emit({
        type: "notice",
        level: "warning",
        message: `${job.source}: ${JSON.stringify(key)} is rejected. ${reason}`,
      });
  }
}

function rewrite(scope: Scope, match: Match, deleting: boolean, rewritten: number[]): Promise<void> {
  const { session, store, sides } = scope;
  const portions = toRewrite(match, deleting);
  if (session.target.rows !== undefined) return rewriteTable(scope, session.target.rows, portions, rewritten);
  const few = totalOf(match.reckonings, differencesIn) <= FEW_IDS;
  let refused = 0;
  return store.rewrite(async (write) => {
    for await (const suspects of portions) {
      for (const [member, sightings] of sightingsByMember(suspects)) {
        const side = sides[member];
        const take: Take = async ({ documents }) => {
          const { count } = documents;
          if (count === 0) return;
          await write(documents, (rejected) => {
            rewritten[member] += count - rejected.length;
            for (const { id, reason } of rejected.filter(() => refused++ < SHOWN_IDS))
              session.emit({
                type: "notice",
                level: "warning",
                message: `${side.job.source}: id ${id} is rejected. ${reason}`,
              });
          });
        };
        await (few ? side.fetch(sightings, take) : side.fetchFromSlices(sightings, take));
      }
    }
  });
}

/** The documents to delete. The source is asked about each first, since its row may be newer than the scan. */
async function* strays(
  { store, sides, members }: Scope,
  match: Match,
  removed: number[],
): AsyncIterable<DocumentBatch> {
  const digester = new Digester();
  const chosen = new DocumentBatchBuilder();
  const choose = (batch: DocumentBatch, readable: boolean): DocumentBatch => {
    digester.open(batch);
    for (let index = 0; index < batch.count; index++) {
      if (readDocument(digester, index) !== readable) continue;
      removed[readable ? members.ofId(idFromKey(digester.bytes, digester.idStart, digester.idEnd)) : 0]++;
      chosen.add(batch.bytes, batch.offsets[index], batch.offsets[index + 1] - 1);
    }
    return chosen.take();
  };

  for (const slice of match.unreadableLines > 0 ? await store.split() : [])
    for await (const batch of store.scan(slice)) yield choose(batch, false);
  for await (const suspects of match.suspects(() => IDS_AT_ONCE)) {
    const absent = suspects.filter(({ sighting }) => sighting === "absent");
    const ids = new Set(absent.map(({ id }) => id));
    for (const [member, sightings] of sightingsByMember(absent)) {
      await sides[member].fetch(sightings, async ({ documents, rejected }) => {
        for (let index = 0; index < documents.count; index++) ids.delete(documentId(documents, index) ?? "");
        for (const { id = "" } of rejected) ids.delete(id);
      });
    }
    if (ids.size > 0) for await (const batch of store.lookup([...ids])) yield choose(batch, true);
  }
}
