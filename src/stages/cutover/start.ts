import type { SyncStatus } from "../../model/changes.js";
import { RowferryError } from "../../model/errors.js";
import { holderOf } from "../../runtime/lock.js";
import type { Pass } from "../../runtime/pass.js";
import { RunFolder } from "../../runtime/run-folder.js";
import { runKey } from "../run-identity.js";
import type { Session } from "../session.js";
import { readSyncStatus } from "../sync/status-board.js";
import { newRecord } from "./course.js";
import { type CutoverRecord, readRecord } from "./record.js";

export interface Start {
  readonly run: RunFolder;
  readonly load: Pass;
  /** The saved one, or a new one that is not yet saved. */
  readonly record: CutoverRecord;
  readonly sync: SyncStatus | undefined;
  /** Another process holds the state folder. */
  readonly isSyncing: boolean;
}

/** After the switch the remaining steps need only the record, so a journal that is lost does not hold them up. */
export async function findRecord(session: Session): Promise<Pick<Start, "run" | "record">> {
  const run = new RunFolder(session.stateFolder, await runKey(session));
  const record = (await run.read()) === undefined ? await readRecord(run) : undefined;
  return record?.switched ? { run, record } : findStart(session);
}

/** Finds the finished load that the cut-over is about. It writes nothing. */
export async function findStart(session: Session): Promise<Start> {
  const { stateFolder } = session;
  const run = new RunFolder(stateFolder, await runKey(session));
  const load = await run.read();
  if (load?.finished === undefined) {
    const command = session.source.changes === undefined ? "migrate" : "sync";
    throw new RowferryError("refused", `${stateFolder} has no finished load of this plan.`, {
      hint:
        load === undefined
          ? `Run rowferry ${command} first, with the same plan or flags and the same --state.`
          : `Let rowferry ${command} finish it. rowferry status shows how far it is.`,
    });
  }
  const saved = await readRecord(run);
  const record = saved?.passId === load.header.passId ? saved : newRecord(session, load.header);
  return { run, load, record, sync: await readSyncStatus(run), isSyncing: (await holderOf(stateFolder)) !== undefined };
}
