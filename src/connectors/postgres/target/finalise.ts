import pLimit from "p-limit";
import type pg from "pg";
import { quoteText } from "../../../expressions/postgres/terms.js";
import type { Finding } from "../../../model/events.js";
import { listNames } from "../../../model/nearest.js";
import type { Finalised } from "../../../model/table-target.js";
import type { Database } from "../database.js";
import { describeServerError, serverError } from "../failures.js";
import { arrayOf, BOOKKEEPING_SCHEMA as OURS, quote, quoteRelation } from "../names.js";
import { caselessKeyStatements, rescueForeignKey } from "./caseless-keys.js";
import { type Step, validation } from "./finish-statements.js";
import type { Mapping } from "./layout.js";
import { dropIncoming } from "./merge.js";
import { GIVE_WAY, isSmall, packsOf, REFUSED, runPack } from "./packs.js";
import { advance, advanceOwnSequences, columnSequences } from "./sequences.js";

/** It exists, from an attempt before this one. */
const DONE_BEFORE = /^(42P07|42710|42P16)$/;
const ORPHAN = "23503";

const MEMORY_TO_BUILD =
  "SELECT set_config(name, greatest(setting::int, 131072)::text, true) FROM pg_settings WHERE name = 'maintenance_work_mem';";

const SET_ASIDE = `
  SELECT n.nspname AS schema, c.relname AS name, s.name AS constraint, s.definition, s.validated, s.comment
  FROM ${OURS}.set_aside s JOIN pg_class c ON c.oid = s.child JOIN pg_namespace n ON n.oid = c.relnamespace`;

interface SetAside {
  readonly schema: string;
  readonly name: string;
  readonly constraint: string;
  readonly definition: string;
  readonly validated: boolean;
  readonly comment: string | null;
}

const packed = (statements: readonly Pick<Step, "sql">[]): string =>
  GIVE_WAY + statements.map(({ sql }) => sql).join(";\n");

const inPhase = (steps: readonly Step[], ...phases: Step["phase"][]): Step[] =>
  steps.filter(({ phase }) => phases.includes(phase));

/** Runs statements after the load. One that the server refuses becomes a finding, and the others go on. */
export class Finaliser {
  readonly #database: Database;
  readonly #mapping: Mapping;
  readonly #findings: Finding[] = [];
  #complete = true;

  constructor(database: Database, mapping: Mapping) {
    this.#database = database;
    this.#mapping = mapping;
  }

  async finalise(steps: readonly Step[]): Promise<Finalised> {
    await this.buildIndexes(steps);
    // Before the foreign keys, whose validation is a join.
    await this.analyse();
    await this.#validate(await this.#addConstraints(steps));
    await this.#advanceSequences();
    return this.#conclude();
  }

  /** The part of `finalise` that must come before the application writes. */
  async enforce(steps: readonly Step[]): Promise<Finalised> {
    await this.buildIndexes(steps);
    await this.#addConstraints(steps);
    await this.#advanceSequences();
    return { findings: this.#findings, complete: this.#complete };
  }

  /** The rest. It leaves sequences alone, since setting one that is in use could hand out a number twice. */
  async validateEnforced(steps: readonly Step[]): Promise<Finalised> {
    await this.analyse();
    await this.#validate([...steps, ...(await this.#setAside())]);
    return this.#conclude();
  }

  async buildIndexes(steps: readonly Step[]): Promise<void> {
    for (const sql of caselessKeyStatements(this.#mapping))
      await this.#add({ phase: "column", table: "the target", what: "a case-insensitive key", sql, vital: true });
    await this.addAll(inPhase(steps, "key"));
    await this.addAll(inPhase(steps, "index"));
  }

  async analyse(layouts = this.#mapping.layouts): Promise<void> {
    const statements = layouts
      .filter(({ existing }) => existing?.owned ?? true)
      .map(({ source, quoted }) => ({ table: source, sql: `ANALYZE ${quoted}` }));
    await this.#inPacks(
      statements,
      (some) => this.#database.ask(packed(some)),
      ({ sql }) => this.#database.ask(sql),
    );
  }

  get #tables(): string {
    return arrayOf(
      this.#mapping.layouts.map(({ quoted }) => quoted),
      "regclass",
    );
  }

  async #setAside(): Promise<Step[]> {
    const keys = await this.#database.atOnce<SetAside>(
      `${SET_ASIDE} WHERE ARRAY[s.child, s.parent] && ${this.#tables}`,
    );
    return keys.map((key) => this.#restoring(key));
  }

  async #addConstraints(steps: readonly Step[]): Promise<Step[]> {
    const all = [...inPhase(steps, "column", "check", "foreign key"), ...(await this.#setAside())];
    const refused = new Set<Step>();
    // None reads a row, so size does not matter. One pack after another, since a foreign key locks two tables.
    for (const pack of packsOf(all, ({ table }) => table))
      await runPack(pack, this.#together, async (step) => (await this.#add(step)) || refused.add(step));
    return all.filter((step) => !refused.has(step));
  }

  async #advanceSequences(): Promise<void> {
    const database = this.#database;
    const counted = await columnSequences(database, this.#mapping.layouts);
    await this.#inPacks(
      Array.from(counted, ([{ source }, uses]) => ({ table: source, uses })),
      (tables) =>
        advance(
          database,
          tables.flatMap(({ uses }) => uses),
        ),
      ({ table, uses }) => this.#setSequences(table, () => advance(database, uses)),
    );
    await this.#setSequences("the target", () => advanceOwnSequences(database, this.#mapping));
  }

  async #conclude(): Promise<Finalised> {
    const tables = this.#tables;
    const statements = [
      dropIncoming(this.#mapping.layouts),
      `DELETE FROM ${OURS}.set_aside WHERE EXISTS (SELECT FROM pg_constraint WHERE conrelid = child AND conname = name) AND ARRAY[child, parent] && ${tables}`,
    ];
    // An incomplete table is tried again by the next pass.
    if (this.#complete) statements.push(`UPDATE ${OURS}.tables SET finalised = true WHERE relation = ANY (${tables})`);
    await this.#database.query(statements.join(";\n"));
    return { findings: this.#findings, complete: this.#complete };
  }

  /** Keys and indexes. */
  async addAll(steps: readonly Step[]): Promise<void> {
    const made = await this.#madeBefore(steps);
    await this.#inPacks(
      steps.filter(({ index }) => !made.has(index)),
      (some) => this.#database.atOnce(MEMORY_TO_BUILD + packed(some)),
      (step) => this.#add(step),
    );
  }

  /** Trying would show that too, but each failure costs its connection. */
  async #madeBefore(steps: readonly Step[]): Promise<Set<string | undefined>> {
    const seen = new Set<string | undefined>(this.#mapping.existing.relations.map(quoteRelation));
    const likely = steps.flatMap(({ index }) => (seen.has(index) ? (index as string) : []));
    if (likely.length === 0) return new Set();
    const found = await this.#database.ask<{ name: string }>(
      `SELECT name FROM unnest(${arrayOf(likely, "text")}) name WHERE to_regclass(name) IS NOT NULL`,
    );
    return new Set(found.map(({ name }) => name));
  }

  #restoring({ constraint, definition, validated, comment, ...relation }: SetAside): Step {
    const table = quoteRelation(relation);
    const source =
      this.#mapping.layouts.find(({ quoted }) => quoted === table)?.source ?? `${relation.schema}.${relation.name}`;
    const remark =
      comment === null ? "" : `; COMMENT ON CONSTRAINT ${quote(constraint)} ON ${table} IS ${quoteText(comment)}`;
    const sql = `ALTER TABLE ${table} ADD CONSTRAINT ${quote(constraint)} ${definition} NOT VALID${remark}`;
    return {
      phase: "foreign key",
      table: source,
      what: `the foreign key ${constraint}`,
      sql,
      vital: validated,
      validate: { table, constraint },
    };
  }

  async #add(step: Step): Promise<boolean> {
    const building = step.phase === "key" || step.phase === "index";
    const refusal = await refusalOf(this.#database.atOnce(`${building ? MEMORY_TO_BUILD : ""}${step.sql}`));
    // A run that was killed may still have been building the same index.
    if (refusal === undefined || DONE_BEFORE.test(refusal.code ?? "") || refusal.table === "pg_class") return true;
    this.#report(
      step,
      "not-created",
      `could not be made: ${describeServerError(refusal)}`,
      `Once that is mended, run: ${step.sql};`,
    );
    return false;
  }

  async #validate(steps: readonly Step[]): Promise<void> {
    const keys = new Map(
      steps.flatMap((step) =>
        step.validate ? [[validation(step.validate), { step, key: step.validate }] as const] : [],
      ),
    );
    const doubtful = new Set<string>();
    await this.#inPacks(
      Array.from(keys, ([sql, { step }]) => ({ table: step.table, sql })),
      this.#together,
      async ({ sql }) => (await refusalOf(this.#database.atOnce(sql))) && doubtful.add(sql),
    );
    for (const [sql, { step, key }] of keys) {
      // The rescue of an earlier key may have served this one too.
      const refusal = doubtful.has(sql) ? await refusalOf(this.#database.query(sql)) : undefined;
      if (refusal === undefined) continue;
      const rescue = refusal.code === ORPHAN ? await rescueForeignKey(this.#database, this.#mapping, key) : undefined;
      if (rescue === undefined) {
        this.#report(
          step,
          "not-valid",
          `holds for new rows, but not for all that were loaded: ${describeServerError(refusal)}`,
          `Mend those rows, then run: ${sql};`,
        );
        continue;
      }
      const ignored = [rescue.leniency.case && "case", rescue.leniency.spaces && "trailing spaces"]
        .filter(Boolean)
        .join(" and ");
      const remedy = rescue.leniency.case ? 'Before PostgreSQL 18, LIKE on them needs COLLATE "default".' : undefined;
      this.#report(
        { ...step, vital: false },
        "lenient-key",
        `holds only without regard to ${ignored}, as in SQL Server, so ${listNames(rescue.columns)} now compare that way.`,
        remedy,
      );
    }
  }

  async #setSequences(table: string, set: () => Promise<void>): Promise<void> {
    const refusal = await refusalOf(set());
    if (refusal !== undefined)
      this.#report(
        { table, what: "a sequence", vital: true },
        "sequence-not-set",
        `could not be set: ${describeServerError(refusal)}`,
        "Set it with setval, or the next insert may collide.",
      );
  }

  #report(
    { table, what, vital }: Pick<Step, "table" | "what" | "vital">,
    code: string,
    problem: string,
    remedy?: string,
  ): void {
    this.#complete &&= !vital;
    this.#findings.push({ severity: "warning", code, table, message: `In ${table}, ${what} ${problem}`, remedy });
  }

  readonly #together = (statements: readonly Pick<Step, "sql">[]): Promise<unknown> =>
    this.#database.atOnce(packed(statements));

  /** On all connections: each item of a large table alone, then packs. Waits for all, so that a retry does not meet its own earlier statements. */
  async #inPacks<Item extends Pick<Step, "table">>(
    items: readonly Item[],
    together: (items: readonly Item[]) => Promise<unknown>,
    alone: (item: Item) => Promise<unknown>,
  ): Promise<void> {
    const { connections } = this.#database;
    const small = new Set(this.#mapping.layouts.filter(isSmall).map(({ source }) => source));
    const large = items.filter(({ table }) => !small.has(table)).map((item) => [item]);
    const packs = packsOf(
      items.filter(({ table }) => small.has(table)),
      ({ table }) => table,
      Math.max(1, connections - large.length),
    );
    const limit = pLimit(connections);
    const running = [...large, ...packs].map((pack) => limit(() => runPack(pack, together, alone)));
    await Promise.allSettled(running);
    await Promise.all(running);
  }
}

async function refusalOf(work: Promise<unknown>): Promise<pg.DatabaseError | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    const refusal = serverError(error);
    if (REFUSED.test(refusal?.code ?? "")) return refusal;
    throw error;
  }
}
