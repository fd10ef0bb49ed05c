// Runs in a thread before rowferry's own entry.
import { getEnvironmentData, workerData as clock } from "node:worker_threads";
import { advance, shiftDate } from "./clock.js";
import { shareDisk } from "./disk.js";
import { hasSent, isWaitingForSystem } from "./activity.js";

const { href, dateShift, disk } = getEnvironmentData("subject");
shiftDate(dateShift);
shareDisk(disk);
let loaded = false;
clock
  .on("message", async (stride) => {
    await advance(stride);
    clock.postMessage(!hasSent() && loaded && !isWaitingForSystem(false));
  })
  .unref();
await import(href);
loaded = true;
