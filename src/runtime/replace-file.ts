import { open, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Windows refuses a rename while another process reads either file, as a virus scanner or indexer often does. */
const WINDOWS_WAITS_MS = [10, 50, 250, 1000, 3000];

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && codes.includes((error as NodeJS.ErrnoException).code ?? "");
}

export async function renameOver(from: string, to: string): Promise<void> {
  for (const wait of process.platform === "win32" ? WINDOWS_WAITS_MS : []) {
    try {
      return await rename(from, to);
    } catch (error) {
      if (!hasCode(error, "EPERM", "EACCES", "EBUSY")) throw error;
      await sleep(wait);
    }
  }
  await rename(from, to);
}

export async function renameDurably(from: string, to: string): Promise<void> {
  await renameOver(from, to);
  await syncFolder(dirname(to));
}

/** Makes a folder's list of names survive a power cut. Windows and some network shares have no such call. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  try {
    await handle.sync();
  } catch (error) {
    if (!hasCode(error, "EINVAL", "ENOTSUP")) throw error;
  } finally {
    await handle.close();
  }
}

/** The file is the old one or the whole new one. With `durable`, the new one survives a power cut. */
export async function replaceFile(path: string, text: string, { durable = true } = {}): Promise<void> {
  const draft = `${path}.new`;
  await writeFile(draft, text, { mode: 0o600, flush: durable });
  await (durable ? renameDurably : renameOver)(draft, path);
}
