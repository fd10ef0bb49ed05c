import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWith } from "../support/needs.ts";
import { arrived, change, embedded, generate } from "./data.ts";
import { differences, misjudged, mislisted } from "./judge.ts";
import { createTheatre } from "./play.ts";
import {
  draw,
  type FaultName,
  FAULTS,
  needsOf,
  type Place,
  randomFor,
  type Schedule,
  type Stage,
  STAGES,
  type Trait,
  TRAITS,
} from "./schedule.ts";
import { INSTALLED } from "./servers.ts";
import { SOURCES } from "./sources.ts";
import { TARGETS } from "./targets.ts";

const [TRACKED, CDC] = ["server (Change Tracking)", "server (CDC)"];

/** A stage may be followed by traits. */
const CASES: [stage: string, source: string, target: string, ...faults: `${FaultName} ${Place}`[]][] = [
  ["load embeds", TRACKED, "Cosmos DB", "stall source", "lost-answer target", "split target"],
  ["load", "bacpac", "folder", "full-disk disk"],
  ["load", "JSON", "file", "full-disk disk"],
  ["load", "bacpac", "AI Search", "stall target"],
  ["load rejects", "bacpac", "SQL Server", "lost-answer target", "stall target"],
  ["assess", TRACKED, "folder", "cut source"],
  ["verify", "Cosmos DB", "folder", "throttle source", "reset source"],
  ["repair", "bacpac", "Cosmos DB", "token target", "stall target"],
  ["reload", "PostgreSQL", "PostgreSQL", "stall source", "stall target", "restart target"],
  ["load", "bacpac", "MongoDB", "stall target"],
  ["load", "bacpac", "Table storage", "stall target"],
  ["load", "bacpac", "Blob Storage", "stall target"],
  ["load", "bacpac", "S3", "stall target"],
  ["sync runs-on", CDC, "Cosmos DB", "deleted-state target"],
  ["cutover", TRACKED, "PostgreSQL", "kill target"],
  ["load rejects embeds", "bacpac", "folder", "torn-state disk"],
  ["load threads", "bacpac", "PostgreSQL", "lost-answer target"],
  ["load queue", "bacpac", "folder", "reset queue"],
];

/** Early enough that each fault is sure to strike. Its detail makes a stall begin in mid-reply. */
function scheduleOf([heading, source, target, ...faults]: (typeof CASES)[number]): Schedule {
  const faultOf = (text: string, index: number) => {
    const [name, place] = text.split(" ") as [FaultName, Place];
    return { name, place, at: place === "disk" ? 0.4 : 0.15 + index / 20, amongRows: true, detail: 1 };
  };
  const [stage, ...traits] = heading.split(" ") as [Stage, ...Trait[]];
  return { seed: 2, stage, source, target, traits, faults: faults.map(faultOf) };
}

let theatre: ReturnType<typeof createTheatre>;
beforeAll(() => void (theatre = createTheatre()));
afterAll(() => theatre.close());

for (const each of CASES) {
  const [stage, source, target, ...faults] = each;
  const schedule = scheduleOf(each);
  const needs = needsOf(schedule);
  describeWith(
    needs.join(" and "),
    needs.every((program) => INSTALLED[program]),
    `${stage} from ${source} to ${target}`,
    () => {
      test(faults.join(", "), { timeout: 600_000 }, async () => {
        const { violations, fired, story, threads, chunks } = await theatre.play(schedule);
        expect(violations, story.join("\n")).toEqual([]);
        expect(fired, story.join("\n")).toHaveLength(faults.length);
        expect([threads > 0, chunks > 0]).toEqual([stage.includes("threads"), stage.includes("queue")]);
      });
    },
  );
}

test("these cases have every stage, source, target, trait and fault", () => {
  const named = new Set(CASES.flat().flatMap((text) => [text, ...text.split(" ")]));
  expect([STAGES, SOURCES, TARGETS, TRAITS, FAULTS].flatMap(Object.keys).filter((name) => !named.has(name))).toEqual(
    [],
  );
});

test("a seed gives one schedule", () => {
  expect(draw(7)).toEqual(draw(7));
  expect(draw(7).faults).not.toEqual(draw(8).faults);
});

test("the judge fails a row that is lost, doubled or changed, and a wrong verdict", async () => {
  const random = randomFor(1, "data");
  const data = generate(random);
  const found = (held: object) => differences(data, { ...data, ...held } as any).map((text) => text.split(" ")[1]);
  expect(found({})).toEqual([]);
  expect(found({ Visit: data.Visit.slice(1) })).toEqual(["lost"]);
  expect(found({ Line: [...data.Line, data.Line[5]] })).toEqual(["doubled"]);
  expect(found({ Item: data.Item.with(3, { ...data.Item[3], Qty: 0 }) })).toEqual(["lost", "changed"]);

  const nested = embedded(data);
  const lessOneLine = nested.Item.with(3, { ...nested.Item[3], Lines: nested.Item[3].Lines!.slice(1) });
  expect(differences(nested, { ...nested, Item: lessOneLine } as any)).toHaveLength(2);

  const spoilt = generate(random, true);
  const result = {
    tables: Object.entries(arrived(spoilt)).map(([source, rows]) => ({
      source,
      rejected: (spoilt as any)[source].length - rows.length,
    })),
  };
  const file = (...lines: number[]) =>
    [...lines.map((N) => ({ table: "Line", key: { N } })), { table: "Visit" }, { table: "Visit" }]
      .map((line) => JSON.stringify(line))
      .join("\n");
  expect(mislisted(spoilt, result, file(7, 117, 227))).toEqual([]);
  expect(mislisted(spoilt, result, file(7, 117, 117, 227))).toHaveLength(1);

  const agreeing = { missing: 0, different: 0, extra: 0 };
  const tables = Object.entries(data).map(([source, rows]) => ({ source, expected: rows.length, ...agreeing }));
  expect(misjudged(data, data, { tables })).toEqual([]);
  expect(misjudged(change(random, data), data, { tables })).toHaveLength(2);

  const { violations } = await theatre.play(scheduleOf(["load", "bacpac", "folder"]), (target) => ({
    ...target,
    held: () => target.held().then((held) => ({ ...held, Line: held.Line.slice(1) })),
  }));
  expect(violations).toEqual([expect.stringContaining("Line lost")]);
});
