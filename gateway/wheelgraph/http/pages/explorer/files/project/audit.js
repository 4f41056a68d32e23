// The audit of a project, as a query for some of its fields.
import { examples } from "../config.js";
import { ANY, targetOf } from "../parts/machine.js";

export const PROJECT_VARIABLES =
  "$files: [ProjectFileInput!]!, $paths: [String!], $extras: [String!], $groups: [String!]";
export const PROJECT_ARGUMENTS = "files: $files, paths: $paths, extras: $extras, groups: $groups";
/** What a link to GraphiQL has in place of someone's own files. */
export const EXAMPLE_FILES = [{ path: "requirements.txt", text: examples.project }];

/** The `query`, `variables` and `confidential` for these fields, and the choices in the address. */
export const auditOf = (request, state, fields) => ({
  query: `
query Audit(
  ${PROJECT_VARIABLES}
  $target: InstallTargetInput, $anyMachine: Boolean!, $transitive: Boolean!
) {
  auditProject(
    ${PROJECT_ARGUMENTS}
    target: $target, anyMachine: $anyMachine, transitive: $transitive
  ) {
    ${fields}
  }
}`,
  variables: {
    files: EXAMPLE_FILES,
    target: targetOf(state),
    anyMachine: state.machine === ANY,
    transitive: !state.listed,
  },
  confidential: request,
});
