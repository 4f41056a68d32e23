// Each function calls `signal` once it shows a summary, and gives the result that it ends with.
import { ApolloLink, gql } from "@apollo/client";
import { tap } from "rxjs";
import { persistedClient } from "../apps/apollo.js";
import { urqlClient } from "../apps/urql.js";
import { browse } from "./browser.js";

const codesOf = (errors) => [...new Set(errors?.map(({ extensions }) => extensions.code))];
const sourcesOf = (extensions) => (extensions?.warnings ?? []).map(({ source }) => source);

export const apollo = ({ url, query, variables, signal }) =>
  new Promise((resolve) => {
    const client = persistedClient(url);
    let warnings = [];
    // Apollo gives a response's extensions to links, and not to the caller.
    const note = tap(({ extensions }) => extensions && (warnings = sourcesOf(extensions)));
    client.setLink(new ApolloLink((asked, forward) => forward(asked).pipe(note)).concat(client.link));
    client.watchQuery({ query: gql(query), variables }).subscribe(({ data, error, loading }) => {
      if (data?.package?.summary) fetch(signal);
      if (!loading) resolve({ data, codes: codesOf(error?.errors), warnings });
    });
  });

export const urql = ({ url, query, variables, signal }) =>
  new Promise((resolve) => {
    urqlClient(url)
      .query(query, variables)
      .subscribe(({ data, error, extensions, hasNext }) => {
        if (data?.package?.summary) fetch(signal);
        const codes = codesOf(error?.graphQLErrors);
        if (!hasNext) resolve({ data, codes, warnings: sourcesOf(extensions) });
      });
  });

export const graphiql = ({ url, query, variables, signal }) =>
  browse(async (page) => {
    await page.goto(`${url}?${new URLSearchParams({ query, variables: JSON.stringify(variables) })}`);
    await page.locator(".graphiql-query-editor .CodeMirror").waitFor();
    await page.locator(".graphiql-execute-button").click();
    await page.locator(".result-window", { hasText: '"summary"' }).waitFor();
    await fetch(signal);
    await page.getByRole("button", { name: /^Execute query/ }).waitFor();
    const { data, errors, extensions } = JSON.parse(
      await page.locator(".result-window .CodeMirror").evaluate((it) => it.CodeMirror.getValue()),
    );
    return { data, codes: codesOf(errors), warnings: sourcesOf(extensions) };
  });
