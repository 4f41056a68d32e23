import { createClient } from "graphql-ws";

const query = `subscription ($names: [String!]) {
  releasePublished(names: $names) { packageName version }
}`;

// Use it as: for await (const { data, errors } of followReleases(...))
export function followReleases({ url, token, names, ...options }) {
  const client = createClient({
    url: url.replace(/^http/, "ws"),
    connectionParams: token ? { authorization: `Bearer ${token}` } : {},
    ...options, // Before Node 22, give the `ws` package as webSocketImpl.
  });
  return client.iterate({ query, variables: { names } });
}
