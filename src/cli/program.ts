import { createRequire } from "node:module";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { RowferryError } from "../model/errors.js";
import type { AssessFlags } from "./commands/assess.js";
import type { CutoverFlags } from "./commands/cutover.js";
import type { FeedFlags } from "./commands/feed.js";
import type { SyncFlags } from "./commands/sync.js";
import type { UiFlags } from "./commands/ui.js";
import type { VerifyFlags } from "./commands/verify.js";
import { completionScript, type Shell, SHELLS } from "./completion.js";
import { addDropInCommands } from "./drop-in-commands.js";
import type { WorkerFlags } from "./commands/worker.js";
import {
  ASSESS_EXAMPLES,
  COMPLETION_EXAMPLES,
  CONNECTIONS,
  CUTOVER_EXAMPLES,
  EXIT_CODES_HELP,
  FEED_EXAMPLES,
  MIGRATE_EXAMPLES,
  SYNC_EXAMPLES,
  VERIFY_EXAMPLES,
  WORKER_EXAMPLES,
} from "./help-text.js";
import type { PlanFlags } from "./plan-from-flags.js";
import type { RunFlags } from "./run-stage.js";

const QUEUE = "have workers do the chunks, through redis://..., postgres://... or env:NAME";

/** Spelt out, since loading the plan's schema would slow `--help`. A test holds the two equal. */
const FORMATS = ["json", "jsonl", "csv", "tsv", "parquet"];

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Not an InvalidArgumentError, whose message would show the value, which may be a secret. */
const onlyOne =
  (flag: string) =>
  (value: string, earlier?: string): string => {
    if (earlier === undefined) return value;
    throw new RowferryError("usage", `${flag} is given twice.`, {
      hint: 'A run has one source and one target. For several files, give a folder or a pattern such as "sales/*.csv".',
    });
  };

function positiveNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0, without separators.");
}

function portNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a port from 1 to 65535, or 0 for any that is free.");
}

function withScheduleFlags(command: Command, notWith: string): Command {
  return command
    .addOption(new Option("--every <time>", "run now, and again every 30s, 15m, 6h or 1d").conflicts(["cron", notWith]))
    .addOption(new Option("--cron <pattern>", "run now, and again at these local times").conflicts(notWith));
}

function withPlanFlags(command: Command): Command {
  return command
    .argument("[plan]", "a plan file; flags override it")
    .option("--from <source>", "a connection string, address or path, in a form shown below", onlyOne("--from"))
    .option("--to <target>", "the same for the target", onlyOne("--to"))
    .option(
      "--table <name>",
      "a table, view, container or file; repeatable; * and ? match many (default: all)",
      collect,
    )
    .addOption(
      new Option("--query <sql>", "read a query, in the source's own language; needs --name or --table").conflicts(
        "queryFile",
      ),
    )
    .addOption(new Option("--query-file <file>", "the same, from a file"))
    .option("--name <container>", "the container, which several tables then share, or the target table")
    .option("--key <column>", "columns that make the id; repeatable (default: the primary key)", collect)
    .option("--partition-key <path>", "such as /CustomerId; repeat for a hierarchical key (default: /id)", collect)
    .option("--embed <table[:property]>", "nest a related table in each document; repeatable", collect)
    .option("--separator <text>", "nests a query's aliases (default: a dot)")
    .addOption(new Option("--names <style>", "spelling of properties").choices(["default", "source", "camel", "snake"]))
    .addOption(
      new Option("--write <mode>", "where the target has data").choices(["insert", "upsert", "mirror", "replace"]),
    )
    .option("--throughput <ru>", "for new containers: N, autoscale:N, shared:N or serverless (default: the least)")
    .option("--indexing <policy>", "for new containers: default, range, light or a JSON file")
    .option("--steady-throughput <ru>", "from the cut-over on: N, autoscale:N or least")
    .option("--steady-indexing <policy>", "from the cut-over on: default, range or a JSON file")
    .option("--max-ru <n>", "Cosmos DB: use at most this many request units a second, at each end", positiveNumber)
    .option("--partition-key-value <value>", "Cosmos DB: read only this partition; repeat for each level", collect)
    .addOption(new Option("--format <format>", "of standard output, or else of standard input").choices(FORMATS))
    .option("--encoding <name>", "of files that are read, such as windows-1252 (default: utf-8)")
    .option("--delimiter <text>", "of the CSV that is read, or else written; tab for a tab")
    .option("--locale <name>", "how that CSV spells numbers, such as de-DE for 1.234,50")
    .option("--accept-loss", "PostgreSQL: drop a 7th digit of a second, an offset or a NUL, and count them");
}

function withStateFlags(command: Command): Command {
  return command
    .option("--state <folder>", "holds checkpoints, the log and rejected rows", ".rowferry")
    .option("--json", "print one JSON object on standard output");
}

/** Commands load their code when they run, so that `--help` is quick. */
export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)("../../package.json") as Record<string, string>;
  const program = new Command("rowferry")
    .description(description)
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: () => undefined })
    .addHelpText(
      "after",
      `\nExamples:\n  rowferry demo\n  rowferry ui\n  rowferry assess --from shop.bacpac --out plan.json\n  rowferry migrate --from shop.bacpac --to out/\n  rowferry verify --from shop.bacpac --to out/\n  rowferry migrate --help\n${EXIT_CODES_HELP}`,
    );

  program
    .command("demo")
    .description("migrate a sample shop into ./rowferry-demo, with nothing to set up")
    .option("--json", "print one JSON object on standard output")
    .action(async (flags: { json?: boolean }) => (await import("./commands/demo.js")).demoCommand(flags));

  withStateFlags(withPlanFlags(program.command("assess")))
    .description("check both ends, advise on partition keys and cost, and write a plan")
    .option("--out <file>", "write the plan")
    .option("--report <file>", "write the findings and the evidence as one HTML page")
    .option("--window <time>", "give the plan the throughput to load within this time, such as 4h")
    .option("--prices <file>", "a JSON file of your own Cosmos DB prices")
    .option("-y, --yes", "overwrite a plan that was edited")
    .addHelpText("after", `${CONNECTIONS}\n${ASSESS_EXAMPLES}`)
    .action(async (plan: string | undefined, flags: PlanFlags & AssessFlags) =>
      (await import("./commands/assess.js")).assessCommand(plan, flags),
    );

  withScheduleFlags(withStateFlags(withPlanFlags(program.command("migrate"))), "dryRun")
    .description("load a database, or some of its tables, into the target")
    .option("--dry-run", "check everything and show the first documents or the DDL, but write nothing")
    .addOption(
      new Option("--schema-only", "PostgreSQL: make the tables, and load no rows").conflicts(["dataOnly", "write"]),
    )
    .option("--data-only", "PostgreSQL: load into tables that exist")
    .addOption(new Option("--verify", "after the load, compare every value").conflicts("dryRun"))
    .addOption(new Option("--queue <url>", QUEUE).conflicts("dryRun"))
    .option("--report <file>", "with --verify: write the verdict as one HTML page")
    .option("-y, --yes", "agree to costs and deletions without being asked")
    .addHelpText("after", `${CONNECTIONS}\n${MIGRATE_EXAMPLES}\n${EXIT_CODES_HELP}`)
    .action(async (plan: string | undefined, flags: PlanFlags & RunFlags) =>
      (await import("./commands/migrate.js")).migrateCommand(plan, flags),
    );

  withStateFlags(withPlanFlags(program.command("verify")))
    .description("compare the target with the source, value by value")
    .addOption(
      new Option("--level <level>", "how much to compare (default: full)").choices(["counts", "sample", "full"]),
    )
    .option("--queue <url>", QUEUE)
    .option("--repair", "rewrite what is missing or different; with --write mirror, delete what is extra")
    .option("--report <file>", "write the verdict as one HTML page")
    .option("-y, --yes", "agree to a repair's costs and deletions without being asked")
    .addHelpText("after", `${CONNECTIONS}\n${VERIFY_EXAMPLES}\n${EXIT_CODES_HELP}`)
    .action(async (plan: string | undefined, flags: PlanFlags & VerifyFlags) =>
      (await import("./commands/verify.js")).verifyCommand(plan, flags),
    );

  withScheduleFlags(withStateFlags(withPlanFlags(program.command("sync"))), "once")
    .description("load, then keep the target equal to a database that is in use")
    .option("--once", "catch up with the start of this command, and end")
    .option("--enable-cdc", "turn on change data capture where a table lacks it")
    .addOption(new Option("--enable-change-tracking", "the same for Change Tracking").conflicts("enableCdc"))
    .option("--mend", "verify and repair a table that had to be stopped, and go on")
    .option("--load-from <source>", "do the full load from this replica or database snapshot")
    .option("--compare-every <time>", "for tables whose deletes cannot be seen (default: 1h)")
    .option("--metrics-port <port>", "serve Prometheus metrics at /metrics", portNumber)
    .option("--metrics-host <address>", "the address to serve them on (default: 127.0.0.1)")
    .option("-y, --yes", "agree to costs, deletions and mending without being asked")
    .addHelpText("after", `${CONNECTIONS}\n${SYNC_EXAMPLES}\n${EXIT_CODES_HELP}`)
    .action(async (plan: string | undefined, flags: SyncFlags) =>
      (await import("./commands/sync.js")).syncCommand(plan, flags),
    );

  withStateFlags(withPlanFlags(program.command("cutover")))
    .description("end a migration step by step, and keep the checklist for retiring the source")
    .addOption(new Option("--rehearse", "predict the pause, and change nothing").conflicts(["repair", "report"]))
    .option("--repair", "mend what differs, undoing what others wrote to the target")
    .option("--quiet-for <time>", "how long without a write counts as paused (default: 10s)")
    .option("--wait <time>", "give up waiting for the pause or for az commands (default: never, unattended 1m)")
    .option("--report <file>", "write the steps, the counts and the checklist as one HTML page")
    .addOption(
      new Option("--confirm <item>", "vouch for an item of the checklist; repeatable")
        .argParser(collect)
        .conflicts(["rehearse", "repair"]),
    )
    .addOption(
      new Option("--withdraw <item>", "take a confirmation back").argParser(collect).conflicts(["rehearse", "repair"]),
    )
    .option("--by <name>", "who confirms (default: this login and machine)")
    .option("--run <id>", "without a plan: which saved cut-over is meant")
    .option("-y, --yes", "agree to each step; it confirms no item, and the pause is still checked")
    .addHelpText("after", `${CONNECTIONS}\n${CUTOVER_EXAMPLES}`)
    .action(async (plan: string | undefined, flags: CutoverFlags) =>
      (await import("./commands/cutover.js")).cutoverCommand(plan, flags),
    );

  program
    .command("feed")
    .description("print the change feed of a Cosmos DB container as JSON Lines")
    .requiredOption("--from <account>", "Cosmos DB connection string, or env:NAME")
    .requiredOption("--container <name>", "the container")
    .option("--since <start>", "beginning, now, cutover, or a time such as 2026-07-05T09:00:00Z", "beginning")
    .option("--once", "end when there is nothing new")
    .option("--restart", "forget the saved position")
    .option("--name <reader>", "keeps this reader's position apart from others'")
    .option("--max-ru <n>", "use at most this many request units a second", positiveNumber)
    .option("--state <folder>", "holds the position", ".rowferry")
    .addHelpText("after", FEED_EXAMPLES)
    .action(async (flags: FeedFlags) => (await import("./commands/feed.js")).feedCommand(flags));

  program
    .command("worker")
    .description("do chunks for migrate --queue and verify --queue, on any machine")
    .requiredOption("--queue <url>", "redis://..., rediss://..., postgres://... or env:NAME")
    .option("--from <source>", "the run's source, where this machine reaches it in another way")
    .option("--to <target>", "the same for its target")
    .option("--idle-exit <time>", "end after this long without a run (default: only when stopped)")
    .option("--json", "print one JSON object on standard output")
    .addHelpText("after", WORKER_EXAMPLES)
    .action(async (flags: WorkerFlags) => (await import("./commands/worker.js")).workerCommand(flags));

  withStateFlags(program.command("status"))
    .description("show how far the saved runs have come")
    .action(async (flags: RunFlags) => (await import("./commands/status.js")).statusCommand(flags));

  program
    .command("ui")
    .description("do the whole migration in a browser")
    .option("--port <n>", "the port on 127.0.0.1 (default: any that is free)", portNumber)
    .option("--no-open", "only print the address")
    .option("--state <folder>", "holds the plan, checkpoints, the log and rejected rows", ".rowferry")
    .action(async (flags: UiFlags) => (await import("./commands/ui.js")).uiCommand(flags));

  addDropInCommands(program, withStateFlags);

  program
    .command("completion")
    .description("print a script that completes commands and flags in a shell")
    .addArgument(new Argument("<shell>", "the shell").choices(SHELLS))
    .addHelpText("after", COMPLETION_EXAMPLES)
    .action((shell: Shell) => void process.stdout.write(completionScript(program, shell)));
  return program;
}
