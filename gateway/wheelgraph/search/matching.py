"""The ways in which a package can match some words, as FTS5 queries, and what each is worth."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

MAX_WORDS = 6
"""Further words count only where the text is compared with a name as a whole."""

_MIN_PART_LENGTH = 3
# Each letter that is sought inside names costs one more list of trigrams to read.
_MAX_PARTS_LENGTH = 20
_STOP_WORDS = frozenset({
    "a", "an", "and", "for", "from", "in", "library", "module", "of", "on", "or", "package",
    "python", "the", "to", "with",
})  # fmt: skip


class Match(NamedTuple):
    """One way to match: a query on one of a tier's tables, and a factor for a hit's downloads."""

    weight: float
    table: str
    query: str


def whole_name_match(words: Sequence[str]) -> Match:
    """Matches a name that differs from the words only in its separators."""
    return Match(1000, "names", f"joined: {_quoted(''.join(words))}")


def full_matches(words: Sequence[str]) -> list[Match]:
    """The ways to match all of the words, the best first."""
    joined = "".join(words)
    distinct = _distinct(words)
    topics = _topics(words)
    quoted = [_quoted(word) for word in distinct]
    last_unfinished = [*quoted[:-1], f"{quoted[-1]}*"]
    parts = distinct if min(map(len, distinct)) >= _MIN_PART_LENGTH else [joined]
    text_has_words = _all(map(_quoted, topics))
    matches = [
        Match(20, "names", f"words: {_all(quoted)}"),
        Match(15, "names", f"joined: {_quoted(joined)}*"),
        Match(4, "names", f"words: {_all(last_unfinished)}"),
        Match(2, "text", text_has_words),
        Match(0.2, "text", _all(map(_as_beginning, topics))),
    ]
    if _MIN_PART_LENGTH <= len(joined) <= _MAX_PARTS_LENGTH:
        matches.append(Match(_part_weight(parts), "trigrams", _all(map(_quoted, parts))))
    if len(topics) > 1:
        matches += [
            Match(6, "text", _quoted(" ".join(topics))),
            Match(5, "text", f"{text_has_words} AND name: {_any(map(_quoted, topics))}"),
        ]
    return sorted(matches, reverse=True)


def partial_matches(words: Sequence[str]) -> list[Match]:
    """The ways to match all but one of the words that are no stop words, the best first."""
    topics = [_quoted(word) for word in _topics(words)]
    query = _any(map(_all, combinations(topics, max(len(topics) - 1, 1))))
    return [Match(20, "names", f"words: {query}"), Match(2, "text", query)]


def _part_weight(parts: Sequence[str]) -> float:
    """The more letters, the less they match by chance: `orm` in platformdirs means nothing."""
    return {3: 0.002, 4: 0.2, 5: 1}.get(sum(map(len, parts)), 3)


def _distinct(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(words))[:MAX_WORDS]


def _topics(words: Sequence[str]) -> list[str]:
    return _distinct(word for word in words if word not in _STOP_WORDS) or _distinct(words)


def _quoted(word: str) -> str:
    # Words hold only letters and digits, so there is nothing to escape.
    return f'"{word}"'


def _as_beginning(word: str) -> str:
    # One or two Latin letters begin too many words. Two Chinese characters are a word.
    return _quoted(word) + ("*" if len(word.encode()) >= _MIN_PART_LENGTH else "")


def _all(queries: Iterable[str]) -> str:
    return f"({' AND '.join(queries)})"


def _any(queries: Iterable[str]) -> str:
    return f"({' OR '.join(queries)})"
