"""Search as a worker offers it. Other processes read the index and build it."""

import asyncio
import hashlib
import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
from cachetools import FIFOCache

from wheelgraph.cache.shared.keys import source_identity
from wheelgraph.runtime.fair_queue import Owner, Waiters
from wheelgraph.runtime.processes import ProcessPool
from wheelgraph.search.builder import Builder
from wheelgraph.search.files import FOLDER_NAME
from wheelgraph.search.inputs import enabled_inputs
from wheelgraph.search.records import Input, InputState, Status
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey
from wheelgraph.sources.registry import Registry
from wheelgraph.telemetry.events import Listener
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX
from wheelgraph_schema.model.errors import WheelgraphError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import ListedPackage, SearchPage

MAX_TEXT_LENGTH = 250
"""The rest of a longer text is ignored. No name is longer."""

_SUMMARIES_KEPT = 10_000
_SUMMARIES_ADDED_AT_ONCE = 200
_MAX_SUMMARY_LENGTH = 512
_POLL_INTERVAL = 0.1

_log = logging.getLogger(__name__)

Failures = list[tuple[DocumentKey, InputState]]


class Reply(msgspec.Struct):
    """What `lookup.py` answers. It has no status if there is no usable index."""

    result: Any = None
    status: Status | None = None
    needs_builder: bool = False
    problem: str | None = None


class Search:
    """A worker's search. It does nothing but collect summaries until it is first asked.

    The index lies in `--cache-dir`, else in `workers_folder`, else in a temporary folder. A command
    waits for all the names, since it will not be asked again, and lets a refresh outlast it.
    """

    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        listener: Listener,
        workers_folder: Path | None,
        is_command: bool,
    ) -> None:
        self._listener, self._workers_folder = listener, workers_folder
        self._cache_dir = None if settings.snapshot else settings.cache_dir
        self._is_command = is_command
        self._keys, self._routes = enabled_inputs(registry), settings.route
        self._projects = {index.project for index in (DEFAULT_INDEX, *registry.indexes.added)}
        self._builder = Builder(settings)
        self._reader = ProcessPool(Path(__file__).with_name("lookup.py"), "look_up", size=1)
        self._learned: FIFOCache[str, str] = FIFOCache(_SUMMARIES_KEPT)
        self._reported: dict[str, InputState] = {}
        self._path: Path | None = None
        self._choosing = asyncio.Lock()
        self._cleanup = ExitStack()

    def learn(self, key: DocumentKey, record: Any) -> None:
        """Keeps the summary of a package that was fetched, for the next search to add."""
        if key.kind.document in self._projects and key.package and record and record.summary:
            self._learned[key.package] = record.summary[:_MAX_SUMMARY_LENGTH]

    async def search(
        self, owner: Owner, text: str, offset: int, limit: int
    ) -> tuple[SearchPage, Failures]:
        """A page of hits, and the inputs whose last fetch failed."""
        found, status = await self._ask(owner, "search", text[:MAX_TEXT_LENGTH], offset, limit)
        hits = msgspec.convert(found, list[ListedPackage])
        page = SearchPage(hits, status.has_all_names, status.has(Input.RANKING))
        return page, [(self._keys[k], state) for k, state in status.inputs.items() if state.failure]

    async def suggest(self, owner: Owner, text: str) -> list[ListedPackage]:
        found, _ = await self._ask(owner, "suggest", text[:MAX_TEXT_LENGTH])
        return msgspec.convert(found, list[ListedPackage])

    async def known_summaries(self, owner: Owner, names: Sequence[Name]) -> dict[str, str]:
        """The summaries that can be had without a fetch or a build."""
        known = {str(name): self._learned[name] for name in names if name in self._learned}
        path = await self._index_path()
        if await asyncio.to_thread(os.path.exists, path):
            known = ((await self._call(owner, "summaries", names)).result or {}) | known
        return known

    async def _ask(self, owner: Owner, method: str, *arguments: object) -> tuple[Any, Status]:
        """Calls a method of the index, once that is good enough to answer."""
        while True:
            reply = await self._call(owner, method, *arguments)
            self._builder.reap()
            if reply.needs_builder:
                self._builder.start(await self._index_path())
            if (status := reply.status) is not None:
                self._report_failures(status)
                if self._can_answer_from(status):
                    return reply.result, status
                if (failure := status.inputs[Input.NAMES].failure) and _is_settled(status):
                    raise self._keys[Input.NAMES].unavailable(failure)
            if reply.problem is not None:
                _log.warning("%s", reply.problem)
            if reply.problem is not None or self._builder.has_crashed:
                raise WheelgraphError("The search index cannot be used. The log says why.")
            await asyncio.sleep(_POLL_INTERVAL)

    def _can_answer_from(self, status: Status) -> bool:
        if self._is_command and not _is_settled(status) and not self._builder.has_crashed:
            return False
        return any(status.has(each) for each in status.inputs if each != Input.WORDS)

    async def _call(self, owner: Owner, method: str, *arguments: object) -> Reply:
        path = await self._index_path()
        learned = {n: self._learned[n] for n in [*self._learned][-_SUMMARIES_ADDED_AT_ONCE:]}
        answer = await self._reader.call(Waiters(owner), str(path), learned, method, *arguments)
        reply = msgspec.convert(answer or {"problem": "A search failed in its process."}, Reply)
        if reply.status is not None:
            for name in learned:
                self._learned.pop(name, None)
        return reply

    def _report_failures(self, status: Status) -> None:
        for each, state in status.inputs.items():
            if state.failure is not None and self._reported.get(each) != state:
                self._listener.fetch_failed(self._keys[each].unavailable(state.failure))
            self._reported[each] = state

    async def _index_path(self) -> Path:
        async with self._choosing:
            self._path = self._path or await asyncio.to_thread(self._choose_path)
            return self._path

    def _choose_path(self) -> Path:
        sources = " ".join(f"{k}={source_identity(key.source)}" for k, key in self._keys.items())
        name = f"{hashlib.sha256(f'{sources} {self._routes}'.encode()).hexdigest()[:24]}.sqlite3"
        if self._cache_dir is not None:
            if _make_private(self._cache_dir / FOLDER_NAME):
                return self._cache_dir.absolute() / FOLDER_NAME / name
            _log.warning("The search index cannot be kept in %s.", self._cache_dir)
            self._cache_dir = None
        if self._workers_folder is not None and _make_private(self._workers_folder):
            return self._workers_folder / name
        folder = tempfile.TemporaryDirectory(prefix="wheelgraph-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(folder)) / name

    def close(self) -> None:
        """Ends the processes. A later search starts new ones."""
        if not (self._is_command and self._cache_dir):
            self._builder.stop()
        self._reader.close()
        self._cleanup.close()
        self._path, self._choosing = None, asyncio.Lock()


def _is_settled(status: Status) -> bool:
    """Whether each input has either been fetched before, or has failed and is being left alone."""
    return all(map(status.has, status.due()))


def _make_private(folder: Path) -> bool:
    """Makes a folder if need be, and says whether it is this user's to write in."""
    try:
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        is_own = not hasattr(os, "geteuid") or folder.lstat().st_uid == os.geteuid()
    except OSError:
        return False
    return is_own and folder.is_dir() and os.access(folder, os.W_OK)
