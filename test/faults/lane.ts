// Plays the schedules that main.ts sends, one at a time.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { saveMoments } from "./moments.ts";
import { createTheatre, type Outcome } from "./play.ts";
import type { Schedule } from "./schedule.ts";

export interface Played extends Pick<Outcome, "violations" | "fired" | "errors" | "story"> {
  /** Of rowferry, the suite and the stand-ins. */
  readonly cpuSeconds: number;
}

function mountSmallDisk() {
  const folder = mkdtempSync(join(tmpdir(), "rowferry-small-disk-"));
  const { status, stderr } = spawnSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]);
  process.once("exit", () => (spawnSync("umount", ["-l", folder]), rmdirSync(folder)));
  if (status !== 0) throw new Error(`--tmpfs needs Linux and the right to mount. ${stderr ?? ""}`);
  return folder;
}

const theatre = createTheatre(process.argv.includes("--tmpfs") ? mountSmallDisk() : undefined);
const cpuSeconds = () => theatre.cpuSeconds() + (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
const leave = () => theatre.close().finally(() => process.exit());

process.on("message", async (schedule: Schedule) => {
  const began = cpuSeconds();
  const outcome = await theatre.play(schedule);
  if (process.argv.includes("--save")) saveMoments();
  process.send!({ ...outcome, cpuSeconds: cpuSeconds() - began });
});
process.once("disconnect", leave).once("uncaughtException", (error) => (console.error(error), leave()));
