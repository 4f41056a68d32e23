"""Finding the packages that match a text, and putting them in order."""

import sqlite3
from collections.abc import Sequence
from itertools import chain

from wheelgraph.search.matching import Match, full_matches, partial_matches, whole_name_match
from wheelgraph.search.tables import Tier, select
from wheelgraph.search.words import split_words
from wheelgraph_schema.model.names import read_name

# A name that is the text but for its separators counts as having at least these downloads. So
# `yaml parser` shows an obscure yaml-parser early, though after the parsers that everyone uses.
_WHOLE_NAME_DOWNLOADS = 20_000


def best_ids(db: sqlite3.Connection, text: str, count: int) -> list[int]:
    """The ids of the `count` best hits. A larger count only adds to the end of the list."""
    words = split_words(text)
    if not words:
        return []
    exact = db.execute("SELECT id FROM packages WHERE name = ?", (read_name(text),))
    scores = {package_id: float("inf") for (package_id,) in exact}
    whole_name = whole_name_match(words)
    for package_id, downloads in chain(*(_rows(db, tier, whole_name, count) for tier in Tier)):
        score = whole_name.weight * max(downloads or 0, _WHOLE_NAME_DOWNLOADS)
        scores.setdefault(package_id, score)
    ids = _ordered(db, full_matches(words), scores, count)
    # Text without a space is meant as a name, and half of a name is no answer to it.
    if not ids and len(text.split()) > 1:
        return _ordered(db, partial_matches(words), {}, count)
    return ids


def most_downloads(db: sqlite3.Connection, text: str) -> float:
    """Those of the most popular hit, or 0 if none is ranked. A weak match counts for a part."""
    words = split_words(text)
    found = (
        min(match.weight, 1) * (downloads or 0)
        for match in (full_matches(words) if words else ())
        for _, downloads in _rows(db, Tier.RANKED, match, 1)
    )
    return max(found, default=0)


def _ordered(
    db: sqlite3.Connection, matches: Sequence[Match], scores: dict[int, float], count: int
) -> list[int]:
    """Ranked packages by downloads times their best match, then the others by match and length.

    Each query yields its rows in that same order, so its first `count` rows are enough.
    """
    for match in matches:
        for package_id, downloads in _rows(db, Tier.RANKED, match, count):
            scores[package_id] = max(scores.get(package_id, 0), match.weight * (downloads or 0))
    ids = dict.fromkeys(sorted(scores, key=lambda package_id: (-scores[package_id], package_id)))
    for match in matches:
        if len(ids) >= count:
            break
        ids.update((package_id, None) for package_id, _ in _rows(db, Tier.UNRANKED, match, count))
    return list(ids)[:count]


def _rows(
    db: sqlite3.Connection, tier: Tier, match: Match, count: int
) -> list[tuple[int, int | None]]:
    """The ids and downloads of a tier's first matches."""
    table = f"{tier}_{match.table}"
    return select(
        db,
        list[tuple[int, int | None]],
        f"SELECT id, downloads FROM {table} CROSS JOIN packages ON id = {table}.rowid"
        f" WHERE {table} MATCH ? ORDER BY {table}.rowid LIMIT ?",
        match.query,
        count,
    )
