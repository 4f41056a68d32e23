"""Decides whether an audit passes, given what the command was told to accept."""

import argparse

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import Json
from wheelgraph.cli.shared.project_files import split_commas
from wheelgraph_schema.model.enums import VulnerabilitySeverity
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name

_SEVERITIES = [severity.lower() for severity in VulnerabilitySeverity]


def add_policy(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what fails the run")
    group.add_argument(
        "--fail-on",
        type=lambda text: text.lower().replace("medium", "moderate"),
        choices=_SEVERITIES,
        default=_SEVERITIES[0],
        help="The mildest severity that fails. What is not rated always does. Default: low.",
    )
    group.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="ID",
        help="Accept an advisory, by its id or any alias. May be repeated.",
    )
    group.add_argument(
        "--ignore-package",
        action="append",
        default=[],
        metavar="NAME",
        help="Accept all that is found or unknown about a private package. May be repeated.",
    )
    group.add_argument(
        "--allow-skipped",
        action="store_true",
        help="Do not exit with 2 for what is skipped, such as paths, URLs and malformed lines.",
    )


class Policy:
    """What the flags accept."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._failing = _SEVERITIES[_SEVERITIES.index(arguments.fail_on) :]
        self._allows_skipped: bool = arguments.allow_skipped
        self._ids = {each.upper(): each for each in split_commas(arguments.ignore)}
        try:
            self._packages = {parse_name(n): n for n in split_commas(arguments.ignore_package)}
        except BadInputError as error:
            raise CommandError(f"--ignore-package: {error.problem}") from None

    def mark(self, audit: Json) -> None:
        """Adds `isAccepted` to each part of an audit, and lists the flags that matched nothing."""
        ids: set[str] = set()
        parts = (*audit["entries"], *audit["skipped"])
        for part in parts:
            part["isAccepted"] = part["name"] in self._packages
            for finding in part.get("vulnerabilities") or ():
                names = {name.upper() for name in (finding["advisoryId"], *finding["aliases"])}
                finding["isAccepted"] = part["isAccepted"] or not names.isdisjoint(self._ids)
                ids |= names
        packages = {part["name"] for part in parts}
        audit["unmatchedIgnores"] = [given for key, given in self._ids.items() if key not in ids]
        audit["unmatchedIgnoredPackages"] = [
            given for name, given in self._packages.items() if name not in packages
        ]

    def fails(self, finding: Json) -> bool:
        severity = finding["severity"]
        is_severe = severity is None or finding["isMalware"] or severity.lower() in self._failing
        return is_severe and not finding["isAccepted"]

    def exit_status(self, audit: Json) -> int:
        entries = [entry for entry in audit["entries"] if not entry["isAccepted"]]
        findings = [each for entry in entries for each in entry["vulnerabilities"] or ()]
        if any(map(self.fails, findings)) or any(entry["isQuarantined"] for entry in entries):
            return 1
        is_unchecked = any(entry["vulnerabilities"] is None for entry in entries)
        return 2 if is_unchecked or any(map(self._leaves_a_gap, audit["skipped"])) else 0

    def _leaves_a_gap(self, skipped: Json) -> bool:
        # A resolution that failed is neither a line nor a package, so no flag accepts it.
        is_allowed = self._allows_skipped and (skipped["path"] or skipped["name"])
        return skipped["mayInstall"] and not (is_allowed or skipped["isAccepted"])
