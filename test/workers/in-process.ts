import { onTestFinished } from "vitest";
import pLimit from "p-limit";
import { type Plan, type StageOptions, worker, type WorkerOptions } from "../../src/index.js";
import { RunFolder } from "../../src/runtime/run-folder.js";
import { briefingOf, performerOf, withBriefedSession } from "../../src/stages/crew/briefing.js";
import { loadForSync } from "../../src/stages/load/migrate.js";
import { runKey } from "../../src/stages/run-identity.js";
import { type Session, withSession } from "../../src/stages/session.js";

/** A worker in this process. */
export function helper(queue: string, options: Partial<WorkerOptions> = {}) {
  const stop = new AbortController();
  const ended = worker({ queue, signal: stop.signal, env: {}, ...options });
  const leave = () => (stop.abort(), ended);
  onTestFinished(() =>
    leave().then(
      () => undefined,
      () => undefined,
    ),
  );
  return { ended, leave };
}

/** As when a worker that was given up goes on: each task also runs in a second copy of the session, which nobody hears. */
export function loadEachChunkTwice(plan: Plan, options: StageOptions) {
  return withSession(plan, options, async (session) => {
    const elsewhere: Session["elsewhere"] = async (local, { assignment }) => ({
      lanes: 1,
      close: () => local.close(),
      run: async (task, tell, placing) =>
        withBriefedSession(await briefingOf(session, assignment), options, async (copy) => {
          const perform = await performerOf(copy, assignment, pLimit(1));
          await Promise.all([perform(task, () => {}), local.run(task, tell, placing)]);
        }),
    });
    return loadForSync({ ...session, elsewhere }, new RunFolder(session.stateFolder, await runKey(session)), () => {});
  });
}
