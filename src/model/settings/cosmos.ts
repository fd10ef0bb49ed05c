import * as z from "zod";

const keyValue = z.union([z.string(), z.number(), z.boolean(), z.null(), z.strictObject({})]);

/** Settings of Cosmos DB in a plan's source and target. */
export const COSMOS_SOURCE = {
  partitionKeyValue: z
    .union([keyValue, z.array(keyValue).min(1).max(3)], {
      error: "expected text, a number, true, false, null or {}, or a list of up to three of them",
    })
    .optional()
    .describe(
      "Cosmos DB: read only documents with this partition key. A list gives the first levels of a hierarchical key; {} is an absent value.",
    ),
  keepSystemProperties: z
    .boolean()
    .optional()
    .describe("Cosmos DB: keep _rid, _self, _etag, _ts and _attachments in the documents that are read."),
};

export const COSMOS_TARGET = {
  inexactNumbers: z
    .enum(["string", "round"])
    .optional()
    .describe(
      "Cosmos DB: what becomes of a document's number that a double cannot hold. Default: a string of its digits.",
    ),
  deleteListed: z
    .boolean()
    .optional()
    .describe("Cosmos DB: write nothing, and delete the document with the id and partition key of each one read."),
};
