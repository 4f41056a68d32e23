import { Client, cacheExchange, fetchExchange } from "@urql/core";
import { persistedExchange } from "@urql/exchange-persisted";

export const urqlClient = (url) =>
  new Client({ url, exchanges: [cacheExchange, persistedExchange(), fetchExchange] });
