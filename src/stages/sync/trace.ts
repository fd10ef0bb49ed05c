import type { DocumentBatch, RowBatch } from "../../model/batch.js";
import type { Json } from "../../model/connector.js";
import type { Table } from "../../model/schema.js";
import type { Destination, Nesting, Target } from "../../model/target.js";
import { keyOfId } from "../../shape/id-rule.js";
import type { Job } from "../../shape/job.js";
import { DocumentBatchBuilder, documentId, documentText } from "../../values/document-batch.js";
import type { Session } from "../session.js";
import { type KeyLine, keyLines, keyOfLine, lineOfKey } from "./keys.js";
import { type Hop, type Route, shortened } from "./route.js";

export interface Step {
  readonly hop: Hop;
  readonly lines: AsyncIterable<KeyLine[]>;
}

export function makesIds({ level, by }: Hop): boolean {
  return level === 0 && by === "link";
}

/** What some changed values lead to, one step nearer to ids. One row can lead to millions, so nothing is collected. */
export function stepsFrom(session: Session, job: Job, { levels }: Route, hop: Hop, lines: readonly KeyLine[]): Step[] {
  const { table, key, link, parent, nesting } = levels[hop.level];
  if (hop.by === "link") {
    if (parent === undefined) return [];
    const above = levels[parent.level];
    const rows = lookUp(session, above.table, parent.columns, lines, above.link);
    return [{ hop: shortened(levels, parent.level), lines: keyLines(rows) }];
  }
  const now = { hop: shortened(levels, hop.level), lines: keyLines(lookUp(session, table, key, lines, link)) };
  if (nesting === undefined) return [now];
  // The source no longer knows where a row was before it moved or went. The document that still holds it does.
  return [{ hop: { level: 0, by: "link" }, lines: holders(session, job, levels[0].link, nesting, lines) }, now];
}

async function* lookUp(
  { source, pace }: Session,
  table: Table,
  by: readonly string[],
  lines: readonly KeyLine[],
  columns: readonly string[],
): AsyncIterable<RowBatch> {
  const selection = { table, columns };
  const keys = lines.map((line) => keyOfLine(by, line));
  for (const slice of source.slicesOfKeys?.(selection, keys) ?? []) yield* pace(source.read(selection, slice));
}

async function* holders(
  { target }: Session,
  job: Job,
  link: readonly string[],
  nesting: Nesting,
  lines: readonly KeyLine[],
): AsyncIterable<KeyLine[]> {
  const found =
    target.holding?.(
      job.destination,
      nesting,
      lines.map((line) => JSON.parse(line) as Json[]),
    ) ?? scanForHolders(target, job.destination, nesting, lines);
  for await (const batch of found) {
    const keys = Array.from({ length: batch.count }, (_, index) => keyOfId(job, documentId(batch, index) ?? ""));
    yield keys.flatMap((key) => (key === undefined ? [] : lineOfKey(link, key)));
  }
}

/** A target may spell a name in another letter case. */
function member(value: unknown, name: string): unknown {
  const members = (value ?? {}) as Record<string, unknown>;
  if (Object.hasOwn(members, name)) return members[name];
  return Object.entries(members).find(([other]) => other.toLowerCase() === name.toLowerCase())?.[1];
}

/** A target that cannot nest holds embedded rows as their JSON text. */
function unflattened(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return undefined;
  }
}

async function* scanForHolders(
  target: Target,
  destination: Destination,
  { path, properties }: Nesting,
  lines: readonly KeyLine[],
): AsyncIterable<DocumentBatch> {
  const wanted = new Set(lines.map((line) => JSON.stringify(JSON.parse(line))));
  const holds = (text: string): boolean =>
    path
      .reduce<unknown[]>(
        (values, { name }) => values.flatMap((value) => unflattened(member(value, name)) ?? []),
        [JSON.parse(text)],
      )
      .some((row) => wanted.has(JSON.stringify(properties.map((name) => member(row, name)))));
  const found = new DocumentBatchBuilder();
  for (const slice of await target.split(destination)) {
    for await (const batch of target.scan(destination, slice)) {
      for (let index = 0; index < batch.count; index++) {
        const text = documentText(batch, index);
        if (documentId(batch, index) !== undefined && holds(text)) found.addText(text);
      }
      if (found.count > 0) yield found.take();
    }
  }
}
