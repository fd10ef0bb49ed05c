import type { Data } from "./data.ts";
import type { Held } from "./judge.ts";
import type { Program, Servers } from "./servers.ts";

/** What a schedule gives to its source and its target. */
export interface Site {
  readonly servers: Servers;
  /** On the disk that may become full. */
  readonly folder: string;
  readonly inputFolder: string;
  /** Sign in with a token that can expire. */
  readonly withToken: boolean;
  /** The subject's time. */
  now(): number;
  /** Starts this end's proxy to a port, and gives the proxy's. */
  through(port: number): Promise<number>;
  onEnd(close: () => unknown): void;
}

export interface End {
  /** The plan's `source` or `target`. */
  readonly settings: { readonly connection: string };
  /** Starts a storm, and gives a way to count the requests that it has hit. Without it, the proxy answers 503. */
  throttle?(): () => number;
  split?(): number;
  token?(): unknown;
  expireTokens?(): void;
  /** Where the server is real. A stand-in only loses its connections for a while. */
  restart?(): void;
}

export interface SourceEnd extends End {
  /** Settings for each of the plan's tables. */
  readonly table?: Record<string, unknown>;
  hold(data: Data): Promise<void>;
}

export interface TargetEnd extends End {
  held(): Promise<Held>;
  /** For a target of tables: makes them, with a check that the server holds against each row. */
  refuseLongNotes?(): Promise<unknown>;
}

export interface Kind<E extends End> {
  readonly weight: number;
  readonly needs?: Program;
  /** `network` brings the faults of a connection, and a restart. */
  readonly suffers: readonly ("network" | "throttle" | "split" | "token")[];
  /** A source that sync can follow; a target that it can write to. */
  readonly syncs?: boolean;
  /** A source that has a schema; a target that needs one. */
  readonly schema?: boolean;
  /** Threads and workers can share the work on it. */
  readonly shares?: boolean;
  /** A target that takes rows, not documents. */
  readonly tables?: boolean;
  open(site: Site): Promise<E>;
}
