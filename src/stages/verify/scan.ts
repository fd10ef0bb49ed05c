import type { Slice } from "../../model/connector.js";
import { withRetries } from "../../runtime/retry.js";
import { TaskGroup } from "../../runtime/task-group.js";
import type { Job } from "../../shape/job.js";
import { type RecordFile, SavedScan, type Unit } from "./saved-scan.js";
import { type ScanReport, type ScanTask, scanUnit } from "./scan-unit.js";
import type { Scope } from "./scope.js";

export interface ScanOptions {
  /** What a saved scan has to have begun with. */
  readonly mark: string | undefined;
  /** Gets each change in the rows that are scanned, by member. */
  readonly advance: (member: number, rows: number, saved: boolean) => void;
}

/** Reads what is left of a unit. A piece whose read fails is dropped whole, so nothing is counted twice. */
async function readUnit(scope: Scope, scan: SavedScan, { advance }: ScanOptions, task: ScanTask): Promise<void> {
  const { sides, crew, progress } = scope;
  let files: RecordFile[] = [];
  let rows = sides.map(() => 0);
  async function tell(report: ScanReport): Promise<void> {
    if (report.type === "rows") {
      progress[0].requestUnits += report.requestUnits;
      for (const [member, count] of Object.entries(report.rows)) {
        rows[Number(member)] += count;
        advance(Number(member), count, false);
      }
    } else if (report.type === "records") files.push(await scan.write(report.bytes));
    else {
      const piece = { ...report.piece, unit: task.unit, files, rows };
      [files, rows] = [[], sides.map(() => 0)];
      await scan.commit(piece);
    }
  }
  const staged = task.side === "source" && sides[task.member].staged;
  try {
    await (crew?.run(task, tell, { group: task.side, staged }) ?? scanUnit(scope, task, tell));
  } catch (error) {
    for (const [member, count] of rows.entries()) advance(member, -count, false);
    throw error;
  }
}

async function runScan(
  scope: Scope,
  { side, measured }: Pick<ScanTask, "side" | "measured">,
  options: ScanOptions,
  split: () => Promise<Unit[]>,
): Promise<SavedScan> {
  const { session, destination, turns, folders } = scope;
  const scan = await SavedScan.open(folders[side], options.mark, split);
  const attempt = async (unit: number): Promise<void> => {
    session.signal.throwIfAborted();
    const slice: Slice | undefined = scan.remaining.get(unit);
    const { member } = scan.units[unit];
    if (slice)
      await readUnit(scope, scan, options, { container: destination.name, side, unit, member, slice, measured });
  };
  try {
    for (const [member, rows] of scan.rows.entries()) options.advance(member, rows, true);
    const group = new TaskGroup(session);
    const turn = side === "source" ? turns.sourceReads : turns.targetReads;
    for (const unit of [...scan.remaining.keys()])
      group.add(turn(() => withRetries(session, destination.name, () => attempt(unit))));
    await group.settled();
    return scan;
  } finally {
    await scan.close();
  }
}

/** The slices of each of the container's tables. */
export async function splitSource({ session, sides, turns }: Scope): Promise<Unit[]> {
  const units: Unit[][] = [];
  for (const [member, side] of sides.entries()) {
    const split = (): ReturnType<typeof side.split> => withRetries(session, side.job.source, () => side.split());
    const { slices, losses } = await (side.feed.scans ? turns.buckets(split) : split());
    units.push(slices.map((slice, at) => ({ member, slice, losses: at === 0 ? losses : undefined })));
  }
  return units.flat();
}

export function scanSource(scope: Scope, options: ScanOptions): Promise<SavedScan> {
  return runScan(scope, { side: "source", measured: [] }, options, () => splitSource(scope));
}

/** `measured` has the job of each member whose figures are wanted. */
export function scanTarget(
  scope: Scope,
  options: ScanOptions,
  measured: readonly (Job | undefined)[],
): Promise<SavedScan> {
  const split = async (): Promise<Unit[]> => (await scope.store.split()).map((slice) => ({ member: 0, slice }));
  return runScan(scope, { side: "target", measured: measured.map(Boolean) }, options, split);
}
