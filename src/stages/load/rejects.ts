import { appendFileSync, createReadStream, createWriteStream, existsSync, mkdirSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import type { Rejection } from "../../model/batch.js";
import { plural } from "../../model/format.js";
import type { Pass } from "../../runtime/pass.js";
import type { RunFolder } from "../../runtime/run-folder.js";
import { idOfKey, keyOfId } from "../../shape/id-rule.js";
import type { Job } from "../../shape/job.js";
import type { Session } from "../session.js";

function chunkFile(run: RunFolder, pass: Pass, job: number, slice: number): string {
  return join(run.workFolder(pass.header.passId), `rejects-${job}-${slice}.jsonl`);
}

function linesOf(job: Job, rejected: readonly Rejection[]): string {
  const lines = rejected.map((rejection) => {
    const id = rejection.id ?? (job.id.template && rejection.key && idOfKey(job, rejection.key));
    const key = rejection.key ?? (id === undefined ? null : (keyOfId(job, id) ?? { id }));
    const { reason, place, text } = rejection;
    return `${JSON.stringify({ table: job.source, target: job.destination.name, key, id, reason, place, text })}\n`;
  });
  return lines.join("");
}

/** One attempt's rejected rows. Each chunk has a file of its own, so that a chunk run again lists none twice. */
export class ChunkRejects {
  readonly #path: string;
  readonly #job: Job;
  #flag: "w" | "a" = "w";

  constructor(run: RunFolder, pass: Pass, job: Job, chunk: readonly [job: number, slice: number]) {
    this.#path = chunkFile(run, pass, ...chunk);
    this.#job = job;
  }

  add(rejected: readonly Rejection[]): void {
    if (rejected.length === 0) return;
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    appendFileSync(this.#path, linesOf(this.#job, rejected), { mode: 0o600, flag: this.#flag });
    this.#flag = "a";
  }

  async save(): Promise<void> {
    if (this.#flag === "w") return;
    const file = await open(this.#path, "a");
    await file.datasync().finally(() => file.close());
  }
}

/** The files of the finished chunks that rejected a row. They are gone once the pass has finished. */
export function chunkRejectFiles(run: RunFolder, pass: Pass): string[] {
  return pass.header.jobs.flatMap(({ slices }, job) =>
    slices.flatMap((_, slice) =>
      pass.chunksOf(job).get(slice)?.done?.rejected ? [chunkFile(run, pass, job, slice)] : [],
    ),
  );
}

export interface ListedRejection extends Rejection {
  readonly table: string;
  readonly target: string;
}

/** What is left of a file of rejected rows that may be torn or gone, each with its line. */
export async function* readRejects(path: string): AsyncIterable<[ListedRejection, string]> {
  if (!existsSync(path)) return;
  for await (const line of createInterface(createReadStream(path))) {
    let rejection: ListedRejection;
    try {
      rejection = JSON.parse(line) as ListedRejection;
    } catch {
      continue;
    }
    yield [rejection, line];
  }
}

/** Joins the rejects of all finished chunks into the run's file. */
export async function gatherRejects({ jobs, target, emit }: Session, run: RunFolder, pass: Pass): Promise<void> {
  const files = chunkRejectFiles(run, pass);
  if (files.length === 0) return rm(run.rejectsFile, { force: true });
  let unlisted = jobs.reduce((sum, _, job) => sum + pass.tallyOf(job).rejected, 0);
  await pipeline(
    async function* () {
      const ledger = target.rows?.ledger;
      if (ledger === undefined)
        for (const file of files)
          for await (const [, line] of readRejects(file)) {
            unlisted--;
            yield `${line}\n`;
          }
      else
        for (const [index, job] of jobs.entries())
          if (pass.tallyOf(index).rejected > 0)
            for await (const rejected of ledger.rejections(pass.header.passId, index)) yield linesOf(job, rejected);
    },
    createWriteStream(run.rejectsFile, { mode: 0o600, flush: true }),
  );
  if (target.rows !== undefined || unlisted <= 0) return;
  const message = `${plural(unlisted, "rejected row")} ${unlisted === 1 ? "is" : "are"} no longer listed, since the state folder was damaged. rowferry verify finds every missing row.`;
  emit({ type: "notice", level: "warning", message });
}
