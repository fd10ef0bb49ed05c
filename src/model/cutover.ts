import type { Finding } from "./events.js";

/** In their order. A cut-over has those that its source and target call for. */
export type StepId =
  | "verify"
  | "indexes"
  | "catch-up"
  | "pause"
  | "drain"
  | "final-check"
  | "switch"
  | "scripts"
  | "validate"
  | "throughput";

export interface CutoverStep {
  readonly id: StepId;
  readonly title: string;
  /** `waiting`: for the user, or for a command that the user has to run. `blocked`: `notes` say by what. */
  readonly state: "pending" | "running" | "waiting" | "blocked" | "done";
  readonly startedAt?: string;
  readonly finishedAt?: string;
  /** From 0 to 100, where the step can tell. */
  readonly percent?: number;
  /** What it did or found, a sentence each. */
  readonly notes: readonly string[];
}

export const CHECKLIST_IDS = [
  "connection-strings",
  "no-queries",
  "final-counts",
  "read-only",
  "throughput",
  "alerts",
  "backup-policy",
  "source-backup",
  "drop-approved",
] as const;

export type ChecklistId = (typeof CHECKLIST_IDS)[number];

export interface ChecklistItem {
  readonly id: ChecklistId;
  readonly title: string;
  /** Who can tick it. Nobody can overrule a measurement, and `--yes` is no person. */
  readonly tickedBy: "measurement" | "person";
  readonly done: boolean;
  readonly detail?: string;
  /** The person who confirmed it. */
  readonly by?: string;
  /** When it was confirmed, or measured. */
  readonly at?: string;
  /** When a watch that is under way will have run its course. */
  readonly endsAt?: string;
  /** The `id` of the script that it takes. */
  readonly script?: Script["id"];
}

export const LANGUAGE_NAMES = { bash: "bash", powershell: "PowerShell", sql: "T-SQL" } as const;

/** Commands for the user. rowferry runs none of them. */
export interface Script {
  readonly id:
    "indexing" | "throughput" | "alerts" | "backup-policy" | "capture-off" | "read-only" | "source-backup" | "drop";
  readonly title: string;
  readonly language: keyof typeof LANGUAGE_NAMES;
  readonly lines: readonly string[];
}

export interface CutoverTable {
  readonly source: string;
  readonly target: string;
  /** Rows that the full verification compared. */
  readonly compared: number;
  /** Rows compared in the pause: those that changed since, or all of a table whose changes cannot all be seen. */
  readonly rechecked: number;
  /** The latest counts of the two sides. */
  readonly expected: number;
  readonly actual: number;
  readonly missing: number;
  readonly extra: number;
  readonly different: number;
}

/** Plain JSON. It is what `cutover` returns, what its events carry, and what its report shows. */
export interface CutoverState {
  /** Nothing blocks or is waited for, and the application may use the target. The checklist may still be open. */
  readonly ok: boolean;
  /** Before `switched` the application belongs on the source. `retired`: the checklist is complete too. */
  readonly phase: "preparing" | "paused" | "switched" | "retired";
  readonly runId: string;
  readonly source: string;
  readonly target: string;
  readonly startedAt: string;
  readonly updatedAt: string;
  /** From the last write that was seen until the target was ready. */
  readonly pause?: { readonly startedAt: string; readonly endedAt?: string };
  readonly steps: readonly CutoverStep[];
  readonly tables: readonly CutoverTable[];
  readonly checklist: readonly ChecklistItem[];
  readonly scripts: readonly Script[];
  readonly findings: readonly Finding[];
}

/** The application belongs on the target. */
export function hasSwitched(state: Pick<CutoverState, "phase"> | undefined): boolean {
  return state?.phase === "switched" || state?.phase === "retired";
}
