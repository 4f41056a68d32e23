// Each function subscribes, and returns the first `count` releases or lists of error codes.
import WebSocket from "ws";
import * as overSocket from "../apps/graphql-ws.js";
import * as overEvents from "../apps/urql-live.js";

const codes = (errors) => errors.map(({ extensions }) => extensions.code);

export async function graphqlWs({ count, ...given }) {
  const results = [];
  const options = { webSocketImpl: WebSocket, retryAttempts: 0, ...given };
  try {
    for await (const { data, errors } of overSocket.followReleases(options)) {
      if (results.push(errors ? codes(errors) : data.releasePublished) === count) break;
    }
  } catch (failure) {
    results.push(Array.isArray(failure) ? codes(failure) : failure.code);
  }
  return results;
}

export const urql = ({ url, count }) =>
  new Promise((resolve, reject) => {
    const results = [];
    const add = (result) => results.push(result) === count && resolve(results);
    overEvents.followReleases(url, add, (error) =>
      error.networkError ? reject(error) : add(codes(error.graphQLErrors)),
    );
  });
