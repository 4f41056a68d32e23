"""`wheelgraph audit`."""

import argparse

from wheelgraph.cli.shared.audit_report import report
from wheelgraph.cli.shared.printing import Json, warn, write_json, write_lines
from wheelgraph.cli.shared.project_files import (
    add_choices,
    needs_resolving,
    request_for,
    variables_of,
)
from wheelgraph.cli.shared.run_query import Ask, add_source_settings, open_query_runner
from wheelgraph.cli.shared.targets import GivenTarget, add_target, is_target_given, read_target
from wheelgraph.cli.shared.verdict import Policy, add_policy

AUDIT = """
query (
  $files: [ProjectFileInput!]!
  $target: InstallTargetInput
  $extras: [String!]
  $groups: [String!]
  $transitive: Boolean!
) {
  auditProject(
    files: $files, target: $target, extras: $extras, groups: $groups, transitive: $transitive
  ) {
    vulnerableCount uncheckedCount
    entries {
      path line requirement name version isOutdated isQuarantined hasWheel
      release { version }
      fixedRelease { version }
      vulnerabilities { advisoryId aliases summary url fixedIn severity isMalware }
    }
    skipped { path line name text reason mayInstall }
  }
}"""

EXAMPLES = """\
  wheelgraph audit
  wheelgraph audit requirements.txt --transitive --fail-on high --ignore CVE-2025-0001
  pip freeze | wheelgraph audit - --target rpi-bookworm-armv7

The exit status is 1 when something is vulnerable; else 2 when something could not be checked."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH ...] [options]"
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="A folder, a requirements file, a pyproject.toml or a lock file; - for standard "
        "input. Each is a project of its own. Default: the current folder.",
    )
    parser.add_argument(
        "-r",
        "--requirement",
        dest="files",
        action="append",
        default=[],
        metavar="FILE",
        help="The same as PATH.",
    )
    parser.add_argument(
        "--format", choices=["table", "json"], default="table", help="Default: table."
    )
    parser.add_argument(
        "--transitive",
        action="store_true",
        help="Resolve a requirements file first, to check its dependencies too.",
    )
    add_choices(parser)
    add_policy(parser)
    add_target(parser)
    add_source_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    policy = Policy(arguments)
    paths = dict.fromkeys([*arguments.paths, *arguments.files] or ["."])
    requests = {path: request_for(arguments, [path]) for path in paths}
    resolved = [
        path
        for path, request in requests.items()
        if needs_resolving(path, request, is_transitive=arguments.transitive)
    ]
    machine = read_target(arguments) if resolved or is_target_given(arguments) else None
    audits = []
    with open_query_runner(arguments, "Auditing") as ask:
        for path, request in requests.items():
            target = machine if path in resolved or is_target_given(arguments) else None
            audits.append(_audit(ask, variables_of(request), target, path in resolved))
    audit = _joined(audits)
    policy.mark(audit)
    for flag, key in (("--ignore", "Ignores"), ("--ignore-package", "IgnoredPackages")):
        for given in audit[f"unmatched{key}"]:
            warn(f"warning: {flag} {given} matches nothing")
    if arguments.format == "json":
        write_json(audit)
    else:
        names_files = sum(len(request.files) for request in requests.values()) > 1
        write_lines(report(audit, policy, has_target=machine is not None, names_files=names_files))
    return policy.exit_status(audit)


def _audit(ask: Ask, project: Json, machine: GivenTarget | None, is_transitive: bool) -> Json:
    variables = {**project, "target": machine and machine.as_input, "transitive": is_transitive}
    audit, errors = ask(AUDIT, variables)
    # So that a null for "could not find out" is never read as "there is none".
    for error in errors:
        _, *steps, field = error["path"]
        part = audit
        for step in steps:
            part = part[step]
        part.setdefault("errors", {})[field] = error["message"]
    # OSV is off behind a mirror, which is no failure. The report explains an unknown severity.
    for message in dict.fromkeys(e["message"] for e in errors if e["path"][-1] != "severity"):
        warn(f"error: {message}")
    return dict(audit)


def _joined(audits: list[Json]) -> Json:
    """One audit for several projects. A release that several have is listed for the first."""
    if len(audits) == 1:
        return audits[0]
    distinct: dict[tuple[object, ...], Json] = {}
    for entry in (entry for audit in audits for entry in audit["entries"]):
        version = entry["release"]["version"] if entry["release"] else entry["requirement"]
        distinct.setdefault((entry["name"], version, "errors" in entry), entry)
    entries = list(distinct.values())
    skipped = {tuple(each.values()): each for audit in audits for each in audit["skipped"]}
    return {
        "vulnerableCount": sum(bool(entry["vulnerabilities"]) for entry in entries),
        "uncheckedCount": sum(entry["vulnerabilities"] is None for entry in entries),
        "entries": entries,
        "skipped": list(skipped.values()),
    }
