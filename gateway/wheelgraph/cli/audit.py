"""`wheelgraph audit`."""

import argparse
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.audit_report import report
from wheelgraph.cli.shared.policy import add_policy, read_policy
from wheelgraph.cli.shared.printing import Json, warn, write, write_json, write_lines
from wheelgraph.cli.shared.project_files import (
    add_choices,
    audit_mode_of,
    request_for,
    variables_of,
)
from wheelgraph.cli.shared.run_query import (
    Ask,
    add_source_settings,
    is_about_ranking,
    open_query_runner,
    warn_by_source,
)
from wheelgraph.cli.shared.targets import add_target, is_target_given, read_target
from wheelgraph_schema.model.enums import AuditVerdict
from wheelgraph_schema.model.plain_text import harmless

AUDIT = """
query (
  $files: [ProjectFileInput!]!
  $paths: [String!]
  $target: InstallTargetInput
  $extras: [String!]
  $groups: [String!]
  $transitive: Boolean!
  $anyMachine: Boolean! = false
  $policy: AuditPolicyInput
  $lookalikes: Boolean! = false
  $sarif: Boolean! = false
  $cyclonedx: Boolean! = false
) {
  auditProject(
    files: $files
    paths: $paths
    target: $target
    extras: $extras
    groups: $groups
    transitive: $transitive
    anyMachine: $anyMachine
    policy: $policy
  ) {
    verdict summary vulnerableCount uncheckedCount
    entries {
      path line requirement name version isOutdated isQuarantined hasWheel
      requiredByNames uncheckedReason isAccepted acceptedIds acceptedReasons
      release { version }
      lookalikes @include(if: $lookalikes) { name monthlyDownloads }
      fixedRelease { version } advisedVersion
      vulnerabilities { advisoryId aliases summary url fixedIn severity isMalware }
    }
    skipped { path line name text reason mayInstall isAccepted }
    policyPath policyProblems unmatchedIgnores unmatchedIgnoredPackages
    sarif @include(if: $sarif)
    cyclonedx @include(if: $cyclonedx)
  }
}"""

_EXIT_STATUS = {AuditVerdict.CLEAN: 0, AuditVerdict.VULNERABLE: 1, AuditVerdict.INCOMPLETE: 2}
_DOCUMENTS = ("sarif", "cyclonedx")
"""The formats that are each a field of the audit."""
_UNMATCHED = {
    "unmatchedIgnores": ("ignore", "--ignore", "ignore"),
    "unmatchedIgnoredPackages": ("ignorePackages", "--ignore-package", "ignore-packages"),
}
"""The name of each field's list in the `policy` argument, as a flag, and in pyproject.toml."""

EXAMPLES = """\
  wheelgraph audit
  wheelgraph audit requirements.txt --transitive --fail-on high --ignore CVE-2025-0001
  wheelgraph audit --format sarif > audit.sarif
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
        "--format", choices=["table", "json", *_DOCUMENTS], default="table", help="Default: table."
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
    paths = list(dict.fromkeys([*arguments.paths, *arguments.files] or ["."]))
    if is_document := arguments.format in _DOCUMENTS:
        if paths[1:]:
            raise CommandError(
                f"--format {arguments.format} describes one project. Name one path, such as the "
                "folder that has these files, or run the command for each"
            )
        paths = [_from_here(paths[0])]
    policy = read_policy(arguments)
    machine = cache(partial(read_target, arguments))
    is_given = is_target_given(arguments)
    has_target, files = is_given, 0
    audits: dict[str, Json] = {}
    failures: dict[str, CommandError] = {}
    with open_query_runner(arguments, "Auditing") as ask:
        for path in paths:
            try:
                request = request_for(arguments, [path])
                is_resolved, is_locked = audit_mode_of(
                    path, request, is_transitive=arguments.transitive
                )
                variables = {
                    "target": machine().as_input if is_resolved or is_given else None,
                    "transitive": is_resolved,
                    "anyMachine": is_locked and not is_given,
                    "policy": policy,
                    "lookalikes": True,
                    **{name: name == arguments.format for name in _DOCUMENTS},
                }
                audits[path] = _audit(ask, variables_of(request) | variables)
            except CommandError as error:
                failures[path] = error
            else:
                has_target, files = has_target or is_resolved, files + len(request.files)
    messages = list(dict.fromkeys(map(str, failures.values())))
    if not audits:
        raise CommandError(messages[-1], [f"error: {each}" for each in messages[:-1]])
    for message in messages:
        warn(f"error: {message}")
    audit = _joined(paths, audits, failures) if paths[1:] else audits[paths[0]]
    for problem in audit["policyProblems"]:
        warn(f"warning: {problem}")
    for field, (argument, flag, key) in _UNMATCHED.items():
        unmatched = dict.fromkeys(_unmatched(list(audits.values()), field, policy[argument]))
        audit[field] = [given for given, _ in unmatched]
        for given, file in unmatched:
            what = f"{file}: {given} in {key}" if file else f"{flag} {given}"
            warn(f"warning: {what} matches nothing")
    if is_document:
        if audit[arguments.format] is None:
            raise CommandError(audit["errors"][arguments.format])
        write(audit[arguments.format])
    elif arguments.format == "json":
        write_json(audit)
    else:
        write_lines(report(audit, has_target=has_target, names_files=files > 1))
    return _EXIT_STATUS[audit["verdict"]]


def _from_here(path: str) -> str:
    """An absolute path below the current folder as a relative one, which a document can keep."""
    return str(Path(path).relative_to(Path.cwd())) if Path.cwd() in Path(path).parents else path


def _audit(ask: Ask, variables: Json) -> Json:
    audit, errors = ask(AUDIT, variables)
    # So that a null for "could not find out" is never read as "there is none".
    for error in errors:
        _, *steps, field = error["path"]
        part = audit
        for step in steps:
            part = part[step]
        part.setdefault("errors", {})[field] = error["message"]
    warn_by_source("warning", filter(is_about_ranking, errors))
    errors = [each for each in errors if not is_about_ranking(each)]
    # OSV is off behind a mirror, which is no failure. The report explains an unknown severity.
    warn_by_source("error", (each for each in errors if each["path"][-1] != "severity"))
    for entry in audit["entries"]:
        for each in entry["vulnerabilities"] or ():
            each["isAccepted"] = each["advisoryId"] in entry["acceptedIds"]
    return dict(audit)


def _unmatched(
    audits: list[Json], field: str, flags: list[str]
) -> Iterator[tuple[str, str | None]]:
    """The values that match in no audit that they hold for, each with its file if it is no flag."""
    for audit in audits:
        for given in audit[field]:
            file = None if given in flags else audit["policyPath"]
            if all(given in each[field] for each in audits if file in (None, each["policyPath"])):
                yield given, file


def _joined(paths: list[str], by_path: dict[str, Json], failures: dict[str, CommandError]) -> Json:
    """One audit for several projects. A release that several have is listed for the first."""
    audits = list(by_path.values())
    verdicts = {audit["verdict"] for audit in audits} | {AuditVerdict.INCOMPLETE for _ in failures}
    summaries = {path: f"Not audited: {error}" for path, error in failures.items()}
    summaries |= {path: audit["summary"] for path, audit in by_path.items()}
    distinct: dict[tuple[object, ...], Json] = {}
    for entry in (entry for audit in audits for entry in audit["entries"]):
        version = entry["release"]["version"] if entry["release"] else entry["requirement"]
        # One project's policy may accept what another's does not.
        outcome = (entry["uncheckedReason"], entry["isAccepted"], *entry["acceptedIds"])
        distinct.setdefault((entry["name"], version, *outcome), entry)
    entries = list(distinct.values())
    skipped = {tuple(each.values()): each for audit in audits for each in audit["skipped"]}
    return {
        "verdict": max(verdicts, key=list(AuditVerdict).index),
        "summary": "\n".join(harmless(f"{path}: {summaries[path]}") for path in paths),
        "vulnerableCount": sum(bool(entry["vulnerabilities"]) for entry in entries),
        "uncheckedCount": sum(bool(entry["uncheckedReason"]) for entry in entries),
        "entries": entries,
        "skipped": list(skipped.values()),
        "policyProblems": [*dict.fromkeys(e for audit in audits for e in audit["policyProblems"])],
    }
