import { type ChecklistItem, type CutoverState, LANGUAGE_NAMES, type Script } from "../model/cutover.js";
import { formatDuration } from "../model/format.js";
import { headlineOf } from "../report/cutover-report.js";
import type { Rehearsal } from "../stages/cutover/rehearse.js";
import { print, printTable } from "./terminal.js";

function printScript({ title, language, lines }: Script): void {
  print(`\n${title} (${LANGUAGE_NAMES[language]}):`, "bold");
  print(lines.join("\n"));
}

function printItem({ id, title, done, by, at, detail, tickedBy }: ChecklistItem): void {
  const who = by === undefined ? undefined : `Confirmed by ${by} at ${at?.slice(0, 19)}Z.`;
  const how = done || tickedBy === "measurement" ? "" : `  (--confirm ${id})`;
  print(`  [${done ? "x" : " "}] ${title}${how}`, done ? "green" : undefined);
  if (who ?? detail) print(`      ${who ?? detail}`, "dim");
}

/** `scripts` also prints the commands that are still to be run. */
export function printCutover(state: CutoverState, show: { steps?: boolean; scripts?: boolean }): void {
  const { ok, phase, steps, checklist, scripts, findings } = state;
  const switched = phase === "switched" || phase === "retired";
  const isDone = (id: Script["id"]): boolean =>
    checklist.some(
      ({ script, done, endsAt }) => (done || endsAt) && script === (id === "capture-off" ? "read-only" : id),
    );
  const isDue = ({ id }: Script): boolean =>
    !isDone(id) && (id !== "drop" || checklist.every(({ done, script }) => done || script === "drop"));
  if (show.scripts) scripts.filter(isDue).forEach(printScript);
  if (show.steps) {
    print();
    printTable([["step", "state"], ...steps.map((step) => [step.title, step.state])], 2);
  }
  if (switched) {
    print("\nChecklist", "bold");
    checklist.forEach(printItem);
  }
  if (findings.length > 0) print();
  for (const { message, remedy } of findings) print([message, remedy].join(" ").trim(), "yellow");
  print(`\n${headlineOf(state)}`, ok ? "green" : "yellow");
  for (const step of steps) if (step.state === "blocked" || step.state === "waiting") print(step.notes.join("\n"));
}

export function printRehearsal({ parts, pauseSeconds, changes, blockers }: Rehearsal): void {
  if (parts.length === 0) print("The source does not change, so there is no pause.");
  else {
    printTable([["in the pause", "time"], ...parts.map(({ title, seconds }) => [title, formatDuration(seconds)])], 1);
    print(
      `\nExpect a pause of about ${formatDuration(pauseSeconds)}, plus the time to stop and start the application.`,
      "bold",
    );
  }
  if (changes.length > 0) print(`The cut-over will ask to:${changes.map((change) => `\n  ${change}`).join("")}`);
  for (const blocker of blockers) print(`It is blocked: ${blocker}`, "yellow");
  print("This was a rehearsal: nothing was changed.");
}
