import { createHash, randomUUID } from "node:crypto";
import { closeSync, openSync, read, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { addAbortSignal } from "node:stream";
import { promisify } from "node:util";
import { explainDiskError } from "../../../model/disk-errors.js";
import { RowferryError } from "../../../model/errors.js";
import type { OpenPlace, Place, StoredFile } from "../place.js";
import { readSpan } from "./local.js";

const readAt = promisify(read);

/** It can be read only once, and one command may open its source several times. */
let input: Promise<StoredFile> | undefined;

export const openStandard: OpenPlace = async (_address, role, { signal }) => {
  if (role === "target") return STANDARD_OUTPUT;
  if (process.stdin.isTTY) {
    throw new RowferryError("usage", "The source is standard input, and nothing is piped to it.", {
      hint: "Pipe the data in, or give a file's path.",
    });
  }
  const file = await (input ??= keepInput(signal));
  return { path: file.path, show: () => file.shown, file: async () => file, close: async () => undefined };
};

/** The copy has no name, so it goes with the process, however that ends. */
async function keepInput(signal: AbortSignal): Promise<StoredFile> {
  const path = join(tmpdir(), `rowferry-${randomUUID()}`);
  const digest = createHash("sha256");
  let descriptor = -1;
  let size = 0;
  try {
    descriptor = openSync(path, "wx+", 0o600);
    unlinkSync(path);
    for await (const piece of addAbortSignal(signal, process.stdin) as AsyncIterable<Buffer>) {
      writeFileSync(descriptor, piece);
      digest.update(piece);
      size += piece.length;
    }
  } catch (error) {
    if (descriptor >= 0) closeSync(descriptor);
    throw explainDiskError(error, tmpdir());
  }
  const version = digest.digest("hex").slice(0, 12);
  const fill = (buffer: Buffer, position: number): Promise<{ bytesRead: number }> =>
    readAt(descriptor, buffer, 0, buffer.length, position);
  // Other input is another source, with a run of its own.
  const whyCopied = "it reaches only this process";
  return {
    path: "stdin",
    shown: `standard input ${version}`,
    size,
    version,
    whyCopied,
    read: (span) => readSpan(fill, span),
  };
}

const STANDARD_OUTPUT: Place = {
  path: "stdout",
  writeOnly: true,
  show: () => "standard output",
  file: async () => undefined,
  async write(_path, pieces) {
    for await (const piece of pieces) {
      const cause = await new Promise((resolve) => process.stdout.write(piece, resolve));
      if (cause) throw new RowferryError("target", "Standard output was closed before the end.", { cause });
    }
  },
  close: async () => undefined,
};
