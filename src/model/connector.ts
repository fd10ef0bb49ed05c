import type { Emit } from "./events.js";
import type { Sharing } from "./sharing.js";

/** The part of an Azure credential that we use. */
export interface TokenCredential {
  getToken(scopes: string | string[]): Promise<{ token: string; expiresOnTimestamp: number } | null>;
}

export interface ConnectorContext {
  readonly emit: Emit;
  readonly signal: AbortSignal;
  /** For temporary files. It may not exist yet, and is removed when the command ends. */
  readonly scratchFolder: string;
  /** For what must outlive the command. Unset where nothing may be kept. */
  readonly stateFolder?: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Stands for every Entra ID sign-in when given. */
  readonly credential?: TokenCredential;
  /** What a session has found out, and hands to its copies on other threads and machines. See `learnOnce`. */
  readonly learnt?: Map<string, unknown>;
  /** Set in such a copy. */
  readonly isCopy?: boolean;
}

export interface Connector {
  /** Tells this database from all others, however its address is spelt. Holds no secret, and is shown to users. */
  readonly identity: string;
  /** Without it, all work stays on one thread, and a queue is refused. */
  readonly sharing?: Sharing;
  /** Releases every connection and file, also while work is under way. */
  close(): Promise<void>;
}

export type Json = string | number | boolean | null | readonly Json[] | { readonly [name: string]: Json };

/** A part of a table that can be read alone and again. It is saved as JSON; only its connector understands `bounds`. */
export interface Slice {
  readonly bounds: Json;
  readonly estimatedRows?: number;
}
