import * as z from "zod";
import type { Plan, TablePlan } from "../model/plan.js";
import { acceptEmbedding } from "../stages/assess/advise-embedding.js";
import { call, Download, NOTHING } from "./call.js";
import { withConnectionsOf } from "./draft.js";
import type { Workspace } from "./workspace.js";

function adopt(workspace: Workspace, plan: Plan | undefined, advisedAt = workspace.draft.advisedAt): Promise<void> {
  const { draft } = workspace;
  return workspace.change({ ...draft, advisedAt, plan: withConnectionsOf(draft.plan, plan ?? draft.plan) });
}

export const ASSESS_CALLS = {
  /** The advice keeps all that the draft settles, so it goes into the draft: unasked, unless a load has begun. */
  assess: call(z.object({ adopt: z.boolean().optional() }), (input, workspace) => {
    const { assess, migrate, sync } = workspace.activities;
    const loaded = sync.view?.sync !== undefined || [migrate, sync].some(({ view }) => view?.tables.length);
    const then = async (): Promise<void> => {
      const { result } = assess;
      if (result?.plan && (input.adopt ?? !loaded)) await adopt(workspace, result.plan, result.assessedAt);
    };
    workspace.start("assess", (plan) => ({ plan }), then);
  }),

  assessResult: call(NOTHING, (_, workspace) => ({ ...workspace.resultOf("assess"), plan: undefined })),

  assessReport: call(
    NOTHING,
    async (_, workspace) => new Download(await workspace.ask("assessReport", workspace.resultOf("assess"))),
  ),

  /** The evidence on one entry's own partition key. */
  judgeKey: call(z.object({ entry: z.custom<TablePlan>() }), async ({ entry }, workspace, signal) => {
    const { tables } = await workspace.ask("assess", { plan: { ...workspace.plan(), tables: [entry] } }, signal);
    return { evidence: tables.at(0)?.key?.chosen };
  }),

  acceptEmbedding: call(z.object({ source: z.string() }), ({ source }, workspace) => {
    const table = workspace.resultOf("assess").tables.find((each) => each.source === source);
    return adopt(workspace, table && acceptEmbedding(workspace.draft.plan, table));
  }),
};
