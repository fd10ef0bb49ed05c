// Publishes the plan's JSON Schema. A test fails when the file is out of date.
import { writeFileSync } from "node:fs";
import { planJsonSchema } from "../src/model/parse-plan.js";

writeFileSync(new URL("../plan.schema.json", import.meta.url), `${JSON.stringify(planJsonSchema(), null, 2)}\n`);
