"""`wheelgraph record`."""

import argparse
import asyncio
import sys
from contextlib import AbstractContextManager, aclosing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from wheelgraph.cli import CommandError
from wheelgraph.cli.audit import AUDIT
from wheelgraph.cli.shared.advisory_report import ADVISORY
from wheelgraph.cli.shared.options import add_settings, read_settings, starting_up
from wheelgraph.cli.shared.printing import Json, warn
from wheelgraph.cli.shared.release_report import read_pin
from wheelgraph.cli.shared.resolution import RESOLUTION, add_resolution, read_resolution
from wheelgraph.cli.shared.run_query import raise_command_error
from wheelgraph.cli.shared.targets import is_target_given
from wheelgraph_schema.model.advisories import is_advisory_id, may_be_advisory_id

if TYPE_CHECKING:
    from wheelgraph.recorder import Recorder, RecordingOptions

_RECORDING_TIMEOUT = 3600

EXAMPLES = """\
  wheelgraph record saved flask numpy==1.26.4
  wheelgraph record saved -r requirements.txt --target rpi-bookworm-armv7"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DIR (NAME[==VERSION] ... | -r FILE [TARGET]) [options]"
    parser.add_argument("folder", type=Path, metavar="DIR", help="A snapshot, or a new folder.")
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help="A package. Its latest release is saved whole, and so is one named as NAME==VERSION. "
        "Or an advisory's id, such as CVE-2024-3772.",
    )
    parser.add_argument(
        "--releases",
        type=_release_count,
        default=20,
        metavar="N|all",
        help="How many of the highest releases get their own metadata saved. "
        "All are listed, with their files, in any case. Default: 20.",
    )
    parser.add_argument(
        "--wheel-metadata",
        action="store_true",
        help="For those too, save each wheel's own dependencies and provenance.",
    )
    parser.add_argument(
        "--contents",
        action="store_true",
        help="Save what is inside the wheels of each package's named or latest release too.",
    )
    parser.add_argument("--feed", action="store_true", help="Save the feed of new releases too.")
    parser.add_argument(
        "--search",
        action="store_true",
        help="Save what search needs too: all names, the ranking and the popular packages' words.",
    )
    parser.add_argument(
        "--popularity",
        action="store_true",
        help="Save each package's downloads and dependents too. This is slow: 7 packages a minute.",
    )
    add_resolution(parser)
    add_settings(parser, ["sources"], without=["snapshot"])


def _release_count(text: str) -> int:
    if text != "all" and not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError("give a number, or all")
    return sys.maxsize if text == "all" else int(text)


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.names or arguments.files or arguments.feed or arguments.search):
        raise CommandError("name at least one package, or give -r FILE")
    resolution = None
    if arguments.files:
        _, resolution = read_resolution(arguments, arguments.files)
    elif is_target_given(arguments) or arguments.wheels_only or arguments.published_before:
        raise CommandError("a target and its terms are for a resolution, so give -r FILE too")
    names = [each for each in arguments.names if not is_advisory_id(each)]
    wanted = list(dict.fromkeys(map(read_pin, names)))
    settings = read_settings(arguments, request_timeout=_RECORDING_TIMEOUT)
    from wheelgraph.recorder import Recorder, RecordingOptions  # Slow to import.
    from wheelgraph.sources.snapshot import SnapshotError

    with starting_up():
        try:
            recorder = Recorder(settings, arguments.folder)
        except SnapshotError as error:
            raise CommandError(str(error)) from None
    options = RecordingOptions(
        arguments.releases, arguments.wheel_metadata, arguments.contents, arguments.popularity
    )
    with _progress_bar(recorder, len(wanted) + bool(resolution)):
        asyncio.run(_record(recorder, arguments, resolution, wanted, options))
    for line in (*recorder.notes, *recorder.problems):
        warn(line)
    outcome = "; some could not be had, so run it again" if recorder.problems else ""
    print(f"Saved {len(recorder.saved)} documents to {arguments.folder}{outcome}.")
    return 1 if recorder.problems else 0


async def _record(
    recorder: "Recorder",
    arguments: argparse.Namespace,
    resolution: Json | None,
    wanted: list[tuple[str, str | None]],
    options: "RecordingOptions",
) -> None:
    async with aclosing(recorder):
        if resolution is not None:
            await _save_resolution(recorder, resolution)
        if arguments.search:
            await recorder.save_search()
        elif wanted or resolution is not None:
            await recorder.save_ranking()  # `show` and `audit` need it for look-alikes.
        if arguments.feed:
            await recorder.save_feed()
        for text in arguments.names:
            if is_advisory_id(text):
                await _save_advisory(recorder, text)
            elif may_be_advisory_id(text):  # It is saved as a package too, as `show` tries both.
                await recorder.ask(ADVISORY, id=text)
        await asyncio.gather(*(recorder.save_package(*pin, options) for pin in wanted))


async def _save_advisory(recorder: "Recorder", advisory_id: str) -> None:
    response = await recorder.ask(ADVISORY, id=advisory_id)
    if not (response.get("data") or {}).get("vulnerability"):
        # The recorder passes over a source that is off, but this one was asked for by name.
        recorder.problems |= dict.fromkeys(each["message"] for each in response.get("errors", ()))
        recorder.notes.append(f"No Python package was found to have {advisory_id}.")


async def _save_resolution(recorder: "Recorder", variables: Json) -> None:
    """Saves what `resolve` asks for, and what `audit` asks of the project and of its plan."""
    response = await recorder.ask(RESOLUTION, **variables)
    for error in response.get("errors", ()):
        if error["extensions"].get("argument") in ("files", "extras", "groups"):
            recorder.undo()
            raise_command_error(error)
    plan = (response.get("data") or {}).get("resolveProject")
    if plan is not None and not plan["isSolved"]:
        recorder.notes.append(f"No versions fit; the snapshot says so too. {plan['explanation']}")
    project = {key: variables[key] for key in ("files", "paths", "extras", "groups", "target")}
    # An audit can take more than a plan does, such as the other requirements files of a folder.
    for transitive in (False, True):
        await recorder.ask(AUDIT, **project, transitive=transitive)
    if plan is not None and plan["isSolved"]:
        pins = {"path": "requirements.txt", "text": plan["requirementsTxt"]}
        await recorder.ask(AUDIT, files=[pins], target=variables["target"], transitive=False)
    recorder.finished += 1


def _progress_bar(recorder: "Recorder", total: int) -> AbstractContextManager[object]:
    """A bar that follows the recorder, on a terminal."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.columns import Columns
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    def draw() -> Columns:
        bar = ProgressBar(total, recorder.finished, width=40)
        label = f"Recording ({len(recorder.saved)} documents)"
        return Columns([Text(label), bar, Text(f"{recorder.finished}/{total}", "green")])

    return Live(console=Console(stderr=True), transient=True, get_renderable=draw)
