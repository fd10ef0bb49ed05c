import type { LimitFunction } from "p-limit";
import type { Slice } from "../../model/connector.js";
import type { Perform } from "../crew/task.js";
import { shapeSlice } from "../documents/shape-slice.js";
import { stageDocuments } from "../documents/staging.js";
import type { Session } from "../session.js";
import { type PassName, stamped } from "../stamp.js";

export interface StagingAssignment {
  readonly stage: "staging";
  readonly pass: PassName;
  readonly folder: string;
}

/** Stages one slice of a source, in files whose names start with `name`. */
export interface StageTask {
  readonly job: number;
  readonly slice: Slice;
  readonly name: string;
}

export interface StageReport {
  readonly type: "staged";
  readonly slices: Slice[];
}

export function sliceStager(
  session: Session,
  { pass, folder }: StagingAssignment,
  readers: LimitFunction,
): Perform<StageTask, StageReport> {
  const context = stamped(session, pass);
  return ({ job, slice, name }, tell) =>
    readers(async () => {
      const slices = await stageDocuments(shapeSlice(context, session.jobs[job], slice), folder, name);
      await tell({ type: "staged", slices });
    });
}
