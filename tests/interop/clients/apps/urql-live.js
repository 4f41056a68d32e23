import { Client, fetchExchange } from "@urql/core";

const query = "subscription { releasePublished { packageName version } }";

export function followReleases(url, onRelease, onError) {
  const client = new Client({ url, exchanges: [fetchExchange], fetchSubscriptions: true });
  let last;
  return client.subscription(query, {}).subscribe(({ data, error }) => {
    // urql carries the last data and the last error over into later results.
    if (data && data !== last) onRelease(data.releasePublished);
    else if (error) onError(error);
    last = data;
  });
}
