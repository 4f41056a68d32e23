// node node-server.js apollo|mercurius PORT DATA
// Both get prebuilt objects and synchronous resolvers, and do no logging or federation work.
import { readFileSync } from "node:fs";

const [kind, port, dataPath] = process.argv.slice(2);
const typeDefs = readFileSync(new URL("schema.graphql", import.meta.url), "utf8");
const packages = new Map(JSON.parse(readFileSync(dataPath, "utf8")).map((p) => [p.name, p]));

const resolvers = {
  Query: {
    package: (_, { name }) => packages.get(name),
    _entities: (_, { representations }) => representations.map(({ name }) => packages.get(name)),
  },
  Package: { releases: (p, { first }) => ({ nodes: p.releases.slice(0, first ?? 100) }) },
};
const address = { host: "127.0.0.1", port: Number(port) };

if (kind === "apollo") {
  const { ApolloServer } = await import("@apollo/server");
  const { ApolloServerPluginCacheControlDisabled } = await import("@apollo/server/plugin/disabled");
  const { startStandaloneServer } = await import("@apollo/server/standalone");
  const server = new ApolloServer({
    typeDefs,
    resolvers: { ...resolvers, _Entity: { __resolveType: () => "Package" } },
    // It wraps every field, and nothing here needs it.
    plugins: [ApolloServerPluginCacheControlDisabled()],
  });
  await startStandaloneServer(server, { listen: address });
} else {
  const { default: Fastify } = await import("fastify");
  const { default: mercurius } = await import("mercurius");
  const app = Fastify();
  app.register(mercurius, {
    schema: typeDefs,
    resolvers: { ...resolvers, _Entity: { resolveType: () => "Package" } },
    jit: 1,
  });
  await app.listen(address);
}
