import type { Emit, RunEvent, TableProgress } from "../model/events.js";
import type { Job } from "../shape/job.js";

const EVERY_MS = 250;

export type LiveProgress = { -readonly [Field in keyof TableProgress]: TableProgress[Field] };

/** Emits the state of `tables`, which `work` changes, a few times a second and once at the end. */
export async function withProgress<T>(
  emit: Emit,
  stage: Extract<RunEvent, { type: "progress" }>["stage"],
  tables: readonly LiveProgress[],
  work: () => Promise<T>,
): Promise<T> {
  let shown: readonly TableProgress[] = [];
  // A listener keeps an event until the next, which is long enough for thousands of copies to reach the old generation.
  const report = (): void => {
    shown = tables.map((table, at) => (isSame(table, shown.at(at)) ? shown[at] : { ...table }));
    emit({ type: "progress", stage, tables: shown });
  };
  const timer = setInterval(report, EVERY_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    report();
  }
}

function isSame(now: TableProgress, before: TableProgress | undefined): boolean {
  for (const field in now)
    if (now[field as keyof TableProgress] !== before?.[field as keyof TableProgress]) return false;
  return true;
}

export function progressAtStart({ source, destination, selection }: Job): LiveProgress {
  const { estimatedRows } = selection.table;
  return {
    source,
    target: destination.name,
    state: "waiting",
    estimatedRows,
    rows: 0,
    resumed: 0,
    rejected: 0,
    requestUnits: 0,
  };
}
