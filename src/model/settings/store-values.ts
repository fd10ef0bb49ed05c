import * as z from "zod";

/** How MongoDB, Table storage and AI Search spell what they give. */
export const storeValues = z.object({
  asStored: z
    .boolean()
    .optional()
    .describe("Make no id from the key, and leave a document's own id as it is. It is then read in one piece."),
  bareNumbers: z.boolean().optional().describe("Write 64-bit integers and decimals as numbers, with all their digits."),
  dates: z
    .enum(["full", "trimmed", "epoch", "both"])
    .optional()
    .describe("Seven fraction digits (default), no trailing zeros, seconds since 1970, or {Value, Epoch}."),
  utcOffset: z.boolean().optional().describe("End dates in +00:00 instead of Z."),
  binary: z.enum(["base64", "array"]).optional().describe("array: a number for each byte."),
});

export type StoreValues = z.infer<typeof storeValues> & { decimalText?: boolean };
