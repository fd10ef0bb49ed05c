import { opendir, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { ConnectorContext } from "../../model/connector.js";
import { explainDiskError } from "../../model/disk-errors.js";
import { RowferryError } from "../../model/errors.js";
import type { TargetSettings } from "../../model/plan.js";
import type { Target } from "../../model/target.js";
import { entriesOf, OpenFiles, unlessAbsent } from "./disk.js";
import { LinesFile, type FileSet } from "./document-file.js";
import { FileNames } from "./file-names.js";
import { FileSetTarget } from "./target.js";

const OTHER_FORMAT = /\.(xls[xmb]?|ods|txt|xml|avro|orc|sql)$/i;

/** A folder of JSON Lines files, one per container. Opening it creates nothing. */
export async function openFolder(settings: TargetSettings, context: ConnectorContext): Promise<Target> {
  const path = resolve(settings.connection);
  try {
    const folder = await unlessAbsent(opendir(path));
    await folder?.close();
    if (folder === undefined && OTHER_FORMAT.test(settings.connection))
      throw new RowferryError("usage", `${path} names a kind of file that rowferry does not write.`, {
        hint: "End it in .csv, which Excel opens, or in .json, .jsonl, .tsv or .parquet. For a folder, end it in /.",
      });
    const files = new OpenFiles(context.signal);
    return new FileSetTarget(jsonLinesIn(await canonical(path), files), files, context);
  } catch (error) {
    throw explainDiskError(error, path);
  }
}

function jsonLinesIn(folder: string, files: OpenFiles): FileSet {
  const names = new FileNames();
  // The folder is listed once, not for each of what may be thousands of files.
  let listed: Promise<void> | undefined;
  return {
    identity: folder,
    workFolder: folder,
    workName: ({ name }) => name,
    expect: (destinations) => names.expect(destinations.map(({ name }) => name)),
    async fileOf({ name }) {
      await (listed ??= entriesOf(folder).then((entries) => names.see(entries)));
      return new LinesFile(files, join(folder, names.choose(name)));
    },
  };
}

/** The same before and after the folder is made, through whatever links it is reached. */
async function canonical(path: string): Promise<string> {
  if (dirname(path) === path) return path;
  return (await unlessAbsent(realpath(path))) ?? join(await canonical(dirname(path)), basename(path));
}
