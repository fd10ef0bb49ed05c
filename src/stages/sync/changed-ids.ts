import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Changes, Positions } from "../../model/changes.js";
import { RowferryError } from "../../model/errors.js";
import { qualifiedName } from "../../model/schema.js";
import { withRetries } from "../../runtime/retry.js";
import { idOfKey } from "../../shape/id-rule.js";
import type { Job } from "../../shape/job.js";
import { isPositionOf } from "../change-positions.js";
import type { Session } from "../session.js";
import { KeyQueue } from "./key-queue.js";
import { keyLines, keyOfLine } from "./keys.js";
import type { TableSync } from "./table-sync.js";
import { makesIds, stepsFrom } from "./trace.js";

/** The ids that sync would write for the changes after `positions`, in portions. It writes none. */
export async function* changedIds(
  session: Session,
  changes: Changes,
  tables: readonly TableSync[],
  positions: Positions,
  eager: boolean,
): AsyncIterable<{ job: Job; ids: string[] }> {
  const folder = join(session.scratchFolder, "changed");
  const origin = { before: {}, since: 0 };
  for (const table of tables) {
    const { job, route } = table;
    // A feed's keys are not the target's ids, and its tables are compared whole.
    if (route.method === "change-feed") continue;
    await rm(folder, { recursive: true, force: true });
    const queue = await KeyQueue.open(folder);
    for (const watch of route.watches) {
      if (!isPositionOf(watch.tracker, positions[qualifiedName(watch.tracker.table)])) throw unknowable(job);
      const from = table.cursorOf(watch, positions);
      await withRetries(session, job.source, async () => {
        const [{ position = from.position }] = await changes.heads([watch.tracker]);
        if (position !== from.position && !(await changes.lost([from]))[0])
          await queue.add(watch.hop, origin, keyLines(changes.read(from, position, watch.columns, eager)));
        if ((await changes.lost([from]))[0]) throw unknowable(job);
      });
    }
    while (queue.segments.length > 0) {
      const [segment] = queue.segments;
      const { lines } = await queue.read(segment);
      await withRetries(session, job.source, async () => {
        for (const step of stepsFrom(session, job, route, segment.hop, lines))
          await queue.add(step.hop, origin, step.lines);
      });
      await queue.remove([segment]);
      if (makesIds(segment.hop))
        yield { job, ids: lines.map((line) => idOfKey(job, keyOfLine(route.levels[0].link, line))) };
    }
  }
}

function unknowable({ source }: Job): RowferryError {
  return new RowferryError("source", `The source can no longer tell which rows of ${source} have changed since then.`, {
    hint: "Verify the table in full.",
  });
}
