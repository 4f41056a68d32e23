"""Records snapshots, by asking queries through a fetcher that saves what it gets."""

import asyncio
import math
from contextlib import aclosing
from os.path import lexists
from pathlib import Path
from typing import Any, NamedTuple

from wheelgraph.client import AsyncClient
from wheelgraph.search.inputs import enabled_inputs, fetch_input, with_long_timeout
from wheelgraph.settings import Settings
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.rates import SourceRates
from wheelgraph.sources.registry import Registry
from wheelgraph.sources.snapshot import MANIFEST, RecordingFetcher
from wheelgraph.telemetry.events import Listener
from wheelgraph.transport.messages import FetchError
from wheelgraph_schema.model.keys import package_purl
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.release_notes import PAGE_LIMIT

_PACKAGES_AT_ONCE = 8

# A snapshot is whatever answering these takes, so it cannot drift from what answers need.
_DETAILS = """
fragment Details on Release {
  summary dependencyNames dependencies { name } releaseNotes { version }
  files @include(if: $withFiles) { dependencies { name } provenance { url } }
}"""
_PACKAGE = """
query ($name: String!, $withFiles: Boolean! = true) {
  package(name: $name) {
    status sourceReports { state } advisories { affectedRanges } repository { isConfirmed }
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
# Unlike `package`, this answers for one that the index has removed, such as malware.
_REMOVED = """
query ($purl: String!) {
  _entities(representations: [{__typename: "Package", purl: $purl}]) {
    ... on Package { advisories { affectedRanges } }
  }
}"""
_FEED = "{ recentReleases { version } }"
_RANKING = "{ popularPackages(first: 0) { __typename } }"
_PAGE_SIZE = 20


class RecordingOptions(NamedTuple):
    """How much of each package is saved, as the flags of `wheelgraph record` describe it."""

    releases: int
    wheel_metadata: bool
    contents: bool
    popularity: bool


class Recorder:
    """A client that saves each document to `folder`. Making one raises `SnapshotError`."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._registry = Registry(settings)
        self._new_paths = [path for path in (folder / MANIFEST, folder) if not lexists(path)]
        fetcher = self._new_fetcher(settings)
        unprefixed = settings.model_copy(update={"type_prefix": ""})
        self._client = AsyncClient(unprefixed, _fetcher=fetcher, _is_command=True)
        self._slots = asyncio.Semaphore(_PACKAGES_AT_ONCE)
        self._unavailable: set[str] = set()
        self.saved = fetcher.saved
        self.finished = 0
        """How many packages and projects are done."""
        self.notes: list[str] = []
        self.problems: dict[str, None] = {}
        """What could not be had, each once."""

    def _new_fetcher(self, settings: Settings) -> RecordingFetcher:
        network = NetworkFetcher(settings, Listener(), rates=SourceRates(patience=math.inf))
        return RecordingFetcher(network, self._folder, settings)

    async def ask(self, query: str, **variables: object) -> dict[str, Any]:
        """The response to a query, whose documents are now saved."""
        response = await self._client.query(query, variables)
        warnings = response.get("extensions", {}).get("warnings", [])
        errors = [
            each
            for each in response.get("errors", [])
            if each["extensions"].get("source") not in self._registry.disabled
            and each["extensions"].get("limit") != PAGE_LIMIT  # No other try would get further.
        ]
        self.problems |= dict.fromkeys(each["message"] for each in errors + warnings)
        self._unavailable.update(warning["package"] for warning in warnings)
        return response

    async def save_feed(self) -> None:
        await self.ask(_FEED)

    async def save_ranking(self) -> None:
        await self.ask(_RANKING)

    async def save_search(self) -> None:
        """Saves what a search index is built from."""
        async with aclosing(self._new_fetcher(with_long_timeout(self._settings))) as fetcher:
            for wanted, key in enabled_inputs(self._registry).items():
                try:
                    await fetch_input(wanted, key, fetcher)
                except FetchError as error:
                    self.problems[key.unavailable(error.reason).message] = None
        self.saved |= fetcher.saved

    async def save_package(self, name: str, version: str | None, options: RecordingOptions) -> None:
        """Saves a package, and the whole of its latest release and of this version."""
        async with self._slots:
            if (package := await self._value_of(_PACKAGE + _DETAILS, name=name)) is None:
                if name not in self._unavailable:
                    self.notes.append(f"No source has {name}; the snapshot says so too.")
                    await self.ask(_REMOVED, purl=package_purl(Name(name)))
            else:
                await self._save_releases(name, options)
                shown = version or (package["latestRelease"] or {}).get("version")
                if options.contents and shown:
                    await self.ask(_CONTENTS, name=name, version=shown)
                if options.popularity:
                    await self.ask(_POPULARITY, name=name)
                if version:
                    await self._save_release(name, version)
            self.finished += 1

    async def _save_releases(self, name: str, options: RecordingOptions) -> None:
        left, after = options.releases, None
        while left > 0:
            first = min(left, _PAGE_SIZE)
            package = await self._value_of(
                _PAGE + _DETAILS,
                name=name,
                first=first,
                after=after,
                withFiles=options.wheel_metadata,
            )
            page = ((package or {}).get("releases") or {}).get("pageInfo")
            if not page or not page["hasNextPage"]:
                return
            left, after = left - first, page["endCursor"]

    async def _save_release(self, name: str, version: str) -> None:
        if await self._value_of(_RELEASE + _DETAILS, name=name, version=version) is None:
            self.problems[f"{name} {version} was not saved: no source that answered has it."] = None

    async def _value_of(self, query: str, **variables: object) -> Any:
        """The value of a query's one root field, or None if it failed."""
        data = (await self.ask(query, **variables)).get("data") or {}
        return next(iter(data.values()), None)

    def undo(self) -> None:
        """Removes a snapshot that this recorder began. Call it before anything has been saved."""
        for path in self._new_paths:
            (path.rmdir if path.is_dir() else path.unlink)()

    async def aclose(self) -> None:
        await self._client.aclose()
