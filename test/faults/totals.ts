import type { Played } from "./lane.ts";
import type { Schedule } from "./schedule.ts";

const FIGURES = "schedules, with a fault that fired, faults fired, failed, CPU seconds";

/** The tables with which a run ends. */
export class Totals {
  readonly #tables = new Map<string, Map<string, number[]>>();
  readonly #failed: number[] = [];

  skip(program: string) {
    this.#tally("skipped", `needs ${program}`, 1);
  }

  add(schedule: Schedule, { violations, fired, errors, cpuSeconds }: Played) {
    const failed = Number(violations.length > 0);
    if (failed) this.#failed.push(schedule.seed);
    const figures = [1, Number(fired.length > 0), fired.length, failed, cpuSeconds];
    for (const by of ["stage", "source", "target"] as const) this.#tally(`${by}: ${FIGURES}`, schedule[by], ...figures);
    for (const trait of schedule.traits) this.#tally(`with: ${FIGURES}`, trait, ...figures);
    this.#tally(`all: ${FIGURES}`, "all", ...figures);
    for (const { name, detail } of schedule.faults) {
      const struck = Number(fired.some((fault) => fault.detail === detail));
      this.#tally("fault: drawn, fired, in a failed schedule", name, 1, struck, struck * failed);
    }
    for (const error of errors) {
      const general = error.replace(/\S*\/\S*[^\s:.]/g, "X").replace(/\d{4,}/g, "N");
      this.#tally("errors that ended a command", general.slice(0, 150), 1);
    }
  }

  print(seconds: number) {
    const line = ([name, figures]: [string, number[]]) =>
      `${figures.map((n) => n.toFixed(0).padStart(6)).join("")}  ${name}`;
    const tables = [...this.#tables].sort().map(([heading, rows]) => ["", heading, ...[...rows].sort().map(line)]);
    const failed = this.#failed.sort((a, b) => a - b).join(", ") || "none";
    return [...tables.flat(), "", `It took ${seconds.toFixed(0)} s. Failed seeds: ${failed}`].join("\n");
  }

  #tally(heading: string, name: string, ...figures: number[]) {
    const rows = this.#tables.get(heading) ?? this.#tables.set(heading, new Map()).get(heading)!;
    rows.set(
      name,
      figures.map((figure, at) => figure + (rows.get(name)?.[at] ?? 0)),
    );
  }
}
