// An upgrade plan: what moves and why, what remains, and the edits and commands that carry it out.
import * as ui from "../parts/elements.js";
import { targetOf } from "../parts/machine.js";
import { none, panel } from "../parts/panel.js";
import { advisoryLink, RATING, severityCounts } from "../parts/vulnerability.js";
import { EXAMPLE_FILES, PROJECT_ARGUMENTS, PROJECT_VARIABLES } from "./audit.js";
import { placeOf } from "./inputs.js";
import { omissions } from "./omissions.js";

const { h } = ui;
const QUERY = `
query Upgrade(
  ${PROJECT_VARIABLES}
  $target: InstallTargetInput!, $preferSupported: Boolean!
) {
  planUpgrade(
    ${PROJECT_ARGUMENTS}
    target: $target, preferSupported: $preferSupported
  ) {
    verdict summary commands
    changes { name before after reason explanation fixes { ${RATING} } }
    blockers { name explanation vulnerability { advisoryId url publishedAt ${RATING} } }
    edits { path line before after }
    installPlan {
      verdict notes
      entries { needsBuild release { packageName version } }
      skipped { path line name text reason mayInstall isAccepted }
    }
  }
}`;

/** The panel with a plan. `audit` has the checked `entries`, and `onInclude` to add a file. */
export function planPanel(request, choices, audit) {
  const also = choices.also.filter((path) => request.files.some((file) => file.path === path));
  return panel({
    title: "Upgrade plan",
    query: QUERY,
    variables: {
      files: EXAMPLE_FILES,
      target: targetOf(choices),
      preferSupported: Boolean(choices.supported),
    },
    confidential: { ...request, paths: request.paths?.concat(also) },
    render: (...got) => report(request, audit, ...got),
  });
}

function outcome({ verdict, changes, edits, installPlan }, untouched) {
  if (verdict === "BLOCKED") return ["bad", "Something still stands in the way."];
  if (untouched.length > 0) return ["warn", "This plan does not cover all that the check found."];
  if (verdict === "INCOMPLETE") return ["warn", "Not all of the project could be planned."];
  if (installPlan.verdict === "NEEDS_BUILD")
    return ["warn", "Some of it must be built from source."];
  return [
    "info",
    changes.length + edits.length ? "These changes do it." : "Nothing has to change.",
  ];
}

const releaseLinks = (pairs) =>
  ui.capped(
    pairs.map(([name, version]) => ui.packageLink(name, version, `${name} ${version ?? ""}`)),
    12,
    (some) => h("p", ui.joined(some)),
  );

/** The findings outside a plan. A check covers every machine and file, and a plan only one. */
function notCovered(untouched, skipped, onInclude) {
  const files = skipped.filter(({ path, text }) => path === text);
  const button = ({ path }) => ui.quietButton(`Plan ${path} too`, () => onInclude(path));
  return [
    releaseLinks(untouched),
    ui.muted("They may belong to another machine, Python or file, which you can plan for too."),
    h("p.actions", files.map(button)),
  ];
}

function report({ paths }, audit, { planUpgrade: plan }, answer) {
  if (!plan) return none(answer);
  const { entries, notes, skipped } = plan.installPlan;
  const { true: following = [], false: leading = [] } = Object.groupBy(
    plan.changes,
    ({ reason }) => reason === "DEPENDENCY",
  );
  const otherNotes = notes.filter((note) => !skipped.some(({ reason }) => note.endsWith(reason)));
  const part = (title, items, show) => items.length > 0 && [h("h3", title), show(items)];
  const built = entries
    .filter(({ needsBuild }) => needsBuild)
    .map(({ release }) => [release.packageName, release.version]);
  const untouched = audit.entries
    .filter(({ isFailing }) => isFailing)
    .map(({ name, release, version }) => [name, release?.version ?? version])
    .filter(([name, version]) => !plan.changes.some((e) => e.name === name && e.before === version))
    .filter(([name]) => !plan.blockers.some((each) => each.name === name));
  return [
    ui.notice(...outcome(plan, untouched), h("p", plan.summary)),
    part("Vulnerable, and not in this plan", untouched, (all) =>
      notCovered(all, skipped, audit.onInclude),
    ),
    part("Changes", [...leading, ...following], (all) =>
      ui.capped(
        all.map((e) => change(e, answer)),
        8,
      ),
    ),
    part("Still in the way", plan.blockers, (all) => blockers(all, answer)),
    part("No wheel fits, so these must be built there", built, releaseLinks),
    part("First, edit these lines", plan.edits, (all) => ui.capped(all.map(edit), 8)),
    part(plan.edits.length ? "Then run" : "Run", plan.commands, (all) => [
      paths && ui.muted(`Start in the folder that has ${paths[0]} in it.`),
      ui.command(all.join("\n")),
    ]),
    part("Notes", otherNotes, (all) => ui.capped(all, 4, ui.paragraphs)),
    part("Left out", skipped, omissions),
    plan.changes.length > 0 &&
      ui.muted("A plan goes by what packages declare, so run your tests afterwards."),
  ];
}

function change({ name, before, after, explanation, fixes }, answer) {
  const compared = { package: name, version: after, from: before, tab: "compare" };
  const move =
    before && after ? `${before} → ${after}` : after ? `${after} is added` : `${before} is removed`;
  return h(
    "div",
    h("p", h("b", ui.packageLink(name, after ?? before)), ` ${move}`),
    ui.muted(explanation, " ", before && after && ui.link(compared, "What changes")),
    fixes.length > 0 && h("p.badges", "Fixes ", severityCounts(fixes, answer)),
  );
}

function blockers(all, answer) {
  function row(same) {
    const left = same.flatMap(({ vulnerability }) => vulnerability ?? []);
    return h(
      "div",
      h("p", h("b", ui.packageLink(same[0].name)), " ", same[0].explanation),
      left.length > 0 && h("p.badges", "Leaves ", severityCounts(left, answer)),
      left.length > 0 && ui.capped(left.map(advisoryLink), 4, (some) => ui.muted(ui.joined(some))),
    );
  }
  const groups = Map.groupBy(all, ({ name, explanation }) => `${name} ${explanation}`);
  return ui.capped([...groups.values()].map(row), 5);
}

const edit = ({ path, line, before, after }) =>
  h(
    "div.edit",
    ui.muted(`${line ? "In" : "At the end of"} ${placeOf({ path, line })}`),
    before && h("del", h("pre", { tabindex: 0 }, before)),
    ui.command(after),
  );
