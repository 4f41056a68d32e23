"""Search as a worker offers it. Other processes read the index and build it."""

import asyncio
import hashlib
import logging
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any

from cachetools import FIFOCache

from wheelgraph.cache.shared.keys import source_identity
from wheelgraph.runtime.process_pool import ProcessPool
from wheelgraph.runtime.processes import ChildError
from wheelgraph.search.builder import Builder
from wheelgraph.search.files import FOLDER_NAME, builds_of
from wheelgraph.search.inputs import enabled_inputs
from wheelgraph.search.records import Input, InputState, Reply, Status
from wheelgraph.search.tables import FORMAT_VERSION
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DocumentKey
from wheelgraph.sources.registry import Registry
from wheelgraph.telemetry.events import Listener
from wheelgraph_schema.context import DocumentLoader
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX
from wheelgraph_schema.model.errors import WheelgraphError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.popularity import ListedPackage, SearchPage

MAX_TEXT_LENGTH = 250
"""The rest of a longer text is ignored. No name is longer."""

_ANSWERS_FRESH_FOR = 60
"""The seconds for which a response is cached, as the index keeps learning."""
_LOOK_UP = "wheelgraph.search.lookup:look_up"
_SUMMARIES_KEPT = 10_000
_SUMMARIES_ADDED_AT_ONCE = 200
_MAX_SUMMARY_LENGTH = 512
_POLL_INTERVAL = 0.1
_TIMEOUTS_WAITED_FOR_WORDS = 6

_log = logging.getLogger(__name__)


class SearchService:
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
        # On a server, this would let any client force a fetch.
        self._must_check_lists = is_command and settings.ttl == 0
        self._patience_for_words = settings.upstream_timeout * _TIMEOUTS_WAITED_FOR_WORDS
        self._keys, self._routes = enabled_inputs(registry), settings.route
        self._projects = {index.project for index in (DEFAULT_INDEX, *registry.indexes.added)}
        self._builder = Builder(settings)
        self._reader = ProcessPool("search", size=1)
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
        self, loader: DocumentLoader, text: str, offset: int, limit: int
    ) -> SearchPage:
        """A page of hits. The response gets a warning for each input whose last fetch failed."""
        if self._must_check_lists:
            self._must_check_lists = False
            if problem := (await self._call("outdate_lists")).problem:
                _log.warning("%s", problem)
        hits, status = await self._ask("search", text[:MAX_TEXT_LENGTH], offset, limit)
        for each, state in status.inputs.items():
            if state.failure:
                failure = self._keys[each].unavailable(state.failure, state.retry_at)
                loader.warn(failure, state.fetched_at)
        loader.expire_response_in(_ANSWERS_FRESH_FOR if status.is_complete else 0)
        return SearchPage(hits, status.is_complete, status.has(Input.RANKING))

    async def suggest(self, text: str) -> list[ListedPackage]:
        found: list[ListedPackage] = (await self._ask("suggest", text[:MAX_TEXT_LENGTH]))[0]
        return found

    async def known_summaries(
        self, loader: DocumentLoader, names: Sequence[Name]
    ) -> dict[str, str]:
        """The summaries that can be had without a fetch or a build."""
        loader.expire_response_in(_ANSWERS_FRESH_FOR)
        known = {str(name): self._learned[name] for name in names if name in self._learned}
        path = await self._index_path()
        if await asyncio.to_thread(builds_of, path):
            known = ((await self._call("summaries", names)).result or {}) | known
        return known

    async def _ask(self, method: str, *arguments: object) -> tuple[Any, Status]:
        """Calls a method of the index, once that is good enough to answer."""
        started = monotonic()
        while True:
            reply = await self._call(method, *arguments)
            self._builder.reap()
            if reply.needs_builder:
                path = await self._index_path()
                self._builder.start(path, is_detached=self._is_command and bool(self._cache_dir))
            if (status := reply.status) is not None:
                self._report_failures(status)
                if self._can_answer_from(status, monotonic() - started):
                    return reply.result, status
                names = status.inputs[Input.NAMES]
                if names.failure and set(status.awaited) <= {Input.WORDS}:
                    raise self._keys[Input.NAMES].unavailable(names.failure, names.retry_at)
            if reply.problem is not None:
                _log.warning("%s", reply.problem)
            if reply.problem is not None or self._builder.has_crashed:
                raise WheelgraphError("The search index cannot be used. The log says why.")
            await asyncio.sleep(_POLL_INTERVAL)

    def _can_answer_from(self, status: Status, waited: float) -> bool:
        awaited = [
            k for k in status.awaited if k != Input.WORDS or waited < self._patience_for_words
        ]
        if self._is_command and awaited and not self._builder.has_crashed:
            return False
        return any(status.has(each) for each in status.inputs if each != Input.WORDS)

    async def _call(self, method: str, *arguments: object) -> Reply:
        path = await self._index_path()
        learned = {n: self._learned[n] for n in [*self._learned][-_SUMMARIES_ADDED_AT_ONCE:]}
        try:
            reply: Reply = await self._reader.call(_LOOK_UP, path, learned, method, *arguments)
        except ChildError as error:
            return Reply(problem=f"A search failed in its process: {error}")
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
        # Releases that share the folder must not keep replacing each other's index.
        identity = f"{FORMAT_VERSION} {sources} {self._routes}"
        name = f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.sqlite3"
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
        self._builder.stop()
        self._reader.close()
        self._cleanup.close()
        self._path, self._choosing = None, asyncio.Lock()


def _make_private(folder: Path) -> bool:
    """Makes a folder if need be, and says whether it is this user's to write in."""
    try:
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        is_own = not hasattr(os, "geteuid") or folder.lstat().st_uid == os.geteuid()
    except OSError:
        return False
    return is_own and folder.is_dir() and os.access(folder, os.W_OK)
