"""The hashes that an index may give for a file, beyond those that PyPI gives."""

from typing import Any

from wheelgraph.sources.values import digest

# By `hashlib`'s names, which the Simple API uses.
_LENGTHS = {
    "sha1": 40,
    "blake2s": 64,
    "blake2b": 128,
    **{f"{family}{bits}": bits // 4 for family in ("sha", "sha3_") for bits in (224, 384, 512)},
    "sha3_256": 64,
}


def other_hashes(given: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    """The well-formed ones, each as its algorithm and its digest."""
    known = (name for name in given if name in _LENGTHS)
    return tuple((name, found) for name in known if (found := digest(given[name], _LENGTHS[name])))
