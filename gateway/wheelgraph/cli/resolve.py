"""`wheelgraph resolve`."""

import argparse
from collections.abc import Iterator
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import (
    counted,
    readable_size,
    table,
    warn,
    write,
    write_json,
    write_lines,
)
from wheelgraph.cli.shared.project_files import is_path
from wheelgraph.cli.shared.resolution import RESOLUTION, add_resolution, read_resolution
from wheelgraph.cli.shared.run_query import add_source_settings, run_query
from wheelgraph_schema.model.enums import PackageSource

EXAMPLES = """\
  wheelgraph resolve --extra plots --published-before P7D
  wheelgraph resolve 'flask[async]' numpy --target rpi-bookworm-armv7
  wheelgraph resolve -r requirements.in --python 3.12 --platform win_amd64 --format pylock

The exit status is 1 when no versions fit, and 2 when that could not be found out."""

_FILES = {"requirements": "requirementsTxt", "pylock": "pylockToml"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH | REQUIREMENT ...] [options]"
    parser.add_argument(
        "wanted",
        nargs="*",
        metavar="PATH | REQUIREMENT",
        help="A project's file or folder, or a requirement as pip takes it. A bare name is a "
        "requirement, so write a folder as ./name. Default: the current folder.",
    )
    parser.add_argument(
        "--format",
        choices=["table", "json", *_FILES],
        default="table",
        help="requirements has hashes; pylock is a PEP 751 lock file. Default: table.",
    )
    add_resolution(parser)
    add_source_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = [*filter(is_path, arguments.wanted), *arguments.files]
    requirements = [each for each in arguments.wanted if not is_path(each)]
    if not paths and not requirements:
        paths = ["."]
    machine, variables = read_resolution(arguments, paths, requirements)
    plan, errors = run_query(arguments, "Resolving", RESOLUTION, variables)
    for error in errors:
        # Only a lock file cannot do without hashes.
        if error["path"][-1] != _FILES["pylock"] or arguments.format == "pylock":
            raise CommandError(error["message"])
        if arguments.format == "json":
            warn(f"warning: {error['message']}")
    for entry in plan["entries"]:
        entry |= entry["release"].pop("package")
    if arguments.format == "json":
        write_json(plan)
    elif plan["isSolved"] and arguments.format == "table":
        write_lines(_report(plan, machine.target.label))
    else:
        if plan["isSolved"]:
            write(plan[_FILES[arguments.format]])
        else:
            warn(f"No versions fit {machine.target.label}.")
            warn(plan["explanation"])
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
    if not plan["isComplete"]:
        yield "The plan is incomplete: an installer may take more, or other files."
    yield from (f"Note: {note}" for note in plan["notes"])
    if plan["knownAptDependencies"]:
        yield ""
        yield f"sudo apt install {' '.join(plan['knownAptDependencies'])}"


def _row(entry: dict[str, Any]) -> tuple[str, ...]:
    release, file = entry["release"], entry["file"]
    return (
        release["packageName"] + (f"[{','.join(entry['extras'])}]" if entry["extras"] else ""),
        release["version"],
        entry["indexName"] or PackageSource(file["source"]).label,
        "source" if entry["needsBuild"] else "wheel",
        readable_size(file["size"]),
        _shortened(entry["requiredByNames"]),
    )


def _shortened(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{', '.join(names[:2])}, {len(names) - 2} more"
