import { type CutoverState, hasSwitched } from "../../model/cutover.js";
import { RowferryError } from "../../model/errors.js";
import type { Plan } from "../../model/plan.js";
import { stateFolderOf } from "../../runtime/run-folder.js";
import { stillRaised } from "../raised.js";
import { type Session, withSession } from "../session.js";
import type { Follower } from "../sync/follower.js";
import { withFollower } from "../sync/with-follower.js";
import { applyIndexing, applyThroughput } from "./adjust.js";
import { askUser, Course, type CutoverOptions, Halt, NOT_CONFIRMED } from "./course.js";
import { Following } from "./following.js";
import { otherWrites } from "./other-writers.js";
import { awaitPause, catchUp, drain, finalCheck } from "./pause-steps.js";
import { stateOf } from "./record.js";
import { findRecord, findStart } from "./start.js";
import { switchOver, validate, watchSource, writeScripts } from "./switch-steps.js";
import { isVerified, verifyAtRest, verifyWhileInUse } from "./verify-step.js";

/**
 * Ends a migration, step by step, and goes on where it stopped when it is called again. It asks `confirm` before each
 * change, and without that changes nothing. Afterwards each call measures the checklist anew.
 *
 * ```ts
 * const { ok, steps, checklist } = await cutover(plan, { confirm: async ({ message }) => ask(message) });
 * ```
 */
export async function cutover(plan: Plan, options: CutoverOptions = {}): Promise<CutoverState> {
  const say = (message: string | undefined): void =>
    void (message && options.onEvent?.({ type: "notice", level: "warning", message }));
  const warnOfCost = (): void => say(stillRaised(stateFolderOf(options)));
  const { halted, following } = await withSession(plan, { ...options, stateless: true }, (session) =>
    lookAhead(session, options),
  ).catch((error: unknown) => (warnOfCost(), Promise.reject(error)));
  if (halted !== undefined) return (warnOfCost(), halted);
  if (!following) return withSession(plan, options, (session) => runCourse(session, options));

  let switched = false;
  const onEvent: CutoverOptions["onEvent"] = (event) => {
    if (event.type === "cutover") switched = hasSwitched(event.state);
    options.onEvent?.(event);
  };
  try {
    return await withFollower(plan, { ...options, onEvent, mend: options.repair }, (follower) =>
      runCourse(follower.session, options, follower),
    );
  } finally {
    if (!switched)
      say(
        "The application still belongs on the source, and nothing follows it now. Run rowferry sync or cutover again.",
      );
  }
}

/** All that can stop a cut-over at its start is found here, while a sync that runs is still left alone. */
async function lookAhead(
  session: Session,
  options: CutoverOptions,
): Promise<{ halted?: CutoverState; following: boolean }> {
  const following = !(await findRecord(session)).record.switched && session.source.changes !== undefined;
  if (!following) return { following };
  const start = await findStart(session);
  const { record, sync, isSyncing } = start;
  const haltedAs = (state: Halt["state"], notes: readonly string[]): { halted: CutoverState; following: boolean } => {
    const steps = record.steps.map(({ id, title }, index) => ({
      id,
      title,
      ...(index === 0 ? { state, notes } : { state: "pending" as const, notes: [] }),
    }));
    return { halted: stateOf({ ...record, steps, pause: undefined }, new Map()), following };
  };
  if (isSyncing && !options.repair && sync?.blockers.length) return haltedAs("blocked", sync.blockers);
  const how = isSyncing ? "takes over from the running sync" : "applies the source's changes, as sync does,";
  const message =
    `The cut-over of ${record.source} to ${record.target} ${how} and verifies while the application runs on the source. ` +
    (options.repair
      ? "--repair overwrites or deletes what others have written to the target. "
      : "It stops if it finds that others have written to the target. It cannot see every such write, so do not go on if the application writes there already. ") +
    "It asks again before anything else.";
  if (!(await askUser(session, options, { kind: "change", message }))) return haltedAs("waiting", [NOT_CONFIRMED]);
  const written = options.repair ? [] : await otherWrites(session, start);
  return written.length > 0 ? haltedAs("blocked", written) : { following };
}

async function runCourse(session: Session, options: CutoverOptions, follower?: Follower): Promise<CutoverState> {
  const { run, record } = await findRecord(session);
  const course = new Course(session, run, record, options);
  try {
    if (!record.switched) {
      if (follower === undefined && session.source.changes !== undefined)
        throw new RowferryError("refused", "The saved run changed while the cut-over was starting.", {
          hint: "Run it again.",
        });
      // No pause is trusted that this process has not watched from its start.
      record.pause = undefined;
      course.reset("indexes", "catch-up", "pause", "drain", "final-check", "switch");
      await (follower ? fromSourceInUse(course, new Following(course, follower)) : fromSourceAtRest(course));
    }
    await afterTheSwitch(course);
  } catch (error) {
    if (!record.switched) record.pause = undefined;
    await course.save();
    if (!(error instanceof Halt)) throw error;
  }
  return course.state;
}

async function fromSourceAtRest(course: Course): Promise<void> {
  const { steady } = course.session.target;
  await course.step("verify", () => verifyAtRest(course));
  if (steady) await course.step("indexes", () => applyIndexing(course, steady));
  await course.step("switch", () => switchOver(course));
}

async function fromSourceInUse(course: Course, following: Following): Promise<void> {
  const { steady, rows } = course.session.target;
  if (!(await isVerified(course, following))) await course.step("verify", () => verifyWhileInUse(course, following));
  if (steady) await course.step("indexes", () => following.meanwhile(() => applyIndexing(course, steady)));
  if (rows) await course.step("indexes", () => buildUniqueIndexes(course, following));
  await course.step("catch-up", () => catchUp(course, following));
  const mark = await course.step("pause", () => awaitPause(course, following));
  await course.step("drain", () => drain(course, following));
  await course.step("final-check", () => finalCheck(course, following, mark));
  await course.step("switch", () => switchOver(course, { following, mark }));
}

async function buildUniqueIndexes(course: Course, following: Following): Promise<void> {
  const count = course.session.target.rows?.enforcement?.outstanding().uniqueIndexes ?? 0;
  const indexes = `${count} unique ${count === 1 ? "index" : "indexes"}`;
  if (count > 0) {
    const message = `Next, ${indexes} that sync leaves out will be built, so that the pause need not wait for that.`;
    await following.meanwhile(() => course.ask({ kind: "change", message }));
  }
  await following.catchUp();
  await following.buildUniqueIndexes();
  await course.note(count > 0 ? `Built ${indexes}, where the rows allow it yet.` : "Sync has built them all.");
}

async function afterTheSwitch(course: Course): Promise<void> {
  const { steady, rows } = course.session.target;
  // A kill can fall between the switch and the saving of its step.
  for (const step of course.record.steps) if (step.id === "switch") step.state = "done";
  await watchSource(course);
  if (course.record.scripts.length > 0 && !course.isDone("scripts"))
    await course.step("scripts", () => writeScripts(course));
  const enforcement = rows?.enforcement;
  if (enforcement && !course.isDone("validate")) await course.step("validate", () => validate(course, enforcement));
  // Once only: from then on the throughput is the application's, whatever the plan says.
  const isSet = course.state.steps.some(({ id, state }) => id === "throughput" && state === "done");
  if (steady && !isSet) await course.step("throughput", () => applyThroughput(course, steady));
}
