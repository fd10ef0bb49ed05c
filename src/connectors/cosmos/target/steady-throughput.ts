import type { OfferDefinition } from "@azure/cosmos";
import { RowferryError } from "../../../model/errors.js";
import { formatDollars } from "../../../model/format.js";
import type { Adjustment } from "../../../model/going-live.js";
import type { SteadyThroughput } from "../../../model/plan.js";
import {
  COSMOS_PRICES,
  dollarsPerHour,
  HOURS_PER_MONTH,
  parseThroughput,
  type Provisioned,
} from "../../../model/prices.js";
import type { Destination } from "../../../model/target.js";
import { withRetries } from "../../../runtime/retry.js";
import type { Account, Survey } from "../account.js";
import { throughputCommands } from "../az-commands.js";
import { jsonOf, type Reply } from "../gateway/http.js";
import { isShared, LEAST_OFFER, offerText } from "./layout.js";

/** One throughput: a container's own, or without `container` the database's. */
interface Pool {
  readonly container?: string;
  readonly wish: SteadyThroughput;
  /** As it is, or where that cannot be read as the plan had it made. */
  readonly now: Provisioned;
  readonly offerId?: string;
}

const LOCKED = 423;

const ruOf = (wish: SteadyThroughput): number => Number(/\d+/.exec(String(wish))?.[0] ?? 0);

function poolsOf({ containers, offers, database, sharedOffer }: Survey, destinations: readonly Destination[]): Pool[] {
  const pools = new Map<string | undefined, Pool>();
  for (const { name, steady, throughput } of offers.mode === "serverless" ? [] : destinations) {
    const [stored, wish, asked] = [containers.get(name), steady?.throughput, parseThroughput(throughput)];
    if (stored === undefined || wish === undefined || asked === "serverless") continue;
    const wantsShared = String(wish).startsWith("shared:");
    const shares =
      offers.mode === "unknown" ? (asked ? isShared(asked) : wantsShared) : !offers.byResource.has(stored._rid);
    const now =
      offers.mode === "unknown" ? (asked ?? LEAST_OFFER) : shares ? sharedOffer : offers.byResource.get(stored._rid);
    if (now === undefined || (wantsShared && !shares)) continue;
    const container = shares ? undefined : name;
    // Of several wishes for the database, the greatest.
    if (ruOf(pools.get(container)?.wish ?? "least") > ruOf(wish)) continue;
    pools.set(container, { container, wish, now, offerId: offers.ids.get((shares ? database : stored)?._rid ?? "") });
  }
  return [...pools.values()];
}

/** The nearest that the service takes. `floor` is in manual RU/s; an autoscale maximum's is ten times that. */
function within({ wish, now }: Pool, floor: number): Provisioned {
  const autoscale = wish === "least" ? now.autoscale : String(wish).includes("autoscale");
  const [least, step] = autoscale ? [Math.max(1000, 10 * floor), 1000] : [Math.max(400, floor), 100];
  return { ru: Math.ceil(Math.max(ruOf(wish), least) / step) * step, autoscale };
}

async function readOffer({ gateway }: Account, id: string): Promise<{ offer: OfferDefinition; least: number }> {
  const reply = await gateway.request({ method: "GET", path: `/offers/${id}` });
  if (reply.status !== 200) throw gateway.refusal(reply);
  return { offer: jsonOf(reply) as OfferDefinition, least: Number(reply.headers["x-ms-cosmos-min-throughput"]) || 0 };
}

/** The service states the floor of the mode that an offer is in. That of the other follows from what makes a floor. */
async function floorOf(account: Account, pool: Pool): Promise<number> {
  if (pool.offerId === undefined) return pool.now.ru / 100;
  const { offer, least } = await readOffer(account, pool.offerId);
  const { maxThroughputEverProvisioned = pool.now.ru, maxConsumedStorageEverInKB = 0 } =
    offer.content?.offerMinimumThroughputParameters ?? {};
  const reckoned = Math.max(maxThroughputEverProvisioned / 100, maxConsumedStorageEverInKB / 1024 ** 2);
  if (least === 0 || within(pool, 0).autoscale !== pool.now.autoscale) return reckoned;
  return pool.now.autoscale ? least / 10 : least;
}

async function replaceOffer(account: Account, id: string, wanted: Provisioned): Promise<boolean> {
  const { gateway } = account;
  const put = async (offer: OfferDefinition, content: object, more = {}): Promise<Reply> => {
    const headers = { "content-type": "application/json", ...more };
    const body = JSON.stringify({ ...offer, content });
    const reply = await withRetries(gateway, "", async () => {
      const answer = await gateway.request({ method: "PUT", path: `/offers/${id}`, headers, body });
      if (answer.status !== LOCKED) return answer;
      throw new RowferryError("target", "Cosmos DB is still making an earlier change of this throughput.", {
        hint: "One that splits partitions takes hours. Run the same command again once it has ended.",
        transient: true,
      });
    });
    if (reply.status >= 300 && reply.status !== 403) throw gateway.refusal(reply);
    return reply;
  };
  let { offer, least } = await readOffer(account, id);
  if (wanted.autoscale !== (offer.content?.offerAutopilotSettings !== undefined)) {
    // The service picks the RU/s of the new mode itself, and ignores those in the body.
    const header = `x-ms-cosmos-migrate-offer-to-${wanted.autoscale ? "autopilot" : "manual-throughput"}`;
    const ignored = wanted.autoscale ? { offerThroughput: -1 } : { offerAutopilotSettings: { maxThroughput: -1 } };
    if ((await put(offer, ignored, { [header]: "true" })).status === 403) return false;
    ({ offer, least } = await readOffer(account, id));
  }
  const ru = Math.max(wanted.ru, least);
  const content = wanted.autoscale ? { offerAutopilotSettings: { maxThroughput: ru } } : { offerThroughput: ru };
  return (await put(offer, content)).status !== 403;
}

async function adjustmentOf(account: Account, pool: Pool): Promise<Adjustment[]> {
  const { container, wish, now, offerId } = pool;
  const { gateway, database } = account;
  const wanted = within(pool, await floorOf(account, pool));
  // One that cannot be read may have been raised by hand.
  if (offerId !== undefined && wanted.ru === now.ru && wanted.autoscale === now.autoscale) return [];
  const owner = container ?? `the database ${database.id}`;
  const [before, after] = [now, wanted].map((offer) => dollarsPerHour(offer, gateway.regions));
  const price = ({ autoscale }: Provisioned, dollars: number): string =>
    `${autoscale ? "up to " : ""}${formatDollars(dollars)} an hour`;
  const floor = wish !== "least" && wanted.ru > ruOf(wish) ? ", the least that Cosmos DB now allows it" : "";
  const from = offerId === undefined ? "" : `from ${offerText(now)} (${price(now, before)}) `;
  const has = offerId === undefined ? "may still have (this identity cannot read it)" : "still has";
  return [
    {
      kind: "throughput",
      proposal: `Take ${owner} ${from}to ${offerText(wanted)}${floor} (${price(wanted, after)}).`,
      raised:
        before > after
          ? `${container ?? `The database ${database.id}`} ${has} ${offerText(now)}, at ${price(now, before)}. That is ${formatDollars((before - after) * HOURS_PER_MONTH)} a month more than the planned ${offerText(wanted)} (${COSMOS_PRICES.basis}).`
          : undefined,
      unseen: offerId === undefined,
      commands: throughputCommands(gateway.endpoint, database.id, container, now, wanted),
      apply: async () => offerId !== undefined && replaceOffer(account, offerId, wanted),
    },
  ];
}

export async function throughputAdjustments(
  account: Account,
  survey: Survey,
  destinations: readonly Destination[],
): Promise<Adjustment[]> {
  const adjustments = [];
  for (const pool of poolsOf(survey, destinations)) adjustments.push(...(await adjustmentOf(account, pool)));
  return adjustments;
}
