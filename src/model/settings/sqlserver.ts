import * as z from "zod";

const value = z.union([z.string(), z.number(), z.boolean()]);

/** Settings of SQL Server in a plan's source and target. */
export const SQLSERVER_SOURCE = {
  parameters: z
    .record(z.string().regex(/^@?[\p{L}_][\p{L}\p{N}_]*$/u, "expected a name such as @since"), value.nullable())
    .optional()
    .describe("SQL Server: the value of each @name in queries and filters. It is sent as a value, never as SQL."),
};
export const SQLSERVER_TARGET = {
  defaults: z
    .record(z.string().min(1), value)
    .optional()
    .describe("SQL Server: by column of the target, the value to write where the source has NULL or no such field."),
};
