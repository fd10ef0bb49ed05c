import { groupBy, inPortions } from "../../../model/lists.js";
import { TABLES_A_TRANSACTION } from "../database.js";
import { serverError } from "../failures.js";
import type { Layout } from "./layout.js";

// For a small table a statement takes less time than its round trip, so those of several tables share a transaction.

const SMALL_ROWS = 10_000;
/** The data or the definition is at fault, not the server. */
export const REFUSED = /^(0A|22|23|42|54|55000)/;
const LOCK_NOT_AVAILABLE = "55P03";

/** Starts a pack. It gives way before the server would end someone else's transaction as a deadlock. */
export const GIVE_WAY = "SET LOCAL lock_timeout = 200;";

export const isSmall = ({ request }: Layout): boolean => (request.table.estimatedRows ?? Infinity) <= SMALL_ROWS;

/** At least `least` packs if there are that many tables. A table's items stay together. */
export function packsOf<Item>(items: readonly Item[], tableOf: (item: Item) => unknown, least = 1): Item[][] {
  const tables = [...groupBy(items, tableOf).values()];
  const size = Math.min(TABLES_A_TRANSACTION, Math.ceil(tables.length / least));
  return inPortions(tables, Math.max(1, size)).map((pack) => pack.flat());
}

/** `together` does all or nothing. A pack that is refused or meets a lock is halved, until the cause stands alone. */
export async function runPack<Item>(
  pack: readonly Item[],
  together: (items: readonly Item[]) => Promise<unknown>,
  alone: (item: Item) => Promise<unknown>,
): Promise<void> {
  if (pack.length === 1) return void (await alone(pack[0]));
  try {
    await together(pack);
  } catch (error) {
    const code = serverError(error)?.code ?? "";
    if (code !== LOCK_NOT_AVAILABLE && !REFUSED.test(code)) throw error;
    for (const half of inPortions(pack, Math.ceil(pack.length / 2))) await runPack(half, together, alone);
  }
}
