import { randomInt } from "node:crypto";
import { rm } from "node:fs/promises";
import { inPortions } from "../../model/lists.js";
import { withRetries } from "../../runtime/retry.js";
import { documentId } from "../../values/document-batch.js";
import { Digester } from "./digest.js";
import { examine } from "./examine.js";
import { type FullRun, verdictOf } from "./full.js";
import { askServer } from "./independent.js";
import type { Suspect } from "./match.js";
import { idFromKey, readDocument } from "./records.js";
import { inOrder, type TableVerdict } from "./result.js";
import type { Unit } from "./saved-scan.js";
import { splitSource } from "./scan.js";
import type { Scope } from "./scope.js";
import type { SourceSide } from "./source-side.js";
import { emptyReckoning, enter } from "./standing.js";

const SAMPLE_ROWS = 1000;
const SAMPLE_SLICES = 8;
const IDS_AT_ONCE = 50_000;

/** The level `counts`. Counts that disagree are taken once more, since a row may have been on its way. */
export async function compareCounts(scope: Scope): Promise<TableVerdict[]> {
  const count = async (): Promise<TableVerdict[]> => {
    const expected: number[] = [];
    for (const side of scope.sides) expected.push(await scope.turns.sourceReads(() => countRows(scope, side)));
    const { actual, foreign } = await scope.turns.targetReads(() => countDocuments(scope));
    return expected.map((rows, member) => {
      const [missing, extra] = [Math.max(0, rows - actual[member]), Math.max(0, actual[member] - rows)];
      const verdict = verdictOf(scope, member, { ...emptyReckoning(), expected: rows, missing, extra });
      return { ...verdict, compared: 0, foreign: member === 0 ? foreign : 0 };
    });
  };
  const tables = await count();
  const disagree = tables.some(({ expected, actual }) => expected !== actual);
  return disagree && scope.session.source.contentDigest === undefined ? count() : tables;
}

async function countRows({ session }: Scope, side: SourceSide): Promise<number> {
  const { selection, module, source } = side.job;
  const answer = module === undefined && (await askServer(session, { root: selection, steps: [], aggregates: [] }));
  if (answer && "rows" in answer) return answer.rows;
  return withRetries(session, source, async () => {
    let rows = 0;
    if (module !== undefined || selection.table.documents !== undefined)
      for await (const { documents, rejected } of side.whole()) rows += documents.count + rejected.length;
    else for await (const { count } of session.pace(session.source.read(selection))) rows += count;
    return rows;
  });
}

async function countDocuments({
  store,
  idPrefixes,
  members,
  sides,
}: Scope): Promise<{ actual: number[]; foreign: number }> {
  if (idPrefixes === undefined) return { actual: [await store.count()], foreign: 0 };
  const digester = new Digester();
  const actual = sides.map(() => 0);
  let foreign = 0;
  for (const slice of await store.split()) {
    for await (const batch of store.scan(slice, { keysOnly: true })) {
      digester.open(batch);
      for (let index = 0; index < batch.count; index++) {
        const readable = readDocument(digester, index);
        const member = readable ? members.ofId(idFromKey(digester.bytes, digester.idStart, digester.idEnd)) : 0;
        if (member < 0) foreign++;
        else actual[member]++;
      }
    }
  }
  return { actual, foreign };
}

/** The level `sample`: the counts, and the documents of some rows. These are drawn at random unless `ids` names them. */
export async function compareSample(
  scope: Scope,
  { examples }: Pick<FullRun, "examples">,
  ids?: Readonly<Record<string, readonly string[]>>,
): Promise<TableVerdict[]> {
  const counted = await compareCounts(scope);
  await rm(scope.folders.source, { recursive: true, force: true });
  const units = ids === undefined ? await splitSource(scope) : [];
  const tables: TableVerdict[] = [];
  for (const [member, table] of counted.entries()) {
    const chosen =
      ids === undefined
        ? await scope.turns.sourceReads(() => draw(scope, units, member))
        : [...new Set(Object.hasOwn(ids, table.source) ? ids[table.source] : [])]
            .filter((id) => scope.members.ofId(id) === member)
            .map((id): Suspect => ({ id, member, sighting: "unknown" }));
    const found = emptyReckoning();
    const differences = [];
    for (const portion of inPortions(chosen, IDS_AT_ONCE)) {
      const readings = await scope.turns.buckets(() => examine(scope, portion, Math.max(1, examples.left)));
      for (const { standing, difference } of readings.values()) {
        enter(found, standing);
        if (difference !== undefined && (examples.left-- > 0 || differences.length === 0)) differences.push(difference);
      }
    }
    // The fewest that explain both the counts and the sample.
    const surplus = table.actual - table.expected;
    const missing = Math.max(found.missing, found.extra - surplus);
    const { expected: compared, different } = found;
    tables.push({
      ...table,
      compared,
      missing,
      extra: surplus + missing,
      different,
      differences: inOrder(differences),
    });
  }
  return tables;
}

/** Rows drawn evenly from a few slices, which are drawn too. */
async function draw({ session, sides }: Scope, units: readonly Unit[], member: number): Promise<Suspect[]> {
  const { feed, job } = sides[member];
  const slices = units.filter((unit) => unit.member === member).map(({ slice }) => slice);
  while (slices.length > SAMPLE_SLICES) slices.splice(randomInt(slices.length), 1);
  const drawn: Suspect[] = [];
  let seen = 0;
  for (const sighting of slices) {
    const offer = (idOf: () => string | undefined): void => {
      const place = seen++ < SAMPLE_ROWS ? drawn.length : randomInt(seen);
      const id = place < SAMPLE_ROWS ? idOf() : undefined;
      if (id !== undefined) drawn[Math.min(place, drawn.length)] = { id, member, sighting };
    };
    await withRetries(session, job.source, async () => {
      for await (const { documents, rejected } of feed.read(sighting)) {
        for (let index = 0; index < documents.count; index++) offer(() => documentId(documents, index));
        for (const { id } of rejected) offer(() => id);
      }
    });
  }
  return drawn;
}
