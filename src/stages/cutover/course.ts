import pLimit from "p-limit";
import type { CutoverState, CutoverTable, Script, StepId } from "../../model/cutover.js";
import { messageOf } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import type { Destination } from "../../model/target.js";
import { type PassHeader, STATE_FORMAT } from "../../runtime/pass.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import type { Question } from "../consent.js";
import { destinationsOf } from "../containers.js";
import type { Session, StageOptions } from "../session.js";
import { type Confirmation, readConfirmations } from "./confirmations.js";
import { type CutoverRecord, saveRecord, stateOf } from "./record.js";

export interface CutoverOptions extends StageOptions {
  /** For how long no write may reach the source before it counts as paused. Default 10. */
  readonly quietSeconds?: number;
  /** How long to wait for writes to stop, for a stalled capture, or for the effect of `az` commands. Default: for ever. */
  readonly waitSeconds?: number;
  /** Mend what the full verification finds, and any table that sync has stopped. That undoes what others wrote to the target. */
  readonly repair?: boolean;
}

type Step = CutoverRecord["steps"][number];

export const DEFAULT_QUIET_SECONDS = 10;

/** The cut-over cannot go on for now. That is an outcome, and no failure. */
export class Halt extends Error {
  override readonly name: string = "Halt";
  readonly state: "waiting" | "blocked";
  readonly notes: readonly string[];

  constructor(state: Halt["state"], notes: readonly string[]) {
    super(notes.join(" "));
    this.state = state;
    this.notes = notes;
  }
}

export const NOT_CONFIRMED = "Not confirmed, so this was not done. To agree without being asked, add --yes.";

const TITLES: Record<StepId, string> = {
  verify: "Verify in full",
  indexes: "Build the final indexes",
  "catch-up": "Catch up, and check what changed meanwhile",
  pause: "Pause writes to the source",
  drain: "Apply the last changes",
  "final-check": "Verify the counts and the last changes",
  switch: "Hand the target to the application",
  scripts: "Write the commands that are yours to run",
  validate: "Validate constraints, and remove the bookkeeping",
  throughput: "Set the steady throughput",
};

function stepsFor({ source, target }: Session): StepId[] {
  const live = source.changes !== undefined;
  const applies: Partial<Record<StepId, boolean>> = {
    indexes: target.steady !== undefined || (live && target.rows !== undefined),
    "catch-up": live,
    pause: live,
    drain: live,
    "final-check": live,
    scripts: source.retirement !== undefined || target.steady !== undefined,
    validate: target.rows !== undefined,
    throughput: target.steady !== undefined,
  };
  return (Object.keys(TITLES) as StepId[]).filter((id) => applies[id] ?? true);
}

export function newRecord(session: Session, { passId, runId }: PassHeader): CutoverRecord {
  const now = new Date().toISOString();
  return {
    format: STATE_FORMAT,
    passId,
    runId,
    source: session.source.identity,
    target: session.target.identity,
    startedAt: now,
    updatedAt: now,
    switched: false,
    steps: stepsFor(session).map((id) => ({ id, title: TITLES[id], state: "pending", notes: [] })),
    tables: [],
    scripts: [],
    findings: [],
  };
}

/** One start of a cut-over. Every change of its state is saved, and then told. */
export class Course {
  readonly session: Session;
  readonly run: RunFolder;
  readonly record: CutoverRecord;
  readonly options: CutoverOptions;
  readonly destinations: readonly Destination[];
  readonly #inTurn = pLimit(1);
  #confirmations = new Map<string, Confirmation>();
  #current: Step | undefined;

  constructor(session: Session, run: RunFolder, record: CutoverRecord, options: CutoverOptions) {
    this.session = session;
    this.run = run;
    this.record = record;
    this.options = options;
    this.destinations = destinationsOf(session.jobs);
  }

  get state(): CutoverState {
    return stateOf(this.record, this.#confirmations);
  }

  /** The moment at which a wait that begins now is given up. */
  get deadline(): number {
    return Date.now() + 1000 * (this.options.waitSeconds ?? Infinity);
  }

  isDone(id: StepId): boolean {
    return this.record.steps.some((step) => step.id === id && step.state === "done");
  }

  reset(...ids: readonly StepId[]): void {
    this.record.steps = this.record.steps.map((step) =>
      ids.includes(step.id) ? { id: step.id, title: step.title, state: "pending", notes: [] } : step,
    );
  }

  async step<T>(id: StepId, work: () => Promise<T>): Promise<T> {
    this.reset(id);
    const step = (this.#current = this.record.steps.find((each) => each.id === id) as Step);
    Object.assign(step, { state: "running", startedAt: new Date().toISOString() });
    await this.save();
    try {
      const result = await work();
      Object.assign(step, { state: "done", finishedAt: new Date().toISOString(), percent: undefined });
      return result;
    } catch (error) {
      const { signal } = this.session;
      const halt = error instanceof Halt ? error : undefined;
      step.state = halt?.state ?? "pending";
      step.notes = [
        ...step.notes,
        ...(halt?.notes ?? [messageOf(signal.aborted ? signal.reason : error)].filter(Boolean)),
      ];
      throw error;
    } finally {
      await this.save();
    }
  }

  /** Changes the step that is under way. */
  update(change: Pick<Partial<Step>, "state" | "percent">): Promise<void> {
    if (this.#current !== undefined) Object.assign(this.#current, change);
    return this.save();
  }

  note(...sentences: readonly string[]): Promise<void> {
    if (this.#current !== undefined) this.#current.notes = [...this.#current.notes, ...sentences];
    for (const message of sentences) this.session.emit({ type: "detail", message });
    return this.save();
  }

  /** Returns if the user agrees. A failure of the work that goes on meanwhile withdraws the question. */
  async ask(question: Question): Promise<void> {
    await this.update({ state: "waiting" });
    if (!(await askUser(this.session, this.options, question))) throw new Halt("waiting", [NOT_CONFIRMED]);
    await this.update({ state: "running" });
  }

  addScripts(scripts: readonly Script[]): void {
    const kept = this.record.scripts.filter(({ id }) => !scripts.some((script) => script.id === id));
    this.record.scripts = [...kept, ...scripts.filter(({ lines }) => lines.length > 0)];
  }

  addFindings(findings: readonly Finding[]): void {
    for (const finding of findings) {
      if (!this.record.findings.some(({ message }) => message === finding.message))
        this.record.findings = [...this.record.findings, finding];
    }
  }

  /** Sets figures of the table that each names. */
  count(tables: readonly (Pick<CutoverTable, "source" | "target"> & Partial<CutoverTable>)[]): void {
    const nameOf = ({ source, target }: Pick<CutoverTable, "source" | "target">): string => `${source}\0${target}`;
    const [known, given] = [this.record.tables, tables].map(
      (list) => new Map(list.map((each) => [nameOf(each), each])),
    );
    const zeros = { compared: 0, rechecked: 0, expected: 0, actual: 0, missing: 0, extra: 0, different: 0 };
    this.record.tables = this.session.jobs.map(({ source, destination }) => {
      const names = { source, target: destination.name };
      return { ...names, ...zeros, ...known.get(nameOf(names)), ...given.get(nameOf(names)) };
    });
  }

  save(): Promise<void> {
    return this.#inTurn(async () => {
      this.record.updatedAt = new Date().toISOString();
      await saveRecord(this.run, this.record);
      this.#confirmations = await readConfirmations(this.run);
      this.session.emit({ type: "cutover", state: this.state });
    });
  }
}

export async function askUser(
  { signal, emit }: Session,
  { confirm }: StageOptions,
  question: Question,
): Promise<boolean> {
  signal.throwIfAborted();
  emit({ type: "notice", level: "info", message: question.message });
  let withdraw = (): void => undefined;
  const withdrawn = new Promise<false>((resolve) => (withdraw = () => resolve(false)));
  signal.addEventListener("abort", withdraw);
  const agreed = await Promise.race([confirm?.(question, signal) ?? false, withdrawn]);
  signal.removeEventListener("abort", withdraw);
  signal.throwIfAborted();
  return agreed;
}
