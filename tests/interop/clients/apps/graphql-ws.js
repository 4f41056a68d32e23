import { createClient } from "graphql-ws";

const query = `subscription ($names: [String!]) {
  releasePublished(names: $names) { packageName version }
}`;

// Use it as: for await (const { data, errors } of followReleases(...))
// The loop throws the errors that end a subscription, but goes on after a restart.
export async function* followReleases({ url, token, names, ...options }) {
  const client = createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: token ? { authorization: `Bearer ${token}` } : {},
    shouldRetry: () => true,
    ...options, // Before Node 22, give the `ws` package as webSocketImpl.
  });
  while (true) {
    try {
      return yield* client.iterate({ query, variables: { names } });
    } catch (errors) {
      if (errors[0]?.extensions?.code !== "SHUTTING_DOWN") throw errors;
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}
