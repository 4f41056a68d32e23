// The health of the repository that a package names.
import { hasFailed } from "../api.js";
import { facts, h, muted, outsideLink, rows } from "../parts/elements.js";
import { day } from "../parts/format.js";
import { credit } from "../parts/listings.js";
import { none, panel } from "../parts/panel.js";

const QUERY = `
query Repository($name: String!) {
  package(name: $name) {
    repository {
      url isConfirmed isArchived starCount openIssueCount lastPushedAt checkedAt
      scorecard { score checkedAt checks { name score reason } }
    }
  }
}`;
const CONFIRMED = {
  true: "The latest release was published from this repository.",
  false: "The latest release was published from another repository.",
  null: "Nothing confirms that its releases come from there.",
};

export const repositoryPanel = (name) =>
  panel({ title: "Repository", query: QUERY, variables: { name }, render });

function render({ package: found }, answer) {
  const repository = found?.repository;
  if (!repository) return none(answer, "It names no repository.");
  const { url, isConfirmed, isArchived, starCount, openIssueCount, scorecard } = repository;
  const isUnasked = hasFailed(answer, "isConfirmed");
  const score = (value) => (value == null ? "Not known" : `${value} of 10`);
  const check = (each) => [
    h("div", each.name, muted(each.reason)),
    h("span.figure", score(each.score)),
  ];
  return [
    h("p", outsideLink(url, url.replace(/^https:\/\//, ""))),
    !isUnasked && h(isConfirmed === false ? "p.caution.warn" : "p.muted", CONFIRMED[isConfirmed]),
    isArchived === null && none(answer, "No source has facts about it."),
    facts([
      ["State", isArchived && "Archived"],
      ["Last push", day(repository.lastPushedAt)],
      ["Stars", starCount?.toLocaleString()],
      ["Open issues", openIssueCount?.toLocaleString()],
      ["Scorecard", scorecard && score(scorecard.score)],
      ["As of", day(repository.checkedAt)],
    ]),
    scorecard?.checks.length > 0 &&
      h(
        "details",
        h("summary", "Its OpenSSF Scorecard checks"),
        scorecard.checkedAt && muted(`They ran on ${day(scorecard.checkedAt)}.`),
        rows(scorecard.checks.map(check)),
      ),
    isArchived !== null && credit("Facts are"),
  ];
}
