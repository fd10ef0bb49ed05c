// Removes from dist the last bundle, and the types of source files that are gone, which the compiler never does.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join, sep } from "node:path";

const isStale = (file) =>
  file.endsWith(".d.ts") ? !existsSync(join("src", file.replace(/\.d\.ts$/, ".ts"))) : file.endsWith(".js");

for (const file of readdirSync("dist", { recursive: true }))
  if (!file.startsWith(`web${sep}`) && isStale(file)) rmSync(join("dist", file));
