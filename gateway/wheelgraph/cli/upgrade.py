"""`wheelgraph upgrade`."""

import argparse

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.markup import Markdown, Terminal
from wheelgraph.cli.shared.policy import add_policy, read_policy
from wheelgraph.cli.shared.printing import warn, write, write_json, write_lines
from wheelgraph.cli.shared.project_files import split_commas
from wheelgraph.cli.shared.resolution import add_resolution, read_resolution
from wheelgraph.cli.shared.run_query import add_source_settings, run_query, warn_by_source
from wheelgraph.cli.shared.upgrade_report import UpgradeReport
from wheelgraph_schema.model.enums import UpgradeVerdict

_UPGRADE = """
query (
  $files: [ProjectFileInput!]!
  $paths: [String!]
  $target: InstallTargetInput!
  $extras: [String!]
  $groups: [String!]
  $publishedBefore: DateTime
  $allowSourceBuilds: Boolean!
  $requirements: [String!]
  $keep: [String!]
  $preferSupported: Boolean!
  $policy: AuditPolicyInput
) {
  planUpgrade(
    files: $files
    paths: $paths
    target: $target
    extras: $extras
    groups: $groups
    publishedBefore: $publishedBefore
    allowSourceBuilds: $allowSourceBuilds
    requirements: $requirements
    keep: $keep
    preferSupported: $preferSupported
    policy: $policy
  ) {
    verdict isSolved isComplete summary
    changes {
      name before after reason explanation
      fixes { ...Vulnerability }
      release { changelogUrl pypiUrl package { changelogUrl } }
    }
    blockers { name explanation vulnerability { ...Vulnerability } }
    edits { path line before after }
    commands
    installPlan {
      notes requirementsTxt
      skipped { path line name text reason mayInstall isAccepted }
      entries { release { packageName version } needsBuild }
    }
  }
}
fragment Vulnerability on PackageVulnerability {
  advisoryId aliases summary url severity isMalware
}"""

_EXIT_STATUS = {UpgradeVerdict.DONE: 0, UpgradeVerdict.BLOCKED: 1, UpgradeVerdict.INCOMPLETE: 2}

EXAMPLES = """\
  wheelgraph upgrade
  wheelgraph upgrade requirements.txt --python 3.14 --prefer-supported
  wheelgraph upgrade --require 'django>=5' --keep celery --format markdown

It writes no file. The exit status is 1 when something still stands in the way; else 2 when
something could not be checked."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [options]"
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="A folder, a requirements file, a pyproject.toml or a lock file; - for standard "
        "input. Several make up one project. Default: the current folder.",
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="REQUIREMENT",
        help="More that must hold afterwards, such as 'django>=5'. May be repeated.",
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="NAME",
        help="A package that must not move. May be repeated.",
    )
    parser.add_argument(
        "--prefer-supported",
        action="store_true",
        help="Also move releases that have no wheel for the target, or seem older than its "
        "Python, to later ones. Use it to move to a new Python.",
    )
    parser.add_argument(
        "--format",
        choices=["table", "json", "markdown", "requirements"],
        default="table",
        help="markdown is for a pull request; requirements has all the pins afterwards, with "
        "hashes. Default: table.",
    )
    parser.add_argument(
        "--transitive",
        action="store_true",
        default=True,
        help="Changes nothing, as a plan always covers the dependencies.",
    )
    add_resolution(parser, has_policy=True)
    add_policy(parser)
    add_source_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    _, variables = read_resolution(arguments, [*arguments.paths, *arguments.files] or ["."])
    variables |= {
        "requirements": arguments.require,
        "keep": split_commas(arguments.keep),
        "preferSupported": arguments.prefer_supported,
        "policy": read_policy(arguments),
    }
    plan, errors = run_query(arguments, "Planning", _UPGRADE, variables)
    # OSV is off behind a mirror, which is no failure. The report marks an unknown severity.
    others = [each for each in errors if each["path"][-1] != "severity"]
    warn_by_source("warning", others)
    markup = Markdown() if arguments.format == "markdown" else Terminal()
    report = UpgradeReport(plan, markup, has_ratings=others == errors)
    if arguments.format == "json":
        # So that a null for "could not find out" is never read as "there is none".
        write_json(plan | {"errors": errors} if errors else plan)
    elif arguments.format == "requirements":
        pins = plan["installPlan"]["requirementsTxt"]
        if plan["isSolved"] and pins is None:
            raise CommandError("the pins could not be written")
        write(pins if plan["isSolved"] else "")
        for line in report.caveats():
            warn(line)
    else:
        write_lines(report.whole())
    return _EXIT_STATUS[plan["verdict"]]
