import pLimit from "p-limit";
import type { SteadyState } from "../../../model/going-live.js";
import { shellOfThisMachine } from "../../../runtime/shell-word.js";
import { type Account, METADATA_REQUESTS_AT_ONCE } from "../account.js";
import { alertCommands, backupCommands } from "../az-commands.js";
import { indexingAdjustment, indexProgress } from "./steady-indexing.js";
import { throughputAdjustments } from "./steady-throughput.js";

export function steadyStateOf(account: Account): SteadyState {
  const { endpoint } = account.gateway;
  return {
    async review(destinations) {
      account.forget();
      const survey = await account.survey();
      const indexing = destinations.flatMap((destination) => {
        const stored = survey.containers.get(destination.name);
        return (stored && indexingAdjustment(account, destination, stored)) ?? [];
      });
      return [...indexing, ...(await throughputAdjustments(account, survey, destinations))];
    },
    indexProgress: (destinations) =>
      pLimit(METADATA_REQUESTS_AT_ONCE).map(destinations, ({ name }) => indexProgress(account, name)),
    scripts: () => [
      { id: "alerts", title: "Set alerts", language: shellOfThisMachine(), lines: alertCommands(endpoint) },
      {
        id: "backup-policy",
        title: "Show the backup policy",
        language: shellOfThisMachine(),
        lines: backupCommands(endpoint),
      },
    ],
  };
}
