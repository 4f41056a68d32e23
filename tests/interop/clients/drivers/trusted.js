import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { gql } from "@apollo/client";
import { Client, fetchExchange } from "@urql/core";
import Relay from "relay-runtime";
import { clientWith } from "../apps/apollo.js";
import { trustedLink } from "../apps/trusted/apollo.js";
import { fetchById } from "../apps/trusted/by-id.js";

export async function apollo({ url, manifest, query, variables }) {
  const link = trustedLink(url, JSON.parse(await readFile(manifest, "utf8")));
  return new Promise((resolve, reject) => {
    clientWith(link)
      .watchQuery({ query: gql(query), variables })
      .subscribe(({ data, error, loading }) => loading || (error ? reject(error) : resolve(data)));
  });
}

export async function relay({ url, artifact, variables }) {
  const query = (await import(pathToFileURL(artifact))).default;
  const network = Relay.Network.create((params, given) => fetchById(url, params.id, given));
  const environment = new Relay.Environment({ network });
  await Relay.fetchQuery(environment, query, variables).toPromise();
  return Object.values(environment.getStore().getSource().toJSON());
}

export async function codegen({ url, generated, name, variables }) {
  const documentId = (await import(pathToFileURL(generated)))[name].__meta__.hash;
  const client = new Client({ url, exchanges: [fetchExchange] });
  const { data } = await client.query({ documentId }, variables).toPromise();
  return { byFetch: (await fetchById(url, documentId, variables)).data, byUrql: data };
}
