import { HttpLink } from "@apollo/client";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { generatePersistedQueryIdsFromManifest } from "@apollo/persisted-query-lists";

const linkWith = (uri, ids) =>
  new PersistedQueryLink({ ...ids, useGETForHashedQueries: true }).concat(new HttpLink({ uri }));

export const apolloManifestLink = (uri, manifest) =>
  linkWith(uri, generatePersistedQueryIdsFromManifest({ loadManifest: () => manifest }));

export const codeGeneratorLink = (uri) =>
  linkWith(uri, { generateHash: (document) => document.__meta__.hash });
