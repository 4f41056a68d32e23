"""`wheelgraph show`."""

import argparse

from wheelgraph.cli.shared import release_report
from wheelgraph.cli.shared.printing import Json, table, warn, write_json, write_lines
from wheelgraph.cli.shared.release_report import Failures, section
from wheelgraph.cli.shared.run_query import Ask, open_query_runner, warn_by_source
from wheelgraph_schema.model.keys import release_purl
from wheelgraph_schema.model.names import Name

_SHOW = """
query ($name: String!, $version: String!, $isPinned: Boolean!) {
  package(name: $name) {
    name indexName status
    latestRelease { version ...Details @skip(if: $isPinned) }
    release(version: $version) @include(if: $isPinned) { ...Details }
  }
}
fragment Details on Release {
  version summary publishedAt isYanked yankedReason requiresPython licenseName extras
  homepageUrl repositoryUrl documentationUrl changelogUrl issuesUrl
  dependencies(extras: []) { requirement }
  wheelSupport { ...Wheels }
  vulnerabilities { ...Vulnerability }
}"""
# Unlike `release`, this answers for one that the index has removed.
_REMOVED = """
query ($key: _Any!) {
  _entities(representations: [$key]) { ... on Release { vulnerabilities { advisoryId isMalware } } }
}"""
_FACTS = {
    "Python": "requiresPython",
    "Licence": "licenseName",
    "Home page": "homepageUrl",
    "Repository": "repositoryUrl",
    "Documentation": "documentationUrl",
    "Changelog": "changelogUrl",
    "Issues": "issuesUrl",
}

EXAMPLES = """\
  wheelgraph show flask
  wheelgraph show numpy==1.26.4 --format json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME[==VERSION] [options]"
    parser.add_argument("pin", metavar="NAME", help="A package. Default version: its latest.")
    release_report.add_output_and_sources(parser)


def run(arguments: argparse.Namespace) -> int:
    name, version = release_report.read_pin(arguments.pin)
    variables = {"name": name, "version": version or "", "isPinned": version is not None}
    with open_query_runner(arguments, "Asking") as ask:
        package, errors = ask(_SHOW + release_report.FRAGMENTS, variables)
        failures = Failures(errors)
        if (release := package and package["release" if version else "latestRelease"]) is None:
            if package is None:
                warn(f"There is no package named {name}.")
            elif not errors:
                standing = ", which is quarantined," * (package["status"] == "QUARANTINED")
                warn(f"{name}{standing} has no release{f' {version}' if version else 's'}.")
            if version:
                _warn_of_advisories(ask, name, version)
            return failures.report() or release_report.NOT_FOUND
    if arguments.format == "json":
        write_json({key: package[key] for key in ("name", "indexName", "status")} | release)
    else:
        write_lines(_heading(package, release) + _details(package, release, failures))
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
    wheels = release_report.wheel_table(release["wheelSupport"] or (), package["indexName"])
    needs = [each["requirement"] for each in release["dependencies"] or ()]
    return [
        "",
        *table([[label, value] for label, value in facts.items() if value]),
        *listed("Vulnerabilities", "vulnerabilities", vulnerabilities),
        *listed("Dependencies", "dependencies", needs),
        *listed("Wheels", "wheelSupport", wheels),
    ]
