import type { Finding } from "../../model/events.js";
import { formatCount, formatSize, plural } from "../../model/format.js";
import { MAX_ID_BYTES } from "../../model/limits.js";
import { listNames } from "../../model/nearest.js";
import type { Job } from "../../shape/job.js";
import { isHashedId } from "../documents/settle-ids.js";
import { keyColumnsOf } from "../documents/key-candidates.js";
import type { KeyAdvice } from "./result.js";
import type { ShapedSample } from "./sample-table.js";

/** A table's finding, before it is told whose it is. */
type Note = Omit<Finding, "table">;

const NEAR_THE_LIMIT = 0.75;
/** The user's key has to be clearly worse before that is worth a warning. */
const CLEARLY_WORSE = 0.6;
const SOUND = 0.8;

function among({ method, population, ...sample }: ShapedSample, rows = sample.rows): string {
  const unit = sample.columns ? "document" : "row";
  if (method !== "all" || rows !== population) return `a sample of ${plural(rows, unit)}`;
  return rows === 1 ? `its one ${unit}` : `all ${plural(rows, unit)}`;
}

function* fitNotes({ source, selection }: Job, sample: ShapedSample, maxBytes: number): Generator<Note> {
  const { rejected, documents } = sample;
  if (rejected.length > 0) {
    yield {
      severity: "warning",
      code: "rejected-rows",
      message: `${source}: ${formatCount(rejected.length)} of ${among(sample, sample.shaped)} would be rejected. ${rejected[0].reason}`,
      remedy: sample.columns
        ? "The load goes on and lists them. To keep them, mend them in the source."
        : 'The load goes on and lists them. To keep them, leave large columns out with "exclude", or choose another "key".',
    };
  } else if (documents.largestBytes > NEAR_THE_LIMIT * maxBytes) {
    yield {
      severity: "warning",
      code: "large-documents",
      message: `${source} has a document of ${formatSize(documents.largestBytes)} among ${among(sample, sample.shaped)}, near the limit of ${formatSize(maxBytes).replace(".0", "")}.`,
      remedy: 'Keep large values in Blob Storage, and leave them out with "exclude".',
    };
  }
  const longestId = (sample.valuesAt("/id") ?? []).reduce<number>(
    (most, id) => Math.max(most, Buffer.byteLength(String(id))),
    0,
  );
  if (longestId > NEAR_THE_LIMIT * MAX_ID_BYTES) {
    yield {
      severity: "warning",
      code: "long-ids",
      message: `${source} has an id of ${formatCount(longestId)} bytes among ${among(sample)}, near the limit of ${formatCount(MAX_ID_BYTES)}.`,
      remedy: 'A longer one is rejected. Name a shorter "key" if there is one.',
    };
  }
  const beyond = selection.table.columns
    .filter(({ type }) => type.name === "bigint")
    .filter(({ name }) => sample.valuesAt(sample.paths.get(name) ?? "/")?.some((value) => typeof value === "string"))
    .map(({ name }) => name);
  if (beyond.length > 0) {
    yield {
      severity: "warning",
      code: "large-bigints",
      message: `${source} has values beyond 2^53 in ${listNames(beyond)}. Those become strings, since a JSON number would round them.`,
      remedy: "Have the application read these properties as either a number or a string.",
    };
  }
}

export function keylessFinding(source: string, unique: readonly string[], rows: string, effect: string): Finding {
  const named =
    unique.length > 0
      ? `Unique and never NULL in ${rows}: ${listNames(unique, 6)}. Name one as "key" in the plan.`
      : undefined;
  return {
    severity: "warning",
    code: "no-primary-key",
    table: source,
    message: `${source} has no primary key, so ${effect}.`,
    remedy: named ?? 'No single column is unique. If several together are, list them as "key" in the plan.',
  };
}

/** How many of the documents had no id of their own. */
export function hashedIds({ passing }: Job, sample: ShapedSample): number {
  if (passing === undefined || passing.id !== undefined) return 0;
  return (sample.valuesAt("/id") ?? []).filter((id) => isHashedId(String(id))).length;
}

/** What has to be unique. Equal documents without an id get occurrence numbers. */
function identities({ id, passing, destination }: Job, sample: ShapedSample): string[] {
  if (id.guaranteed) return [];
  const levels = (destination.idsRepeat ? (destination.partitionKey ?? []) : []).map((path) => sample.valuesAt(path));
  return (sample.valuesAt("/id") ?? []).flatMap((own, row) =>
    passing && !passing.id && isHashedId(String(own))
      ? []
      : JSON.stringify([own, ...levels.map((level) => level?.[row])]),
  );
}

function* idNotes(job: Job, sample: ShapedSample): Generator<Note> {
  const { source, id, selection, passing, destination } = job;
  if (destination.withoutIds) return;
  const hashed = hashedIds(job, sample);
  if (hashed > 0) {
    yield {
      severity: "warning",
      code: "generated-ids",
      message: `${source}: ${formatCount(hashed)} of ${among(sample)} would get an id made from the content, so one that changes gets another.`,
      remedy: 'Name the properties that tell documents apart as "key" in the plan.',
    };
  }
  if (id.template === undefined) {
    const unique = keyColumnsOf(selection.table).filter((name) => {
      const values = sample.valuesAt(sample.paths.get(name) ?? "/") ?? [];
      return values.length > 0 && !values.includes(null) && new Set(values).size === values.length;
    });
    return yield keylessFinding(
      source,
      unique,
      among(sample),
      "each id is a hash of the row, and a changed row cannot be upserted",
    );
  }
  const ids = identities(job, sample);
  const repeats = ids.length - new Set(ids).size;
  if (repeats === 0) return;
  yield {
    severity: "blocking",
    code: "key-not-unique",
    message: `The key of ${source} is not unique: ${formatCount(repeats)} of ${among(sample)} would get the id of another.`,
    remedy: `Name ${passing ? "properties that tell the documents" : "columns that tell the rows"} apart, with --key or in the plan.`,
  };
}

function* keyNotes({ source, destination, passing }: Job, key: KeyAdvice): Generator<Note> {
  const { chosenBy, chosen, queriesFrom } = key;
  const [best] = key.ranking;
  if (chosenBy === "advice") return;
  if (chosen === undefined) {
    const message = `The partition key of ${source} could not be measured, since the sample does not have it.`;
    return yield {
      severity: "info",
      code: "key-not-measured",
      message,
      remedy: "Load into a folder, and count its values there.",
    };
  }
  if (chosen.objection === undefined && chosen.scores.total >= CLEARLY_WORSE * best.scores.total) return;
  const { spread, writes, stability } = chosen.scores;
  // Without a workload, the user knows the queries better than the schema does.
  if (chosen.objection === undefined && queriesFrom === "schema" && spread * writes * stability >= SOUND) {
    return yield {
      severity: "info",
      code: "unconfirmed-partition-key",
      message: `${chosen.paths.join(", ")} spreads ${source} well, but ${passing ? "nothing shows" : "the schema does not show"} that queries give it.`,
      remedy: `Keep it if most of them do. Otherwise consider ${best.template ?? best.paths.join(", ")}.`,
    };
  }
  const whose = {
    user: "",
    source: ", which it has now,",
    container: `, which the container ${destination.name} has,`,
  }[chosenBy];
  const how = chosenBy === "container" ? " A container cannot change its key, so that takes a new one." : "";
  yield {
    severity: "warning",
    code: "poor-partition-key",
    message: `${chosen.paths.join(", ")}${whose} is a poor partition key for ${source}. ${chosen.objection ?? chosen.reason}`,
    remedy: `Consider ${best.template ?? best.paths.join(", ")}. ${best.reason}${how}`,
  };
}

export function keyFindings(job: Job, key: KeyAdvice): Finding[] {
  return [...keyNotes(job, key)].map((note) => ({ ...note, table: job.source }));
}

function firstRowsNote({ source, selection: { table } }: Job, { rows, columns, population }: ShapedSample): Note {
  const note = { severity: "info", code: "first-rows-only" } as const;
  if (columns === undefined) {
    const message = `${source} cannot be sampled evenly, so its figures rest on the first ${plural(rows, "row")}. The rest may differ, and be more.`;
    return { ...note, message, remedy: "Check its count and the spread of its keys with a GROUP BY, at a quiet time." };
  }
  const count =
    table.estimatedRows === undefined
      ? `The source gives no count, so ${formatCount(population)} is an estimate, and there may be many more.`
      : "The count is the source's own.";
  const message = `${source} is too large to read here, so its figures rest on ${plural(rows, "document")} from the start of its parts. The rest may differ. ${count}`;
  return { ...note, message, remedy: "The load reads them all, and lists any that it rejects." };
}

/** What a table's sample says will not fit, or will not work. */
export function sampleFindings(job: Job, sample: ShapedSample, maxBytes: number): Finding[] {
  const notes = [...idNotes(job, sample), ...fitNotes(job, sample, maxBytes), ...(sample.findings ?? [])];
  if (sample.method === "first" && sample.rows > 0) notes.push(firstRowsNote(job, sample));
  return notes.map((note) => ({ ...note, table: job.source }));
}
