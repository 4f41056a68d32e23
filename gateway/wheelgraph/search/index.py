"""An open search index."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import msgspec

from wheelgraph.runtime.files import remove_or_empty
from wheelgraph.search import tables
from wheelgraph.search.ordering import best_ids, most_downloads
from wheelgraph.search.records import Status
from wheelgraph.search.suggestions import Suggester
from wheelgraph.search.tables import select
from wheelgraph.search.words import name_if_requirement
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.popularity import Description, ListedPackage

MAX_HITS = 1000
"""The hits of a search end here, however many packages match."""

LOCK_TIMEOUT_SECONDS = 5
_CACHE_KIB = 8192
_RANKED = "WHERE id <= (SELECT ranked_count FROM build)"
# These say nothing against the file's contents.
_ACCESS_ERRORS = frozenset(
    {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY}
)


class SearchIndexError(Exception):
    """The index could not be read or written, as when it is locked or the disk is full."""


class InvalidIndexError(SearchIndexError):
    """The index file is missing, damaged or of another format, and must be built anew."""


class SearchIndex:
    """A connection to an index file, for one thread at a time.

    Many processes may read and write the same file. If it is removed, this goes on using it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode = _inode_of(path)
        with self._own_errors(), ExitStack() as on_failure:
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                timeout=LOCK_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            on_failure.callback(self._db.close)
            # SQLite finds a journal or a WAL by the file's name, so it would apply a removed
            # file's to a new one of that name. The price is that a crash inside a commit can
            # damage the index, which can be built again.
            self._db.execute("PRAGMA journal_mode = MEMORY")
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version != tables.FORMAT_VERSION:
                raise self._invalid(f"its format is {version}, not {tables.FORMAT_VERSION}")
            self.status()
            on_failure.pop_all()

    def status(self) -> Status:
        with self._transaction():
            [(encoded,)] = select(self._db, list[tuple[bytes]], "SELECT max(status) FROM build")
            return msgspec.json.decode(encoded, type=Status)

    def set_status(self, status: Status) -> None:
        with self._transaction("IMMEDIATE"):
            self._db.execute("UPDATE build SET status = ?", (msgspec.json.encode(status),))

    def is_at(self, path: Path) -> bool:
        """Whether the file that is open is the one that now has this path."""
        return path == self._path and _inode_of(path) == self._inode

    def search(self, text: str, offset: int, limit: int) -> list[ListedPackage]:
        """One page of the packages that match a text, the best first."""
        if offset >= MAX_HITS:
            return []
        with self._transaction():
            ids = best_ids(self._db, name_if_requirement(text), min(offset + limit, MAX_HITS))
            return self._hits(ids[offset:])

    def suggest(self, text: str) -> list[ListedPackage]:
        """A few ranked packages that the text may be a slip for. None if it names one itself."""
        text = name_if_requirement(text)
        with self._transaction():
            return self._hits(self._suggester.suggest(text, most_downloads(self._db, text)))

    def summaries(self, names: Iterable[str]) -> dict[str, str]:
        """The summaries that the index has of these packages, under the names as given."""
        query = "SELECT summary FROM packages JOIN descriptions USING (id) WHERE name = ?"
        with self._transaction():
            return {
                name: summary
                for name in names
                for (summary,) in select(self._db, list[tuple[str | None]], query, read_name(name))
                if summary
            }

    def describe(self, descriptions: Iterable[Description], *, adds: bool = True) -> None:
        """Adds or replaces the words of packages. With `adds`, it adds those that are new.

        A description without keywords leaves the package's keywords as they are.
        """
        cleaned = tables.clean_descriptions(descriptions)
        with self._transaction("IMMEDIATE"):
            for description in cleaned:
                if adds:
                    tables.add_package(self._db, description.name)
                tables.store_description(self._db, description, is_learned=True)

    def learned(self) -> list[Description]:
        """What any process has given to `describe`."""
        with self._transaction():
            rows = select(
                self._db,
                list[tuple[str, str | None, str]],
                "SELECT name, summary, keywords FROM descriptions CROSS JOIN packages USING (id)"
                " WHERE is_learned",
            )
            return [
                Description(name, summary, tuple(keywords.splitlines()))
                for name, summary, keywords in rows
            ]

    def close(self) -> None:
        self._db.close()

    def delete(self) -> None:
        """Closes the index and deletes its file, unless another has taken its place."""
        self.close()
        if self.is_at(self._path):
            remove_or_empty(self._path)

    @cached_property
    def _suggester(self) -> Suggester:
        query = f"SELECT id, name, downloads FROM packages {_RANKED} ORDER BY id"
        return Suggester(select(self._db, list[tuple[int, str, int]], query))

    def _hits(self, ids: Iterable[int]) -> list[ListedPackage]:
        query = (
            "SELECT name, summary, downloads FROM packages LEFT JOIN descriptions USING (id)"
            " WHERE id = ?"
        )
        rows = list[tuple[Name, str | None, int | None]]
        return [
            ListedPackage(*row)
            for package_id in ids
            for row in select(self._db, rows, query, package_id)
        ]

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[None]:
        with self._own_errors(), self._db:
            self._db.execute(f"BEGIN {kind}")
            yield

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError, msgspec.DecodeError) as error:
            # The low byte is the primary code. Text that is not UTF-8 raises an error with none.
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _ACCESS_ERRORS:
                message = f"The search index {self._path} could not be used: {error}."
                raise SearchIndexError(message) from error
            raise self._invalid(str(error)) from error

    def _invalid(self, cause: str) -> InvalidIndexError:
        return InvalidIndexError(f"{self._path} is not a usable search index: {cause}.")


def _inode_of(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
