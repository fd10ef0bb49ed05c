import type { ShapedBatch } from "../../model/batch.js";
import type { Json, Slice } from "../../model/connector.js";
import type { Job } from "../../shape/job.js";
import type { ReadContext } from "../read-context.js";
import { shapeSlice } from "./shape-slice.js";
import { numbered, type Repeat } from "./settle-ids.js";

/** Takes the place of staged files where other machines write: a slice of the source, and the repeats in it. */
export type SettledBounds = { readonly source: Json; readonly repeats: readonly Repeat[] };

/** Of a job that `needsWholeScan`. Any other slice of it is a staged file. */
export const isSettled = ({ bounds }: Slice): boolean => "repeats" in (bounds as object);

export function readSettled(context: ReadContext, job: Job, slice: Slice): AsyncIterable<ShapedBatch> {
  const { source, repeats } = slice.bounds as SettledBounds;
  const shaped = shapeSlice(context, job, { bounds: source });
  const occurrences = new Map(repeats);
  return repeats.length === 0 ? shaped : numbered(shaped, (ordinal) => occurrences.get(ordinal) ?? 0);
}
