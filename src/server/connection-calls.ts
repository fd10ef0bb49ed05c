import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { connectionKinds, labelOf } from "../connectors/registry.js";
import type { Role } from "../model/connection-form.js";
import { explainDiskError } from "../model/disk-errors.js";
import { RowferryError } from "../model/errors.js";
import { variablesIn } from "../model/secrets.js";
import { call, NOTHING } from "./call.js";
import { type SplitConnection, splitForm, splitPasted } from "./connection-text.js";
import { EMPTY_DRAFT, type Entry, withConnection } from "./draft.js";
import { fittedToSource, fittedToTarget } from "./fitted-plan.js";
import { ROLES, type Workspace } from "./workspace.js";

const MOST_SUGGESTIONS = 50;
const TESTS = { source: "describeSource", target: "describeTarget" } as const;
const text = z.string().max(16_384);

/** Only a connection that works is kept, so a slip of the keyboard never reaches the disk. */
async function connect(workspace: Workspace, role: Role, split: SplitConnection, signal: AbortSignal): Promise<void> {
  workspace.refuseWhileBusy();
  const { connection, secrets } = split;
  const whole = connection.startsWith("env:") ? variablesIn(connection)[0] : undefined;
  const known = { ...process.env, ...workspace.vault.reveal(), ...secrets };
  const kind = labelOf(whole === undefined ? connection : (known[whole] ?? ""), role);
  const form = connectionKinds().find(({ label }) => label === kind)?.form;
  if (kind !== undefined && form === undefined)
    throw new RowferryError("usage", `The wizard cannot use ${kind}.`, {
      hint: "Give a file, or use the command line.",
    });
  const { identity, live, givesDocuments }: Entry = await workspace.ask(TESTS[role], { connection }, signal, secrets);

  // What was typed into one form may be of another kind, as a blob's address is. It then counts as pasted.
  const fits = Object.keys(split.values ?? {}).every((key) => form?.fields.some(({ name }) => name === key));
  const values = fits ? split.values : undefined;
  let draft = withConnection(workspace.draft, role, connection, { kind, values, identity, live, givesDocuments });
  const before = workspace.draft.entries[role];
  if (role === "source" && before.identity !== undefined && before.identity !== identity)
    draft = { ...draft, plan: fittedToSource(draft.plan, givesDocuments === true) };
  if (role === "target" && before.identity !== undefined && before.kind !== kind)
    draft = { ...draft, plan: fittedToTarget(draft.plan, form) };
  await workspace.change(draft, secrets);
}

export const CONNECTION_CALLS = {
  kinds: call(NOTHING, connectionKinds),

  connectByForm: call(
    z.object({ role: z.enum(ROLES), kind: text, values: z.record(text, text) }),
    ({ role, kind, values }, workspace, signal) => {
      const form = connectionKinds().find(({ label }) => label === kind)?.form;
      if (form === undefined) throw new RowferryError("usage", "There is no form for that kind of connection.");
      // Kinds share the names of fields, and one server's password must not go to another kind.
      const sameKind = (workspace.draft.entries[role].kind ?? kind) === kind;
      const isKept = (name: string): boolean =>
        workspace.knows(name) && (sameKind || !(name in workspace.vault.reveal()));
      const split = splitForm(role, form, values, isKept);
      return connect(workspace, role, split, signal);
    },
  ),

  connectByText: call(z.object({ role: z.enum(ROLES), text }), ({ role, text }, workspace, signal) =>
    connect(workspace, role, splitPasted(role, text), signal),
  ),

  /** For the variables of a plan that was opened, or that a process before this one had. */
  supplySecrets: call(z.object({ secrets: z.record(text, text) }), async (input, workspace, signal) => {
    workspace.refuseWhileBusy();
    const secrets = Object.fromEntries(Object.entries(input.secrets).filter(([, secret]) => secret !== ""));
    const { plan, entries } = workspace.draft;
    for (const role of ROLES) {
      const { connection } = plan[role];
      const tested = entries[role].identity;
      if (tested === undefined || !variablesIn(connection).some((name) => name in secrets)) continue;
      const { identity } = await workspace.ask(TESTS[role], { connection }, signal, secrets);
      if (identity === tested) continue;
      throw new RowferryError("refused", `That leads to ${identity}, but the ${role} is ${tested}.`, {
        hint: `To change the ${role}, test the new one under Connections.`,
      });
    }
    await workspace.change(workspace.draft, secrets);
  }),

  trySample: call(NOTHING, async (_, workspace, signal) => {
    await workspace.change({ ...EMPTY_DRAFT, plan: { ...EMPTY_DRAFT.plan } });
    const folder = join(workspace.stateFolder, "sample");
    const paths = { source: join(folder, "shop.bacpac"), target: join(folder, "out") };
    try {
      await rm(folder, { recursive: true, force: true });
      await mkdir(folder, { recursive: true, mode: 0o700 });
    } catch (error) {
      throw explainDiskError(error, folder);
    }
    await workspace.ask("writeSample", paths.source);
    for (const role of ROLES)
      await connect(workspace, role, { connection: paths[role], secrets: {}, values: { path: paths[role] } }, signal);
  }),

  /** A browser tells no page where a file is, so paths are completed here. */
  completePath: call(z.object({ typed: text }), async ({ typed }) => {
    const start = Math.max(typed.lastIndexOf("/"), typed.lastIndexOf("\\")) + 1;
    const [folder, begun] = [typed.slice(0, start), typed.slice(start).toLowerCase()];
    // Windows would sign in to each host that a half-typed share names.
    const entries = /^[\\/]{2}/.test(folder)
      ? []
      : await readdir(folder || ".", { withFileTypes: true }).catch(() => []);
    return entries
      .filter(({ name }) => name.toLowerCase().startsWith(begun) && (begun !== "" || !name.startsWith(".")))
      .slice(0, MOST_SUGGESTIONS)
      .map((entry) => `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`);
  }),

  sizeCollections: call(NOTHING, (_, workspace, signal) =>
    workspace.ask("sizeCollections", workspace.draft.plan.source, signal),
  ),

  profileCollection: call(z.object({ name: text, query: text.optional() }), (input, workspace, signal) =>
    workspace.ask("profileCollection", { ...input, settings: workspace.draft.plan.source }, signal),
  ),

  describeSource: call(NOTHING, async (_, workspace, signal) => {
    const { catalog, ...facts } = await workspace.ask("describeSource", workspace.draft.plan.source, signal);
    return { ...facts, catalog: { ...catalog, routines: [] } };
  }),
};
