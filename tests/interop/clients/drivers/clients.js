import { pathToFileURL } from "node:url";
import { gql } from "@apollo/client";
import { Client, fetchExchange } from "@urql/core";
import { serverAudits } from "graphql-http";
import Relay from "relay-runtime";
import { batchingClient, persistedClient } from "../apps/apollo.js";
import { urqlClient } from "../apps/urql.js";

const requests = [];
const realFetch = fetch;
globalThis.fetch = async (url, options = {}) => {
  const response = await realFetch(url, options);
  requests.push({
    method: options.method ?? "GET",
    hasText: new URL(url).searchParams.has("query") || /"query"/.test(options.body ?? ""),
    cacheControl: response.headers.get("cache-control"),
  });
  return response;
};

export async function audits({ url }) {
  const results = [];
  for (const audit of serverAudits({ url, fetchFn: realFetch })) {
    const { id, name, status, reason } = await audit.fn();
    results.push({ id, name, status, reason });
  }
  return results;
}

/** Asks each time with a new client, so that its own cache answers nothing. */
async function askEach(names, ask) {
  const answers = [];
  for (const name of names) answers.push(await ask({ name }));
  return { answers, requests };
}

const plain = ({ data, error }) => ({
  data,
  codes: (error?.errors ?? error?.graphQLErrors)?.map(({ extensions }) => extensions.code),
  failure: error?.message,
});

export const apolloPersisted = ({ url, query, names }) =>
  askEach(names, (variables) =>
    persistedClient(url)
      .query({ query: gql(query), variables })
      .then(plain),
  );

export async function apolloBatch({ url, query, names }) {
  const client = batchingClient(url);
  const ask = (name) => client.query({ query: gql(query), variables: { name } }).then(plain);
  return { answers: await Promise.all(names.map(ask)), requests };
}

/** Sends the queries through one client, and then asks its cache alone for each. */
export async function apolloRemembers({ url, queries }) {
  const client = batchingClient(url);
  const answers = [];
  for (const query of queries.map((text) => gql(text))) {
    answers.push((await client.query({ query, fetchPolicy: "network-only" })).data);
  }
  return { answers, cached: queries.map((text) => client.readQuery({ query: gql(text) })) };
}

/** As `apolloRemembers`, for answers that are given. Each case has a client of its own. */
export const apolloStores = ({ cases }) =>
  cases.map((answers) => {
    const client = batchingClient("/unused");
    for (const { query, data } of answers) client.writeQuery({ query: gql(query), data });
    return answers.map(({ query }) => client.readQuery({ query: gql(query) }));
  });

export const urqlPersisted = ({ url, query, names }) =>
  askEach(names, (variables) => urqlClient(url).query(query, variables).toPromise().then(plain));

export const urqlPlain = ({ url, query, names }) =>
  askEach(names, (variables) =>
    new Client({ url, exchanges: [fetchExchange] }).query(query, variables).toPromise().then(plain),
  );

/** Pages through the releases with the compiled artifacts, as `usePaginationFragment` does. */
export async function relayPages({ url, artifacts, name }) {
  const load = async (file) =>
    (await import(pathToFileURL(`${artifacts}/${file}.graphql.js`))).default;
  const [query, pageQuery, fragment] = await Promise.all(
    ["ReleasesQuery", "ReleasesPageQuery", "Releases_package"].map(load),
  );
  const network = Relay.Network.create(async ({ text }, variables) => {
    const headers = { "content-type": "application/json" };
    const body = JSON.stringify({ query: text, variables });
    return (await fetch(url, { method: "POST", headers, body })).json();
  });
  const environment = new Relay.Environment({ network });
  const root = await Relay.fetchQuery(environment, query, { name }).toPromise();
  const read = () => environment.lookup(Relay.getSelector(fragment, root.package)).data;
  for (let seen = read(); seen.releases.pageInfo.hasNextPage; seen = read()) {
    const variables = { id: seen.id, cursor: seen.releases.pageInfo.endCursor };
    await Relay.fetchQuery(environment, pageQuery, variables).toPromise();
  }
  return { versions: read().releases.edges.map(({ node }) => node.version), requests };
}
