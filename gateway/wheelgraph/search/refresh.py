"""Brings a search index up to date. Only a child process runs this."""

import asyncio
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, aclosing, closing, suppress
from pathlib import Path
from time import time
from typing import Any

from filelock import FileLock, Timeout
from msgspec.structs import replace

from wheelgraph.runtime import clock
from wheelgraph.runtime.shortages import shortage_in
from wheelgraph.search.files import (
    draft_path,
    lock_path,
    newest_build,
    next_build,
    remove_old_builds,
)
from wheelgraph.search.index import InvalidIndexError
from wheelgraph.search.inputs import Fetched, enabled_inputs, fetch_input, with_long_timeout
from wheelgraph.search.records import Input, InputState, Status
from wheelgraph.search.stored_inputs import RefreshableIndex
from wheelgraph.search.writer import build_index
from wheelgraph.settings import Settings
from wheelgraph.sources.base import DAY, Fetcher
from wheelgraph.sources.network import NetworkFetcher
from wheelgraph.sources.registry import Registry
from wheelgraph.sources.snapshot import SnapshotFetcher
from wheelgraph.telemetry.events import Listener
from wheelgraph.transport.messages import FetchError
from wheelgraph_schema.documents.indexes import DEFAULT_INDEX, Index
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.popularity import Description

_SECONDS_FOR_THE_LOCK = 0.5  # Workers take it for a moment, to see whether it is free.
_SECONDS_BETWEEN_CHECKS = 1
_UNUSED_INDEXES_KEPT = 30 * DAY
_WORTH_FETCHING_EARLY = 3600
"""An input that is due in so many seconds is fetched with the others, which spares a build."""
_USUAL_LOSS, _USUAL_SHARE_LOST = 20, 0.1
"""A list that has lost more entries than both of these may be only a part of the real one."""

_Outcome = Fetched | FetchError


class Refresh:
    """One refresh of the index at `path`. An input that is not fetched comes from the old index."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        registry = Registry(settings)
        self._keys, self._indexes = enabled_inputs(registry), registry.indexes
        self._patience = settings.upstream_timeout
        self._private: set[str] = set()
        self._fetches: dict[str, asyncio.Task[_Outcome]] = {}
        self._fetcher: Fetcher = (
            SnapshotFetcher(settings.snapshot)
            if settings.snapshot
            else NetworkFetcher(with_long_timeout(settings), Listener())
        )

    async def run(self) -> None:
        status = self._read_status()
        due = status.due(_WORTH_FETCHING_EARLY) if status.due() else []
        async with aclosing(self._fetcher):
            # An index of the ranking alone is quick to build, and the first search waits for it.
            if Input.RANKING in due and not status.has(Input.NAMES):
                # With the added indexes' names, whose public namesakes must be left out.
                for each in [each for each in due if each not in (Input.NAMES, Input.WORDS)]:
                    due.remove(each)
                    self._start(each, status.inputs[each])
                await self._apply_arrivals()
            for each in due:
                self._start(each, status.inputs[each])
            if sys.platform != "win32":
                os.nice(10)
            while self._fetches:
                await self._wait_for_an_arrival()
                await self._apply_arrivals()

    async def _wait_for_an_arrival(self) -> None:
        """Meanwhile it starts what falls due, as no other builder can while this one runs."""
        while not any(task.done() for task in self._fetches.values()):
            with self._open() as index:
                status = index.status()
            for each in status.due() - self._fetches.keys():
                self._start(each, status.inputs[each])
            await asyncio.wait(
                self._fetches.values(),
                timeout=_SECONDS_BETWEEN_CHECKS,
                return_when=asyncio.FIRST_COMPLETED,
            )

    def _open(self) -> closing[RefreshableIndex]:
        return closing(RefreshableIndex(newest_build(self._path)))

    def _read_status(self) -> Status:
        try:
            with self._open() as index:
                self._private = {n for i in self._indexes.added for n in index.read_back(i.source)}
                return index.status()
        except InvalidIndexError:
            self._replace(None, {}, empty := Status(dict.fromkeys(self._keys, InputState())))
            return empty

    def _start(self, wanted: str, state: InputState) -> None:
        async def fetch() -> _Outcome:
            try:
                key = self._keys[wanted]
                return await fetch_input(wanted, key, self._fetcher, state, self._keep_page)
            except FetchError as error:
                if shortage := shortage_in(error):
                    raise shortage from None
                return error

        self._fetches[wanted] = asyncio.create_task(fetch())

    def _keep_page(self, words: Sequence[Description], next_page: int) -> None:
        with self._open() as index:
            index.add_words((each for each in words if self._is_public(each.name)), next_page)

    def _is_public(self, name: str) -> bool:
        return name not in self._private and DEFAULT_INDEX in self._indexes.for_name(name)

    async def _apply_arrivals(self) -> None:
        """Builds with what arrives in time, so that a slow source delays only its own input."""
        await asyncio.wait(self._fetches.values(), timeout=self._patience)
        arrived = [each for each, task in self._fetches.items() if task.done()]
        outcomes = {each: self._fetches.pop(each).result() for each in arrived}
        with self._open() as old:
            try:
                states = old.status().inputs
                states |= {each: _after(states[each], got) for each, got in outcomes.items()}
                fetched = {
                    each: got.rows
                    for each, got in outcomes.items()
                    if isinstance(got, Fetched)
                    and got.rows is not None
                    and not states[each].failure
                }
                if fetched:
                    self._replace(old, fetched, Status(states))
                else:
                    old.set_status(Status(states))
            except InvalidIndexError:
                old.delete()
                raise

    def _replace(
        self, old: RefreshableIndex | None, fetched: dict[str, Sequence[Any]], status: Status
    ) -> None:
        def newest(each: str) -> Sequence[Any]:
            return fetched[each] if each in fetched else old.read_back(each) if old else ()

        def offered_by(index: Index, names: Iterable[str]) -> Iterator[str]:
            valid = filter(None, map(read_name, names))
            return (name for name in valid if index in self._indexes.for_name(name))

        added = {i.source: {*offered_by(i, newest(i.source))} for i in self._indexes.added}
        self._private = set().union(*added.values())
        ranking = [row for row in newest(Input.RANKING) if self._is_public(row[0])]
        words = [each for each in newest(Input.WORDS) if self._is_public(each.name)]
        names: Iterable[str] = [*(name for name, _ in ranking), *(each.name for each in words)]
        if status.has(Input.NAMES):
            names = newest(Input.NAMES)
            names = names if self._indexes.is_single else offered_by(DEFAULT_INDEX, names)
        with ExitStack() as cleanup:
            cleanup.callback((draft := draft_path(self._path)).unlink, missing_ok=True)
            build_index(draft, names, ranking, words, status, added)
            with closing(RefreshableIndex(draft)) as new:
                # A package that the new names lack has been deleted.
                new.describe(old.learned() if old else (), adds=Input.NAMES not in fetched)
            draft.replace(next_build(self._path))
        if old is not None:
            old.close()
        remove_old_builds(self._path)


def _after(state: InputState, outcome: _Outcome) -> InputState:
    if isinstance(outcome, FetchError):
        return replace(
            state,
            failed_at=time(),
            failures=state.failures + 1,
            failure=outcome.reason,
            clock_setting=clock.setting(),
            pause=outcome.pause,
            is_outdated=False,
        )
    size = state.size if outcome.rows is None else len(outcome.rows)
    # A list that stays short for a day has really shrunk.
    shrank_at = state.shrank_at or time()
    if _has_shrunk(state.size or 0, size or 0) and time() - shrank_at < DAY:
        reason = (
            f"its list has shrunk from {state.size:,} to {size:,}, so the old one stays for a day"
        )
        return _after(replace(state, shrank_at=shrank_at), FetchError(reason))
    return InputState(time(), clock_setting=clock.setting(), validator=outcome.validator, size=size)


def _has_shrunk(old: int, new: int) -> bool:
    """Whether a list may be a bogus one, as when it is cut off or is a page about maintenance."""
    return old - new > (0 if new <= 1 else max(_USUAL_LOSS, old * _USUAL_SHARE_LOST))


def _remove_unused(index: Path) -> None:
    """Removes the indexes of other sources that nobody has searched for a long time."""
    for other in set(index.parent.glob(f"*{index.suffix}")) - {newest_build(index)}:
        with suppress(OSError):
            if other.stat().st_mtime < time() - _UNUSED_INDEXES_KEPT:
                other.unlink()


def refresh(path: Path, settings: Settings) -> None:
    os.umask(0o077)
    try:
        with FileLock(lock_path(path), timeout=_SECONDS_FOR_THE_LOCK):
            _remove_unused(path)
            asyncio.run(Refresh(path, settings).run())
    except Timeout:
        pass  # Another process is building it.
    except InvalidIndexError:
        pass  # The old index was damaged or cleared, so the next search starts from nothing.
