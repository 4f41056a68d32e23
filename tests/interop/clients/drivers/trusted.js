import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { gql } from "@apollo/client";
import Relay from "relay-runtime";
import { clientWith } from "../apps/apollo.js";
import { apolloManifestLink, codeGeneratorLink } from "../apps/trusted/apollo.js";
import { fetchById } from "../apps/trusted/by-id.js";
import { trustedClient } from "../apps/trusted/urql.js";

export async function apollo({ url, manifestFile, query, variables }) {
  const link = apolloManifestLink(url, JSON.parse(await readFile(manifestFile, "utf8")));
  return (await clientWith(link).query({ query: gql(query), variables })).data;
}

export async function relay({ url, artifact, variables }) {
  const query = (await import(pathToFileURL(artifact))).default;
  const network = Relay.Network.create((params, given) => fetchById(url, params.id, given));
  const environment = new Relay.Environment({ network });
  await Relay.fetchQuery(environment, query, variables).toPromise();
  return Object.values(environment.getStore().getSource().toJSON());
}

export async function codegen({ url, generated, name, variables }) {
  const document = (await import(pathToFileURL(generated)))[name];
  return {
    byFetch: (await fetchById(url, document.__meta__.hash, variables)).data,
    byUrql: (await trustedClient(url).query(document, variables).toPromise()).data,
    byApollo: await new Promise((resolve) =>
      clientWith(codeGeneratorLink(url))
        .watchQuery({ query: document, variables })
        .subscribe(({ data, loading }) => loading || resolve(data)),
    ),
  };
}
