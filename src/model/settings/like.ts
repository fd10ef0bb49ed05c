import * as z from "zod";

export const CONVERSIONS = ["text", "integer", "number", "boolean", "date"] as const;

const transformation = z.strictObject({
  name: z.string().min(1).optional().describe("The property's new name."),
  type: z.enum(CONVERSIONS).optional().describe("What its value is converted to."),
});

export const like = z
  .strictObject({
    tool: z.enum(["dmt", "dt"]).describe("Whose rules give the names and the id."),
    dates: z
      .enum(["full", "trimmed", "epoch", "both", "invariant"])
      .optional()
      .describe(
        "Seven fraction digits, no trailing zeros, seconds since 1970, {Value, Epoch}, or 06/01/2014 09:30:00.",
      ),
    parseDates: z
      .boolean()
      .optional()
      .describe("dt: text in a document that spells a date and time gets that form too."),
    binary: z.enum(["base64", "array", "hex"]).optional().describe("array: a number for each byte."),
    bareNumbers: z
      .boolean()
      .optional()
      .describe("Write bigint and decimal as numbers, even where a double would round."),
    preserveMixedCaseIds: z.boolean().optional().describe("dmt: a property Id or ID does not become the id."),
    transformations: z.record(z.string(), transformation).optional().describe("By exact name of a top-level property."),
    generateIds: z.boolean().optional().describe("false rejects a document that has no id."),
    idSeed: z.string().optional().describe("Sets this source's generated ids apart from those of another."),
  })
  .describe("Give documents the names and forms of dmt or dt.exe. Written by run --out and dt --out.");

export type Like = z.infer<typeof like>;
export type Transformation = z.infer<typeof transformation>;
export type Conversion = (typeof CONVERSIONS)[number];
/** How SQL values are spelt. Without `dates`, they keep rowferry's own forms. */
export type Forms = Pick<Like, "dates" | "binary" | "bareNumbers">;
