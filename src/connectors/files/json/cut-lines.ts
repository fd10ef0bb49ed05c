import { LINE_FEED } from "../../../values/ascii.js";
import { giveBack } from "../../../values/spare-buffers.js";
import type { StoredFile } from "../place.js";
import { Cutter, type Span } from "../spans.js";

/** Any line feed would do for a cut. The file is read so that a rejected line has its right number. */
export async function cutLines(file: StoredFile): Promise<Span[]> {
  const cutter = new Cutter(file);
  let [before, line] = [0, 1];
  cutter.see(0, line);
  for await (const piece of file.read()) {
    for (let at = 0; (at = piece.indexOf(LINE_FEED, at) + 1) > 0;)
      if (before + at !== file.size) cutter.see(before + at, ++line);
    before += piece.length;
    giveBack(piece);
  }
  return cutter.spans(before);
}
