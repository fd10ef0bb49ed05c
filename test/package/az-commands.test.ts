import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import * as az from "../../src/connectors/cosmos/az-commands.js";
import { fileNameOf, fileTextOf } from "../../src/stages/cutover/script-file.js";
import { describeWith } from "../support/needs.ts";
import { scratchFolder } from "../support/scratch.ts";

const CONDA_PWSH = "/opt/rowferry-test/conda/bin/pwsh";
const PWSH = existsSync(CONDA_PWSH) ? CONDA_PWSH : "pwsh";
const ENDPOINT = new URL("https://shop-1.documents.azure.com/");
const NAME = 'it\'s ‘$(late)’ & 100% "so" é';
const POLICY = { includedPaths: [{ path: '/"a b"/?' }] };

/** Notes its arguments as they came, and as az has them once it has read the files named with @. */
const FAKE_AZ = `const fs = require("node:fs"), raw = process.argv.slice(2);
  const read = raw.map((word) => word.replace(/(?<=^--[\\w-]+=)@(.*)/, (_, path) => fs.readFileSync(path, "utf8")));
  if (raw[1] === "list") console.log(raw[3].endsWith(".id") ? "/accounts/shop-1" : "group-1");
  else fs.appendFileSync("calls", JSON.stringify({ raw, read }) + "\\n");
  if (raw[1] === "action-group") console.log("/actions/1");
  process.exitCode = raw[1] === "show" ? 7 : 0;`;

function printedOnWindows() {
  const real = Object.getOwnPropertyDescriptor(process, "platform")!;
  Object.defineProperty(process, "platform", { value: "win32" });
  try {
    const made: any = [{ definition: { id: NAME, partitionKey: { paths: ["/a", "/b"] } } }];
    return [
      az.indexingCommand(ENDPOINT, "my shop", NAME, POLICY),
      ...az.creationCommands(ENDPOINT, "shop", { survey: { database: {} } } as any, made),
      az.timeToLiveCommand(ENDPOINT, "shop", "dbo.Sale"),
      ...az.alertCommands(ENDPOINT).slice(0, 4),
      ...az.backupCommands(ENDPOINT),
      az.roleCommand(ENDPOINT),
    ];
  } finally {
    Object.defineProperty(process, "platform", real);
  }
}

const hasPwsh = PWSH === CONDA_PWSH || spawnSync(PWSH, ["-Version"]).status === 0;

describeWith("PowerShell", hasPwsh, "az commands on Windows", () => {
  test("reach az unchanged, hold nothing that cmd.exe acts on, and end at a failure", { timeout: 120_000 }, () => {
    const cwd = scratchFolder();
    const script = { id: "alerts", title: "Try", language: "powershell", lines: printedOnWindows() } as const;
    // As Windows PowerShell passes arguments, and every PowerShell does to a batch file.
    const text = fileTextOf(script).replace("\n", "\n$PSNativeCommandArgumentPassing = 'Legacy'\n");
    writeFileSync(join(cwd, fileNameOf(script)), text);
    writeFileSync(join(cwd, "fake.cjs"), FAKE_AZ);
    writeFileSync(join(cwd, "az"), `#!/bin/sh\nexec "${process.execPath}" fake.cjs "$@"`, { mode: 0o755 });
    writeFileSync(join(cwd, "az.cmd"), `@"${process.execPath}" fake.cjs %*`);
    const quiet = {
      POWERSHELL_TELEMETRY_OPTOUT: "1",
      POWERSHELL_UPDATECHECK: "Off",
      DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1",
    };
    const env = {
      ...process.env,
      ...quiet,
      PATH: cwd + delimiter + process.env.PATH,
      HOME: cwd,
      DOTNET_ROOT: PWSH === CONDA_PWSH ? join(PWSH, "../../lib/dotnet") : process.env.DOTNET_ROOT,
      TMPDIR: cwd,
      ALERT_EMAIL: "o@x",
    };
    const { status, stderr } = spawnSync(PWSH, ["-NoProfile", "-File", "alerts.ps1"], { cwd, env, encoding: "utf8" });
    expect([status, stderr]).toEqual([7, ""]);

    const calls = readFileSync(join(cwd, "calls"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(calls.flatMap(({ raw }) => raw).filter((word) => /["%&|^!()]|^\S*[<>]\S*$/.test(word))).toEqual([]);
    const url = `/accounts/shop-1/sqlDatabases/shop/containers/${encodeURIComponent(NAME)}?api-version=2024-11-15`;
    expect(calls.map(({ read }) => read)).toEqual(
      [
        ["--resource-group=group-1", "--database-name=my shop", `--name=${NAME}`, `--idx=${JSON.stringify(POLICY)}`],
        [`--url=${url}`, expect.stringContaining(JSON.stringify(NAME))],
        ["--name=dbo.Sale", "--ttl=-1"],
        ["--resource-group=group-1", "o@x"],
        ["/accounts/shop-1", "/actions/1", "avg NormalizedRUConsumption > 80", "--window-size=5m"],
        ["show"],
      ].map((words) => expect.arrayContaining(words)),
    );
  });
});
