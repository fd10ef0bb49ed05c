import type { Archive, Entry } from "./archive.js";
import { pastLimit, visitXml } from "./xml.js";

/** About a million columns. */
const MOST_TAGS = 20_000_000;

const NOTHING = {};
const NONE: readonly ModelElement[] = [];

/** An `Element` or `Annotation` of model.xml, or a reference to an element, which has only a name. */
export class ModelElement {
  readonly type: string;
  /** Such as `[dbo].[Order].[Total]`. Empty for a constraint that the server named. */
  readonly name: string;
  // Most have none of these, and a model has millions of elements.
  properties: Readonly<Record<string, string | undefined>> = NOTHING;
  relationships: Readonly<Record<string, readonly ModelElement[] | undefined>> = NOTHING;
  annotations: readonly ModelElement[] = NONE;

  constructor(type: string, name: string) {
    this.type = type;
    this.name = name;
  }

  get nameParts(): string[] {
    return Array.from(this.name.matchAll(/\[((?:[^\]]+|\]\])*)\]/g), (match) => match[1].replaceAll("]]", "]"));
  }

  get ownName(): string {
    return this.nameParts.at(-1) ?? "";
  }

  /** The model leaves out a property that has its default value. */
  flag(property: string, absent = false): boolean {
    const value = this.properties[property];
    return value === undefined ? absent : value === "True";
  }

  all(relationship: string): readonly ModelElement[] {
    return this.relationships[relationship] ?? [];
  }

  one(relationship: string): ModelElement | undefined {
    return this.all(relationship).at(0);
  }

  annotation(type: string): ModelElement | undefined {
    return this.annotations.find((annotation) => annotation.type === type);
  }
}

/** An element whose closing tag is yet to come. */
interface Draft {
  readonly element: ModelElement;
  properties?: Record<string, string | undefined>;
  relationships?: Record<string, ModelElement[]>;
  relationship?: ModelElement[];
  annotations?: ModelElement[];
}

/** Keeps one of each text, reference and type. What the parser gives are slices, which would keep all of the file in memory. */
class Commons {
  readonly #texts = new Map<string, string>();
  readonly #references = new Map<string, ModelElement>();
  readonly #specifiers = new Map<string, ModelElement>();

  text(slice: string): string {
    let own = this.#texts.get(slice);
    if (own === undefined) this.#texts.set((own = structuredClone(slice)), own);
    return own;
  }

  reference(name: string): ModelElement {
    const reference = this.#references.get(name) ?? new ModelElement("", this.text(name));
    this.#references.set(reference.name, reference);
    return reference;
  }

  finish({ element, properties = NOTHING, relationships, annotations }: Draft): ModelElement {
    element.annotations = annotations?.slice() ?? NONE;
    element.properties = properties;
    if (relationships !== undefined) {
      // An array that was pushed to has room to spare.
      for (const name in relationships) relationships[name] = relationships[name].slice();
      element.relationships = relationships;
    }
    if (element.type !== "SqlTypeSpecifier") return element;
    const key = JSON.stringify([element.one("Type")?.name, properties]);
    if (!this.#specifiers.has(key)) this.#specifiers.set(key, element);
    return this.#specifiers.get(key) as ModelElement;
  }
}

/** Streams model.xml and keeps the top-level elements of the given types. Others, such as logins, are never held. */
export async function readElements(
  archive: Archive,
  entry: Entry,
  types: ReadonlySet<string>,
): Promise<ModelElement[]> {
  const kept: ModelElement[] = [];
  const open: Draft[] = [];
  const commons = new Commons();
  let skipping = 0;
  let tags = 0;
  let property = "";
  const setProperty = (draft: Draft, value: string | undefined): void => {
    (draft.properties ??= {})[property] = value && commons.text(value);
  };

  await visitXml(archive, entry, {
    open(tag, { Type: type = "", Name: name = "", Value: value }) {
      const parent = open.at(-1);
      const unwanted =
        (tag === "Element" && parent === undefined && !types.has(type)) ||
        (tag === "Relationship" && name.endsWith("Dependencies"));
      if (skipping > 0 || unwanted) {
        skipping++;
      } else if (++tags > MOST_TAGS) {
        throw pastLimit(archive, entry, "describes its tables in more than 20 million tags");
      } else if (tag === "Element" || tag === "Annotation") {
        open.push({ element: new ModelElement(commons.text(type), structuredClone(name)) });
      } else if (parent !== undefined) {
        if (tag === "Relationship") parent.relationship = (parent.relationships ??= {})[name] = [];
        else if (tag === "References") parent.relationship?.push(commons.reference(name));
        else if (tag === "Property") {
          property = name;
          setProperty(parent, value);
        }
      }
    },
    close(tag, text) {
      if (skipping > 0) skipping--;
      else if (tag === "Value" && open.length > 0) setProperty(open[open.length - 1], text);
      else if (tag === "Element" || tag === "Annotation") {
        const element = commons.finish(open.pop() as Draft);
        const parent = open.at(-1);
        if (tag === "Element") (parent?.relationship ?? kept).push(element);
        else if (parent !== undefined) (parent.annotations ??= []).push(element);
      }
    },
  });
  return kept;
}
