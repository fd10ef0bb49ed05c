import type { Emit } from "../model/events.js";
import type { LossCount } from "../model/losses.js";
import type { Source } from "../model/source.js";
import type { Pace } from "../runtime/pace.js";
import type { ShapeSettings } from "../shape/job.js";

/** What turning a source's rows into documents needs. */
export interface ReadContext {
  readonly source: Source;
  readonly settings: ShapeSettings;
  readonly scratchFolder: string;
  readonly emit: Emit;
  /** Told of the values that lose something which the plan accepts. */
  readonly onLoss?: (loss: LossCount) => void;
  /** Every read of rows goes through this: it keeps to the plan's hours and MB/s, and stops when the run does. */
  readonly pace: Pace;
}
