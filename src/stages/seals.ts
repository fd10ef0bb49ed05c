import { join } from "node:path";
import pLimit from "p-limit";
import type { Json } from "../model/connector.js";
import { RowferryError } from "../model/errors.js";
import { totalOf } from "../model/lists.js";
import type { Destination } from "../model/target.js";
import { type CountMismatch, type Pass, STATE_FORMAT } from "../runtime/pass.js";
import { readSaved } from "../runtime/read-saved.js";
import { replaceFile } from "../runtime/replace-file.js";
import type { RunFolder } from "../runtime/run-folder.js";
import { refuseNewer } from "../runtime/state-format.js";
import { documentId } from "../values/document-batch.js";
import { type Container, containersOf } from "./containers.js";
import type { Session } from "./session.js";

const MARKS_AT_ONCE = 4;

/** A destination as rowferry left it. Whatever differs from this is someone else's doing. */
export interface Seal {
  readonly at: string;
  /** Of the run's own documents. Unset where it would have cost a scan. */
  readonly count?: number;
  /** The target's own, where it can tell what was written after a moment. */
  readonly mark?: Json;
}

/** By destination, the count to seal it with. */
export type Counts = ReadonlyMap<Destination, number | undefined>;

interface Saved {
  readonly format: number;
  readonly seals: readonly (readonly [destination: string, seal: Seal])[];
}

/** The seals of a run. A new pass clears the run's folder, and so these. */
export class Seals {
  readonly #path: string;
  readonly #seals: Map<string, Seal>;
  readonly #inTurn = pLimit(1);
  /** False for a run that an earlier release loaded, or that is still loading. */
  readonly wereSaved: boolean;

  static async open(run: RunFolder): Promise<Seals> {
    const path = join(run.path, "seals.json");
    const hint = "Delete it, once you know that nothing but rowferry has written to the target.";
    const saved = await readSaved<Saved>(path, hint);
    refuseNewer(saved?.format, `The run in ${run.path}`);
    return new Seals(path, saved);
  }

  private constructor(path: string, saved: Saved | undefined) {
    this.#path = path;
    this.#seals = new Map(saved?.seals);
    this.wereSaved = saved !== undefined;
  }

  of({ name }: Destination): Seal | undefined {
    return this.#seals.get(name);
  }

  /** Comes before any write of ours, so that not even a kill leaves one that looks like someone else's. */
  async break({ name }: Destination): Promise<void> {
    if (this.#seals.delete(name)) await this.#save();
  }

  /** No write of ours to these destinations may be under way. */
  async renew(session: Session, counts: Counts): Promise<void> {
    if (counts.size === 0) return;
    await pLimit(session.target.destinationsAtOnce ?? MARKS_AT_ONCE).map(counts, async ([destination, count]) => {
      const mark = await markOf(session, destination);
      this.#seals.set(destination.name, { at: new Date().toISOString(), count, mark });
    });
    await this.#save();
  }

  #save(): Promise<void> {
    const saved = (): Saved => ({ format: STATE_FORMAT, seals: [...this.#seals] });
    return this.#inTurn(() => replaceFile(this.#path, JSON.stringify(saved())));
  }
}

/** Nothing fails for want of a mark: an identity that may write need not be allowed to read the change feed. */
async function markOf({ target, emit }: Session, destination: Destination): Promise<Json | undefined> {
  try {
    if (target.rows !== undefined) return await target.rows.changes?.markWrites(destination);
    if (target.changeFeed !== undefined) return await (await target.changeFeed(destination.name)).positionAt("now");
    return await target.changeMark?.(destination);
  } catch (error) {
    if (!(error instanceof RowferryError) || error.code === "cancelled") throw error;
    emit({ type: "detail", message: `No mark of ${destination.name} was saved: ${error.message}` });
    return undefined;
  }
}

export function isOwn({ idPrefixes }: Container, id: string | undefined): boolean {
  return idPrefixes?.some((prefix) => id?.startsWith(prefix)) ?? true;
}

/** Leaves out the documents of types that are not this run's. */
export async function countOwn({ target }: Session, container: Container): Promise<number> {
  const { destination, idPrefixes } = container;
  if (idPrefixes === undefined) return target.count(destination);
  let count = 0;
  for (const slice of await target.split(destination)) {
    for await (const batch of target.scan(destination, slice, { keysOnly: true }))
      for (let index = 0; index < batch.count; index++) if (isOwn(container, documentId(batch, index))) count++;
  }
  return count;
}

/** What a pass has left in each destination. The rows that an insert or an upsert merely spared are not its own. */
export function countsAfter({ jobs }: Session, pass: Pass, mismatches: readonly CountMismatch[]): Counts {
  const spares = pass.header.write === "insert" || pass.header.write === "upsert";
  return new Map(
    containersOf(jobs).map(({ destination }) => {
      const members = [...pass.header.jobs.entries()].filter(([, { target }]) => target === destination.name);
      const arrived = totalOf(members, ([job]) => pass.tallyOf(job).written + pass.tallyOf(job).skipped);
      const counted = spares ? undefined : mismatches.find(({ target }) => target === destination.name);
      return [destination, counted?.actual ?? arrived];
    }),
  );
}
