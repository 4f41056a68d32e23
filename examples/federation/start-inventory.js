// node start-inventory.js [--services FILE] [--port PORT]: the inventory alone, for another router.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { inventorySchema } from "./inventory.js";
import { serveSubgraph } from "./servers.js";

const { values: options } = parseArgs({
  options: { services: { type: "string" }, port: { type: "string", default: "4001" } },
});
const pins = JSON.parse(
  readFileSync(options.services ?? new URL("services.json", import.meta.url)),
);
const url = await serveSubgraph(inventorySchema(pins), Number(options.port));
console.log(`The inventory is at ${url}`);
