import { onTestFinished } from "vitest";
import { startSqlServer } from "../standins/sqlserver/index.ts";
import { conforms } from "./suite.js";

conforms("SQL Server, as a target,", {
  writeOnly: true,
  many: 1000,
  shared: true,
  async store() {
    const server = await startSqlServer({});
    onTestFinished(() => server.close());
    return { target: { connection: server.connectionString } };
  },
});
