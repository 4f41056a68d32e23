"""`wheelgraph diff`."""

import argparse

from wheelgraph.cli.shared import release_report
from wheelgraph.cli.shared.printing import Json, table, warn, write_json, write_lines
from wheelgraph.cli.shared.release_report import Failures, section
from wheelgraph.cli.shared.run_query import open_query_runner
from wheelgraph_schema.model.enums import WheelSystem

_DIFF = """
query ($name: String!, $old: String!, $new: String!, $notes: Int!) {
  package(name: $name) {
    name indexName
    release(version: $new) {
      version
      changesSince(version: $old) {
        since { version }
        requiresPython { before after }
        license { before after }
        publisher { before after } isPublisherKnown
        addedExtras removedExtras
        dependencies { name before { requirement forExtras } after { requirement forExtras } }
        addedWheels { ...Wheels } removedWheels { ...Wheels }
        systemMinimums { system architecture before after }
        fixedVulnerabilities { ...Vulnerability } newVulnerabilities { ...Vulnerability }
        releaseNotes(first: $notes) { ...Notes }
      }
    }
  }
}"""
_MOST_NOTES = 100  # The largest list that the API gives.
_VALUES = {"Python": "requiresPython", "Licence": "license", "Publisher": "publisher"}
_LISTS = {
    "Extras": ["addedExtras", "removedExtras"],
    "Dependencies": ["dependencies"],
    "Wheels": ["addedWheels", "removedWheels", "systemMinimums"],
    "Vulnerabilities": ["newVulnerabilities", "fixedVulnerabilities"],
}

EXAMPLES = """\
  wheelgraph diff flask 2.3.3 3.0.0
  wheelgraph diff numpy 1.26.4 2.0.0 --format json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME OLD NEW [options]"
    parser.add_argument("name", metavar="NAME", help="A package.")
    parser.add_argument("old", metavar="OLD", help="The version that you have.")
    parser.add_argument("new", metavar="NEW", help="The version that you would move to.")
    release_report.add_output_and_sources(parser)


def run(arguments: argparse.Namespace) -> int:
    variables = {"name": arguments.name, "old": arguments.old, "new": arguments.new}
    variables["notes"] = _MOST_NOTES
    for version in (arguments.old, arguments.new):
        name, _ = release_report.read_pin(f"{arguments.name}=={version}")
    with open_query_runner(arguments, "Comparing") as ask:
        package, errors = ask(_DIFF + release_report.FRAGMENTS, variables)
        if package is None:
            release_report.warn_of_unknown_package(ask, name)
            return release_report.NOT_FOUND
    failures = Failures(errors)
    release = package["release"]
    if (changes := release and release["changesSince"]) is None:
        if not errors:
            warn(f"{name} has no release {arguments.old if release else arguments.new}.")
        return failures.report() or release_report.NOT_FOUND
    if arguments.format == "json":
        write_json({"name": name, "version": release["version"], **changes})
    else:
        heading = f"{name} {changes['since']['version']} to {release['version']}"
        differences = _differences(changes, failures, package["indexName"])
        write_lines([heading, *differences, *_the_rest(changes, failures), *_notes(changes)])
    return failures.report()


def _differences(changes: Json, failures: Failures, index_name: str | None) -> list[str]:
    def vulnerabilities(field: str) -> list[str]:
        return release_report.vulnerability_table(changes[field] or (), failures)

    def requirements(*, of_extras: bool) -> list[str]:
        return [
            f"{sign} {each['requirement']}"
            for change in changes["dependencies"] or ()
            for sign, side, other in (("-", "before", "after"), ("+", "after", "before"))
            for each in change[side]
            if each not in change[other] and bool(each["forExtras"]) == of_extras
        ]

    facts = [
        [label, f"{change['before'] or 'none'} -> {change['after'] or 'none'}"]
        for label, field in _VALUES.items()
        if (change := changes[field])
    ]
    for label, field in (("New extras", "addedExtras"), ("Removed extras", "removedExtras")):
        if changes[field]:
            facts.append([label, ", ".join(changes[field])])
    minimums = [
        [
            WheelSystem(each["system"]).label,
            each["architecture"] or "",
            f"{each['before']} -> {each['after']}",
        ]
        for each in changes["systemMinimums"] or ()
    ]
    return [
        *(["", *table(facts)] if facts else []),
        *section("New vulnerabilities", vulnerabilities("newVulnerabilities")),
        *section("Fixed vulnerabilities", vulnerabilities("fixedVulnerabilities")),
        *section("Dependencies", requirements(of_extras=False)),
        *section("Dependencies of extras", requirements(of_extras=True)),
        *section(
            "New wheels", release_report.wheel_table(changes["addedWheels"] or (), index_name)
        ),
        *section(
            "Removed wheels", release_report.wheel_table(changes["removedWheels"] or (), index_name)
        ),
        *section("Oldest libc or macOS", table(minimums)),
    ]


def _the_rest(changes: Json, failures: Failures) -> list[str]:
    """Names each part that has no section, so that silence is never taken for no change."""
    unproven = None if changes["isPublisherKnown"] else "publisher"
    unknown = [label for label, field in _VALUES.items() if field in failures or field == unproven]
    unknown += [label for label, fields in _LISTS.items() if changes[fields[0]] is None]
    unknown += ["Release notes"] if "releaseNotes" in failures else []
    parts = {label: [field] for label, field in _VALUES.items()} | _LISTS
    same = [
        k for k, fields in parts.items() if k not in unknown and not any(map(changes.get, fields))
    ]
    groups = {"Unchanged": same, "Not known": unknown}
    lines = [f"{title}: {', '.join(labels)}." for title, labels in groups.items() if labels]
    return ["", *lines] if lines else []


def _notes(changes: Json) -> list[str]:
    found = changes["releaseNotes"] or ()
    lines = [line for each in found for line in release_report.notes_section(each)]
    return [*lines, "", "Older notes are left out."] if len(found) == _MOST_NOTES else lines
