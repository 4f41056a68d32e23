"""A resolution as the command line states it, for `resolve` to show and `record` to save."""

import argparse
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.files import read_requirements_text
from wheelgraph.cli.printing import warn
from wheelgraph.cli.targets import Machine, add_target
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.times import read_timestamp

RESOLUTION = """
query (
  $requirements: [String!]!
  $target: InstallTargetInput!
  $publishedBefore: DateTime
  $allowSourceBuilds: Boolean!
) {
  resolveRequirements(
    requirements: $requirements
    target: $target
    publishedBefore: $publishedBefore
    allowSourceBuilds: $allowSourceBuilds
  ) {
    isSolved isComplete explanation notes downloadSize knownAptDependencies
    entries {
      release { packageName version }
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
        help="A requirements file or a lock file; - for standard input. May be repeated.",
    )
    group.add_argument(
        "--allow-skipped",
        action="store_true",
        help="Go on without the file's includes, paths, URLs and malformed lines.",
    )
    group.add_argument("--wheels-only", action="store_true", help="Allow no source builds.")
    group.add_argument(
        "--published-before", metavar="TIME", help="Ignore later releases: 2024-05-01, or a time."
    )
    add_target(parser)


def resolution_variables(
    arguments: argparse.Namespace, machine: Machine, named: list[str]
) -> dict[str, Any]:
    given = arguments.published_before
    cutoff = None if given is None else read_timestamp(given.strip().upper())
    if given is not None and cutoff is None:
        raise CommandError(
            f"--published-before: {quoted(given)} is not like 2024-05-01 or 2024-05-01T12:00:00Z"
        )
    requirements = list(named)
    for name in arguments.files:
        requirements += _read_file(name, machine, allow_skipped=arguments.allow_skipped)
    return {
        "requirements": requirements,
        "target": machine.as_input,
        "publishedBefore": cutoff,
        "allowSourceBuilds": not arguments.wheels_only,
    }


def _read_file(name: str, machine: Machine, *, allow_skipped: bool) -> list[str]:
    # Slow to import, and `--help` does not need them.
    from wheelgraph.audit.items import Listed
    from wheelgraph.audit.reading import read_items

    try:
        items = read_items(read_requirements_text(name))
    except BadInputError as error:
        raise CommandError(f"{name}: {error.problem}") from None
    requirements = []
    is_short = False
    for item in items:
        if not isinstance(item, Listed):
            warn(
                f"{name}{f':{item.line}' if item.line else ''}: skipped {item.text}: {item.reason}"
            )
            is_short |= item.may_install
        elif item.dependency.can_apply(machine.target.environment, ()):
            requirements.append(item.dependency.requirement)
    if is_short and not allow_skipped:
        raise CommandError(f"{name} cannot be followed whole; --allow-skipped resolves the rest")
    return requirements
