import type { Sharing } from "../../model/sharing.js";
import type { Session } from "../session.js";

/** Two reads keep a thread busy. As many connections to the target let one chunk commit while the next is written. */
const LEAST_LANES = 2;

/** What one thread or process may use: connections, where they are capped, and a part of each rate. */
export interface Allowance {
  readonly source?: number;
  readonly target?: number;
  readonly fraction: number;
}

type Ends = Pick<Session, "source" | "target">;

export const sharingOf = ({ target }: Ends): Sharing | undefined => (target.rows ?? target).sharing;

export function wholeAllowance(session: Ends): Allowance {
  return { source: session.source.sharing?.connections, target: sharingOf(session)?.connections, fraction: 1 };
}

/** Names the end that other machines cannot work on, if there is one, and says why. */
export async function obstacleToWorkers(session: Ends): Promise<string | undefined> {
  const { source, target } = session;
  for (const [{ identity }, sharing] of [
    [source, source.sharing],
    [target, sharingOf(session)],
  ] as const) {
    const reason = sharing === undefined ? "its connector exists only in this program" : await sharing.oneMachine?.();
    if (reason !== undefined) return `${identity}: ${reason}`;
  }
  return undefined;
}

/** The most threads that can work within an allowance. */
export function roomForThreads(session: Ends, { source = Infinity, target = Infinity }: Allowance): number {
  if ([session.source.sharing, sharingOf(session)].some((each) => each === undefined || each.oneThread)) return 1;
  return Math.max(1, Math.min(source, Math.floor(target / LEAST_LANES)));
}

export function partOf({ source, target, fraction }: Allowance, index: number, count: number): Allowance {
  const part = (total: number | undefined): number | undefined => total && Math.ceil((total - index) / count);
  return { source: part(source), target: part(target), fraction: fraction / count };
}

/** How many reads one of `count` threads runs at once. */
export function lanesOf({ source }: Ends, allowance: Allowance, count: number): number {
  const fair = Math.min(source.concurrency, Math.max(LEAST_LANES, Math.ceil(source.concurrency / count)));
  return allowance.source ?? fair;
}

export async function keepTo(session: Session, { source, target, fraction }: Allowance): Promise<void> {
  session.pace.keepTo(fraction);
  await Promise.all([
    session.source.sharing?.keepTo?.({ connections: source ?? Infinity, fraction }),
    sharingOf(session)?.keepTo?.({ connections: target ?? Infinity, fraction }),
  ]);
}
