import { SaxesParser } from "saxes";
import { messageOf, RowferryError } from "../../model/errors.js";
import { type Archive, damaged, type Entry } from "./archive.js";

const MAX_DEPTH = 100;
/** A longer text would outlive the young generation while it is parsed. */
const TEXT_BYTES = 16 * 1024;
const MEGABYTE = 1024 * 1024;
/** The parser holds all that stands between two tags. */
const MOST_MEGABYTES_BETWEEN_TAGS = 64;
/** A real model unpacks to some tens of times its size in the zip. */
const MOST_RATIO = 250;

export function pastLimit(archive: Archive, entry: Entry, fault: string): RowferryError {
  return new RowferryError("source", `${entry.fileName} in ${archive.path} ${fault}, the most that rowferry reads.`, {
    hint: "If SQL Server exported this file, import it there, and migrate from the server.",
  });
}

export interface XmlVisitor {
  open?(tag: string, attributes: Readonly<Record<string, string | undefined>>): void;
  /** `text` is what stood between the tag before and this closing one. */
  close?(tag: string, text: string): void;
}

export async function visitXml(archive: Archive, entry: Entry, visitor: XmlVisitor): Promise<void> {
  if (entry.uncompressedSize > Math.max(16 * MEGABYTE, MOST_RATIO * entry.compressedSize))
    throw pastLimit(archive, entry, `unpacks to more than ${MOST_RATIO} times its size`);
  const parser = new SaxesParser();
  const decoder = new TextDecoder();
  let text = "";
  let depth = 0;
  let sinceTag = 0;
  parser.on("text", (more) => (text += more));
  parser.on("cdata", (more) => (text += more));
  parser.on("opentag", (tag) => {
    if (++depth > MAX_DEPTH) throw new Error(`it nests more than ${MAX_DEPTH} levels`);
    text = "";
    sinceTag = 0;
    visitor.open?.(tag.name, tag.attributes);
  });
  parser.on("closetag", (tag) => {
    depth--;
    visitor.close?.(tag.name, text);
    text = "";
  });
  try {
    for await (const chunk of archive.read(entry)) {
      if ((sinceTag += chunk.length) > MOST_MEGABYTES_BETWEEN_TAGS * MEGABYTE)
        throw pastLimit(archive, entry, `has more than ${MOST_MEGABYTES_BETWEEN_TAGS} MB between two tags`);
      for (let at = 0; at < chunk.length; at += TEXT_BYTES)
        parser.write(decoder.decode(chunk.subarray(at, at + TEXT_BYTES), { stream: true }));
    }
    parser.close();
  } catch (error) {
    if (error instanceof RowferryError) throw error;
    throw damaged(archive.path, `${entry.fileName} is not valid XML (${messageOf(error)})`, error);
  }
}

/** The text of each tag in a small entry, by the tag's name. Empty where the entry is absent. */
export async function readTexts(archive: Archive, name: string): Promise<ReadonlyMap<string, string>> {
  const texts = new Map<string, string>();
  const entry = archive.entries.get(name);
  if (entry !== undefined) await visitXml(archive, entry, { close: (tag, text) => texts.set(tag, text.trim()) });
  return texts;
}
