import type { Positions } from "../../model/changes.js";
import { RowferryError } from "../../model/errors.js";
import { qualifiedName } from "../../model/schema.js";
import { withRetries } from "../../runtime/retry.js";
import type { Job } from "../../shape/job.js";
import { isPositionOf } from "../change-positions.js";
import type { CatchUpOptions, Follower } from "../sync/follower.js";
import { changesOf } from "../sync/outlook.js";
import type { Route, Watch } from "../sync/route.js";
import { type Course, Halt } from "./course.js";

const LOOK_FOR_STALL_MS = 500;

/** Whether a change of values can pass unseen, so that only a comparison of the whole table in the pause will do. */
export function isComparedWhole({ method, compares }: Route): boolean {
  return method === "none" || method === "comparison" || compares === "values";
}

/** The sync, as the cut-over drives it up to the switch. */
export class Following {
  readonly follower: Follower;
  readonly tracked: readonly Job[];
  readonly untracked: readonly Job[];
  readonly #course: Course;
  /** Unique indexes have been built, which changes that arrive key by key can offend for a moment. */
  #uniqueIndexes = false;

  constructor(course: Course, follower: Follower) {
    this.#course = course;
    this.follower = follower;
    const jobsWhere = (whole: boolean): Job[] =>
      follower.tables.filter(({ route }) => isComparedWhole(route) === whole).map(({ job }) => job);
    [this.tracked, this.untracked] = [jobsWhere(false), jobsWhere(true)];
  }

  /** Changes go on being applied for as long as `work` takes. A comparison could undo what others wrote, so none begins. */
  async meanwhile<T>(work: () => Promise<T>): Promise<T> {
    const until = new AbortController();
    const following = this.follower.follow(until.signal, { compare: false });
    following.catch(() => undefined);
    try {
      return await work();
    } finally {
      until.abort();
      await following;
    }
  }

  /** Applies every change committed before now, once capture is proved to have passed that moment. */
  async catchUp(options: CatchUpOptions = { compare: false }): Promise<void> {
    const { session, destinations, deadline } = this.#course;
    const watchdog = setInterval(() => {
      const { stall } = this.follower.status();
      if (stall === undefined || Date.now() < deadline) return;
      session.abort(new RowferryError("source", stall, { hint: "Once changes are seen again, run the same command." }));
    }, LOOK_FOR_STALL_MS);
    const { blockers } = await this.follower.catchUp(options).finally(() => clearInterval(watchdog));
    if (blockers.length === 0) return;
    if (!this.#uniqueIndexes) throw new Halt("blocked", blockers);
    this.#uniqueIndexes = false;
    await session.target.rows?.changes?.begin(destinations);
    await this.#course.note("A change did not get past the unique indexes, so they are built in the pause instead.");
    await this.catchUp(options);
  }

  async buildUniqueIndexes(): Promise<void> {
    const { session } = this.#course;
    this.#uniqueIndexes = true;
    await withRetries(session, session.target.identity, async () => session.target.rows?.enforcement?.buildIndexes());
  }

  /** Whether the source can still tell what changed after these positions. */
  async reachesBackTo(positions: Positions): Promise<boolean> {
    const cursors = [];
    for (const { tracker } of this.#watches) {
      const saved = positions[qualifiedName(tracker.table)];
      if (!isPositionOf(tracker, saved)) return false;
      cursors.push({ tracker, position: saved.position });
    }
    return !(await changesOf(this.#course.session).lost(cursors)).includes(true);
  }

  /** The tables that capture shows a write to, after these positions. Call `catchUp` first. */
  async writtenSince(positions: Positions): Promise<string[]> {
    const { session } = this.#course;
    const now = await this.follower.positions();
    const written = new Set<string>();
    for (const { tracker, columns } of this.#watches) {
      const name = qualifiedName(tracker.table);
      const [from, to] = [positions[name].position, now[name].position];
      if (from === to || written.has(name)) continue;
      // The position of a modified date is the table's own. The others move with the whole database, even an idle one.
      if (tracker.method === "modified-date") written.add(name);
      else {
        await withRetries(session, name, async () => {
          for await (const { count } of changesOf(session).read({ tracker, position: from }, to, columns))
            if (count > 0) return void written.add(name);
        });
      }
    }
    return [...written];
  }

  get #watches(): Watch[] {
    return this.follower.tables.flatMap(({ route, state }) => (state.stopped ? [] : route.watches));
  }
}
