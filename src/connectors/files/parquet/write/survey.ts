import type { SchemaElement } from "hyparquet";
import type { DocumentBatch } from "../../../../model/batch.js";
import type { KnownField } from "../../../../model/document-source.js";
import { RowferryError } from "../../../../model/errors.js";
import type { SqlType } from "../../../../model/schema.js";
import { OPEN_BRACE, OPEN_BRACKET, QUOTE, ZERO } from "../../../../values/ascii.js";
import { hasEscape, isNull, isNumber, textOfValue } from "../../../../values/json-members.js";
import { endOfValue } from "../../../../values/json-scan.js";
import { isWellFormed } from "../../../../values/types/text.js";
import {
  BOOLEAN,
  type ColumnType,
  decimalType,
  DOUBLE,
  INT64,
  JSON_TEXT,
  MOST_PRECISION,
  TEXT,
  typesFor,
} from "./column-types.js";
import { meaningOf } from "../meaning.js";
import { firstInside, MemberNames, nextInside } from "./members.js";
import { decimalParts, type Storage, storageOf } from "./storage.js";
import { ShortNumber } from "./usual-forms.js";

const [TEXTS, NUMBERS, BOOLEANS, OBJECTS, ARRAYS, IRREGULAR] = [1, 2, 4, 8, 16, 32];
/** Past these, a nested value is kept as JSON: its names are likely data, and readers fail on vast or deep schemas. */
const MOST_MEMBERS = 500;
const MOST_DEPTH = 24;
const MOST_PLACES = 5000;
const MOST_COLUMNS = 10_000;

interface Candidate {
  readonly type: ColumnType;
  readonly storage: Storage;
}

function candidate(type: ColumnType, asNumber: boolean): Candidate {
  return { type, storage: storageOf(meaningOf({ name: "", ...type }), asNumber) as Storage };
}

const NUMBER_TYPES = [candidate(INT64, true), candidate(DOUBLE, true)];

/** What was seen at one place in the documents. */
class Place {
  kinds = 0;
  /** How many values were not null. */
  count = 0;
  /** The last of its parent's objects that had it. */
  seenIn = 0;
  declared: SqlType | undefined;
  required = false;
  /** Those that have held every value so far. */
  typed: readonly Candidate[] = [];
  numeric: readonly Candidate[] = NUMBER_TYPES;
  wholeDigits = 0;
  fractionDigits = 0;
  names = new MemberNames();
  members: Place[] = [];
  item: Place | undefined;
}

export interface Choice {
  readonly schema: SchemaElement[];
  /** Columns, by position, whose long integers and decimals were JSON numbers. */
  readonly numbers: number[];
  /** Fields that could not have the type that stands for their own. */
  readonly demoted: { readonly path: string; readonly type: string }[];
}

/** Finds, over all documents, the columns that hold every value exactly. */
export class Survey {
  readonly #root = new Place();
  readonly #name: string;
  #places = 0;

  constructor(name: string, fields: readonly KnownField[] = []) {
    this.#name = name;
    for (const { path, type, nullable } of fields) {
      const place = path.reduce((parent, step) => this.#member(parent, parent.names.add(step)), this.#root);
      place.typed = typesFor(type).map((each) => candidate(each, false));
      place.declared = place.typed.length > 0 ? type : undefined;
      place.required = !nullable && type.name !== "json";
    }
  }

  add({ count, bytes, offsets }: DocumentBatch): void {
    for (let index = 0; index < count; index++) this.#see(this.#root, bytes, offsets[index], offsets[index + 1] - 1, 0);
  }

  choose(): Choice {
    const root = this.#root;
    // Readers refuse a file without a column.
    if (root.members.length === 0) this.#member(root, root.names.add("id"));
    const choice: Choice = { schema: [{ name: "root", num_children: root.members.length }], numbers: [], demoted: [] };
    let leaves = 0;

    const addMembers = ({ members, names: { names }, count }: Place, path: readonly string[]): void => {
      const id = path.length === 0 ? names.indexOf("id") : -1;
      const order = [...members.keys()].sort((a, b) => Number(b === id) - Number(a === id));
      for (const index of order) add(members[index], [...path, names[index]], members[index].count === count);
    };
    const add = (place: Place, path: readonly string[], neverNull: boolean): void => {
      const repetition_type = place.required && neverNull ? "REQUIRED" : "OPTIONAL";
      const named = { name: path[path.length - 1], repetition_type } as const;
      const { kinds, members, item = new Place(), typed } = place;
      if (typed.length === 0 && (kinds & ~OBJECTS) === 0 && members.length > 0) {
        choice.schema.push({ ...named, num_children: members.length });
        addMembers(place, path);
      } else if (typed.length === 0 && kinds === ARRAYS) {
        choice.schema.push({ ...named, num_children: 1, converted_type: "LIST", logical_type: { type: "LIST" } });
        choice.schema.push({ name: "list", repetition_type: "REPEATED", num_children: 1 });
        add(item, [...path, "element"], false);
      } else {
        const type = typed[0]?.type ?? inferredType(place);
        const mayBeText =
          typed.length === 0 ? type !== DOUBLE && type !== JSON_TEXT : type.converted_type === "DECIMAL";
        if (kinds === NUMBERS && mayBeText) choice.numbers.push(leaves);
        if (typed.length === 0 && place.declared)
          choice.demoted.push({ path: path.join("."), type: place.declared.name });
        choice.schema.push({ ...named, ...type });
        leaves++;
      }
    };
    addMembers(root, []);
    return choice;
  }

  #member(parent: Place, index: number): Place {
    if (index === parent.members.length) this.#places++;
    return (parent.members[index] ??= new Place());
  }

  #see(place: Place, bytes: Buffer, start: number, end: number, depth: number): void {
    if (isNull(bytes, start)) return;
    place.count++;
    if (place.typed.length > 0 && place.typed[0].type !== JSON_TEXT) {
      place.typed = holding(place.typed, bytes, start, end);
    }
    const kind = kindAt(bytes, start);
    if ((place.kinds |= kind) !== kind || place.typed[0]?.type === JSON_TEXT) return;
    if (kind === TEXTS) {
      if (hasEscape(bytes, start, end) && !isWellFormed(textOfValue(bytes, start, end))) place.kinds |= IRREGULAR;
    } else if (kind === NUMBERS) {
      seeNumber(place, bytes, start, end);
    } else if (kind !== BOOLEANS && depth >= MOST_DEPTH) {
      place.kinds |= IRREGULAR;
    } else if (kind === OBJECTS) {
      this.#seeMembers(place, bytes, start, end, depth);
    } else if (kind === ARRAYS) {
      for (let at = firstInside(bytes, start, end); at >= 0;) {
        const itemEnd = endOfValue(bytes, at, end);
        this.#see((place.item ??= new Place()), bytes, at, itemEnd, depth + 1);
        at = nextInside(bytes, itemEnd, end);
      }
    }
  }

  #seeMembers(place: Place, bytes: Buffer, start: number, end: number, depth: number): void {
    const { names } = place;
    for (let at = firstInside(bytes, start, end), index = -1; at >= 0;) {
      const found = names.read(bytes, at, end, index + 1);
      const { valueStart, valueEnd } = names;
      const irregular =
        typeof found === "number"
          ? place.members[found].seenIn === place.count
          : !isWellFormed(found) || place.members.length >= MOST_MEMBERS || this.#places >= MOST_PLACES;
      if (irregular && depth > 0) {
        this.#places -= place.members.length;
        [place.kinds, place.members, place.names] = [place.kinds | IRREGULAR, [], new MemberNames()];
        return;
      }
      index = typeof found === "number" ? found : names.add(found);
      if (index >= MOST_COLUMNS) {
        throw new RowferryError(
          "target",
          `The documents of ${this.#name} have more than ${MOST_COLUMNS} different properties.`,
          {
            hint: "Parquet needs a column for each. Write JSON, or gather them under one property with a module.",
          },
        );
      }
      const member = this.#member(place, index);
      member.seenIn = place.count;
      this.#see(member, bytes, valueStart, valueEnd, depth + 1);
      at = nextInside(bytes, valueEnd, end);
    }
  }
}

function kindAt(bytes: Buffer, start: number): number {
  if (bytes[start] === QUOTE) return TEXTS;
  if (bytes[start] === OPEN_BRACE) return OBJECTS;
  if (bytes[start] === OPEN_BRACKET) return ARRAYS;
  return isNumber(bytes, start) ? NUMBERS : BOOLEANS;
}

function holding(candidates: readonly Candidate[], bytes: Buffer, start: number, end: number): readonly Candidate[] {
  let json: string | undefined;
  let left = candidates;
  for (const failed of candidates) {
    if (failed.storage.usual?.(bytes, start, end) !== undefined) continue;
    json ??= bytes.toString("latin1", start, end);
    if (failed.storage.spell(json) === undefined) left = left.filter((each) => each !== failed);
  }
  return left;
}

const short = new ShortNumber();

function seeNumber(place: Place, bytes: Buffer, start: number, end: number): void {
  const isShort = short.read(bytes, start, end);
  if (!isShort || short.fraction > 0) place.numeric = holding(place.numeric, bytes, start, end);
  if (isShort) {
    let { fraction } = short;
    while (fraction > 0 && bytes[end - 1 - short.fraction + fraction] === ZERO) fraction--;
    place.wholeDigits = Math.max(place.wholeDigits, short.whole);
    place.fractionDigits = Math.max(place.fractionDigits, fraction);
    return;
  }
  const json = bytes.toString("latin1", start, end);
  const [sign, whole, fraction = ""] = decimalParts(json) ?? [];
  const holdable = whole !== undefined && !(sign === "-" && whole + fraction === "");
  place.wholeDigits = Math.max(place.wholeDigits, holdable ? whole.length : Infinity);
  place.fractionDigits = Math.max(place.fractionDigits, fraction.length);
}

function inferredType({ kinds, numeric, wholeDigits, fractionDigits }: Place): ColumnType {
  if (kinds === 0 || kinds === TEXTS) return TEXT;
  if (kinds === BOOLEANS) return BOOLEAN;
  if (kinds !== NUMBERS) return JSON_TEXT;
  if (numeric.length > 0) return numeric[0].type;
  return wholeDigits + fractionDigits <= MOST_PRECISION ? decimalType(MOST_PRECISION, fractionDigits) : JSON_TEXT;
}
