"""`wheelgraph audit`."""

import argparse
from collections.abc import Iterator
from typing import Any

from wheelgraph.cli.files import read_requirements_text
from wheelgraph.cli.printing import counted, table, warn, write_json, write_lines
from wheelgraph.cli.run_query import add_source_settings, run_query
from wheelgraph.cli.targets import add_target, is_target_given, read_target

AUDIT = """
query ($text: String!, $target: InstallTargetInput) {
  auditRequirements(text: $text, target: $target) {
    vulnerableCount uncheckedCount
    entries {
      line requirement name version isOutdated hasWheel
      release { version }
      fixedRelease { version }
      vulnerabilities { advisoryId aliases summary url fixedIn }
    }
    skipped { line text reason mayInstall }
  }
}"""

EXAMPLES = """\
  wheelgraph audit requirements.txt
  pip freeze | wheelgraph audit - --target rpi-bookworm-armv7

The exit status is 1 when something is vulnerable; else 2 when something could not be checked."""

_YES_OR_NO = {True: "yes", False: "no", None: "?"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument(
        "file",
        metavar="FILE",
        help="A requirements.txt, pylock.toml, uv.lock or poetry.lock; - for standard input.",
    )
    parser.add_argument(
        "--format", choices=["table", "json"], default="table", help="Default: table."
    )
    parser.add_argument(
        "--allow-skipped",
        action="store_true",
        help="Do not exit with 2 for includes, paths, URLs and malformed lines.",
    )
    add_target(parser)
    add_source_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    target = read_target(arguments).as_input if is_target_given(arguments) else None
    variables = {"text": read_requirements_text(arguments.file), "target": target}
    audit, errors = run_query(arguments, "Auditing", AUDIT, variables)
    for message in dict.fromkeys(error["message"] for error in errors):
        warn(f"error: {message}")
    # So that a null for "could not find out" is never read as "there is none".
    for error in errors:
        if error["path"][1] == "entries":
            audit["entries"][error["path"][2]].setdefault("errors", {})[error["path"][3]] = error[
                "message"
            ]
    if arguments.format == "json":
        write_json(audit)
    else:
        write_lines(_report(audit, has_target=target is not None))
    if audit["vulnerableCount"]:
        return 1
    is_short = not arguments.allow_skipped and any(each["mayInstall"] for each in audit["skipped"])
    return 2 if audit["uncheckedCount"] or is_short else 0


def _report(audit: dict[str, Any], *, has_target: bool) -> Iterator[str]:
    entries = audit["entries"]
    if entries:
        heading = ("Package", "Version", "Result", "Fixed in", "Outdated", "Wheel")
        rows = [heading, *map(_row, entries)]
        yield from table(rows if has_target else [row[:-1] for row in rows])
        yield ""
    for entry in entries:
        for each in entry["vulnerabilities"] or ():
            aliases = f" ({', '.join(each['aliases'])})" if each["aliases"] else ""
            yield f"{entry['name']} {entry['release']['version']}: {each['advisoryId']}{aliases}"
            yield from (f"  {line}" for line in (each["summary"], each["url"]) if line)
    if audit["vulnerableCount"]:
        yield ""
    for each in audit["skipped"]:
        place = f" line {each['line']}" if each["line"] else ""
        yield f"Skipped{place}: {each['text']}  ({each['reason'].removesuffix('.')})"
    missed = sum(each["mayInstall"] for each in audit["skipped"])
    yield (
        f"{counted(len(entries), 'requirement')}: {audit['vulnerableCount']} vulnerable, "
        f"{audit['uncheckedCount']} not checked."
        + (f" {missed} skipped may install more." if missed else "")
    )


def _row(entry: dict[str, Any]) -> tuple[str, ...]:
    found, release, fixed = entry["vulnerabilities"], entry["release"], entry["fixedRelease"]
    failed = entry.get("errors", {})
    if "vulnerabilities" in failed:
        result = "not checked: a source failed"
    elif found is None:
        result = "not checked: " + (
            "the index gives no advisories" if release else "no such release"
        )
    else:
        result = f"VULNERABLE ({len(found)})" if found else "ok"
    fix = fixed["version"] if fixed else "?" if "fixedRelease" in failed else "none known"
    return (
        entry["name"],
        entry["version"] or (f"{release['version']} (not pinned)" if release else "not pinned"),
        result,
        fix if found else "",
        _YES_OR_NO[entry["isOutdated"]],
        _YES_OR_NO[entry["hasWheel"]],
    )
