import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { RowferryError } from "../../model/errors.js";
import type { Plan } from "../../model/plan.js";
import { portablePlan } from "../portable-plan.js";
import { runKey } from "../run-identity.js";
import type { Session } from "../session.js";
import { obstacleToWorkers } from "./allowance.js";
import { Board, LEASE_MS, type Notice, type Posting, PULSE_MS } from "./board.js";
import { QueueCrew } from "./queue-crew.js";

const ABANDONED_MS = 24 * 3600 * 1000;

/** Runs a stage whose crew is the workers of a queue. All that can refuse comes before the stage. */
export async function coordinate<T>(
  session: Session,
  url: string,
  stage: (session: Session) => Promise<T>,
): Promise<T> {
  const plan = await planForWorkers(session);
  const names = { run: await runKey(session), target: hash("sha256", session.target.identity) };
  const board = await Board.open(url, session.context);
  try {
    await clearEarlierStarts(session, board, names);
    const elsewhere: Session["elsewhere"] = (local, options) =>
      QueueCrew.start(session, { ...options, board, plan, names, local });
    return await stage({ ...session, elsewhere });
  } finally {
    await board.close();
  }
}

async function planForWorkers(session: Session): Promise<Plan> {
  const alone = await obstacleToWorkers(session);
  if (alone !== undefined) {
    throw new RowferryError("usage", `Workers cannot share the work on ${alone}.`, { hint: "Leave out --queue." });
  }
  const { plan, environment } = portablePlan({ ...session.plan, sync: undefined }, true);
  const { files } = plan.source;
  const more = files?.more?.map((connection) => portablePlan({ ...plan, source: { connection } }, true));
  const needed = [...environment, ...(more ?? []).flatMap((each) => each.environment)];
  const source = {
    ...plan.source,
    files: more ? { ...files, more: more.map((each) => each.plan.source.connection) } : files,
  };
  if (needed.length === 0) return { ...plan, source };
  const secrets = needed.map(({ holds }) => holds).join(" and ");
  throw new RowferryError("usage", `The workers need ${secrets}, and no secret may pass through the queue.`, {
    hint: "Write it as ${NAME}, or the whole connection as env:NAME, and set NAME here and for each worker.",
  });
}

/** The workers of a coordinator that was killed go on until their lease ends. Nothing may be written or deleted before. */
async function clearEarlierStarts(session: Session, board: Board, own: Pick<Notice, "run" | "target">): Promise<void> {
  const age = ({ pulse }: Posting): number => Date.now() - (pulse?.at ?? Date.now());
  const earlier = (await board.postings()).filter(
    (each) => each.notice.target === own.target || age(each) > ABANDONED_MS,
  );
  if (earlier.length === 0) return;
  const leases = earlier.map((each) => (each.pulse?.workers.length === 0 ? 0 : LEASE_MS - Math.max(0, age(each))));
  session.emit({ type: "notice", level: "info", message: "Waiting for the workers of an earlier start to stop." });
  await sleep(Math.max(0, ...leases) + 4 * PULSE_MS, undefined, { signal: session.signal });
  const now = await board.postings();
  for (const { notice, pulse } of earlier) {
    if (now.find((each) => each.notice.start === notice.start)?.pulse?.at === pulse?.at)
      await board.clear(notice.start);
    else if (notice.run === own.run && now.some((each) => each.notice.start === notice.start && each.pulse)) {
      throw new RowferryError("refused", `Another coordinator has this run on ${board.server.shown}.`, {
        hint: "Wait for it. To add a machine, run rowferry worker there.",
      });
    }
  }
}
