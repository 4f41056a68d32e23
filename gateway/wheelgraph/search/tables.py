"""The tables of the index file, and the writes that a build and a later change have in common.

Packages fall into two tiers, those in the ranking and the others. Each tier has full-text tables of
its own, so that a search which the ranked packages fill never reads the large ones.

Ids follow downloads, and then the length of the name. FTS5 yields rows in the order of their ids,
so the best matches of a query are its first rows, and it need not find the rest.
"""

import sqlite3
from collections.abc import Iterable
from enum import StrEnum
from itertools import product
from typing import TypeVar

import msgspec

from wheelgraph.search.words import name_words, split_words
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.popularity import Description

Rows = TypeVar("Rows")

FORMAT_VERSION = 2
"""Raise this when the tables change, or the way in which text is split into words."""

MAX_SUMMARY_LENGTH = 512
MAX_KEYWORDS = 20
MAX_KEYWORD_LENGTH = 50


class Tier(StrEnum):
    """The ranked packages or the others. The value begins the names of the tier's tables."""

    RANKED = "ranked"
    UNRANKED = "unranked"


_TABLES = (
    "CREATE TABLE build (status BLOB NOT NULL, ranked_count INTEGER NOT NULL)",
    "CREATE TABLE packages (id INTEGER PRIMARY KEY, name TEXT NOT NULL, downloads INTEGER)",
    "CREATE TABLE added_names (input TEXT NOT NULL, name TEXT NOT NULL)",
    # These two also have packages that are not among the names, which a later list may bring.
    "CREATE TABLE ranking (name TEXT PRIMARY KEY, downloads INTEGER) WITHOUT ROWID",
    "CREATE TABLE words (name TEXT PRIMARY KEY, description BLOB NOT NULL)",
    """CREATE TABLE descriptions (
        id INTEGER PRIMARY KEY, summary TEXT, keywords TEXT NOT NULL, is_learned INTEGER NOT NULL
    )""",
)
# `names` finds a name by its words or its beginning, `trigrams` by any part, and `text` by the
# stems of its description. `joined` is the name without its hyphens.
_FULL_TEXT_TABLES = {
    "names": "joined, words, tokenize=ascii, prefix='1 2 3', detail=column, content=''",
    "trigrams": "joined, tokenize=trigram, content=''",
    "text": "name, summary, keywords, tokenize='porter unicode61'",
}


def select(db: sqlite3.Connection, rows: type[Rows], query: str, *arguments: object) -> Rows:
    """A query's rows, checked against a type, since damage can change a value's type unnoticed."""
    return msgspec.convert(db.execute(query, arguments).fetchall(), rows)


def create_tables(db: sqlite3.Connection) -> None:
    for statement in _TABLES:
        db.execute(statement)
    for tier, (table, columns) in product(Tier, _FULL_TEXT_TABLES.items()):
        db.execute(f"CREATE VIRTUAL TABLE {tier}_{table} USING fts5({columns}, columnsize=0)")


def optimize(db: sqlite3.Connection) -> None:
    """Merges each full-text table into one segment, which is the quickest to read."""
    for tier, table in product(Tier, _FULL_TEXT_TABLES):
        db.execute(f"INSERT INTO {tier}_{table} ({tier}_{table}) VALUES ('optimize')")


def index_names(db: sqlite3.Connection, tier: Tier, first_id: int, last_id: int) -> None:
    """Adds the names of a range of packages to their tier's full-text tables."""
    packages = "FROM packages WHERE id BETWEEN ? AND ?"
    rows = db.execute(f"SELECT id, name {packages}", (first_id, last_id))
    db.executemany(
        f"INSERT INTO {tier}_names (rowid, joined, words) VALUES (?, ?, ?)",
        ((package_id, name.replace("-", ""), name_words(name)) for package_id, name in rows),
    )
    db.execute(
        f"INSERT INTO {tier}_trigrams (rowid, joined) SELECT id, replace(name, '-', '') {packages}",
        (first_id, last_id),
    )


def add_package(db: sqlite3.Connection, name: str) -> None:
    """Adds a normalized name to a built index, after all the others, unless it is there."""
    added = db.execute("INSERT OR IGNORE INTO packages (name) VALUES (?)", (name,))
    if added.rowcount and added.lastrowid:
        index_names(db, Tier.UNRANKED, added.lastrowid, added.lastrowid)


def store_description(
    db: sqlite3.Connection, description: Description, *, is_learned: bool
) -> None:
    """Replaces a package's summary, and its keywords if there are new ones.

    The description must be a cleaned one. It is ignored if the index does not have the package.
    """
    rows = select(
        db,
        list[tuple[int, int | None, str | None, str | None, int | None]],
        "SELECT id, downloads, summary, keywords, is_learned"
        " FROM packages LEFT JOIN descriptions USING (id) WHERE name = ?",
        description.name,
    )
    if not rows:
        return
    package_id, downloads, old_summary, old_keywords, was_learned = rows[0]
    summary, keywords = description.summary, "\n".join(description.keywords) or old_keywords or ""
    if was_learned and not is_learned:  # The index's own summary is the fresher one.
        summary, is_learned = old_summary, True
    if (summary, keywords, is_learned) == (old_summary, old_keywords, was_learned):
        return
    db.execute(
        "REPLACE INTO descriptions VALUES (?, ?, ?, ?)", (package_id, summary, keywords, is_learned)
    )
    tier = Tier.UNRANKED if downloads is None else Tier.RANKED
    texts = (name_words(description.name), summary or "", keywords)
    db.execute(
        f"REPLACE INTO {tier}_text (rowid, name, summary, keywords) VALUES (?, ?, ?, ?)",
        (package_id, *(" ".join(split_words(text)) for text in texts)),
    )


def store_words(db: sqlite3.Connection, descriptions: Iterable[Description]) -> None:
    """Adds to the input of words, and describes those of its packages that the index has."""
    for each in clean_descriptions(descriptions):
        db.execute("REPLACE INTO words VALUES (?, ?)", (each.name, msgspec.json.encode(each)))
        store_description(db, each, is_learned=False)


def clean_descriptions(descriptions: Iterable[Description]) -> list[Description]:
    """The descriptions that have valid names, normalized and cut to the limits."""
    cleaned = []
    for description in descriptions:
        if name := read_name(description.name):
            summary = _one_line(description.summary or "", MAX_SUMMARY_LENGTH)
            keywords = (
                _one_line(keyword, MAX_KEYWORD_LENGTH)
                for keyword in description.keywords[:MAX_KEYWORDS]
            )
            cleaned.append(Description(name, summary or None, tuple(filter(None, keywords))))
    return cleaned


def _one_line(text: str, length: int) -> str:
    # SQLite takes no lone surrogates.
    return " ".join(text[:length].encode(errors="replace").decode().replace("\0", " ").split())
