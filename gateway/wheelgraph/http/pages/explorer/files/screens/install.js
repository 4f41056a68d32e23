// "Will it install?": what pip would take on a machine, or why it could not.
import { examples, session } from "../config.js";
import * as ui from "../parts/elements.js";
import { counted, size, sourceBadge } from "../parts/format.js";
import { field, formWithAnswer, submit, textarea, valuesOf } from "../parts/forms.js";
import { machineFields, targetOf } from "../parts/machine.js";
import { none, panel } from "../parts/panel.js";
import { address, entryKey, go, replaceAddress } from "../router.js";

const { h } = ui;
const PARSE = "query Requirements($text: String!) { parseRequirements(text: $text) }";
const PLAN = `
query WillItInstall($requirements: [String!]!, $target: InstallTargetInput!) {
  resolveRequirements(requirements: $requirements, target: $target) {
    verdict targetLabel explanation notes downloadSize knownAptDependencies requirementsTxt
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
const VERDICTS = {
  INSTALLS: ["info", "Yes, it installs with nothing to compile."],
  INCOMPLETE: ["warn", "Probably, but it may need more than this."],
  NEEDS_BUILD: ["warn", "Only if that machine can build from source."],
  UNSOLVED: ["bad", "No, it does not install there."],
};

const textKey = () => `requirements:${entryKey()}`;

export function installScreen(state) {
  const text = session.get(textKey()) ?? state.requirements ?? "";
  const keep = () => session.set(textKey(), box.value);
  const box = textarea("requirements", text, {
    rows: Math.min(text.split("\n").length, 6),
    required: true,
    placeholder: examples.requirements[0],
    oninput: keep,
    onkeydown(event) {
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      form.requestSubmit();
    },
  });
  function onsubmit(event) {
    event.preventDefault();
    // While the form is open, its text is kept under this entry. It belongs to the next one.
    session.set(textKey(), text);
    go(address({ view: "install", ...valuesOf(form) }), { reveal: "answer", beforeShowing: keep });
  }
  const form = h(
    "form.controls",
    { onsubmit },
    field("Packages, a list of them, or a pip command", box),
    machineFields(state),
    submit("Check"),
  );
  const tries = examples.requirements.map((each) =>
    ui.link({ ...state, requirements: each }, each),
  );
  return h(
    "div.narrow",
    h("h1", "Will it install?"),
    formWithAnswer(form, text.trim() && answers(text.trim(), state)),
    !text.trim() && ui.muted("Try ", ui.joined(tries), "."),
  );
}

function answers(text, state) {
  const target = targetOf(state);
  function render({ parseRequirements: requirements }, answer) {
    if (!requirements) return none(answer);
    // A line that the API has read has no address or password, and makes a link to share.
    const isLine = !text.includes("\n");
    if (isLine) replaceAddress(address({ ...state, requirements: requirements.join("\n") }));
    const name = isLine && requirements.length === 1 && requirements[0].match(/^[\w.-]+/)[0];
    return [
      panel({
        title: "What pip would do",
        query: PLAN,
        variables: { requirements: isLine ? requirements : examples.requirements, target },
        confidential: !isLine && { requirements },
        render: (...got) => report(requirements, ...got),
      }),
      name &&
        panel({
          title: "Its latest release",
          query: LATEST,
          variables: { name, target },
          render: latest,
        }),
    ];
  }
  return panel({ label: "the gateway", query: PARSE, confidential: { text }, render });
}

function latest({ package: found }, answer) {
  const { version, compatibility } = found?.latestRelease ?? {};
  if (!compatibility)
    return none(answer, found ? "It has no releases." : "No package has this name.");
  const tone = { WHEEL: "info", NEEDS_BUILD: "warn" }[compatibility.verdict] ?? "bad";
  return h("p", ui.badge(version, tone), " ", compatibility.reason);
}

function report(requirements, { resolveRequirements: plan }, answer) {
  if (!plan) return none(answer);
  if (plan.entries.length === 0) return verdict(plan);
  const apt = plan.knownAptDependencies;
  // Without its index, pip would take whatever has a private package's name on PyPI.
  const isPublic = plan.entries.every(({ release }) => !release.package.indexName);
  const row = ({ needsBuild, file, release: { packageName, version, package: own } }) => [
    ui.packageLink(packageName, version),
    version,
    needsBuild ? ui.badge("To build", "warn") : sourceBadge(file.source, own.indexName),
    size(file.size),
  ];
  const table = (body) => ui.table("Packages", ["Package", "Version", "Wheel", "Size"], body);
  return [
    verdict(plan),
    apt.length > 0 && ui.command(`sudo apt install ${apt.join(" ")}`),
    isPublic && ui.pipInstall(requirements),
    ui.capped(plan.entries.map(row), 15, table),
    plan.requirementsTxt &&
      h(
        "details",
        h("summary", "As a requirements.txt, with hashes"),
        ui.command(plan.requirementsTxt),
      ),
  ];
}

function verdict({ verdict, targetLabel, explanation, entries, notes, downloadSize }) {
  if (explanation) {
    return ui.notice(...VERDICTS[verdict], h("p", `For ${targetLabel}.`), h("p", explanation));
  }
  if (entries.length === 0) {
    const why = `The conditions that you gave rule it all out for ${targetLabel}.`;
    return ui.notice("plain", "Nothing would be installed.", h("p", why));
  }
  const total = downloadSize === null ? "" : `, ${size(downloadSize)} to download`;
  const built = entries
    .filter(({ needsBuild }) => needsBuild)
    .map(({ release: e }) => `${e.packageName} ${e.version}: ${e.compatibility?.reason ?? ""}`);
  return ui.notice(
    ...VERDICTS[verdict],
    h("p", `${counted(entries.length, "package")}${total}, for ${targetLabel}.`),
    ui.capped([...built, ...notes], 4, ui.paragraphs),
  );
}
