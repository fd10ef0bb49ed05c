import * as z from "zod";
import { parsePlan } from "../model/parse-plan.js";
import type { Plan } from "../model/plan.js";
import { parseLenientJson } from "../runtime/lenient-json.js";
import { scheduleOf } from "../runtime/schedule.js";
import { shellWord } from "../runtime/shell-word.js";
import { call, Download, NOTHING } from "./call.js";
import { splitPasted } from "./connection-text.js";
import { CONFIRMATIONS, EMPTY_DRAFT, withConnection, withConnectionsOf } from "./draft.js";
import { ROLES } from "./workspace.js";

const plan = z.custom<Plan>((value) => typeof value === "object" && value !== null);

export const PLAN_CALLS = {
  draft: call(NOTHING, (_, { draft, revision }) => ({ ...draft, revision })),

  /** The connections stay as they are: they change only by a test. */
  editPlan: call(z.object({ plan }), async (input, workspace) => {
    const edited = withConnectionsOf(workspace.draft.plan, input.plan);
    parsePlan(edited.tables?.length === 0 ? { ...edited, tables: undefined } : edited);
    await workspace.change({ ...workspace.draft, plan: edited });
  }),

  checkEntry: call(z.object({ entry: z.unknown() }), ({ entry }, { draft }) => {
    parsePlan({ ...draft.plan, tables: [entry] });
  }),

  /** Nothing is connected to until the user has seen where the plan points, and asks for a test. */
  openPlan: call(z.object({ text: z.string() }), async ({ text }, workspace) => {
    const opened = parsePlan(parseLenientJson(text, "The plan"));
    const splits = ROLES.map((role) => splitPasted(role, opened[role].connection));
    const copy = opened.sync?.loadFrom === undefined ? undefined : splitPasted("load_from", opened.sync.loadFrom);
    await workspace.change(
      ROLES.reduce((draft, role, index) => withConnection(draft, role, splits[index].connection, {}), {
        ...EMPTY_DRAFT,
        plan: copy === undefined ? opened : { ...opened, sync: { ...opened.sync, loadFrom: copy.connection } },
      }),
      Object.fromEntries([...splits, copy].flatMap((split) => Object.entries(split?.secrets ?? {}))),
    );
  }),

  planFile: call(NOTHING, (_, workspace) => new Download(`${JSON.stringify(workspace.plan(), null, 2)}\n`)),

  commandLine: call(NOTHING, (_, workspace) => {
    workspace.plan();
    const words = ["rowferry", "migrate", workspace.planFile, "--state", workspace.stateFolder];
    for (const [flag, value] of Object.entries(workspace.draft.repeat)) if (value) words.push(`--${flag}`, value);
    return {
      command: words.map((word) => shellWord(word)).join(" "),
      variables: workspace.variables,
    };
  }),

  setRepeat: call(z.object({ every: z.string().optional(), cron: z.string().optional() }), (repeat, workspace) => {
    scheduleOf(repeat);
    return workspace.change({ ...workspace.draft, repeat });
  }),

  confirm: call(z.object({ item: z.enum(CONFIRMATIONS), done: z.boolean() }), ({ item, done }, workspace) => {
    const { draft } = workspace;
    const confirmed = { ...draft.confirmed, [item]: done ? new Date().toISOString() : undefined };
    return workspace.change({ ...draft, confirmed });
  }),

  /** `plan` is the draft cut down to what is being looked at. */
  sideBySide: call(z.object({ plan, source: z.string() }), (input, workspace, signal) =>
    workspace.ask("sideBySide", { ...input, plan: withConnectionsOf(workspace.draft.plan, input.plan) }, signal),
  ),

  readiness: call(NOTHING, (_, workspace, signal) => workspace.ask("readiness", workspace.plan(), signal)),
};
