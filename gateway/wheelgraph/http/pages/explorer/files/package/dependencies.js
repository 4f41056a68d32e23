// What a release needs, as declared and as a whole graph, and the packages that need it.
import { badge, capped, h, muted, notice, packageLink } from "../parts/elements.js";
import { counted, size } from "../parts/format.js";
import { form, formWithAnswer, submit } from "../parts/forms.js";
import { dependencyGraph } from "../parts/graph.js";
import { credit, listings } from "../parts/listings.js";
import { machineFields, targetOf } from "../parts/machine.js";
import { listOr, none, panel } from "../parts/panel.js";

const GRAPH = `
query Graph($requirement: String!, $target: InstallTargetInput!) {
  resolveRequirements(requirements: [$requirement], target: $target) {
    isSolved isComplete targetLabel explanation notes downloadSize
    entries { needsBuild release { packageName version } }
    links { fromName toName requirement }
  }
}`;
const DECLARED = `
query Declared($name: String!, $version: String!) {
  release(name: $name, version: $version) {
    dependencies { requirement name extras specifier marker forExtras }
  }
}`;
const DEPENDENTS = `
query Dependents($name: String!) {
  package(name: $name) {
    dependents(first: 100) {
      totalCount
      nodes { name summary monthlyDownloads }
    }
  }
}`;

export function dependenciesTab({ name, version }, state, here) {
  const variables = { requirement: `${name}===${version}`, target: targetOf(state) };
  return [
    formWithAnswer(
      form(here, machineFields(state), submit("Resolve")),
      panel({ title: "What it installs", query: GRAPH, variables, render: graph }),
    ),
    h(
      "div.halves",
      panel({ title: "Declared", query: DECLARED, variables: { name, version }, render: declared }),
      panel({ title: "Dependents", query: DEPENDENTS, variables: { name }, render: dependents }),
    ),
  ];
}

function graph({ resolveRequirements: plan }, answer) {
  if (!plan) return none(answer);
  if (!plan.isSolved) {
    return notice("bad", `It does not install for ${plan.targetLabel}.`, h("p", plan.explanation));
  }
  const notes = plan.notes.map((text) => h("p", text));
  const total = plan.downloadSize === null ? "" : `, ${size(plan.downloadSize)}`;
  return [
    !plan.isComplete && notice("warn", "It may need more than this.", notes),
    muted(
      `${counted(plan.entries.length, "package")}${total}, for ${plan.targetLabel}, with no extras. `,
      plan.entries.length > 2 && "Point at one, or tap it, to see all its links. ",
      plan.entries.some(({ needsBuild }) => needsBuild) &&
        "A dashed one must be built from source.",
    ),
    dependencyGraph(plan),
  ];
}

function requirementRow({ requirement, name, extras, specifier, marker, forExtras }) {
  if (!name) return h("code", requirement);
  const rest = `${extras.length ? `[${extras.join(",")}]` : ""}${specifier ?? ""}`;
  const isOnlyAnExtra = /^extra == "[^"]*"$/.test(marker);
  return [
    h(
      "div",
      packageLink(name),
      h("code", rest),
      marker && !isOnlyAnExtra && muted("If ", h("code", marker)),
    ),
    forExtras.length > 0 && badge(`Extra: ${forExtras.join(", ")}`),
  ];
}

function declared({ release }, answer) {
  const show = (all) =>
    capped(all.toSorted((a, b) => a.forExtras.length - b.forExtras.length).map(requirementRow), 15);
  const unsaid = "No source lists them. Only building the release would tell.";
  return listOr(answer, release?.dependencies, show, "It needs no other package.", unsaid);
}

function dependents({ package: found }, answer) {
  const { totalCount, nodes } = found?.dependents ?? {};
  const listed = nodes?.length > 0 && nodes.length < totalCount;
  return [
    totalCount > 0 &&
      muted(
        `${counted(totalCount, "package")} in all, the most downloaded first.`,
        listed && ` These are the first ${nodes.length} of those that still need it.`,
      ),
    listOr(answer, nodes, (all) => capped(all, 10, listings), "No package needs it."),
    nodes && credit("Dependents are"),
  ];
}
