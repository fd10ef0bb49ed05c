import { Button, Group, Progress, Tabs } from "@mantine/core";
import { IconShip } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { formatCount, formatDuration, plural } from "../../../src/model/format.js";
import { totalOf } from "../../../src/model/lists.js";
import type { ActivityView } from "../../../src/server/activity.js";
import type { Sample } from "../../../src/server/meter.js";
import { MissingSecrets } from "../connections/screen.js";
import { useEnds } from "../ends.js";
import { WRITE_MODES } from "../mapping/settings.js";
import { FailureNotice, Notice, Pill } from "../parts/notice.js";
import { Empty, Figures, NotConnected, PageHead, Waiting } from "../parts/page.js";
import { TimeChart } from "../parts/time-chart.js";
import { go, isConnected, useStore } from "../store.js";
import { useCall } from "../use-call.js";
import { inWizardWords } from "../wording.js";
import { Controls, StartButton } from "./controls.js";
import { Log } from "./log.js";
import { extentOf, percentOf, ProgressGrid } from "./progress.js";
import { Rejects } from "./rejects.js";

/** Rates are the mean of this many samples, so that the time left does not jump about. */
const SAMPLES_IN_RATE = 8;

export function RunScreen(): ReactNode {
  const connected = useStore(isConnected);
  const run = useStore(({ pulse }) => pulse.activities.migrate);
  return (
    <>
      <PageHead title="Run" lead="The load goes on if you close this tab, and can be resumed after any stop.">
        {run && <Controls state={run.state} />}
      </PageHead>
      {run === undefined ? connected ? <Ready /> : <NotConnected /> : <Dashboard run={run} />}
    </>
  );
}

function Ready(): ReactNode {
  const { plan, confirmed, repeat } = useStore(({ draft }) => draft);
  const charged = useEnds().holds === "containers";
  const open = 4 - Object.keys(confirmed).length;
  const [mode, meaning] = WRITE_MODES[plan.write ?? "unset"];
  const review = (
    <Button size="compact-sm" variant="default" onClick={() => go("/mapping/checklist")}>
      Open the checklist
    </Button>
  );
  return (
    <>
      {open > 0 && (
        <Notice tone="warn" title={`The checklist has ${plural(open, "item")} to confirm.`} action={review} />
      )}
      <div className="panel fill">
        <Empty icon={IconShip} title="Ready to migrate" action={<StartButton>Start migration</StartButton>}>
          {mode}: {meaning} Before it writes, rowferry checks both ends
          {charged && ", and asks if the run would add over $2 an hour"}.
          {(repeat.every ?? repeat.cron) && " It then repeats until you stop it."}
        </Empty>
      </div>
    </>
  );
}

function Dashboard({ run }: { readonly run: ActivityView }): ReactNode {
  const { state, tables, samples, startedAt, endedAt } = run;
  const charged = useEnds().holds === "containers";
  const { unit, part } = useEnds();
  const live = state === "running" || state === "stopping";
  const { done, all } = extentOf(tables);
  const rejected = totalOf(tables, (table) => table.rejected);
  const tablesDone = tables.filter((table) => table.state === "done").length;
  const recent = live ? samples.slice(-SAMPLES_IN_RATE) : samples;
  const rate = (field: keyof Sample): number => totalOf(recent, (sample) => sample[field]) / Math.max(1, recent.length);
  const left = rate("rows") > 0 && all > done ? formatDuration((all - done) / rate("rows")) : "–";
  const series = (field: keyof Sample): [number, number][] => samples.map((sample) => [sample.at, sample[field]]);
  return (
    <>
      <Outcome run={run} />
      <MissingSecrets />
      <div className="panel" style={{ flex: "none" }}>
        <Figures
          figures={[
            { label: unit.Many, value: formatCount(done), note: all > done ? `of ~${formatCount(all)}` : undefined },
            { label: part.Many, value: formatCount(tablesDone), note: `of ${formatCount(tables.length)}` },
            {
              label: live ? `${unit.Many}/s` : `Mean ${unit.many}/s`,
              value: samples.length > 0 ? formatCount(rate("rows")) : "–",
            },
            charged && {
              label: live ? "RU/s" : "Mean RU/s",
              value: samples.length > 0 ? formatCount(rate("requestUnits")) : "–",
            },
            live
              ? { label: "Time left", value: left }
              : { label: "Ran for", value: endedAt === undefined ? "–" : formatDuration((endedAt - startedAt) / 1000) },
            { label: "Rejected", value: formatCount(rejected), tone: rejected > 0 ? "warn" : undefined },
          ]}
        />
        <Progress
          radius={0}
          size={6}
          value={percentOf(tables)}
          color={percentOf(tables) === 100 ? "var(--good)" : undefined}
          aria-label="The whole load"
        />
      </div>
      {(live || samples.length > 1) && (
        <Group gap="sm" wrap="nowrap" flex="none">
          <TimeChart title={`${unit.Many} per second`} points={series("rows")} />
          {charged && <TimeChart title="Request units per second" points={series("requestUnits")} tone="good" />}
          {charged && <TimeChart title="Throttled requests per second" points={series("throttled")} tone="warn" />}
        </Group>
      )}
      <Tabs defaultValue="tables" keepMounted={false} className="panel fill" classNames={{ panel: "fill" }} mih={200}>
        <Tabs.List>
          <Tabs.Tab value="tables">{part.Many}</Tabs.Tab>
          <Tabs.Tab value="log">Log</Tabs.Tab>
          <Tabs.Tab
            value="rejects"
            rightSection={rejected > 0 && <Pill tone="warn">{formatCount(rejected)}</Pill>}
            styles={{ tabSection: { width: "auto", height: 14 } }}
          >
            Rejected {unit.many}
          </Tabs.Tab>
        </Tabs.List>
        <Tabs.Panel value="tables">
          {live && tables.length === 0 ? (
            <Waiting>Checking both ends</Waiting>
          ) : (
            <ProgressGrid tables={tables} live={live} />
          )}
        </Tabs.Panel>
        <Tabs.Panel value="log">
          <Log />
        </Tabs.Panel>
        <Tabs.Panel value="rejects">
          <Rejects count={rejected} version={[state, tablesDone, Math.floor((samples.at(-1)?.at ?? 0) / 5000)]} />
        </Tabs.Panel>
      </Tabs>
    </>
  );
}

function Outcome({ run: { state, failure, endedAt, notice } }: { readonly run: ActivityView }): ReactNode {
  const { unit } = useEnds();
  const result = useCall("migrateResult", state === "finished" ? {} : undefined, endedAt);
  if (state === "running") return notice && <Notice tone="info" title={inWizardWords(notice)} />;
  if (state === "failed") return <FailureNotice failure={failure} />;
  if (state === "paused") return <Notice tone="warn" title="Paused. Resume goes on from the last checkpoint." />;
  if (state === "cancelled") return <Notice tone="plain" title="Cancelled. What had arrived is still in the target." />;
  if (state === "interrupted")
    return <Notice tone="warn" title="rowferry stopped during this run. Resume it: nothing is lost or doubled." />;
  if (result.value === undefined || result.loading) return null;

  const { ok, alreadyDone, tables, countMismatches, sourceChanged = [], orphaned = [], runId } = result.value;
  const count = (field: "written" | "rejected" | "skipped" | "dropped" | "deleted"): number =>
    totalOf(tables, (table) => table[field]);
  const others = (["rejected", "skipped", "dropped", "deleted"] as const).filter((field) => count(field) > 0);
  const tally = [
    `${unit.counted(count("written"))} written`,
    ...others.map((field) => `${formatCount(count(field))} ${field}`),
  ];
  const lines = [
    ...(alreadyDone
      ? ["It had finished before, so nothing was written now. To load again, choose a write mode under Mapping."]
      : []),
    ...(sourceChanged.length > 0
      ? ["The source changed during the load, so the copy may differ from it. Validation tells."]
      : []),
    ...orphaned.slice(0, 3).map((table) => `Rows of ${table} have no parent, and are not in the target.`),
    ...countMismatches
      .slice(0, 3)
      .map(
        ({ target, expected, actual }) =>
          `${target} holds ${formatCount(actual)}, where ${formatCount(expected)} were expected.`,
      ),
  ];
  return (
    <Notice tone={ok ? "good" : "warn"} title={`Run ${runId} has finished: ${tally.join(", ")}.`}>
      {lines.join("\n")}
    </Notice>
  );
}
