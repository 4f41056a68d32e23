"""Validation and normalization of package names."""

from collections.abc import Callable
from typing import NewType

from packaging.utils import InvalidName, canonicalize_name

from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.memo import memoize

Name = NewType("Name", str)
"""A valid, normalized package name. It is safe in a cache key, a URL or a path."""

MAX_NAME_LENGTH = 250


def _read_name(text: str) -> Name | None:
    if len(text) > MAX_NAME_LENGTH:
        return None
    try:
        return Name(canonicalize_name(text.strip(), validate=True))
    except InvalidName:
        return None


_known_names = memoize(_read_name, kib=2560, size_of=lambda text: 160 + 4 * len(text))
read_name: Callable[[str], Name | None] = _known_names.__getitem__


def parse_name(text: str, argument: str = "name") -> Name:
    name = read_name(text)
    if name is None:
        raise BadInputError(
            argument,
            f"{quoted(text)} is not a name. A name is up to {MAX_NAME_LENGTH} ASCII letters and "
            "digits, with - _ or . between them, such as ruamel.yaml.",
        )
    return name
