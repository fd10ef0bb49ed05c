import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import * as z from "zod";
import { type ActivityView, type Stage, STAGES } from "./activity.js";
import { call, Download, NOTHING } from "./call.js";
import type { Workspace } from "./workspace.js";

const REJECTS_SHOWN = 1000;
const stage = z.enum(STAGES);

export interface RejectedRow {
  readonly table: string;
  readonly key: Readonly<Record<string, string | null>> | null;
  readonly reason: string;
}

async function rejects(workspace: Workspace): Promise<Readable> {
  const run = await workspace.latestRun();
  const files = run === undefined ? [] : await workspace.ask("rejectFiles", run.runId);
  return Readable.from(
    (async function* () {
      for (const file of files) yield* createReadStream(file);
    })(),
  );
}

export const RUN_CALLS = {
  /** All that changes by itself. The page asks for it again and again. */
  pulse: call(NOTHING, (_, workspace) => ({
    revision: workspace.revision,
    busy: workspace.busy,
    logEnd: workspace.log.end,
    missingSecrets: workspace.variables.filter((name) => !workspace.knows(name)),
    activities: Object.fromEntries(STAGES.map((name) => [name, workspace.activities[name].view])) as Partial<
      Record<Stage, ActivityView>
    >,
  })),

  log: call(z.object({ from: z.int().min(0) }), ({ from }, { log }) => log.from(from)),

  migrate: call(NOTHING, async (_, workspace) => {
    workspace.start("migrate", (plan) => ({ plan, repeat: workspace.draft.repeat }));
    await workspace.activities.verify.forget();
  }),

  verify: call(
    z.object({
      level: z.enum(["counts", "sample", "full"]),
      repair: z.boolean().optional(),
      deleteExtra: z.boolean().optional(),
    }),
    ({ level, repair, deleteExtra }, workspace) =>
      workspace.start("verify", (plan) => ({
        plan: { ...plan, write: deleteExtra ? "mirror" : undefined } as const,
        level,
        repair,
      })),
  ),

  sync: call(
    z.object({ enable: z.enum(["cdc", "change-tracking"]).optional(), mend: z.boolean().optional() }),
    (choices, workspace) => workspace.start("sync", (plan) => ({ plan, ...choices })),
  ),

  stop: call(z.object({ stage, as: z.enum(["paused", "cancelled"]) }), (input, { activities }) =>
    activities[input.stage].stop(input.as),
  ),

  answer: call(z.object({ stage, message: z.string(), agreed: z.boolean() }), (input, { activities }) =>
    activities[input.stage].answer(input.message, input.agreed),
  ),

  migrateResult: call(NOTHING, (_, workspace) => workspace.resultOf("migrate")),
  verifyResult: call(NOTHING, (_, workspace) => workspace.resultOf("verify")),

  verifyReport: call(
    NOTHING,
    async (_, workspace) => new Download(await workspace.ask("verifyReport", workspace.resultOf("verify"))),
  ),

  rejectedRows: call(NOTHING, async (_, workspace) => {
    const input = await rejects(workspace);
    const rows: RejectedRow[] = [];
    for await (const line of createInterface({ input })) {
      if (rows.push(JSON.parse(line) as RejectedRow) === REJECTS_SHOWN) break;
    }
    input.destroy();
    return rows;
  }),

  rejectsFile: call(NOTHING, async (_, workspace) => new Download(await rejects(workspace))),
};
