import { join } from "node:path";
import { openSource } from "../../connectors/registry.js";
import type { Changes } from "../../model/changes.js";
import { messageOf } from "../../model/errors.js";
import type { Source } from "../../model/source.js";
import type { Pass, PassHeader } from "../../runtime/pass.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import { asSource } from "../collections/source-view.js";
import { loadForSync } from "../load/migrate.js";
import { readRejects } from "../load/rejects.js";
import type { Session } from "../session.js";
import { Follower } from "./follower.js";
import type { Key } from "./keys.js";
import { awaitPositions } from "./open-tables.js";
import type { Outlook } from "./outlook.js";
import { MOST_REJECTED } from "./table-sync.js";

/** A replica or a snapshot, in the source's name. Its own position is the one that its rows are known to have reached. */
function standingFor(source: Source, copy: Source): Source {
  const changes: Changes | undefined = copy.changes && {
    ...copy.changes,
    // A copy does not know which rowversions were still open in the original.
    survey: async (...given) => (await (copy.changes as Changes).survey(...given)).filter(({ remembers }) => remembers),
  };
  // Another thread would open the plan's source, and not this copy.
  return { ...copy, identity: source.identity, changes, sharing: undefined };
}

/** Puts changed keys on disk until `until`, so that the source's retention cannot overtake a long load. */
async function collect(
  session: Session,
  run: RunFolder,
  header: PassHeader,
  outlook: Outlook,
  until: AbortSignal,
): Promise<void> {
  try {
    const follower = await Follower.open(session, run, header, outlook);
    await follower.board.whilePublishing("loading", () => follower.collect(until));
    await follower.save();
  } catch (error) {
    if (session.signal.aborted) return;
    const message = `Changes are not being collected during the load, and will be read after it: ${messageOf(error)}`;
    session.emit({ type: "notice", level: "warning", message });
  }
}

/** The full load, or what is left of it. */
export async function loadFirst(session: Session, run: RunFolder, outlook: Outlook): Promise<Pass> {
  const { plan, source } = session;
  await awaitPositions(
    session,
    outlook.trackers.filter(({ method }) => method === "cdc"),
  );
  const connection = plan.sync?.loadFrom;
  const context = { ...session.context, scratchFolder: join(session.scratchFolder, "copy") };
  const copy =
    connection === undefined ? undefined : asSource(await openSource({ ...plan.source, connection }, context));
  const loaded = new AbortController();
  let collecting: Promise<void> | undefined;
  try {
    return await loadForSync({ ...session, source: copy ? standingFor(source, copy) : source }, run, (header) => {
      collecting = collect(session, run, header, outlook, loaded.signal);
    });
  } finally {
    loaded.abort();
    await collecting;
    await copy?.close();
  }
}

/** Has the rows that the load rejected tried again, so that they stay in view like any rejected change. */
export async function adoptRejects(follower: Follower, run: RunFolder, pass: Pass): Promise<void> {
  if (pass.header.jobs.every((_, job) => pass.tallyOf(job).rejected === 0)) return;
  const keys = new Map(follower.tables.map((table) => [table, [] as Key[]]));
  const listed = pass.header.jobs.map(() => 0);
  const indexOf = (source: string, target: string): number =>
    pass.header.jobs.findIndex((job) => job.source === source && job.target === target);
  for await (const [{ table, target, id, key: values }] of readRejects(run.rejectsFile)) {
    listed[indexOf(table, target)]++;
    for (const [{ job, route }, own] of keys) {
      if (job.source !== table || job.destination.name !== target || own.length >= MOST_REJECTED / 2) continue;
      const key = id === undefined ? (values as Key | undefined) : route.naming.keyOf(id);
      if (key) own.push(key);
    }
  }
  for (const [table, own] of keys) {
    const index = indexOf(table.job.source, table.job.destination.name);
    // Its file is torn or gone, so only a comparison can find them.
    if (index >= 0 && listed[index] < pass.tallyOf(index).rejected && table.route.method !== "none")
      table.state.owesComparison = true;
    await table.touch(own);
  }
}
