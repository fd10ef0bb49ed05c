import { describeWithPostgres } from "../postgres/cluster.js";
import { conforms } from "./suite.js";

describeWithPostgres("PostgreSQL", (cluster) => {
  conforms("As a target, it", { writeOnly: true, store: () => ({ target: { connection: cluster().database().url } }) });
  conforms("As a source and a target, it", {
    flat: true,
    many: 1000,
    shared: true,
    store: () => ((end) => ({ source: end, target: end }))({ connection: cluster().database().url }),
    // A numeric is read as a string, and rows get the metadata of any table.
    readBack: ({ id, text, count, share, ok, at }) => ({ id, text, count, share: Number(share), ok, at }),
  });
});
