import type { Readable } from "node:stream";
import * as z from "zod";
import { RowferryError } from "../model/errors.js";
import type { Workspace } from "./workspace.js";

/** One call of the API. The browser takes its types from these. */
export type Call<Input, Output> = (input: Input, workspace: Workspace, signal: AbortSignal) => Promise<Output>;

/** `signal` aborts when the browser no longer waits for the answer. */
export function call<Schema extends z.ZodType, Output>(
  schema: Schema,
  answer: (input: z.output<Schema>, workspace: Workspace, signal: AbortSignal) => Output | Promise<Output>,
): Call<z.input<Schema>, Output> {
  return async (input, workspace, signal) => {
    const parsed = schema.safeParse(input);
    if (!parsed.success) throw new RowferryError("usage", `The request is malformed. ${z.prettifyError(parsed.error)}`);
    return answer(parsed.data, workspace, signal);
  };
}

export const NOTHING = z.object({});

/** An answer that the browser saves as a file. */
export class Download {
  readonly content: string | Readable;

  constructor(content: string | Readable) {
    this.content = content;
  }
}
