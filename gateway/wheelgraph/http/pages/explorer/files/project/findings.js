// What an audit found: its verdict, what it covers, and then the details.
import * as ui from "../parts/elements.js";
import { counted } from "../parts/format.js";
import { checkbox } from "../parts/forms.js";
import { none, panel } from "../parts/panel.js";
import { VULNERABILITY, vulnerabilityList } from "../parts/vulnerability.js";
import { show } from "../router.js";
import { auditOf } from "./audit.js";
import { fixIt } from "./fix-it.js";
import { placeOf } from "./inputs.js";
import { omissions } from "./omissions.js";

const { h } = ui;
const FIELDS = `verdict summary policyPath policyProblems
    extras { name isChosen }
    groups { name isChosen }
    entries {
      path line requirement name version isPinned requiredByNames
      isFailing isQuarantined isOutdated uncheckedReason isAccepted acceptedIds acceptedReasons
      release { version licenseName }
      package { latestRelease { version } }
      lookalikes { name }
      fixedRelease { version } advisedVersion
      vulnerabilities { ${VULNERABILITY} }
    }
    skipped { path line name text reason mayInstall isAccepted }`;
const VERDICTS = {
  CLEAN: ["good", "Clean."],
  INCOMPLETE: ["warn", "Incomplete."],
  VULNERABLE: ["bad", "Vulnerable."],
};

export function findings(project, state) {
  const request = project.request();
  const details = h("div");
  function render({ auditProject: audit }, answer) {
    const fix = audit?.entries.length > 0 && fixIt(request, state, audit.entries);
    ui.fill(details, audit && sections(audit, answer, fix.card));
    // A refusal lists the extras and groups, as another choice of them may mend it.
    if (!audit) return [none(answer), choices(project, answer.errors[0]?.extensions ?? {})];
    const isEmpty = audit.verdict === "CLEAN" && audit.entries.length === 0;
    const look = isEmpty ? ["plain", "Nothing to check."] : VERDICTS[audit.verdict];
    return [
      ui.notice(...look, h("p", audit.summary)),
      request.paths && ui.muted("Other projects in a folder's subfolders are not checked."),
      policy(audit),
      choices(project, audit),
      fix && h("p.actions", audit.verdict === "VULNERABLE" && fix.start, fix.download),
    ];
  }
  return [
    panel({ title: "Verdict", ...auditOf(request, state, FIELDS), render, isOptional: true }),
    details,
  ];
}

function policy({ policyPath: path, policyProblems }) {
  if (policyProblems.length > 0) return ui.capped(policyProblems, 3, ui.paragraphs);
  return path && ui.muted(`The policy in ${placeOf({ path })} applies.`);
}

/** A checkbox for each extra and group. */
function choices(project, { extras = [], groups = [] }) {
  function choose(choice, id) {
    const chosen = (all) => all.filter((e) => e.isChosen !== (e === choice)).map((e) => e.name);
    project.change({ extras: chosen(extras), groups: chosen(groups) });
    show({ top: scrollY, focus: id });
  }
  const box = (kind) => (choice) => {
    const id = `${kind}-${choice.name}`;
    return checkbox(choice.name, {
      id,
      checked: choice.isChosen,
      onchange: () => choose(choice, id),
    });
  };
  const set = (kind, all) =>
    all.length > 0 && h("fieldset", h("legend", `${kind} to check`), all.map(box(kind)));
  return [set("Extras", extras), set("Groups", groups)];
}

function sections({ entries, skipped }, answer, fixCard) {
  const section = (title, items, show) => items.length > 0 && ui.card(title, show(items));
  const found = entries.filter((e) => e.isQuarantined || e.vulnerabilities?.length);
  const unchecked = entries.filter(({ uncheckedReason }) => uncheckedReason);
  const isRepeated = ({ name, reason }) =>
    unchecked.some((each) => each.name === name && each.uncheckedReason === reason);
  const gaps = [
    ...unchecked.map((e) => ({ ...e, text: e.requirement, reason: e.uncheckedReason })),
    ...skipped.filter((each) => each.mayInstall && !isRepeated(each)),
  ];
  const known = entries.filter(({ release }) => release);
  return [
    section("Vulnerable", found, (all) => vulnerable(all, answer)),
    section(
      "Look-alike names",
      entries.filter((e) => e.lookalikes?.length),
      lookalikes,
    ),
    section("Not checked", gaps, omissions),
    section(
      "Left out, as it installs nothing here",
      skipped.filter((e) => !e.mayInstall),
      omissions,
    ),
    fixCard,
    h("div.halves", section("Packages", known, packages), section("Licences", known, licences)),
  ];
}

const versionOf = ({ release, version }) => release?.version ?? version;
const named = (e) =>
  ui.packageLink(e.name, e.release?.version, `${e.name} ${versionOf(e) ?? ""}`.trim());

/** Why the project has this release. */
function origin({ path, line, requirement, isPinned, requiredByNames }) {
  const parents = requiredByNames?.slice(0, 3).join(", ");
  const others = requiredByNames?.length > 3 ? ` and ${requiredByNames.length - 3} more` : "";
  return [
    path && `In ${placeOf({ path, line })}${isPinned ? "" : `, as ${requirement}`}. `,
    parents && `Needed by ${parents}${others}.`,
  ];
}

const pinBadge = ({ isPinned }) => !isPinned && ui.badge("Not pinned");

function vulnerable(entries, answer) {
  const worst = ({ isQuarantined, vulnerabilities }) =>
    isQuarantined ? 0 : Math.min(...vulnerabilities.map(({ severityRank }) => severityRank));
  function row(entry) {
    const { fixedRelease, advisedVersion } = entry;
    const more = ({ advisoryId }) => {
      const at = entry.acceptedIds.indexOf(advisoryId);
      return at >= 0 && h("p", ui.badge("Accepted"), " ", entry.acceptedReasons[at]);
    };
    return h(
      "div.finding",
      h(
        "h3",
        named(entry),
        pinBadge(entry),
        !entry.isFailing && ui.badge("Passes the policy"),
        entry.isQuarantined && ui.badge("Quarantined", "bad"),
        fixedRelease && ui.badge(`Fixed in ${fixedRelease.version}`, "info"),
        advisedVersion && ui.badge(`Fixed in ${advisedVersion}, which the index lacks`),
      ),
      ui.muted(origin(entry), !entry.isPinned && " You may have another version installed."),
      vulnerabilityList(entry.vulnerabilities ?? [], answer, { most: 2, more }),
    );
  }
  return ui.capped(
    entries.toSorted((a, b) => b.isFailing - a.isFailing || worst(a) - worst(b)).map(row),
    5,
  );
}

function lookalikes(entries) {
  const row = ({ name, package: found, lookalikes }) => {
    const links = ui.joined(
      lookalikes.map((each) => ui.packageLink(each.name)),
      " or ",
    );
    const words = found
      ? [" could be mistaken for the far more popular ", links, "."]
      : [": did you mean ", links, "?"];
    return h("div", h("b", name), words);
  };
  return ui.capped(entries.map(row), 5);
}

function packages(entries) {
  const outdated = entries.filter(({ isOutdated }) => isOutdated);
  function row(entry) {
    const latest = entry.package?.latestRelease?.version;
    const changes = {
      package: entry.name,
      version: latest,
      from: versionOf(entry),
      tab: "compare",
    };
    const compare = entry.isOutdated && [" ", ui.link(changes, `What ${latest} changes`)];
    return h("div", named(entry), pinBadge(entry), ui.muted(origin(entry), compare));
  }
  const ordered = [...outdated, ...entries.filter(({ isOutdated }) => !isOutdated)];
  return [
    outdated.length > 0 &&
      ui.muted(
        `Outdated, and listed first: ${outdated.length} of ${counted(entries.length, "release")}.`,
      ),
    ui.capped(ordered.map(row), 8),
  ];
}

function licences(entries) {
  const groups = [...Map.groupBy(entries, ({ release }) => release.licenseName ?? "Not known")];
  const row = ([licence, users]) => [
    h(
      "div",
      h("b", licence),
      ui.capped(users.map(named), 6, (some) => ui.muted(ui.joined(some))),
    ),
    h("span.figure", users.length),
  ];
  return ui.capped(groups.sort(([, one], [, other]) => other.length - one.length).map(row), 8);
}
