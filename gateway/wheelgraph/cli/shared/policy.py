"""The flags that say which findings a project accepts."""

import argparse

from wheelgraph.cli.shared.printing import Json
from wheelgraph.cli.shared.project_files import split_commas
from wheelgraph_schema.model.enums import VulnerabilitySeverity


def add_policy(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what fails the run")
    group.add_argument(
        "--fail-on",
        type=lambda text: text.lower().replace("medium", "moderate"),
        choices=[severity.lower() for severity in VulnerabilitySeverity],
        help="The mildest severity that fails. What is not rated always does. Default: that of "
        "[tool.wheelgraph] in pyproject.toml, or else low.",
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


def read_policy(arguments: argparse.Namespace) -> Json:
    """The flags as an `AuditPolicyInput`."""
    return {
        "failOn": arguments.fail_on and arguments.fail_on.upper(),
        "ignore": split_commas(arguments.ignore),
        "ignorePackages": split_commas(arguments.ignore_package),
        "allowSkipped": arguments.allow_skipped,
    }
