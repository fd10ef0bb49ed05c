import * as z from "zod";
import { CHECKLIST_IDS, type CutoverState } from "../model/cutover.js";
import { RowferryError } from "../model/errors.js";
import { call, Download, NOTHING } from "./call.js";
import type { Workspace } from "./workspace.js";

const choices = z.object({ quietSeconds: z.number().positive().optional(), repair: z.boolean().optional() });

/** From the state folder, so that it also shows what was done at a terminal. */
async function savedState(workspace: Workspace): Promise<CutoverState | undefined> {
  const run = await workspace.latestRun();
  return (await workspace.ask("cutoverStates", undefined)).find(({ runId }) => runId === run?.runId);
}

async function begunState(workspace: Workspace): Promise<CutoverState> {
  const state = await savedState(workspace);
  if (state !== undefined) return state;
  throw new RowferryError("usage", "No cut-over has begun.", { hint: "Begin it first." });
}

export const CUTOVER_CALLS = {
  cutover: call(choices, (input, workspace) => {
    workspace.start("cutover", (plan) => ({ plan, ...input }));
    return workspace.change({ ...workspace.draft, cutover: input });
  }),
  rehearse: call(choices, (input, workspace) => workspace.start("rehearse", (plan) => ({ plan, ...input }))),
  rehearsal: call(NOTHING, (_, workspace) => workspace.resultOf("rehearse")),

  /** `refusal` is why the last start ended before its first step, which leaves nothing saved. */
  cutoverState: call(NOTHING, async (_, workspace) => {
    const state = await savedState(workspace);
    const [first] = workspace.activities.cutover.result?.steps ?? [];
    return { state, refusal: first?.state === "blocked" && first.startedAt === undefined ? first.notes : undefined };
  }),

  confirmItem: call(
    z.object({ item: z.enum(CHECKLIST_IDS), by: z.string(), withdraw: z.boolean() }),
    async (input, workspace) => workspace.ask("confirmItem", { ...input, runId: (await begunState(workspace)).runId }),
  ),

  cutoverReport: call(
    NOTHING,
    async (_, workspace) => new Download(await workspace.ask("cutoverReport", await begunState(workspace))),
  ),
};
