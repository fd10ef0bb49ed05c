import { rm } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { openSource, openTarget } from "../connectors/registry.js";
import type { Connector, ConnectorContext, TokenCredential } from "../model/connector.js";
import { explainDiskError } from "../model/disk-errors.js";
import { messageOf, RowferryError } from "../model/errors.js";
import type { Emit } from "../model/events.js";
import { hideInError, secretHider } from "../model/hide-secrets.js";
import { MAX_DOCUMENT_BYTES } from "../model/limits.js";
import { parsePlan } from "../model/parse-plan.js";
import type { Plan } from "../model/plan.js";
import type { Catalog, Table } from "../model/schema.js";
import type { Destination } from "../model/target.js";
import { lockFolder } from "../runtime/lock.js";
import { eventLogger } from "../runtime/log-file.js";
import { createPace, type DivisiblePace } from "../runtime/pace.js";
import { stateFolderOf } from "../runtime/run-folder.js";
import { refuseNewerState } from "../runtime/state-format.js";
import { temporaryPath } from "../runtime/temporary-path.js";
import { refuseForeignSettings } from "../shape/foreign-settings.js";
import { bind, bindAround, type Binding } from "./binding.js";
import { asSource } from "./collections/source-view.js";
import { type Confirm, obtainConsent, type Question } from "./consent.js";
import { destinationsOf } from "./containers.js";
import type { CrewOptions, LocalCrew } from "./crew/local-crew.js";
import type { Crew } from "./crew/task.js";
import type { ReadContext } from "./read-context.js";
import { reportRaised } from "./raised.js";
import { Reopen } from "./reopen.js";
import { controlStage } from "./stage-control.js";

/** It is emptied at each start, and the state folder may be one that the user has other things in. */
const SCRATCH = ".rowferry-scratch";

export interface StageOptions {
  /** Holds checkpoints, the log and rejected rows. Default `.rowferry`. */
  readonly stateFolder?: string;
  readonly signal?: AbortSignal;
  readonly onEvent?: Emit;
  /** Without it, the plan's write mode is consent to delete, and a high cost is refused. */
  readonly confirm?: Confirm;
  /** Where `${NAME}` and `env:NAME` are looked up. Default `process.env`. */
  readonly env?: ConnectorContext["env"];
  /** Used for every Entra ID sign-in, in place of the one that the connection string names. */
  readonly credential?: TokenCredential;
}

/** A plan bound to its open source and target, for as long as one stage runs. */
export interface Session extends ReadContext, Binding {
  readonly plan: Plan;
  readonly stateFolder: string;
  readonly signal: AbortSignal;
  readonly context: ConnectorContext;
  readonly pace: DivisiblePace;
  /** Set where tasks go to other machines: makes their crew. */
  readonly elsewhere?: (local: LocalCrew, options: CrewOptions) => Promise<Crew>;
  /** With `watchSchema`: the source's mark from just before the catalog was read. */
  readonly schemaMark?: string;
  /** Whether the user wants something that was not asked for. Where nobody can be asked, no. */
  offer(question: Question): Promise<boolean>;
  /** Stops all work of this stage, which then fails with `reason`. */
  readonly abort: (reason: unknown) => void;
  /** Returns if the user agrees, and otherwise refuses to go on. */
  obtainConsent(question: Question): Promise<void>;
}

/** What names a run, which is known before the plan is bound. */
export type Opened = Pick<Session, "plan" | "source" | "settings" | "stateFolder"> & {
  readonly target: Pick<Connector, "identity">;
};

export interface SessionOptions extends StageOptions {
  readonly stateless?: boolean;
  readonly locked?: boolean;
  readonly watchSchema?: boolean;
  /** For a second copy of a session: the source's catalog, what the first has learnt, and a scratch folder of its own. */
  readonly catalog?: Catalog;
  readonly learnt?: Iterable<readonly [string, unknown]>;
  readonly scratchFolder?: string;
  /** The tables as they were when the plan last fitted them. With these, one that it no longer fits is `outdated`, and no error. */
  readonly formerTables?: (opened: Opened) => Promise<readonly Table[] | undefined>;
}

/**
 * Runs a stage, and closes everything however it ends. With `stateless`, the state folder is neither locked nor written.
 * With `locked`, the caller holds its lock.
 */
export async function withSession<T>(
  input: Plan,
  options: SessionOptions,
  stage: (session: Session) => Promise<T>,
): Promise<T> {
  const plan = parsePlan(input);
  const stateFolder = stateFolderOf(options);
  if (!options.stateless) await refuseNewerState(stateFolder);
  const unlock =
    options.stateless || options.locked
      ? undefined
      : await lockFolder(stateFolder).catch((error) => Promise.reject(explainDiskError(error, stateFolder)));
  const log = options.stateless ? undefined : eventLogger(stateFolder);
  const hide = secretHider([plan.source.connection, plan.target.connection], options.env ?? process.env);
  const control = controlStage(options, hide, log);
  const { emit, signal, abort } = control;
  const scratchFolder = options.scratchFolder ?? (options.stateless ? temporaryPath() : join(stateFolder, SCRATCH));
  const context = {
    emit,
    signal,
    scratchFolder,
    stateFolder: options.stateless ? undefined : stateFolder,
    env: options.env ?? process.env,
    credential: options.credential,
    learnt: new Map(options.learnt),
    isCopy: options.learnt !== undefined,
  };
  const opened: Connector[] = [];
  let destinations: Destination[] = [];
  let goesOn = false;
  try {
    signal.throwIfAborted();
    await rm(scratchFolder, { recursive: true, force: true });
    const bound = await openEnds(plan, { ...options, stateFolder }, context, opened);
    destinations = destinationsOf(bound.jobs);
    const result = await stage({
      plan,
      ...bound,
      stateFolder,
      scratchFolder,
      emit,
      signal,
      abort,
      pace: createPace(plan.source, emit, signal),
      context,
      offer: async (question) => (await options.confirm?.(question)) ?? false,
      obtainConsent: (question) => obtainConsent(question, options.confirm, emit),
    });
    control.throwIfListenerFailed();
    return result;
  } catch (thrown) {
    const error = hideInError(explainDiskError(signal.aborted ? signal.reason : thrown, stateFolder), hide);
    goesOn = error instanceof Reopen;
    const detail = error instanceof Error && !(error instanceof RowferryError) ? error.stack : messageOf(error);
    log?.({ type: "detail", message: `Ended early: ${detail}` });
    throw error;
  } finally {
    control.end();
    await Promise.allSettled(opened.map((connector) => connector.close()));
    await Promise.allSettled([rm(scratchFolder, { recursive: true, force: true })]);
    if (!options.stateless && !goesOn) await reportRaised(plan, context, stateFolder, destinations);
    await unlock?.();
  }
}

/** Opens both connectors and binds the plan to them. Each joins `opened` at once, so that it is closed whatever fails next. */
async function openEnds(
  plan: Plan,
  options: SessionOptions & Pick<Session, "stateFolder">,
  context: ConnectorContext,
  opened: Connector[],
): Promise<Binding & Pick<Session, "source" | "settings" | "schemaMark">> {
  const keep = <C extends Connector>(connector: C): C => (opened.push(connector), connector);
  const source = keep(asSource(await openSource(plan.source, context)));
  const describe = async (): Promise<{ schemaMark?: string; catalog: Catalog }> => ({
    schemaMark: options.watchSchema ? await source.changes?.schemaMark() : undefined,
    catalog: options.catalog ?? (await source.catalog()),
  });
  const described = source.waitsForCatalog ? describe() : undefined;
  // A fault of the target is reported first.
  described?.catch(() => undefined);
  const connector = keep(await openTarget(plan.target, context));
  context.emit({ type: "detail", message: `Opened ${source.identity} and ${connector.identity}` });
  if (source.identity === connector.identity && isAbsolute(source.identity))
    throw new RowferryError("usage", `${source.identity} is both the source and the target.`, {
      hint: "The source is only read. Write to another name.",
    });
  refuseForeignSettings(plan, "takes" in connector ? connector.takes : "documents", connector.identity);
  const { schemaMark, catalog } = await (described ?? describe());
  const settings = {
    maxDocumentBytes:
      plan.target.maxDocumentBytes ??
      ("takes" in connector ? Infinity : (connector.maxDocumentBytes ?? MAX_DOCUMENT_BYTES)),
  };
  const ends = { plan, source, connector, context };
  const { stateFolder } = options;
  const former = await options.formerTables?.({ plan, source, target: connector, settings, stateFolder });
  const binding = await (former ? bindAround(ends, catalog, former) : bind(ends, catalog));
  return { source, ...binding, settings, schemaMark };
}
