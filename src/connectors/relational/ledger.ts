import { hash } from "node:crypto";
import type { Rejection } from "../../model/batch.js";
import { RowferryError } from "../../model/errors.js";
import type { PlacedTable } from "./layout.js";

const REJECT_GROUPS_AT_ONCE = 50;

export const overtaken = (): RowferryError =>
  new RowferryError("refused", "Something else began to write to these tables while this run was starting.", {
    hint: "Let it end, then run the command again.",
  });

export const takenOver = ({ shown }: PlacedTable): RowferryError =>
  new RowferryError("target", `Another run has taken over ${shown}.`, { hint: "Let that one finish." });

/** Named by its content, so that a record which is written again is kept once. */
export function namedRecord(record: object): [name: string, text: string] {
  const text = JSON.stringify(record);
  return [hash("sha256", text), text];
}

/** Without a key, what is absent can be told only from all rows together, so they wait in a table of ours. */
export const incomingName = ({ shown }: PlacedTable): string => `incoming_${hash("sha256", shown).slice(0, 16)}`;

/** Rows that were rejected together, as JSON. */
export interface RejectGroup {
  readonly place: number | string;
  readonly rejections: string;
}

export async function* pagedRejections(
  readPage: (after: RejectGroup["place"], most: number) => Promise<readonly RejectGroup[]>,
): AsyncIterable<Rejection[]> {
  let groups: readonly RejectGroup[] = [];
  do {
    groups = await readPage(groups.at(-1)?.place ?? 0, REJECT_GROUPS_AT_ONCE);
    for (const { rejections } of groups) yield JSON.parse(rejections) as Rejection[];
  } while (groups.length === REJECT_GROUPS_AT_ONCE);
}
