import { setTimeout as sleep } from "node:timers/promises";
import { recount, requireOrderly } from "./operator.ts";
import type { Ending, Subject, Surroundings } from "./subject.ts";

/** Keeps a worker on the queue in each of these processes, as a service manager would, until `stop`. */
export function startWorkers(subjects: Subject[], queue: string, around: Surroundings, story: string[]) {
  const endings: Ending[] = [];
  let stopping = false;
  const loops = subjects.map(async (subject) => {
    while (!stopping) {
      const ending = await subject.run(["worker", "--queue", queue, "--json"], {
        ...around,
        meanwhile: async () => stopping,
      });
      endings.push(ending);
      story.push(recount(["worker"], ending));
      if (ending.how !== "killed" && !stopping) await sleep(2000);
    }
  });
  return {
    /** Gives the chunks done by those that were not killed. */
    async stop() {
      stopping = true;
      await Promise.all(loops);
      return endings.reduce((chunks, { json }) => chunks + (json?.chunks ?? 0), 0);
    },
    requireOrderly: () => endings.forEach((ending) => requireOrderly("a worker", ending)),
  };
}
