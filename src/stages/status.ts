import { resolve } from "node:path";
import type { SyncStatus } from "../model/changes.js";
import { holderOf } from "../runtime/lock.js";
import { DEFAULT_STATE_FOLDER, RunFolder } from "../runtime/run-folder.js";
import { type TableResult, tableResults } from "./load/result.js";
import { readSyncStatus } from "./sync/status-board.js";

const SYNC_SILENT_MS = 30_000;

export interface RunStatus {
  readonly runId: string;
  readonly state: "running" | "interrupted" | "finished";
  /** No row was rejected so far, no count was wrong, and the source did not change unfollowed. */
  readonly ok: boolean;
  readonly source: string;
  readonly target: string;
  readonly startedAt: string;
  readonly finishedAt?: string;
  /** `resumed` is the rows that a restart would not write again. */
  readonly tables: readonly (TableResult & { readonly estimatedRows?: number; readonly done: boolean })[];
  readonly rejectsFile?: string;
  /** Where a sync has followed this load. `running` says whether it still does. */
  readonly sync?: SyncStatus & { readonly running: boolean };
}

/** The runs saved in a state folder, the newest first. It can be called while one is running. */
export async function status(stateFolder = DEFAULT_STATE_FOLDER): Promise<RunStatus[]> {
  const folder = resolve(stateFolder);
  const isHeld = (await holderOf(folder)) !== undefined;
  const runs: RunStatus[] = [];
  for (const run of await RunFolder.list(folder)) {
    const pass = await run.read();
    if (pass === undefined) continue;
    const { runId, source, target, startedAt, jobs } = pass.header;
    const tables = tableResults(
      pass,
      jobs.map((_, job) => pass.rowsDone(job)),
    ).map((table, job) => ({
      ...table,
      estimatedRows: jobs[job].estimatedRows,
      done: pass.delivered.has(table.target),
    }));
    const anyRejected = tables.some(({ rejected }) => rejected > 0);
    const { finished } = pass;
    const sync = await readSyncStatus(run);
    runs.push({
      sync: sync && {
        ...sync,
        running: isHeld && sync.phase !== "ended" && Date.now() - Date.parse(sync.updatedAt) < SYNC_SILENT_MS,
      },
      runId,
      state: pass.finished === undefined ? "interrupted" : "finished",
      ok: sync
        ? sync.blockers.length === 0
        : !anyRejected &&
          !finished?.mismatches.length &&
          !finished?.unfollowed?.length &&
          finished?.finalised?.complete !== false,
      source,
      target,
      startedAt,
      finishedAt: pass.finished?.at,
      tables,
      rejectsFile: anyRejected && pass.finished !== undefined ? run.rejectsFile : undefined,
    });
  }
  runs.sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  const active = isHeld && runs.find(({ state }) => state === "interrupted");
  return runs.map((run) => (run === active ? { ...run, state: "running" } : run));
}
