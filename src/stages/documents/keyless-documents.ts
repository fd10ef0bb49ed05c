import type { DocumentBatch } from "../../model/batch.js";
import type { Finding } from "../../model/events.js";
import { onlyDeletes } from "../../model/only-deletes.js";
import type { Job } from "../../shape/job.js";
import { documentId } from "../../values/document-batch.js";
import type { Session } from "../session.js";
import { formerIdFindings } from "./former-ids.js";
import { readIds } from "./unique-ids.js";

const HASHED_ID = /^[0-9a-f]{32}-\d+$/;

function hashedIdIn(batch: DocumentBatch, { id: { prefix } }: Job): string | undefined {
  for (let index = 0; index < batch.count; index++) {
    const id = documentId(batch, index);
    if (id?.startsWith(prefix) && HASHED_ID.test(id.slice(prefix.length))) return id;
  }
  return undefined;
}

/** These tell enough: one load makes all its ids in one way. */
async function firstStored({ target }: Session, job: Job): Promise<DocumentBatch | undefined> {
  for (const slice of await target.split(job.destination)) {
    for await (const batch of target.scan(job.destination, slice))
      if (batch.count > 0) return { ...batch, bytes: Buffer.from(batch.bytes), offsets: batch.offsets.slice() };
  }
  return undefined;
}

async function keysLookHashed(session: Session, job: Job): Promise<boolean> {
  for await (const { documents } of readIds(session, job)) return hashedIdIn(documents, job) !== undefined;
  return false;
}

/** Where `insert` or `upsert` would put a row beside a document that was made from it without a key, or by another. */
export async function keylessFindings(session: Session, occupied: ReadonlySet<string>): Promise<Finding[]> {
  const { write, like, target } = session.plan;
  if (onlyDeletes(target)) return [];
  if (session.target.rows !== undefined || like !== undefined || (write !== "insert" && write !== "upsert")) return [];
  const findings: Finding[] = [];
  for (const job of session.jobs.filter(({ destination }) => occupied.has(destination.name))) {
    if (job.destination.withoutIds || (job.passing !== undefined && job.passing.id === undefined)) continue;
    if (job.id.template === undefined) {
      findings.push({
        severity: "warning",
        code: "insert-without-key",
        table: job.source,
        message: `${job.source} has no key, so a row that has changed since it was loaded is added beside its old document.`,
        remedy: "--write mirror removes the old ones.",
      });
      continue;
    }
    const stored = await firstStored(session, job);
    const example = stored && hashedIdIn(stored, job);
    if (example === undefined || (await keysLookHashed(session, job))) {
      if (stored !== undefined) findings.push(...(await formerIdFindings(session, job, stored)));
      continue;
    }
    findings.push({
      severity: "blocking",
      code: "loaded-without-key",
      table: job.source,
      message: `${job.destination.name} was loaded without a key, and has ids such as ${example}. With a key the ids differ, so --write ${write} would add each row of ${job.source} a second time.`,
      remedy: `Run this command once with --write mirror, which replaces those documents. After that, --write ${write} works.`,
    });
  }
  return findings;
}
