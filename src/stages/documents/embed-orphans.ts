import { NULL_CELL, type RowBatch } from "../../model/batch.js";
import { ValueError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import { plural } from "../../model/format.js";
import type { Plan } from "../../model/plan.js";
import { qualifiedName } from "../../model/schema.js";
import type { JoinStep, Selection } from "../../model/source.js";
import type { Embed, KeyColumn, Nest } from "../../shape/embed/resolve.js";
import { ORPHAN_EXAMPLES, type Orphans } from "../../shape/embed/join.js";
import type { Job } from "../../shape/job.js";
import { ByteWriter } from "../../values/byte-writer.js";
import { jsonWriterFor } from "../../values/json.js";
import type { ReadContext } from "../read-context.js";

const ORPHAN_ROWS = "orphan-rows";

function namesOf({ selection }: Nest, keys: readonly KeyColumn[]): string[] {
  return keys.map(({ column }) => selection.columns[column]);
}

export function joinStep(nest: Nest, embed: Embed): JoinStep {
  return {
    selection: { ...embed.selection, key: embed.order.length > 0 ? namesOf(embed, embed.order) : undefined },
    outer: namesOf(nest, embed.outer),
    inner: namesOf(embed, embed.inner),
  };
}

/** Which side of a join refers to the other, with the columns that show a reader which rows those are. */
function referenceOf(nest: Nest | Embed, embed: Embed): { parent: Selection; step: JoinStep } | undefined {
  const { outer, inner } = joinStep(nest, embed);
  const shown = (selection: Selection, joined: readonly string[]): Selection => ({
    ...selection,
    columns: [...new Set([...(selection.key ?? []), ...joined])],
  });
  if (embed.dependent)
    return { parent: nest.selection, step: { selection: shown(embed.selection, inner), outer, inner } };
  if (!("junction" in nest && nest.junction)) return undefined;
  return { parent: embed.selection, step: { selection: shown(nest.selection, outer), outer: inner, inner: outer } };
}

/** Has a source that joins look for rows which no document will hold. Once per job, since no slice owns them. */
export async function findOrphans(context: ReadContext, job: Job, nest: Nest = job): Promise<Finding[]> {
  const { join } = context.source;
  if (join === undefined) return [];
  const findings: Finding[] = [];
  for (const embed of nest.embeds) {
    const reference = embed.enforced ? undefined : referenceOf(nest, embed);
    if (reference !== undefined) {
      const { parent, step } = reference;
      const examples: string[] = [];
      let count = 0;
      for await (const batch of context.pace(join.unmatched(parent.table, step))) {
        for (let row = 0; row < batch.count && examples.length < ORPHAN_EXAMPLES; row++) {
          examples.push(describeRow(step.selection, batch, row));
        }
        count += batch.count;
      }
      if (count > 0) findings.push(findingOf(job, embed, reference, count, examples));
    }
    findings.push(...(await findOrphans(context, job, embed)));
  }
  return findings;
}

/** Reports what a join here came across. The examples are read again, so that no record need carry its key. */
export async function reportOrphans(
  context: ReadContext,
  job: Job,
  nest: Nest,
  embed: Embed,
  orphans: Orphans,
): Promise<void> {
  const reference = referenceOf(nest, embed);
  if (reference === undefined || orphans.count === 0) return;
  const { selection } = reference.step;
  const examples: string[] = [];
  let passed = 0;
  for await (const batch of context.pace(context.source.read(selection))) {
    const here = orphans.examples.map((number) => number - passed).filter((row) => row >= 0 && row < batch.count);
    examples.push(...here.map((row) => describeRow(selection, batch, row)));
    if (examples.length === orphans.examples.length) break;
    passed += batch.count;
  }
  context.emit({ type: "finding", finding: findingOf(job, embed, reference, orphans.count, examples) });
}

/** The tables whose orphans the plan neither accepts nor copies by another job. */
export function tablesWithLostOrphans(
  { plan, jobs }: { readonly plan: Plan; readonly jobs: readonly Job[] },
  findings: readonly Finding[],
): string[] {
  if (plan.source.accept?.includes(ORPHAN_ROWS)) return [];
  const tables = findings.flatMap(({ code, table = [] }) => (code === ORPHAN_ROWS ? table : []));
  return [...new Set(tables)].filter((table) => !jobs.some(({ source }) => source === table));
}

function findingOf(
  job: Job,
  embed: Embed,
  { parent, step }: { parent: Selection; step: JoinStep },
  count: number,
  examples: readonly string[],
): Finding {
  const table = qualifiedName(step.selection.table);
  const [has, is] = count === 1 ? ["has", "is"] : ["have", "are"];
  return {
    severity: "warning",
    code: ORPHAN_ROWS,
    table,
    message:
      `${plural(count, "row")} of ${table} ${has} no parent in ${qualifiedName(parent.table)}, and ${is} not in ` +
      `${embed.name} of any document in "${job.destination.name}". For example: ${examples.join("; ")}.`,
    remedy: `Correct ${step.inner.join(", ")} in the source, or also migrate ${table} as a table of its own. To do without them, add "${ORPHAN_ROWS}" to source.accept in the plan.`,
  };
}

function describeRow({ columns }: Selection, { bytes, cells, formats }: RowBatch, row: number): string {
  const values = columns.map((name, column) => {
    const cell = 2 * (row * formats.length + column);
    if (cells[cell] === NULL_CELL) return `${name} = NULL`;
    const out = new ByteWriter();
    try {
      jsonWriterFor(formats[column])(out, bytes, cells[cell], cells[cell + 1]);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return `${name} = 0x${bytes.toString("hex", cells[cell], cells[cell + 1]).slice(0, 100)}`;
    }
    return `${name} = ${out.view().toString().slice(0, 100)}`;
  });
  return values.join(", ");
}
