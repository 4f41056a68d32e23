// "Will it install?": what pip would take on a machine, or why it could not.
import { examples } from "../config.js";
import * as ui from "../parts/elements.js";
import { counted, size, sourceBadge } from "../parts/format.js";
import { machineFields, targetOf } from "../parts/machine.js";
import { none, panel } from "../parts/panel.js";

const { h } = ui;
const PLAN = `
query WillItInstall($requirements: [String!]!, $target: InstallTargetInput!) {
  resolveRequirements(requirements: $requirements, target: $target) {
    isSolved isComplete explanation notes downloadSize knownAptDependencies requirementsTxt
    entries {
      needsBuild
      file { source size }
      release {
        packageName version
        package { indexName }
        compatibility(target: $target) { reason }
      }
    }
  }
}`;
const LATEST = `
query LatestRelease($name: String!, $target: InstallTargetInput!) {
  package(name: $name) {
    latestRelease { version compatibility(target: $target) { verdict reason } }
  }
}`;

/** Spaces separate requirements, but not inside `flask >= 3` or before a marker. */
const split = (text) => (text.includes(";") ? [text] : text.split(/(?<=[\w\]*])\s+(?=[a-z])/i));

export function installScreen(state) {
  const text = (state.requirements ?? "")
    .trim()
    .replace(/^pip3? +install +/, "")
    .replace(/^["']|["']$/g, "");
  const target = targetOf(state);
  const tries = examples.requirements.map((each) =>
    ui.link({ ...state, requirements: each }, each),
  );
  const box = ui.input("requirements", text, {
    required: true,
    placeholder: examples.requirements[0],
  });
  return h(
    "div.narrow",
    h("h1", "Will it install?"),
    ui.form(
      { view: "install" },
      ui.field("Packages", box),
      machineFields(state),
      ui.submit("Check"),
    ),
    text ? answers(split(text), target) : ui.muted("Try ", ui.joined(tries), "."),
  );
}

function answers(requirements, target) {
  const name = requirements.length === 1 && requirements[0].match(/^\w[\w.-]*/)?.[0];
  const render = (...got) => report(requirements, ...got);
  return [
    panel({ title: "What pip would do", query: PLAN, variables: { requirements, target }, render }),
    name &&
      panel({
        title: "Its latest release",
        query: LATEST,
        variables: { name, target },
        render: latest,
      }),
  ];
}

function latest({ package: found }, answer) {
  const { version, compatibility } = found?.latestRelease ?? {};
  if (!compatibility)
    return none(answer, found ? "It has no releases." : "No package has this name.");
  const tone = { WHEEL: "good", NEEDS_BUILD: "warn" }[compatibility.verdict] ?? "bad";
  return h("p", ui.badge(version, tone), " ", compatibility.reason);
}

function report(requirements, { resolveRequirements: plan }, answer) {
  if (!plan) return none(answer);
  if (!plan.isSolved)
    return ui.notice("bad", "No, it does not install there.", h("p", plan.explanation));
  const apt = plan.knownAptDependencies;
  // Without its index, pip would take whatever has a private package's name on PyPI.
  const isPublic = plan.entries.every(({ release }) => !release.package.indexName);
  const row = ({ needsBuild, file, release: { packageName, version, package: own } }) => [
    ui.packageLink(packageName, version),
    version,
    needsBuild ? ui.badge("To build", "warn") : sourceBadge(file.source, own.indexName),
    size(file.size),
  ];
  return [
    verdict(plan),
    apt.length > 0 && ui.command(`sudo apt install ${apt.join(" ")}`),
    isPublic && ui.pipInstall(requirements),
    ui.table("Packages", ["Package", "Version", "Wheel", "Size"], plan.entries.map(row)),
    plan.requirementsTxt &&
      h(
        "details",
        h("summary", "As a requirements.txt, with hashes"),
        ui.command(plan.requirementsTxt),
      ),
  ];
}

function verdict({ entries, isComplete, notes, downloadSize }) {
  const built = entries.filter(({ needsBuild }) => needsBuild).map(({ release }) => release);
  const total = downloadSize === null ? "" : `, ${size(downloadSize)} to download`;
  const details = [
    `${counted(entries.length, "package")}${total}.`,
    ...built.map(
      (each) => `${each.packageName} ${each.version}: ${each.compatibility?.reason ?? ""}`,
    ),
    ...notes,
  ].map((text) => h("p", text));
  if (built.length)
    return ui.notice("warn", "Only if that machine can build from source.", details);
  if (!isComplete) return ui.notice("warn", "Probably, but it may need more than this.", details);
  return ui.notice("good", "Yes, it installs with nothing to compile.", details);
}
