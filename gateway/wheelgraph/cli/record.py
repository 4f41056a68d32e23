"""`wheelgraph record`."""

import argparse
import asyncio
import math
import sys
from collections.abc import Hashable
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.audit import AUDIT
from wheelgraph.cli.shared.options import add_settings, read_settings, starting_up
from wheelgraph.cli.shared.printing import warn
from wheelgraph.cli.shared.release_report import read_pin
from wheelgraph.cli.shared.resolution import RESOLUTION, add_resolution, read_resolution
from wheelgraph.cli.shared.targets import is_target_given
from wheelgraph.settings import Settings

if TYPE_CHECKING:
    from wheelgraph.sources.snapshot import RecordingFetcher

_PACKAGES_AT_ONCE = 8
_RECORDING_TIMEOUT = 3600

# A snapshot is whatever answering these takes, so it cannot drift from what answers need.
_DETAILS = """
fragment Details on Release {
  summary dependencyNames dependencies { name }
  files @include(if: $withFiles) { dependencies { name } provenance { url } }
}"""
_PACKAGE = """
query ($name: String!, $withFiles: Boolean! = true) {
  package(name: $name) {
    status sourceReports { state } advisories { affectedRanges }
    latestRelease { version ...Details }
  }
}"""
_PAGE = """
query ($name: String!, $first: Int!, $after: String, $withFiles: Boolean!) {
  package(name: $name) {
    releases(first: $first, after: $after) {
      nodes { ...Details }
      pageInfo { hasNextPage endCursor }
    }
  }
}"""
_RELEASE = """
query ($name: String!, $version: String!, $withFiles: Boolean! = true) {
  release(name: $name, version: $version) { ...Details }
}"""
_POPULARITY = """
query ($name: String!) {
  package(name: $name) {
    downloadRank
    downloads { lastDay daily { count } byPython { count } bySystem { count } }
    dependents { totalCount nodes { name } }
  }
}"""
_CONTENTS = """
query ($name: String!, $version: String!) {
  release(name: $name, version: $version) { files { contents { fileCount } } }
}"""
_FEED = "{ recentReleases { version } }"
_PAGE_SIZE = 20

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
        help="A package. Its latest release is saved whole, and so is one named as NAME==VERSION.",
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
    wanted = list(dict.fromkeys(map(read_pin, arguments.names)))
    settings = read_settings(arguments, request_timeout=_RECORDING_TIMEOUT)
    return asyncio.run(_record(settings, arguments, wanted, resolution))


def _recorder(settings: Settings, folder: Path) -> "RecordingFetcher":
    from wheelgraph.sources.network import NetworkFetcher
    from wheelgraph.sources.rates import RateLimitedFetcher
    from wheelgraph.sources.snapshot import RecordingFetcher
    from wheelgraph.telemetry.events import Listener

    network = NetworkFetcher(settings, Listener())
    return RecordingFetcher(RateLimitedFetcher(network, None, patience=math.inf), folder, settings)


async def _save_search(settings: Settings, folder: Path, saved: set[Hashable]) -> list[str]:
    """Saves what a search index is built from, and gives the problems."""
    from wheelgraph.search.inputs import enabled_inputs, fetch_input, with_long_timeout
    from wheelgraph.sources.registry import Registry
    from wheelgraph.transport.messages import FetchError

    problems = []
    async with aclosing(_recorder(with_long_timeout(settings), folder)) as recorder:
        for wanted, key in enabled_inputs(Registry(settings)).items():
            try:
                await fetch_input(wanted, key, recorder)
            except FetchError as error:
                problems.append(key.unavailable(error.reason).message)
    saved |= recorder.saved
    return problems


async def _record(
    settings: Settings,
    arguments: argparse.Namespace,
    wanted: list[tuple[str, str | None]],
    resolution: dict[str, Any] | None,
) -> int:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    from wheelgraph.client import AsyncClient
    from wheelgraph.sources.registry import Registry
    from wheelgraph.sources.snapshot import SnapshotError

    with starting_up():
        try:
            recorder = _recorder(settings, arguments.folder)
        except SnapshotError as error:
            raise CommandError(str(error)) from None
        client = AsyncClient(settings.model_copy(update={"type_prefix": ""}), _fetcher=recorder)
    turned_off = Registry(settings).disabled
    problems: dict[str, None] = {}
    unavailable: set[str] = set()
    notes: list[str] = []
    slots = asyncio.Semaphore(_PACKAGES_AT_ONCE)
    console = Console(stderr=True)
    progress = Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    bar = progress.add_task("Recording", total=len(wanted) + bool(resolution))

    async def ask(query: str, **variables: object) -> dict[str, Any]:
        response = await client.query(query + _DETAILS * ("...Details" in query), variables)
        warnings = response.get("extensions", {}).get("warnings", [])
        errors = response.get("errors", [])
        errors = [each for each in errors if each["extensions"].get("source") not in turned_off]
        problems.update(dict.fromkeys(each["message"] for each in errors + warnings))
        unavailable.update(warning["package"] for warning in warnings)
        progress.update(bar, description=f"Recording ({len(recorder.saved)} documents)")
        return response.get("data") or {}

    async def save(name: str, version: str | None) -> None:
        async with slots:
            if (package := (await ask(_PACKAGE, name=name)).get("package")) is None:
                if name not in unavailable:
                    notes.append(f"No source has {name}; the snapshot says so too.")
            else:
                await save_pages(name)
                shown = version or (package["latestRelease"] or {}).get("version")
                if arguments.contents and shown:
                    await ask(_CONTENTS, name=name, version=shown)
                if arguments.popularity:
                    await ask(_POPULARITY, name=name)
                if version and not (await ask(_RELEASE, name=name, version=version)).get("release"):
                    problems[f"{name} {version} was not saved: no source that answered has it."] = (
                        None
                    )
            progress.advance(bar)

    async def save_pages(name: str) -> None:
        left, after = arguments.releases, None
        while left > 0:
            first = min(left, _PAGE_SIZE)
            data = await ask(
                _PAGE, name=name, first=first, after=after, withFiles=arguments.wheel_metadata
            )
            page = ((data.get("package") or {}).get("releases") or {}).get("pageInfo")
            if not page or not page["hasNextPage"]:
                return
            left, after = left - first, page["endCursor"]

    async def save_resolution(variables: dict[str, Any]) -> None:
        plan = (await ask(RESOLUTION, **variables)).get("resolveProject")
        if plan is not None and not plan["isSolved"]:
            notes.append(f"No versions fit; the snapshot says so too. {plan['explanation']}")
        # So that the file, and what it resolves to, can be audited there as well.
        project = {key: variables[key] for key in ("files", "extras", "groups", "target")}
        await ask(AUDIT, **project, transitive=False)
        if plan is not None and plan["isSolved"]:
            pins = {"path": "requirements.txt", "text": plan["requirementsTxt"]}
            await ask(AUDIT, files=[pins], target=variables["target"], transitive=False)
        progress.advance(bar)

    async with client:
        with progress:
            if arguments.search:
                failures = await _save_search(settings, arguments.folder, recorder.saved)
                problems |= dict.fromkeys(failures)
            if arguments.feed:
                await ask(_FEED)
            if resolution is not None:
                await save_resolution(resolution)
            await asyncio.gather(*(save(name, version) for name, version in wanted))
    for line in (*notes, *problems):
        warn(line)
    outcome = "; some could not be had, so run it again" if problems else ""
    print(f"Saved {len(recorder.saved)} documents to {arguments.folder}{outcome}.")
    return 1 if problems else 0
