import * as z from "zod";
import { storeValues } from "./store-values.js";

const name = z.string().min(1);

/** Settings of Table storage in a plan's source and target. */
export const TABLES_SOURCE = {
  azureTables: z
    .strictObject({
      partitionKeyField: name.optional().describe("Property that takes PartitionKey."),
      rowKeyField: name.optional().describe("Property that takes RowKey."),
      internalFields: z
        .enum(["all", "rowKey", "none"])
        .optional()
        .describe("Which of PartitionKey, RowKey and Timestamp documents get. Default all."),
      etagField: name.optional().describe("Property that takes the entity's ETag. Default: it is left out."),
      select: z.array(name).min(1).optional().describe("Only these properties, beside the internal ones."),
      ...storeValues.shape,
    })
    .optional()
    .describe("Settings of Azure Table storage as the source."),
};

export const TABLES_TARGET = {
  azureTables: z
    .strictObject({
      partitionKeyField: name.optional().describe("Property that becomes PartitionKey, in any letter case."),
      rowKeyField: name.optional().describe("Property that becomes RowKey, in any letter case."),
      merge: z.boolean().optional().describe("An upsert keeps the properties that a document does not have."),
    })
    .optional()
    .describe("Settings of Azure Table storage as the target."),
};
