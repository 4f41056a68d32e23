import { Client, cacheExchange, fetchExchange } from "@urql/core";
import { persistedExchange } from "@urql/exchange-persisted";

const trusted = persistedExchange({
  enforcePersistedQueries: true,
  enableForSubscriptions: true,
  generateHash: async (_text, document) => document.__meta__.hash,
});

export const trustedClient = (url) =>
  new Client({ url, exchanges: [cacheExchange, trusted, fetchExchange] });
