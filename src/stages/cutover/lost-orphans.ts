import type { Finding } from "../../model/events.js";
import { withRetries } from "../../runtime/retry.js";
import { findOrphans, tablesWithLostOrphans } from "../documents/embed-orphans.js";
import type { Session } from "../session.js";

/** No comparison misses an embedded row that has no parent, so it would be lost when the source is dropped. */
export function orphanBlockers(session: Session, findings: readonly Finding[]): string[] {
  return findings
    .filter((finding) => tablesWithLostOrphans(session, [finding]).length > 0)
    .map(({ message, remedy }) => `${message} ${remedy}`);
}

/** The same, by asking a server now: a source in use has gained and lost orphans since the load. */
export async function findOrphanBlockers(session: Session): Promise<string[]> {
  const findings: Finding[] = [];
  for (const job of session.jobs)
    findings.push(...(await withRetries(session, job.source, () => findOrphans(session, job))));
  return orphanBlockers(session, findings);
}
