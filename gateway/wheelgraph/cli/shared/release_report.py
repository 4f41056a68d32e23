"""What the commands share to report on releases and their vulnerabilities."""

import argparse
from collections.abc import Iterable, Mapping, Sequence

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import Json, table, warn
from wheelgraph.cli.shared.run_query import (
    Ask,
    add_source_settings,
    is_unused_source,
    warn_by_source,
)
from wheelgraph_schema.model.enums import PackageSource, WheelSystem
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.ratings import severity_rank
from wheelgraph_schema.model.slips import did_you_mean
from wheelgraph_schema.model.versions import parse_version

FRAGMENTS = """
fragment Wheels on WheelSupport { source system architecture minimumSystemVersion pythons }
fragment Vulnerability on PackageVulnerability {
  advisoryId aliases summary severity isMalware fixedIn
}
fragment Notes on ReleaseNotes { version url text }"""
NOT_FOUND, INCOMPLETE = 1, 2

# Unlike `package`, this answers for one that the index has removed, or never had.
_UNKNOWN = """
query ($name: String!, $withMalware: Boolean!) {
  _entities(representations: [{__typename: "Package", name: $name}]) {
    ... on Package {
      lookalikes { name }
      advisories @include(if: $withMalware) { vulnerability { advisoryId isMalware } }
    }
  }
}"""
_LINES_OF_AN_EXCERPT = 15
_BACKGROUND = {"repository", "releaseNotes", "lookalikes"}
"""The fields of outside sources that are left out without a word while those are not in use."""
_OPTIONAL = {"severity", "fixedRelease", *_BACKGROUND}
"""The fields whose failure is only a warning."""


def add_output_and_sources(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Exit status: 0 with an answer, 1 if there is no such package or release, "
        "2 if some of it could not be found out."
    )
    parser.add_argument(
        "--format", choices=["table", "json"], default="table", help="Default: table."
    )
    add_source_settings(parser)


def read_pin(text: str) -> tuple[str, str | None]:
    """The name and the version in `NAME[==VERSION]`."""
    name, pinned, version = text.partition("==")
    try:
        return parse_name(name), parse_version(version) if pinned else None
    except BadInputError as error:
        raise CommandError(error.problem) from None


def warn_of_unknown_package(ask: Ask, name: str, *, with_malware: bool = True) -> None:
    """Says that there is no such package, what it may be a slip for, and if it was malware."""
    [package], errors = ask(_UNKNOWN, {"name": name, "withMalware": with_malware})
    warn_by_source("warning", (each for each in errors if not is_unused_source(each)))
    names = [each["name"] for each in package["lookalikes"] or ()]
    warn(f"There is no package named {name}.{f' {did_you_mean(names)}' if names else ''}")
    for each in (advisory["vulnerability"] for advisory in package.get("advisories") or ()):
        if each["isMalware"]:
            warn(f"OSV reports {name} as malware: {each['advisoryId']}.")


class Failures:
    """The fields of a response that could not be found out."""

    def __init__(self, errors: Sequence[Json]) -> None:
        self._errors = [
            each
            for each in errors
            if not (is_unused_source(each) and each["path"][-1] in _BACKGROUND)
        ]
        self._fields = {error["path"][-1] for error in self._errors}

    def __contains__(self, field: str) -> bool:
        return field in self._fields

    def report(self) -> int:
        """Prints the causes, and gives the exit status."""
        for message in dict.fromkeys(each["message"] for each in self._errors):
            warn(f"warning: {message}")
        return INCOMPLETE if any(_OPTIONAL.isdisjoint(e["path"]) for e in self._errors) else 0


def section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}".rstrip() for line in lines]
    return ["", title, *indented] if indented else []


def fact_table(facts: Mapping[str, str | None]) -> list[str]:
    """Aligned labels and values, without the facts that have no value."""
    return table([[label, value] for label, value in facts.items() if value])


def excerpt(text: str) -> list[str]:
    """The first lines of a long text."""
    lines = text.strip().splitlines()
    if (left := len(lines) - _LINES_OF_AN_EXCERPT) <= 1:
        return lines
    return [*lines[:_LINES_OF_AN_EXCERPT], f"({left:,} more lines; --format json has them all)"]


def notes_section(notes: Json) -> list[str]:
    lines = [*filter(None, [notes["url"]]), *excerpt(notes["text"])]
    return section(f"Release notes of {notes['version']}", lines)


def wheel_table(rows: Sequence[Json], index_name: str | None) -> list[str]:
    cells = [
        [
            index_name or PackageSource(row["source"]).label,
            WheelSystem(row["system"]).label,
            row["architecture"] or "",
            row["minimumSystemVersion"] or "",
            ", ".join(row["pythons"]),
        ]
        for row in rows
    ]
    header = ["Source", "System", "Processor", "Oldest libc or macOS", "Pythons"]
    return table([header, *cells]) if rows else []


def worst_first(vulnerability: Json) -> int:
    """The sort key for the vulnerabilities in a response."""
    return severity_rank(vulnerability["severity"], is_malware=vulnerability["isMalware"])


def vulnerability_table(found: Sequence[Json], failures: Failures) -> list[str]:
    ordered = sorted(found, key=worst_first)
    return table(
        [
            [
                rating_of(each, failures),
                each["advisoryId"],
                fixes_of(each),
                each["summary"] or ", ".join(each["aliases"]),
            ]
            for each in ordered
        ]
    )


def rating_of(vulnerability: Json, failures: Failures) -> str:
    unrated = "rating unknown" if "severity" in failures else "not rated"
    return "MALWARE" if vulnerability["isMalware"] else vulnerability["severity"] or unrated


def fixes_of(found: Json) -> str:
    return f"fixed in {', '.join(found['fixedIn'])}" if found["fixedIn"] else "no fix named"
