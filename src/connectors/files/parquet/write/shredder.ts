import { isNull } from "../../../../values/json-members.js";
import { endOfValue } from "../../../../values/json-scan.js";
import { meaningOf } from "../meaning.js";
import { firstInside, MemberNames, nextInside } from "./members.js";
import { PackedValues } from "./packed-values.js";
import type { Stored } from "../read/page.js";
import type { Layout, Leaf, List, Shape, Struct } from "../shape.js";
import { type Storage, storageOf } from "./storage.js";

/** A column's entries in one row group. A null has a place among the values too. */
export interface Entries {
  values: (Stored | null)[];
  definitionLevels: number[];
  repetitionLevels: number[];
  /** Set where the values are the bytes of decimals, whose order is not that of the bytes. */
  bounds: PackedValues["bounds"];
}

interface Column extends Pick<Entries, "definitionLevels" | "repetitionLevels"> {
  readonly packed: PackedValues;
  count: number;
}

type Shred = (bytes: Buffer, start: number, end: number, repetition: number) => void;

const noEntries = ({ element }: Leaf): Column => ({
  packed: new PackedValues(element),
  count: 0,
  definitionLevels: [],
  repetitionLevels: [],
});

/** Deals documents out to columns. They must be those for which the layout was chosen. */
export class Shredder {
  /** In all columns together, since the last `take`. */
  entries = 0;
  readonly #leaves: readonly Leaf[];
  readonly #columns: Column[];
  readonly #root: Shred;

  constructor({ root, leaves }: Layout) {
    this.#leaves = leaves;
    this.#columns = leaves.map(noEntries);
    this.#root = this.#struct(root);
  }

  add(bytes: Buffer, start: number, end: number): void {
    this.#root(bytes, start, end, 0);
  }

  take(column: number): Entries {
    const { packed, count, definitionLevels, repetitionLevels } = this.#columns[column];
    const leaf = this.#leaves[column];
    this.#columns[column] = noEntries(leaf);
    this.entries -= count;
    const values = packed.all(count, (entry) => leaf.level === 0 || definitionLevels[entry] === leaf.level);
    return { values, definitionLevels, repetitionLevels, bounds: packed.bounds };
  }

  #push(column: number, value: Stored | null, level: number, repetition: number): void {
    const entries = this.#columns[column];
    const leaf = this.#leaves[column];
    if (value !== null) entries.packed.add(value);
    entries.count++;
    if (leaf.level > 0) entries.definitionLevels.push(level);
    if (leaf.repetition > 0) entries.repetitionLevels.push(repetition);
    this.entries++;
  }

  #nothing({ first, end }: Shape, level: number, repetition: number): void {
    for (let column = first; column < end; column++) this.#push(column, null, level, repetition);
  }

  #shredder(shape: Shape): Shred {
    const shred = shape.kind === "leaf" ? this.#leaf(shape) : "item" in shape ? this.#list(shape) : this.#struct(shape);
    return (bytes, start, end, repetition) => {
      if (isNull(bytes, start)) this.#nothing(shape, shape.level - 1, repetition);
      else shred(bytes, start, end, repetition);
    };
  }

  #leaf({ element, first, level }: Leaf): Shred {
    const { store, usual } = storageOf(meaningOf(element), false) as Storage;
    return (bytes, start, end, repetition) =>
      this.#push(first, usual?.(bytes, start, end) ?? store(bytes, start, end), level, repetition);
  }

  #list(list: List): Shred {
    const shredItem = this.#shredder(list.item);
    return (bytes, start, end, repetition) => {
      let at = firstInside(bytes, start, end);
      if (at < 0) this.#nothing(list, list.level, repetition);
      for (; at >= 0; repetition = list.repetition) {
        const itemEnd = endOfValue(bytes, at, end);
        shredItem(bytes, at, itemEnd, repetition);
        at = nextInside(bytes, itemEnd, end);
      }
    };
  }

  #struct({ members, level }: Struct): Shred {
    const names = new MemberNames(members.keys());
    const shapes = [...members.values()];
    const shredders = shapes.map((shape) => this.#shredder(shape));
    const seen = new Uint8Array(shapes.length);
    return (bytes, start, end, repetition) => {
      seen.fill(0);
      for (let at = firstInside(bytes, start, end), index = -1; at >= 0;) {
        const found = names.read(bytes, at, end, index + 1);
        if (typeof found === "string" || seen[found] === 1) throw new Error("A document does not fit its columns.");
        const { valueStart, valueEnd } = names;
        seen[(index = found)] = 1;
        shredders[index](bytes, valueStart, valueEnd, repetition);
        at = nextInside(bytes, valueEnd, end);
      }
      for (let index = 0; index < shapes.length; index++)
        if (seen[index] === 0) this.#nothing(shapes[index], level, repetition);
    };
  }
}
