"""An open search index."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import ValidationError

from wheelgraph.search import tables
from wheelgraph.search.ordering import best_ids
from wheelgraph.search.records import Description, Hit
from wheelgraph.search.suggesting import Suggester
from wheelgraph.search.tables import select
from wheelgraph_schema.model.names import MAX_NAME_LENGTH, read_name

MAX_HITS = 1000
"""The hits of a search end here, however many packages match."""

MAX_TEXT_LENGTH = MAX_NAME_LENGTH
"""The rest of a longer text is ignored."""

LOCK_TIMEOUT_SECONDS = 5
_CACHE_KIB = 8192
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

    Many processes may read and write the same file. If another is renamed over it, this goes on
    using the old one.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._own_errors(), ExitStack() as on_failure:
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                uri=True,
                timeout=LOCK_TIMEOUT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
            )
            on_failure.callback(self._db.close)
            # SQLite finds a journal or a WAL by the file's name, so after a rename it would apply
            # the old file's to the new one. The price is that a crash inside a commit can damage
            # the index, which can be built again.
            self._db.execute("PRAGMA journal_mode = MEMORY")
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version != tables.FORMAT_VERSION:
                raise self._invalid(f"its format is {version}, not {tables.FORMAT_VERSION}")
            (is_complete,) = self._db.execute("SELECT max(is_complete) FROM build").fetchone()
            self.is_complete = bool(is_complete)
            on_failure.pop_all()

    def search(self, text: str, offset: int, limit: int) -> list[Hit]:
        """One page of the packages that match a text, the best first."""
        if offset >= MAX_HITS:
            return []
        with self._transaction():
            ids = best_ids(self._db, text[:MAX_TEXT_LENGTH], min(offset + limit, MAX_HITS))
            return self._hits(ids[offset:])

    def suggest(self, text: str) -> list[Hit]:
        """A few ranked packages that the text may be a slip for. None if it names one itself."""
        with self._transaction():
            return self._hits(self._suggester.suggest(text[:MAX_TEXT_LENGTH]))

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

    def describe(self, descriptions: Iterable[Description]) -> None:
        """Adds or replaces the words of packages, and adds the packages that are new.

        A description without keywords leaves the package's keywords as they are.
        """
        cleaned = tables.clean_descriptions(descriptions)
        with self._transaction("IMMEDIATE"):
            for description in cleaned:
                tables.add_package(self._db, description.name)
                tables.store_description(self._db, description, is_learned=True)

    def learned(self) -> list[Description]:
        """What any process has given to `describe` since this file was built."""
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

    @cached_property
    def _suggester(self) -> Suggester:
        query = "SELECT id, name FROM packages WHERE id <= (SELECT ranked_count FROM build)"
        return Suggester(select(self._db, list[tuple[int, str]], query))

    def _hits(self, ids: Iterable[int]) -> list[Hit]:
        query = (
            "SELECT name, summary, downloads FROM packages LEFT JOIN descriptions USING (id)"
            " WHERE id = ?"
        )
        rows = list[tuple[str, str | None, int | None]]
        return [
            Hit(*row) for package_id in ids for row in select(self._db, rows, query, package_id)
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
        except (sqlite3.DatabaseError, UnicodeDecodeError, ValidationError) as error:
            # The low byte is the primary code. Text that is not UTF-8 raises an error with none.
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _ACCESS_ERRORS:
                message = f"The search index {self._path} could not be used: {error}."
                raise SearchIndexError(message) from error
            raise self._invalid(str(error)) from error

    def _invalid(self, cause: str) -> InvalidIndexError:
        return InvalidIndexError(f"{self._path} is not a usable search index: {cause}.")
