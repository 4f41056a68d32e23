"""The forms of `--index`, `--route` and the settings that name an index."""

import re
from collections.abc import Collection, Iterable, Mapping

DEFAULT = "pypi"

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_PATTERN = re.compile(r"[a-z0-9*?-]{1,250}")
# A comma may also be part of a password, so it separates only before another NAME=.
_BETWEEN_PAIRS = re.compile(r"\s*,\s*(?=[\w*?.-]+\s*=)|(?<![=\s])\s+(?![=\s])")


def split_pairs(value: object) -> object:
    """The pairs in a variable's text or in a mapping, as a list of `KEY=VALUE`."""
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, str):
        return [pair for pair in _BETWEEN_PAIRS.split(value.strip(" ,\n")) if pair]
    return value


def as_pairs(texts: Iterable[str]) -> list[tuple[str, str]]:
    return [(key.strip(), value.strip()) for key, _, value in (t.partition("=") for t in texts)]


def read_indexes(texts: Iterable[str]) -> dict[str, str]:
    """Addresses by name, in order. Raises `ValueError`."""
    found: dict[str, str] = {}
    for name, url in ((name.lower(), url) for name, url in as_pairs(texts)):
        if not _NAME.fullmatch(name) or not url:
            raise ValueError("must be NAME=URL, such as corp=https://packages.example/simple/")
        if name == DEFAULT:
            raise ValueError(f"{DEFAULT} is the default index; give its address to --pypi-url")
        if found.setdefault(name, url) is not url:
            raise ValueError(f"two indexes are named {name}")
    return found


def read_routes(texts: Iterable[str], indexes: Collection[str]) -> list[tuple[str, str]]:
    """Normalized patterns, each with the name of its index. Raises `ValueError`."""
    routes = [(re.sub(r"[-_.]+", "-", key.lower()), name) for key, name in as_pairs(texts)]
    if not all(_PATTERN.fullmatch(pattern) and name for pattern, name in routes):
        raise ValueError(
            "must be PATTERN=NAME, such as acme-*=corp, with only * and ? as wildcards"
        )
    return [(pattern, known_name(name, indexes)) for pattern, name in routes]


def known_name(text: str, indexes: Collection[str]) -> str:
    if (name := text.strip().lower()) not in (known := [*indexes, DEFAULT]):
        # The text is not repeated, as it may be an address with a password, given by mistake.
        raise ValueError(f"must name one of the indexes: {', '.join(known)}")
    return name
