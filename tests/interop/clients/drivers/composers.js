import { parse } from "graphql";
import { compose, subgraphAt } from "../../../../examples/federation/compose.js";

/** For each situation and composer, the supergraph or the errors. */
export async function composeEach({ situations }) {
  const outcomes = {};
  for (const [situation, { url, sdl, neighbour }] of Object.entries(situations)) {
    const name = "wheelgraph";
    const ours = sdl ? { name, url, typeDefs: parse(sdl) } : await subgraphAt(name, url);
    const theirs = { name: "other", url: "http://other.example/", typeDefs: parse(neighbour) };
    outcomes[situation] = {};
    for (const composer of ["apollo", "guild"]) {
      try {
        outcomes[situation][composer] = { supergraph: compose(composer, [ours, theirs]) };
      } catch (failure) {
        if (!failure.errors) throw failure;
        outcomes[situation][composer] = { errors: failure.errors.map(({ message }) => message) };
      }
    }
  }
  return outcomes;
}
