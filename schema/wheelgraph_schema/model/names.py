"""Package names: taken in any spelling, kept in one."""

from functools import lru_cache
from typing import NewType

from packaging.utils import InvalidName, canonicalize_name

from wheelgraph_schema.model.errors import BadInputError, quoted

Name = NewType("Name", str)
"""Valid and normalized, so safe in a cache key, an address or a path."""

MAX_NAME_LENGTH = 250


def read_name(text: str) -> Name | None:
    return _normalize(text) if len(text) <= MAX_NAME_LENGTH else None


@lru_cache(maxsize=8192)
def _normalize(text: str) -> Name | None:
    try:
        return Name(canonicalize_name(text.strip(), validate=True))
    except InvalidName:
        return None


@lru_cache(maxsize=8192)
def parse_name(text: str, argument: str = "name") -> Name:
    name = read_name(text)
    if name is None:
        raise BadInputError(
            argument,
            f"{quoted(text)} is not a name. A name is up to {MAX_NAME_LENGTH} ASCII letters and "
            "digits, with - _ or . between them, such as ruamel.yaml.",
        )
    return name
