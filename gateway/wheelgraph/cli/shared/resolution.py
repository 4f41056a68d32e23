"""A resolution as the command line states it, for `resolve`, `upgrade` and `record`."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.project_files import add_choices, request_for, variables_of
from wheelgraph.cli.shared.targets import GivenTarget, add_target, read_target
from wheelgraph.projects.items import Listed, read_requirement
from wheelgraph_schema.model.errors import quoted
from wheelgraph_schema.model.times import Timestamp, read_timestamp

RESOLUTION = """
query (
  $files: [ProjectFileInput!]!
  $paths: [String!]
  $target: InstallTargetInput!
  $extras: [String!]
  $groups: [String!]
  $publishedBefore: DateTime
  $allowSourceBuilds: Boolean!
  $allowSkipped: Boolean!
) {
  resolveProject(
    files: $files
    paths: $paths
    target: $target
    extras: $extras
    groups: $groups
    publishedBefore: $publishedBefore
    allowSourceBuilds: $allowSourceBuilds
    allowSkipped: $allowSkipped
  ) {
    isSolved isComplete explanation notes downloadSize knownAptDependencies
    entries {
      release { packageName version package { indexName } }
      file { filename source url size sha256 aptDependencies }
      extras requiredByNames needsBuild dependenciesKnown
    }
    conflicts { requirement requiredBy { packageName version } }
    requirementsTxt pylockToml
  }
}"""


def add_resolution(parser: argparse.ArgumentParser, *, has_policy: bool = False) -> None:
    """Adds the flags of a resolution. An audit's policy has an --allow-skipped of its own."""
    group = parser.add_argument_group("resolution")
    group.add_argument(
        "-r",
        "--requirement",
        dest="files",
        action="append",
        default=[],
        metavar="FILE",
        help="A project's file or folder; - for standard input. May be repeated.",
    )
    if not has_policy:
        group.add_argument(
            "--allow-skipped",
            action="store_true",
            help="Go on without paths, URLs, malformed lines and files that are missing.",
        )
    group.add_argument("--wheels-only", action="store_true", help="Allow no source builds.")
    group.add_argument(
        "--published-before",
        metavar="TIME",
        help="Ignore later releases: 2024-05-01, a time, or a duration such as P7D for a week ago.",
    )
    add_choices(parser)
    add_target(parser)


def read_resolution(
    arguments: argparse.Namespace, paths: Sequence[str], requirements: Sequence[str] = ()
) -> tuple[GivenTarget, dict[str, Any]]:
    """The machine to resolve for, and the variables of `RESOLUTION`."""
    given = arguments.published_before
    cutoff = None if given is None else _read_cutoff(given)
    request = request_for(arguments, paths, [_checked(text) for text in requirements])
    machine = read_target(arguments)
    return machine, {
        **variables_of(request),
        "target": machine.as_input,
        "publishedBefore": cutoff,
        "allowSourceBuilds": not arguments.wheels_only,
        "allowSkipped": arguments.allow_skipped or not paths,
    }


def _read_cutoff(given: str) -> Timestamp:
    text = given.strip().upper()
    if text.startswith("P"):
        with suppress(ValueError, OverflowError):
            moment = datetime.now(UTC) - TypeAdapter(timedelta).validate_python(text)
            text = moment.isoformat(timespec="seconds")
    if (cutoff := read_timestamp(text)) is None:
        examples = "2024-05-01, 2024-05-01T12:00:00Z or P7D"
        raise CommandError(f"--published-before: {quoted(given)} is not like {examples}")
    return cutoff


def _checked(text: str) -> str:
    """A requirement as one line of a file."""
    if not isinstance(read_requirement(text.strip()), Listed):
        raise CommandError(
            f"{quoted(text)} is not a PEP 508 requirement on a release, such as "
            "flask[async]>=3,<4, nor a project's file or folder"
        )
    return text.strip()
