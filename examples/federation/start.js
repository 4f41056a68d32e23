// node start.js [--router apollo|hive] [--wheelgraph URL] [--services FILE] [--port PORT]
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { compose, subgraphAt } from "./compose.js";
import { inventorySchema } from "./inventory.js";
import { serveApolloGateway, serveHiveGateway, serveSubgraph } from "./servers.js";

const routers = {
  apollo: { composer: "apollo", serve: serveApolloGateway },
  hive: { composer: "guild", serve: serveHiveGateway },
};

function fail(message) {
  console.error(message);
  process.exit(1);
}

const { values: options } = parseArgs({
  options: {
    router: { type: "string", default: "apollo" },
    wheelgraph: { type: "string", default: "http://127.0.0.1:8000/graphql" },
    services: { type: "string" },
    port: { type: "string", default: "4000" },
  },
});
const router = routers[options.router] ?? fail("--router must be apollo or hive.");
const wheelgraph = await subgraphAt("wheelgraph", options.wheelgraph).catch((error) =>
  fail(`Cannot read ${options.wheelgraph} (${error.message}). Is \`make demo\` running?`),
);
const pins = JSON.parse(
  readFileSync(options.services ?? new URL("services.json", import.meta.url)),
);
const inventory = await subgraphAt("inventory", await serveSubgraph(inventorySchema(pins), 0));
const supergraph = compose(router.composer, [wheelgraph, inventory]);
console.log(`The supergraph is at ${await router.serve(supergraph, Number(options.port))}`);
