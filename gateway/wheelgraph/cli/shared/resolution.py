"""A resolution as the command line states it, for `resolve` to show and `record` to save."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import TypeAdapter

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import warn
from wheelgraph.cli.shared.project_files import add_choices, request_for, variables_of
from wheelgraph.cli.shared.targets import Machine, add_target, read_target
from wheelgraph.projects.items import Effect, Listed, read_requirement
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.times import Timestamp, read_timestamp

RESOLUTION = """
query (
  $files: [ProjectFileInput!]!
  $target: InstallTargetInput!
  $extras: [String!]
  $groups: [String!]
  $publishedBefore: DateTime
  $allowSourceBuilds: Boolean!
) {
  resolveProject(
    files: $files
    target: $target
    extras: $extras
    groups: $groups
    publishedBefore: $publishedBefore
    allowSourceBuilds: $allowSourceBuilds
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


def add_resolution(parser: argparse.ArgumentParser) -> None:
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
) -> tuple[Machine, dict[str, Any]]:
    """The machine to resolve for, and the variables of `RESOLUTION`."""
    given = arguments.published_before
    cutoff = None if given is None else _read_cutoff(given)
    request = request_for(arguments, paths, [_checked(text) for text in requirements])
    machine = read_target(arguments)
    if paths:
        _check_nothing_is_left_out(request, machine.target, allow_skipped=arguments.allow_skipped)
    return machine, {
        **variables_of(request),
        "target": machine.as_input,
        "publishedBefore": cutoff,
        "allowSourceBuilds": not arguments.wheels_only,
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


def _check_nothing_is_left_out(
    request: ProjectRequest, target: Target, *, allow_skipped: bool
) -> None:
    # Slow to import, and `--help` does not need them.
    from wheelgraph.projects.reader import read_project
    from wheelgraph.projects.scope import Scope

    try:
        project = read_project(request.files, Scope(request, target))
    except BadInputError as error:
        raise CommandError(error.problem) from None
    left_out = [each for each in project.skipped if each.effect is Effect.LEFT_OUT]
    if left_out and not allow_skipped:
        for each in left_out:
            warn(each.note)
        raise CommandError(
            f"{left_out[0].path} cannot be followed whole; --allow-skipped resolves the rest"
        )
