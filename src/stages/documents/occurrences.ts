import type { ShapedBatch } from "../../model/batch.js";
import { FIRST_OCCURRENCE } from "../../shape/generated-ids.js";
import { ShapedBatchBuilder } from "../../shape/shaped-batch.js";
import { Buckets } from "../../spill/buckets.js";
import { endOfId } from "../../values/document-batch.js";
import { giveBack } from "../../values/spare-buffers.js";
import type { ReadContext } from "../read-context.js";

/** Gives identical rows of a table without a key their own ids: hash-1, hash-2 and so on. It needs all the rows. */
export async function* numberOccurrences(
  context: ReadContext,
  batches: AsyncIterable<ShapedBatch>,
): AsyncIterable<ShapedBatch> {
  const buckets = new Buckets({ folder: context.scratchFolder });
  const shaped = new ShapedBatchBuilder(context.settings.maxDocumentBytes);
  try {
    for await (const batch of batches) {
      const { bytes, offsets, count } = batch.documents;
      for (let index = 0; index < count; index++) {
        const quote = endOfId(batch.documents, index) - 1;
        buckets.add(bytes, offsets[index], quote - FIRST_OCCURRENCE.length, bytes, quote, offsets[index + 1] - 1);
      }
      giveBack(bytes);
      shaped.carry(batch);
      if (shaped.full) yield shaped.take();
      await buckets.ready();
    }
    const { documents } = shaped;
    let occurrence = 0;
    for await (const page of buckets.read()) {
      while (page.next()) {
        occurrence = page.first ? 1 : occurrence + 1;
        documents.out.copy(page.bytes, page.keyStart, page.keyEnd);
        documents.out.ascii(`-${occurrence}`);
        documents.add(page.bytes, page.payloadStart, page.payloadEnd);
        if (shaped.full) yield shaped.take();
      }
    }
    if (!shaped.empty) yield shaped.take();
  } finally {
    await buckets.dispose();
  }
}
