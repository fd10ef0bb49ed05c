import { RowferryError } from "../../model/errors.js";
import type { Plan } from "../../model/plan.js";
import { RunFolder, stateFolderOf } from "../../runtime/run-folder.js";
import { savedPass } from "../load/ledger.js";
import { Reopen } from "../reopen.js";
import { runKey } from "../run-identity.js";
import { type Session, type StageOptions, withSession } from "../session.js";
import { Follower } from "./follower.js";
import { formerTables } from "./former-tables.js";
import { takeOver } from "./hand-over.js";
import { outlookOf } from "./outlook.js";
import { resume } from "./resume.js";

/** The follower of a session whose load has finished. Give the session `watchSchema`. */
async function followerOf(session: Session, { mend = false } = {}): Promise<Follower> {
  const run = new RunFolder(session.stateFolder, await runKey(session));
  const load = await savedPass(session, run);
  if (load?.finished !== undefined) return resume(session, run, load, await outlookOf(session), mend);
  throw new RowferryError("refused", `${session.stateFolder} has no finished load of this plan.`, {
    hint: "Run rowferry sync first, with the same plan or flags and the same --state.",
  });
}

/**
 * Takes over from a `sync` that is running, or goes on from one that is not, and hands `work` its follower.
 * If the source's schema changes meanwhile, `work` is called again with a new one.
 */
export async function withFollower<T>(
  plan: Plan,
  options: StageOptions & { readonly mend?: boolean },
  work: (follower: Follower) => Promise<T>,
): Promise<T> {
  const unlock = await takeOver(stateFolderOf(options), options);
  try {
    for (;;) {
      try {
        return await withSession(plan, { ...options, locked: true, watchSchema: true, formerTables }, async (session) =>
          work(await followerOf(session, options)),
        );
      } catch (error) {
        if (!(error instanceof Reopen)) throw error;
      }
    }
  } finally {
    await unlock();
  }
}
