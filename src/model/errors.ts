/**
 * - `usage`: the command or plan is wrong.
 * - `refused`: starting would be unsafe or give a wrong copy. Nothing was written.
 * - `cancelled`: the caller stopped the run.
 * - The rest name the part that failed.
 */
export type ErrorCode = "usage" | "refused" | "cancelled" | "source" | "target" | "disk";

export interface ErrorDetails {
  /** The next step for the user. */
  readonly hint?: string;
  /** Trying again, on a new connection, may work. */
  readonly transient?: boolean;
  /** With `transient`: the server has never answered, so the address may be wrong, and it is tried only for seconds. */
  readonly unproven?: boolean;
  readonly cause?: unknown;
}

/** A failure whose message is fit to show: it names the cause and holds no secret. */
export class RowferryError extends Error {
  override readonly name: string = "RowferryError";
  readonly code: ErrorCode;
  readonly hint: string | undefined;
  readonly transient: boolean;
  readonly unproven: boolean;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.hint = details.hint;
    this.transient = details.transient ?? false;
    this.unproven = details.unproven ?? false;
  }
}

/** One value cannot be converted exactly. Its row is rejected and the run goes on. */
export class ValueError extends Error {
  override readonly name: string = "ValueError";
}

export function isTransient(error: unknown): error is RowferryError {
  return error instanceof RowferryError && error.transient;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
