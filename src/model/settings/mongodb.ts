import * as z from "zod";
import { storeValues } from "./store-values.js";

/** Settings of MongoDB in a plan's source and target. */
export const MONGODB_SOURCE = {
  mongodb: z
    .strictObject({
      projection: z.string().min(1).optional().describe("A projection document as text, such as {name: 1}."),
      ...storeValues.shape,
      decimalText: z.boolean().optional().describe("Decimal128 stays text, even with bareNumbers."),
    })
    .optional()
    .describe("Settings of MongoDB as the source."),
};

export const MONGODB_TARGET = {
  mongodb: z
    .strictObject({
      idField: z.string().min(1).optional().describe("Property whose value is copied to _id, in any letter case."),
      keepId: z.boolean().optional().describe("Keep the id property beside the _id that is made from it."),
    })
    .optional()
    .describe("Settings of MongoDB as the target."),
};
