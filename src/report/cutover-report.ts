import { type ChecklistItem, type CutoverState, type CutoverStep, LANGUAGE_NAMES } from "../model/cutover.js";
import { formatCount, formatDuration, plural } from "../model/format.js";
import { differencesIn } from "../stages/verify/result.js";
import { type Content, html } from "./html.js";
import { banner, code, facts, list, moment, page, paragraph, section, table, type Tone, toned } from "./page.js";

const STEP_TONES: Record<CutoverStep["state"], Tone | "faint"> = {
  pending: "faint",
  running: "warn",
  waiting: "warn",
  blocked: "bad",
  done: "good",
};

const between = (from: string, to: string): string => formatDuration((Date.parse(to) - Date.parse(from)) / 1000);

/** Where the application belongs, and what is left. */
export function headlineOf({ ok, phase, steps, checklist }: CutoverState): string {
  if (phase === "retired") return "The cut-over and its checklist are complete.";
  if (ok) return `Cut over. The checklist has ${plural(checklist.filter(({ done }) => !done).length, "open item")}.`;
  const step =
    steps.find(({ state }) => state === "blocked" || state === "waiting") ??
    steps.find(({ state }) => state !== "done");
  const verb = { blocked: "is blocked", waiting: "waits", running: "is under way, or was killed" }[
    step?.state as string
  ];
  const where = `the step "${step?.title}" ${verb ?? "is still to do"}`;
  return phase === "switched"
    ? `Cut over, but ${where}.`
    : `Not cut over: ${where}. The application belongs on the source.`;
}

/** One self-contained page, fit to attach to a change request. */
export function cutoverReport(state: CutoverState): string {
  const { ok, phase, steps, pause, findings, scripts } = state;
  const tone = steps.some((step) => step.state === "blocked") ? "bad" : ok && findings.length === 0 ? "good" : "warn";
  return page("Cut-over report", [
    banner(tone, headlineOf(state), []),
    facts([
      ["Source", code(state.source)],
      ["Target", code(state.target)],
      ["Run", code(state.runId)],
      ["Begun", moment(state.startedAt)],
      [
        "Pause",
        pause?.endedAt === undefined
          ? toned("faint", phase === "paused" ? "under way" : "none")
          : `${moment(pause.startedAt)} to ${moment(pause.endedAt)} (${between(pause.startedAt, pause.endedAt)})`,
      ],
      ["Last run", moment(state.updatedAt)],
    ]),
    findings.length > 0 && section("Findings", list(findings.map(({ message, remedy }) => [message, " ", remedy]))),
    section("Steps", stepsTable(steps)),
    section("Decommission checklist", checklistTable(state.checklist)),
    state.tables.length > 0 && counts(state),
    scripts.length > 0 &&
      section(
        "Commands",
        paragraph("rowferry runs none of these."),
        scripts.map(({ title, language, lines }) => [
          html`<h3>${title} ${toned("faint", LANGUAGE_NAMES[language])}</h3>`,
          paragraph(code(lines.join("\n"))),
        ]),
      ),
  ]);
}

function stepsTable(steps: readonly CutoverStep[]): Content {
  return table(
    [
      { title: "Step", width: 24 },
      { title: "State", width: 9 },
      { title: "Started", width: 13 },
      { title: "Took", width: 9, numeric: true },
      { title: "Notes", width: 45 },
    ],
    steps.map(({ title, state, startedAt, finishedAt, notes }) => [
      title,
      toned(STEP_TONES[state], state),
      startedAt && moment(startedAt),
      startedAt && finishedAt && between(startedAt, finishedAt),
      html`<span class="lines">${notes.join("\n")}</span>`,
    ]),
  );
}

function checklistTable(checklist: readonly ChecklistItem[]): Content {
  return table(
    [
      { title: "Item", width: 30 },
      { title: "State", width: 8 },
      { title: "By", width: 17 },
      { title: "When", width: 13 },
      { title: "Evidence", width: 32 },
    ],
    checklist.map(({ title, done, tickedBy, by, at, detail }) => [
      title,
      done ? toned("good", "done") : toned("warn", "open"),
      by ?? toned("faint", tickedBy === "person" ? "needs a person" : "measurement"),
      at && moment(at),
      detail,
    ]),
  );
}

function counts({ tables }: CutoverState): Content {
  const figures = ["In the source", "In the target", "Verified before", "Verified in the pause", "Differences"];
  return section(
    "Counts",
    table(
      [{ title: "Source" }, { title: "Target" }, ...figures.map((title) => ({ title, numeric: true }))],
      tables.map((each) => [
        each.source,
        each.target,
        ...[each.expected, each.actual, each.compared, each.rechecked].map(formatCount),
        toned(differencesIn(each) > 0 ? "bad" : "good", formatCount(differencesIn(each))),
      ]),
    ),
  );
}
