"""Writing a new search index."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import msgspec

from wheelgraph.search import tables
from wheelgraph.search.records import Status
from wheelgraph.search.tables import Tier
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.popularity import Description


def build_index(
    path: Path,
    names: Iterable[str],
    ranking: Sequence[tuple[str, int]],
    descriptions: Iterable[Description],
    status: Status,
    added_names: Mapping[str, Collection[str]] | None = None,
) -> None:
    """Writes a whole index over whatever is at `path`, which no process may have open.

    `names` may be in any spelling, and are read once. `ranking` pairs normalized names with their
    monthly downloads. A ranked or described package that is not among `names` is left out.
    `added_names` has the names of the other indexes, by input.
    """
    path.write_bytes(b"")
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("BEGIN")
        tables.create_tables(db)
        added = [(each, name) for each, own in (added_names or {}).items() for name in own]
        db.executemany("INSERT INTO added_names VALUES (?, ?)", added)
        _store_packages(db, chain(names, (name for _, name in added)), ranking)
        ranked, total = db.execute("SELECT count(downloads), count(*) FROM packages").fetchone()
        tables.index_names(db, Tier.RANKED, 1, ranked)
        tables.index_names(db, Tier.UNRANKED, ranked + 1, total)
        tables.store_words(db, descriptions)
        tables.optimize(db)
        db.execute("INSERT INTO build VALUES (?, ?)", (msgspec.json.encode(status), ranked))
        db.execute("COMMIT")
        # This comes last, so that what a failed build leaves cannot be opened as an index.
        db.execute(f"PRAGMA user_version = {tables.FORMAT_VERSION}")


def _store_packages(
    db: sqlite3.Connection, names: Iterable[str], ranking: Sequence[tuple[str, int]]
) -> None:
    """Numbers the packages from 1. SQLite sorts them in temporary files, which spares memory."""
    db.execute("CREATE TEMP TABLE listed (name TEXT)")
    db.executemany("INSERT INTO listed VALUES (?)", zip(filter(None, map(read_name, names))))
    db.executemany("INSERT OR IGNORE INTO ranking VALUES (?, ?)", ranking)
    db.execute(
        "INSERT INTO packages (name, downloads)"
        " SELECT name, downloads FROM listed LEFT JOIN ranking USING (name)"
        " GROUP BY downloads, length(name), name ORDER BY downloads DESC, length(name), name"
    )
    db.execute("CREATE UNIQUE INDEX packages_by_name ON packages (name)")
