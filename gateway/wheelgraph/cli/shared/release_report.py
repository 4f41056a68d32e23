"""What `wheelgraph show` and `wheelgraph diff` share."""

import argparse
from collections.abc import Iterable, Sequence

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import Json, table, warn
from wheelgraph.cli.shared.run_query import add_source_settings
from wheelgraph_schema.model.enums import PackageSource, VulnerabilitySeverity, WheelSystem
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name
from wheelgraph_schema.model.versions import parse_version

FRAGMENTS = """
fragment Wheels on WheelSupport { source system architecture minimumSystemVersion pythons }
fragment Vulnerability on PackageVulnerability {
  advisoryId aliases summary severity isMalware fixedIn
}"""
NOT_FOUND, INCOMPLETE = 1, 2

_WORST_FIRST = [*reversed(VulnerabilitySeverity), None]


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


class Failures:
    """The fields of a response that could not be found out."""

    def __init__(self, errors: Sequence[Json]) -> None:
        self._messages = dict.fromkeys(error["message"] for error in errors)
        self._fields = {error["path"][-1] for error in errors}

    def __contains__(self, field: str) -> bool:
        return field in self._fields

    def report(self) -> int:
        """Prints the causes, and gives the exit status. OSV is often off, so it does not count."""
        for message in self._messages:
            warn(f"warning: {message}")
        return INCOMPLETE if self._fields - {"severity"} else 0


def section(title: str, lines: Iterable[str]) -> list[str]:
    indented = [f"  {line}" for line in lines]
    return ["", title, *indented] if indented else []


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


def vulnerability_table(found: Sequence[Json], failures: Failures) -> list[str]:
    unrated = "rating unknown" if "severity" in failures else "not rated"
    ordered = sorted(found, key=lambda v: (not v["isMalware"], _WORST_FIRST.index(v["severity"])))
    return table(
        [
            [
                "MALWARE" if each["isMalware"] else each["severity"] or unrated,
                each["advisoryId"],
                f"fixed in {', '.join(each['fixedIn'])}" if each["fixedIn"] else "no fix known",
                each["summary"] or ", ".join(each["aliases"]),
            ]
            for each in ordered
        ]
    )
