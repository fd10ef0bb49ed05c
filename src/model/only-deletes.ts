import type { TargetSettings } from "./plan.js";

/** Whether a run deletes the documents that its source lists, and so makes no copy. */
export function onlyDeletes({ deleteListed, search }: TargetSettings): boolean {
  return deleteListed || search?.action === "delete";
}
