import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Json } from "../../model/connector.js";
import { formatDuration, plural } from "../../model/format.js";
import type { Enforcement } from "../../model/going-live.js";
import { listNames } from "../../model/nearest.js";
import type { Finalised } from "../../model/table-target.js";
import { replaceFile } from "../../runtime/replace-file.js";
import { withRetries } from "../../runtime/retry.js";
import { reportFindings } from "../findings.js";
import { watchAfter } from "./checklist.js";
import { type Course, Halt } from "./course.js";
import type { Following } from "./following.js";
import { activeSince, haltOnUnrest, type Mark } from "./pause-steps.js";
import { fileNameOf, fileTextOf } from "./script-file.js";

const WRITTEN_AFTER = "written-after-cutover";

async function completely(course: Course, work: () => Promise<Finalised>): Promise<void> {
  const { session } = course;
  const { findings, complete } = await withRetries(session, session.target.identity, work);
  if (!complete)
    throw new Halt(
      "blocked",
      findings.map(({ message, remedy }) => [message, remedy].join(" ").trim()),
    );
  course.addFindings(findings);
  reportFindings(findings, session.emit);
}

/** Until `switched` is saved the source is the truth, and a restart goes back to following it. */
export async function switchOver(course: Course, live?: { following: Following; mark: Mark }): Promise<void> {
  const { session, record, destinations } = course;
  const { source, target } = session;
  const enforcement = target.rows?.enforcement;
  const changes = [
    ...(enforcement
      ? [`sets the sequences and enforces ${plural(enforcement.outstanding().constraints, "constraint")}`]
      : []),
    live ? "ends the sync for good" : "ends this run for good",
  ];
  await course.ask({
    kind: "change",
    message: `${target.identity} is equal to the source. Going on ${changes.join(", and ")}.`,
  });
  // Read anew, for the values that the identities and sequences have reached.
  if (enforcement) await completely(course, async () => enforcement.enforce(await source.catalog()));
  if (live) await haltOnUnrest(course, live.following, live.mark);

  const feedPositions: [string, Json][] = [];
  for (const { name } of destinations) {
    const position = await (await target.changeFeed?.(name))?.positionAt("now");
    if (position !== undefined) feedPositions.push([name, position]);
  }
  const lines = live?.following.follower.disablingStatements() ?? [];
  course.addScripts([
    { id: "capture-off", title: "Turn capture off, unless something else reads it", language: "sql", lines },
    ...(source.retirement?.scripts() ?? []),
    ...(target.steady?.scripts() ?? []),
  ]);
  const now = new Date();
  const pause = record.pause && { ...record.pause, endedAt: now.toISOString() };
  Object.assign(record, { switched: true, pause, feedPositions: Object.fromEntries(feedPositions) });
  const took = pause
    ? ` The pause has taken ${formatDuration((now.getTime() - Date.parse(pause.startedAt)) / 1000)}.`
    : "";
  await course.note(`Point the application at ${target.identity} now, and let it write.${took}`);
  await live?.following.follower.end();
}

/** Measures what the checklist can. */
export async function watchSource(course: Course): Promise<void> {
  const { session, record } = course;
  const use = await session.source.retirement?.observe();
  if (use !== undefined) record.watch = watchAfter(record.watch, use);
  // Making a database read-only empties its counters.
  const known =
    record.activity === undefined || use?.readOnly || record.findings.some(({ code }) => code === WRITTEN_AFTER);
  const written = known ? [] : await activeSince(session, record.activity);
  if (written.length > 0) {
    course.addFindings([
      {
        severity: "warning",
        code: WRITTEN_AFTER,
        message: `The source's counters show writes to ${listNames([...new Set(written)])} after the cut-over, unless the server was restarted. They are not in the target.`,
        remedy: "Find the program that still uses the source, and bring those rows over yourself.",
      },
    ]);
  }
  await course.save();
}

export async function writeScripts(course: Course): Promise<void> {
  const folder = join(course.run.path, "scripts");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const script of course.record.scripts) await replaceFile(join(folder, fileNameOf(script)), fileTextOf(script));
  await course.note(`They are in ${folder}. rowferry runs none of them.`);
}

export async function validate(course: Course, enforcement: Enforcement): Promise<void> {
  const { session } = course;
  const message = `Next, the rows that were copied are checked against the constraints, while the application runs. Then rowferry's bookkeeping is removed from ${session.target.identity}.`;
  await course.ask({ kind: "change", message });
  await completely(course, () => enforcement.validate());
  await withRetries(session, session.target.identity, () => enforcement.removeBookkeeping());
  await course.note("The constraints that held in the source are valid, and the bookkeeping is removed.");
}
