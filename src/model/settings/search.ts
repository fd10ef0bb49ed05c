import * as z from "zod";
import { storeValues } from "./store-values.js";

/** Settings of AI Search in a plan's source and target. */
export const SEARCH_SOURCE = {
  search: z
    .strictObject(storeValues.pick({ asStored: true, bareNumbers: true }).shape)
    .optional()
    .describe("Settings of Azure AI Search as the source."),
};

export const SEARCH_TARGET = {
  search: z
    .strictObject({
      action: z
        .enum(["upload", "merge", "mergeOrUpload", "delete"])
        .optional()
        .describe("What an upsert asks of the index for each document. Default upload, which replaces it."),
      roundDates: z
        .boolean()
        .optional()
        .describe("Let a date field take a value although it keeps only UTC and milliseconds."),
    })
    .optional()
    .describe("Settings of Azure AI Search as the target."),
};
