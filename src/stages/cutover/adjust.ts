import { plural } from "../../model/format.js";
import type { Adjustment, SteadyState } from "../../model/going-live.js";
import { totalOf } from "../../model/lists.js";
import { pause } from "../../runtime/pause.js";
import { shellName, shellOfThisMachine } from "../../runtime/shell-word.js";
import { hasSteadyState, noteRaised } from "../raised.js";
import { type Course, Halt } from "./course.js";

/** An account allows few reads of its settings. */
const POLL_MS = { first: 250, longest: 15_000 };

const TITLES = { indexing: "Apply the final indexing policy", throughput: "Set the steady throughput" };

/** Asks until the answer is yes. */
async function poll({ session }: Course, isDone: () => Promise<boolean>): Promise<void> {
  for (let wait = POLL_MS.first; !(await isDone()); wait = Math.min(POLL_MS.longest, wait * 1.5)) {
    await pause(wait, [session.signal]);
    session.signal.throwIfAborted();
  }
}

async function adjust(course: Course, steady: SteadyState, kind: Adjustment["kind"]): Promise<number> {
  const { session, destinations, record } = course;
  const review = async (): Promise<Adjustment[]> =>
    (await steady.review(destinations)).filter((each) => each.kind === kind);
  const due = await review();
  if (due.length === 0) return 0;
  const faults = due.flatMap(({ fault }) => fault ?? []);
  if (faults.length > 0) throw new Halt("blocked", [...faults, "Correct it in the plan."]);

  const proposals = due.map(({ proposal }) => proposal);
  if (!due.every(({ unseen }) => unseen)) await course.ask({ kind: "change", message: proposals.join("\n") });
  const forbidden = [];
  for (const adjustment of due) if (!(await adjustment.apply())) forbidden.push(adjustment);
  if (forbidden.length > 0) {
    const lines = forbidden.flatMap(({ commands }) => commands);
    course.addScripts([{ id: kind, title: TITLES[kind], language: shellOfThisMachine(), lines }]);
    const needed = `This identity may not change the ${kind}. Someone who may has to run the az commands.`;
    if (forbidden.some(({ unseen }) => unseen)) {
      record.throughputUnseen = true;
      const confirm = "Nor can it see their effect, so say so afterwards: rowferry cutover --confirm throughput";
      throw new Halt("waiting", [...proposals, needed, confirm]);
    }
    await course.update({ state: "waiting" });
    const message = `${needed} Waiting for their effect. In ${shellName()}:\n${lines.join("\n")}`;
    session.emit({ type: "notice", level: "warning", message });
    const { deadline } = course;
    await poll(course, async () => {
      if ((await review()).length === 0) return true;
      if (Date.now() > deadline) throw new Halt("waiting", [needed]);
      return false;
    });
    await course.update({ state: "running" });
  }
  await course.note(...proposals.map((proposal) => `Done: ${proposal}`));
  await noteRaised(session, destinations);
  return due.length;
}

/** A new path serves queries only once all of it is built, so the application has to wait for that. */
export async function applyIndexing(course: Course, steady: SteadyState): Promise<void> {
  const changed = await adjust(course, steady, "indexing");
  course.addScripts([{ id: "indexing", title: TITLES.indexing, language: shellOfThisMachine(), lines: [] }]);
  const all = course.destinations.filter(hasSteadyState);
  let building = all;
  await poll(course, async () => {
    const percents = await steady.indexProgress(building);
    const left = totalOf(percents, (percent) => 100 - percent);
    building = building.filter((_, index) => percents[index] < 100);
    if (building.length > 0) await course.update({ percent: Math.floor(100 - left / all.length) });
    return building.length === 0;
  });
  await course.note(
    changed > 0 ? `The index of ${plural(changed, "container")} is built.` : "The indexing is as the plan wants it.",
  );
}

export async function applyThroughput(course: Course, steady: SteadyState): Promise<void> {
  course.record.throughputUnseen = false;
  const changed = await adjust(course, steady, "throughput");
  course.addScripts([{ id: "throughput", title: TITLES.throughput, language: shellOfThisMachine(), lines: [] }]);
  if (changed > 0) return;
  const planned = course.destinations.some((destination) => destination.steady?.throughput !== undefined);
  await course.note(
    planned ? "There is nothing to change." : "The plan names no steady throughput, so it stays as it is.",
  );
}
