import { readFileSync } from "node:fs";
import { buildSubgraphSchema } from "@apollo/subgraph";
import { parse } from "graphql";

const typeDefs = parse(readFileSync(new URL("inventory.graphql", import.meta.url), "utf8"));
const approvedLicenses = new Set(["MIT", "BSD-3-Clause", "Apache-2.0"]);

// Wheelgraph takes a name in any spelling, but gives it out in this one.
const normalize = (name) => name.toLowerCase().replace(/[-_.]+/g, "-");

/** `pinsByService` is such as { billing: { Flask: "3.0.0" } }. */
export function inventorySchema(pinsByService) {
  const services = Object.entries(pinsByService).map(([name, pins]) => ({
    name,
    pins: Object.entries(pins).map(([pinned, version]) => ({
      packageName: normalize(pinned),
      version,
    })),
  }));
  const using = (name, fits = () => true) =>
    services.filter(({ pins }) => pins.some((p) => p.packageName === normalize(name) && fits(p)));
  const deployments = services.flatMap((service) => service.pins.map((pin) => ({ service, pin })));
  // Without a list of versions, any pin of the package may be affected.
  const affects = ({ name, affectedVersions: versions }, pin) =>
    name === pin.packageName && (!Array.isArray(versions) || versions.includes(pin.version));

  const resolvers = {
    Query: { services: () => services },
    Package: { usedBy: ({ name }) => using(name) },
    Release: {
      deployedIn: ({ packageName, version }) => using(packageName, (p) => p.version === version),
      // When a required field fails, Apollo's gateway sends null and Hive's sends the error.
      isLicenseApproved: ({ inferredLicenseExpression: license }) =>
        typeof license === "string" ? approvedLicenses.has(license) : null,
    },
    PackageVulnerability: {
      deployments: ({ affectedPackages: packages }) =>
        Array.isArray(packages)
          ? deployments.filter(({ pin }) => packages.some((each) => affects(each, pin)))
          : null,
    },
  };
  return buildSubgraphSchema({ typeDefs, resolvers });
}
