import type { DocumentBatch } from "../../../../model/batch.js";
import type { ConnectorContext } from "../../../../model/connector.js";
import type { Destination } from "../../../../model/target.js";
import { isWellFormed } from "../../../../values/types/text.js";
import type { Encoder } from "../../format.js";
import type { StoredFile } from "../../place.js";
import { withoutRejections } from "../../decoded-batches.js";
import { decode } from "../read/decoder.js";
import { respeller } from "./expected.js";
import { writeFile } from "./file-writer.js";
import { readFooter } from "../footer.js";
import { firstInside, MemberNames, nextInside } from "./members.js";
import { Survey } from "./survey.js";

const MOST_REMEMBERED_NAMES = 1000;

export class ParquetEncoder implements Encoder {
  readonly #destination: Destination;
  readonly #context: ConnectorContext;
  readonly #names = new MemberNames();
  /** Kept until the file is written again, since to find it may take a request. */
  #respell: ReturnType<typeof respeller> | undefined;

  constructor(destination: Destination, context: ConnectorContext) {
    this.#destination = destination;
    this.#context = context;
  }

  /** A column's type must hold all of its values, so the documents are read twice. */
  async *encode(documents: () => AsyncIterable<DocumentBatch>): AsyncIterable<Buffer> {
    const { name, fields } = this.#destination;
    const survey = new Survey(name, fields);
    for await (const batch of documents()) survey.add(batch);
    const choice = survey.choose();
    for (const { path, type } of choice.demoted) {
      const message = `${name}: no Parquet type holds every value of the ${type} column ${path}, so it is written as text or JSON. Nothing is lost.`;
      this.#context.emit({ type: "notice", level: "warning", message });
    }
    yield* writeFile(documents(), choice);
    this.#respell = undefined;
  }

  readBack(file: StoredFile): AsyncIterable<DocumentBatch> {
    return withoutRejections(decode(file, this.#context.signal));
  }

  async expected(documents: DocumentBatch, find: () => Promise<StoredFile | undefined>): Promise<DocumentBatch> {
    if (this.#respell === undefined) {
      const file = await find();
      if (file === undefined) return documents;
      this.#respell = respeller(await readFooter(file));
    }
    return this.#respell(documents);
  }

  /** A nested object with such names is kept as JSON, but a document's own properties must be columns. */
  refusal({ bytes, offsets }: DocumentBatch, index: number): string | undefined {
    const names = this.#names;
    const end = offsets[index + 1] - 1;
    // Names that come in the order in which they were first met are all different.
    let inOrder = 0;
    let seen: Set<number | string> | undefined;
    for (let at = firstInside(bytes, offsets[index], end); at >= 0; at = nextInside(bytes, names.valueEnd, end)) {
      let found = names.read(bytes, at, end, seen?.size ?? inOrder);
      if (seen === undefined && found === inOrder) {
        inOrder++;
        continue;
      }
      seen ??= new Set(Array(inOrder).keys());
      if (typeof found === "string") {
        if (!isWellFormed(found)) return "a property's name holds half of a surrogate pair, which Parquet cannot";
        if (names.names.length < MOST_REMEMBERED_NAMES) found = names.add(found);
      }
      if (seen.has(found)) {
        return `the property ${JSON.stringify(names.names[found as number] ?? found)} is there twice, and a column holds one value`;
      }
      seen.add(found);
    }
    return undefined;
  }
}
