import { createHash } from "node:crypto";
import { ApolloClient, HttpLink, InMemoryCache } from "@apollo/client";
import { GraphQL17Alpha9Handler } from "@apollo/client/incremental";
import { BatchHttpLink } from "@apollo/client/link/batch-http";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";

const sha256 = (query) => createHash("sha256").update(query).digest("hex");

const possibleTypes = {
  Node: ["File", "Package", "Release"],
  CoreMetadata: ["Package", "Release"],
};

// These have no id, so without `merge` one query's fields would replace another's.
const merged = `FileProvenance InstallPlan PackageDependents PackageDownloads
  PackageSearchConnection PackageVulnerability PageInfo ProjectFileSelection PythonSupport
  ReleaseChanges ReleaseCompatibility ReleaseConnection ReleaseNotes ReleaseValueChange
  RepositoryScorecard RequirementsAudit SourceRepository UpgradePlan WheelContents`.split(/\s+/);
const typePolicies = Object.fromEntries(merged.map((type) => [type, { merge: true }]));

export const clientWith = (link) =>
  new ApolloClient({
    link,
    cache: new InMemoryCache({ possibleTypes, typePolicies }),
    incrementalHandler: new GraphQL17Alpha9Handler(), // For @defer.
    // Keep the fields that came when one source is down.
    defaultOptions: { query: { errorPolicy: "all" }, watchQuery: { errorPolicy: "all" } },
  });

// Short GETs, which a browser or a CDN can cache.
export const persistedClient = (uri) =>
  clientWith(
    new PersistedQueryLink({ sha256, useGETForHashedQueries: true }).concat(new HttpLink({ uri })),
  );

// Or one POST for the queries of a whole screen.
export const batchingClient = (uri) => clientWith(new BatchHttpLink({ uri, batchMax: 25 }));
