"""`wheelgraph resolve`."""

import argparse
from collections.abc import Iterator
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.printing import (
    counted,
    readable_size,
    table,
    warn,
    write,
    write_json,
    write_lines,
)
from wheelgraph.cli.resolving import RESOLUTION, add_resolution, resolution_variables
from wheelgraph.cli.run_query import add_source_settings, run_query
from wheelgraph.cli.targets import read_target
from wheelgraph_schema.model.enums import PackageSource

EXAMPLES = """\
  wheelgraph resolve 'flask[async]' numpy --target rpi-bookworm-armv7
  wheelgraph resolve -r requirements.in --python 3.12 --platform win_amd64 --format pylock

The exit status is 1 when no versions fit, and 2 when that could not be found out."""

_FILES = {"requirements": "requirementsTxt", "pylock": "pylockToml"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (REQUIREMENT ... | -r FILE) TARGET [options]"
    parser.add_argument("requirements", nargs="*", metavar="REQUIREMENT", help="As pip takes it.")
    parser.add_argument(
        "--format",
        choices=["table", "json", *_FILES],
        default="table",
        help="requirements has hashes; pylock is a PEP 751 lock file. Default: table.",
    )
    add_resolution(parser)
    add_source_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.requirements and not arguments.files:
        raise CommandError("name at least one requirement, or give -r FILE")
    machine = read_target(arguments)
    variables = resolution_variables(arguments, machine, arguments.requirements)
    plan, errors = run_query(arguments, "Resolving", RESOLUTION, variables)
    if errors:
        raise CommandError(errors[0]["message"])
    if arguments.format == "json":
        write_json(plan)
    elif not plan["isSolved"]:
        warn(f"No versions fit {machine.target.label}.")
        warn(plan["explanation"])
    elif arguments.format == "table":
        write_lines(_report(plan, machine.target.label))
    else:
        write(plan[_FILES[arguments.format]])
        for note in plan["notes"]:
            warn(f"note: {note}")
    return 0 if plan["isSolved"] else 1


def _report(plan: dict[str, Any], label: str) -> Iterator[str]:
    entries = plan["entries"]
    if entries:
        heading = ("Package", "Version", "Source", "File", "Size", "Needed by")
        yield from table([heading, *map(_row, entries)], right_aligned=[4])
        yield ""
    size = "" if plan["downloadSize"] is None else f", {readable_size(plan['downloadSize'])},"
    yield f"{counted(len(entries), 'package')}{size} for {label}."
    if unbuilt := [entry["release"]["packageName"] for entry in entries if entry["needsBuild"]]:
        yield f"No wheel fits, so these must be built there: {', '.join(unbuilt)}."
    yield from (f"Note: {note}" for note in plan["notes"])
    if plan["knownAptDependencies"]:
        yield ""
        yield f"sudo apt install {' '.join(plan['knownAptDependencies'])}"


def _row(entry: dict[str, Any]) -> tuple[str, ...]:
    release, file = entry["release"], entry["file"]
    return (
        release["packageName"] + (f"[{','.join(entry['extras'])}]" if entry["extras"] else ""),
        release["version"],
        PackageSource(file["source"]).label,
        "source" if entry["needsBuild"] else "wheel",
        readable_size(file["size"]),
        _shortened(entry["requiredByNames"]),
    )


def _shortened(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:2])}, {len(names) - 2} more"
