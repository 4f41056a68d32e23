import * as apollo from "@apollo/composition";
import * as guild from "@theguild/federation-composition";
import { parse } from "graphql";

const composers = { apollo: apollo.composeServices, guild: guild.composeServices };

/** A running subgraph, with the definition that it gives of itself. */
export async function subgraphAt(name, url) {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ query: "{ _service { sdl } }" }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new Error(`${name}: ${errors[0].message}`);
  return { name, url, typeDefs: parse(data._service.sdl) };
}

export function compose(composer, subgraphs) {
  const { supergraphSdl, errors } = composers[composer](subgraphs);
  if (errors) throw new AggregateError(errors, "The subgraphs do not compose.");
  return supergraphSdl;
}
