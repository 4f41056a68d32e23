"""Reads the search index for a worker, in a process of its own.

In a thread, SQLite would wait for the interpreter's lock after every row while the worker is busy.
"""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from wheelgraph.search.files import lock_path, newest_build, remove_old_builds
from wheelgraph.search.index import InvalidIndexError, SearchIndex, SearchIndexError
from wheelgraph.search.records import Reply
from wheelgraph.search.stored_inputs import RefreshableIndex
from wheelgraph_schema.model.popularity import Description

_open: list[SearchIndex] = []


def look_up(path: Path, learned: dict[str, str], method: str, *arguments: object) -> Reply:
    """Adds the learned summaries, and calls a method of the index."""
    reply = Reply()
    try:
        index = _current(path)
        if learned:
            with suppress(SearchIndexError):  # A full disk must not stop the search.
                index.describe(Description(*pair) for pair in learned.items())
        reply = Reply(getattr(index, method)(*arguments), status := index.status())
        if not status.due():
            return reply
    except InvalidIndexError:
        _discard()
    except SearchIndexError as error:
        return Reply(problem=str(error))
    reply.needs_builder = not _is_being_built(path)
    return reply


def _current(path: Path) -> SearchIndex:
    newest = newest_build(path)
    if _open and not _open[0].is_at(newest):
        _open.pop().close()
        remove_old_builds(path)
    if not _open:
        _open.append(RefreshableIndex(newest))
    return _open[0]


def _discard() -> None:
    """Deletes an index that opened but proved damaged, which a builder might take for sound."""
    if _open:
        _open.pop().delete()


def _is_being_built(path: Path) -> bool:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)  # `cache clear` may have removed it.
    try:
        with FileLock(lock_path(path), timeout=0):
            return False
    except Timeout:
        return True
