"""`wheelgraph show`."""

import argparse

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared import release_report
from wheelgraph.cli.shared.advisory_report import ADVISORY, advisory_lines
from wheelgraph.cli.shared.printing import Json, warn, write_json, write_lines
from wheelgraph.cli.shared.release_report import Failures, fact_table, section
from wheelgraph.cli.shared.run_query import Ask, open_query_runner, run_query, warn_by_source
from wheelgraph.cli.shared.targets import add_target, is_target_given, read_target
from wheelgraph_schema.model.advisories import is_advisory_id, may_be_advisory_id
from wheelgraph_schema.model.keys import release_purl
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.slips import lookalike_note

# With a default, `$target` may stand where a value is needed. That field is skipped if it is null.
_SHOW = """
query (
  $name: String!, $version: String!, $isPinned: Boolean!, $hasTarget: Boolean!,
  $target: InstallTargetInput = {}
) {
  package(name: $name) {
    name indexName status
    latestRelease { version ...Details @skip(if: $isPinned) }
    release(version: $version) @include(if: $isPinned) { ...Details }
    latestWithWheel: latestRelease(compatibleWith: $target) @include(if: $hasTarget) { version }
    lookalikes { name }
    repository {
      url isConfirmed isArchived starCount openIssueCount lastPushedAt checkedAt
      scorecard { score checkedAt checks { name score reason } }
    }
  }
}
fragment Details on Release {
  version summary publishedAt isYanked yankedReason requiresPython licenseName extras
  homepageUrl repositoryUrl documentationUrl changelogUrl issuesUrl
  dependencies(extras: [], target: $target) { requirement }
  wheelSupport { ...Wheels }
  vulnerabilities { ...Vulnerability }
  fixedRelease { version }
  releaseNotes { ...Notes }
  compatibility(target: $target) @include(if: $hasTarget) { verdict reason }
}"""
# Unlike `release`, this answers for one that the index has removed.
_REMOVED = """
query ($key: _Any!) {
  _entities(representations: [$key]) { ... on Release { vulnerabilities { advisoryId isMalware } } }
}"""
_EXISTS = "query ($name: String!) { package(name: $name) { name } }"
_FACTS = {
    "Python": "requiresPython",
    "Licence": "licenseName",
    "Home page": "homepageUrl",
    "Repository": "repositoryUrl",
    "Documentation": "documentationUrl",
    "Changelog": "changelogUrl",
    "Issues": "issuesUrl",
}

_CONFIRMED = {
    True: "yes, by its trusted publisher",
    False: "NO: its trusted publisher is another repository",
    None: "cannot be told, as it has no trusted publisher",
}

EXAMPLES = """\
  wheelgraph show flask
  wheelgraph show numpy==1.26.4 --target rpi-bookworm-armv7
  wheelgraph show CVE-2024-3772 --format json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (NAME[==VERSION] [TARGET] | ID) [options]"
    parser.add_argument(
        "subject",
        metavar="NAME|ID",
        help="A package, by default in its latest version; or an advisory's id, such as a CVE's.",
    )
    add_target(parser, "A machine, to say whether the release installs there")
    release_report.add_output_and_sources(parser)


def run(arguments: argparse.Namespace) -> int:
    if is_advisory_id(arguments.subject):
        return _show_advisory(arguments)
    if may_be_advisory_id(arguments.subject) and not _is_package(arguments):
        return _show_advisory(arguments)
    return _show_release(arguments)


def _is_package(arguments: argparse.Namespace) -> bool:
    """Whether a package has this name. In an outage it is False, as an advisory is likelier."""
    try:
        return run_query(arguments, "Asking", _EXISTS, {"name": arguments.subject})[0] is not None
    except CommandError:
        return False


def _show_release(arguments: argparse.Namespace) -> int:
    name, version = release_report.read_pin(arguments.subject)
    given = read_target(arguments) if is_target_given(arguments) else None
    variables = {
        "name": name,
        "version": version or "",
        "isPinned": version is not None,
        "target": given and given.as_input,
        "hasTarget": given is not None,
    }
    with open_query_runner(arguments, "Asking") as ask:
        package, errors = ask(_SHOW + release_report.FRAGMENTS, variables)
        if (release := package and package["release" if version else "latestRelease"]) is None:
            status = Failures(errors).report()
            if package is None:
                release_report.warn_of_unknown_package(ask, name, with_malware=not version)
            elif not status:
                standing = ", which is quarantined," * (package["status"] == "QUARANTINED")
                warn(f"{name}{standing} has no release{f' {version}' if version else 's'}.")
            if version:
                _warn_of_advisories(ask, name, version)
            return status or release_report.NOT_FOUND
    if not release["vulnerabilities"]:  # With no list of them, the lack of a fix is no news.
        errors = [each for each in errors if "fixedRelease" not in each["path"]]
    failures = Failures(errors)
    if arguments.format == "json":
        own = {k: v for k, v in package.items() if k not in ("release", "latestRelease")}
        write_json(own | release)
    else:
        lines = _heading(package, release) + _details(package, release, failures)
        write_lines(lines + _on_target(given.target.label, package, release) if given else lines)
    return failures.report()


def _show_advisory(arguments: argparse.Namespace) -> int:
    if is_target_given(arguments):
        raise CommandError("a target is for a package, and not for an advisory")
    found, errors = run_query(arguments, "Asking", ADVISORY, {"id": arguments.subject})
    if found is None:
        warn(f"OSV knows no Python package that has {arguments.subject}.")
        return release_report.NOT_FOUND
    failures = Failures(errors)
    if arguments.format == "json":
        write_json(found)
    else:
        write_lines(advisory_lines(found, failures))
    return failures.report()


def _warn_of_advisories(ask: Ask, name: str, version: str) -> None:
    """Says what OSV has against a release that was not found, as malware is usually removed."""
    key = {"__typename": "Release", "purl": release_purl(Name(name), version)}
    [release], errors = ask(_REMOVED, {"key": key})
    warn_by_source("warning", errors)
    for each in (release and release["vulnerabilities"]) or ():
        what = "malware" if each["isMalware"] else "vulnerable"
        warn(f"OSV reports {name} {version} as {what}: {each['advisoryId']}.")


def _heading(package: Json, release: Json) -> list[str]:
    lines = [f"{package['name']} {release['version']}", release["summary"]]
    if package["status"] not in (None, "ACTIVE"):
        lines.append(f"The package is {package['status'].lower()}.")
    if package["repository"] and package["repository"]["isArchived"]:
        lines.append("Its repository is archived.")
    if names := [each["name"] for each in package["lookalikes"] or ()]:
        lines.append(lookalike_note(package["name"], names))
    if release["isYanked"]:
        lines.append(f"This release is yanked: {release['yankedReason'] or 'no reason is given.'}")
    if (latest := package["latestRelease"]) and latest["version"] != release["version"]:
        lines.append(f"The latest release is {latest['version']}.")
    return [line for line in lines if line]


def _details(package: Json, release: Json, failures: Failures) -> list[str]:
    def listed(title: str, field: str, lines: list[str]) -> list[str]:
        return section(title, lines or ["Not known." if release[field] is None else "None."])

    facts = {
        "Index": package["indexName"],
        "Published": (release["publishedAt"] or "")[:10],
        **{k: "not known" if field in failures else release[field] for k, field in _FACTS.items()},
        "Extras": ", ".join(release["extras"] or ()),
    }
    vulnerabilities = release_report.vulnerability_table(release["vulnerabilities"] or (), failures)
    if fixed := release["fixedRelease"]:
        vulnerabilities.append(f"The lowest release that fixes them all is {fixed['version']}.")
    wheels = release_report.wheel_table(release["wheelSupport"] or (), package["indexName"])
    needs = [each["requirement"] for each in release["dependencies"] or ()]
    return [
        "",
        *fact_table(facts),
        *listed("Vulnerabilities", "vulnerabilities", vulnerabilities),
        *listed("Dependencies", "dependencies", needs),
        *listed("Wheels", "wheelSupport", wheels),
        *section("Repository", _repository(package["repository"], failures)),
        *(release_report.notes_section(notes) if (notes := release["releaseNotes"]) else ()),
    ]


def _repository(found: Json | None, failures: Failures) -> list[str]:
    if found is None:
        return ["Not known."] if "repository" in failures else []

    def number(field: str) -> str | None:
        return None if found[field] is None else f"{found[field]:,}"

    card = found["scorecard"] or {}
    facts = {
        "Address": found["url"],
        "Confirmed": "not known" if "isConfirmed" in failures else _CONFIRMED[found["isConfirmed"]],
        "Stars": number("starCount"),
        "Open issues": number("openIssueCount"),
        "Last push": (found["lastPushedAt"] or "")[:10],
        "As of": (found["checkedAt"] or "")[:10],
        "Scorecard": None if card.get("score") is None else f"{card['score']:g} of 10",
        "Scored on": (card.get("checkedAt") or "")[:10],
    }
    return fact_table(facts)


def _on_target(label: str, package: Json, release: Json) -> list[str]:
    found = release["compatibility"]
    lines = [found["reason"] if found else "Not known."]
    if found and found["verdict"] != "WHEEL" and (other := package["latestWithWheel"]):
        lines.append(f"The latest release with a wheel for it is {other['version']}.")
    return section(f"On {label}", lines)
