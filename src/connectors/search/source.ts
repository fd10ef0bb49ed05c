import type { ShapedBatch } from "../../model/batch.js";
import type { Json, Slice } from "../../model/connector.js";
import type { Collection, DocumentRequest, DocumentSelection, DocumentSource } from "../../model/document-source.js";
import { isTransient, messageOf, RowferryError } from "../../model/errors.js";
import type { Finding } from "../../model/events.js";
import { formatCount } from "../../model/format.js";
import { listNames } from "../../model/nearest.js";
import type { SourceSettings } from "../../model/plan.js";
import type { Sharing } from "../../model/sharing.js";
import { objectJson, withId } from "../stores/members.js";
import { allOf, literal } from "../stores/odata.js";
import { notInSource, shapedBatches } from "../stores/reading.js";
import { type Definition, DIALECT, hiddenFields, keyFieldOf, keySpelling } from "./definition.js";
import { MOST_SKIPPED, orderField, Pager, PAGING_REMEDY } from "./paging.js";
import type { Service } from "./service.js";
import { membersOf } from "./values.js";

export class SearchSource implements DocumentSource {
  readonly gives = "documents";
  readonly identity: string;
  readonly concurrency: number;
  readonly sharing: Sharing;
  readonly #service: Service;
  readonly #settings: NonNullable<SourceSettings["search"]>;
  readonly #definitions = new Map<string, Definition>();

  constructor(service: Service, { search = {}, maxConnections = 4 }: SourceSettings) {
    this.identity = service.identity;
    this.concurrency = maxConnections;
    this.sharing = { connections: maxConnections };
    this.#service = service;
    this.#settings = search;
  }

  names(): Promise<string[]> {
    return this.#service.names();
  }

  async #definition(name: string): Promise<Definition> {
    const definition = this.#definitions.get(name) ?? (await this.#service.definition(name));
    if (definition === undefined) throw notInSource("index", name, this.#service.index ? [] : await this.names());
    this.#definitions.set(name, definition);
    return definition;
  }

  async describe(name: string, { query, dialect }: DocumentRequest): Promise<Collection> {
    const definition = await this.#definition(name);
    const estimatedDocuments = await this.#service.count(name, query).catch((error: unknown) => {
      if (query === undefined || isTransient(error)) throw error;
      throw new RowferryError("usage", `${name} cannot be read with that filter. ${messageOf(error)}`, {
        hint: "Write an OData filter on filterable fields, such as Rating gt 3.",
      });
    });
    return {
      name,
      ids: this.#settings.asStored ? "unknown" : "unique",
      estimatedDocuments,
      blueprint: dialect === DIALECT ? { [DIALECT]: definition as unknown as Json } : undefined,
    };
  }

  async check(selections: readonly DocumentSelection[]): Promise<Finding[]> {
    const findings: Finding[] = [];
    for (const { collection } of selections) {
      const { name: table, estimatedDocuments = 0 } = collection;
      const definition = await this.#definition(table);
      const names = hiddenFields(definition.fields);
      if (names.length > 0) {
        const message = `The copy of ${table} will lack ${listNames(names)}: the index does not give back fields that are not retrievable.`;
        const remedy = "Make them retrievable, which needs no rebuild, or fill them from where the index got them.";
        findings.push({ severity: "warning", code: "not-retrievable", table, message, remedy, names });
      }
      if (orderField(definition) === undefined && estimatedDocuments > MOST_SKIPPED) {
        const message = `${table} has no field that is filterable and sortable, so only ${formatCount(MOST_SKIPPED)} of its ${formatCount(estimatedDocuments)} documents can be reached.`;
        findings.push({ severity: "blocking", code: "cannot-page", table, message, remedy: PAGING_REMEDY });
      }
    }
    return findings;
  }

  /** Ranges of the key, where it has an order. */
  async split(
    { collection: { name, estimatedDocuments }, query }: DocumentSelection,
    documentsPerSlice: number,
  ): Promise<Slice[]> {
    const field = orderField(await this.#definition(name));
    if (!field?.key) return [{ bounds: "", estimatedRows: estimatedDocuments }];
    const skip = Math.min(documentsPerSlice, MOST_SKIPPED);
    const slices: Slice[] = [];
    for (let from: string | undefined; ;) {
      const search = { filter: allOf(query, from), orderby: field.name, select: field.name, skip, top: 1 };
      const [next] = (await this.#service.search(name, search)).documents;
      if (next === undefined)
        return [
          ...slices,
          { bounds: from ?? "", estimatedRows: Math.max(0, (estimatedDocuments ?? 0) - skip * slices.length) },
        ];
      const key = literal(next.get(field.name) as string);
      slices.push({ bounds: allOf(from, `${field.name} lt ${key}`) ?? "", estimatedRows: skip });
      from = `${field.name} ge ${key}`;
    }
  }

  async *read({ collection, query, dialect }: DocumentSelection, slice?: Slice): AsyncIterable<ShapedBatch> {
    const definition = await this.#definition(collection.name);
    const key = keyFieldOf(definition).name;
    const pages = new Pager(this.#service, definition, "source").pages(
      allOf(query, slice?.bounds as string | undefined),
    );
    yield* shapedBatches(pages, (document) => {
      const members = membersOf(document, definition.fields, this.#settings);
      if (this.#settings.asStored) return objectJson(members);
      if (key === "id") members.delete(key);
      return withId(keySpelling.text(document.get(key) as string), members, dialect === DIALECT);
    });
  }

  close(): Promise<void> {
    return this.#service.rest.close();
  }
}
