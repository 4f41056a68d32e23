// Each function listens on loopback and returns its GraphQL address. Port 0 takes a free one.
import { once } from "node:events";
import { createServer } from "node:http";
import { ApolloGateway } from "@apollo/gateway";
import { ApolloServer } from "@apollo/server";
import { ApolloServerPluginInlineTraceDisabled } from "@apollo/server/plugin/disabled";
import { startStandaloneServer } from "@apollo/server/standalone";
import { createGatewayRuntime } from "@graphql-hive/gateway-runtime";

const host = "127.0.0.1";

async function serveApollo(options, port) {
  const server = new ApolloServer({ ...options, includeStacktraceInErrorResponses: false });
  const { url } = await startStandaloneServer(server, { listen: { host, port } });
  return `${url}graphql`;
}

export const serveSubgraph = (schema, port) =>
  serveApollo({ schema, plugins: [ApolloServerPluginInlineTraceDisabled()] }, port);

export function serveApolloGateway(supergraphSdl, port) {
  // Otherwise it asks cloud metadata services about this machine and reports to Apollo.
  process.env.APOLLO_TELEMETRY_DISABLED = "true";
  return serveApollo({ gateway: new ApolloGateway({ supergraphSdl }) }, port);
}

export async function serveHiveGateway(supergraph, port) {
  const runtime = createGatewayRuntime({ supergraph, deferStream: true, logging: "error" });
  const server = createServer(runtime);
  await once(server.listen(port, host), "listening");
  return `http://${host}:${server.address().port}/graphql`;
}
