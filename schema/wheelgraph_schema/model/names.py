"""Validation and normalization of package names."""

from collections.abc import Callable
from typing import NewType

from packaging.utils import InvalidName, canonicalize_name

from wheelgraph_schema.model.errors import BadInputError, quoted

Name = NewType("Name", str)
"""A valid, normalized package name. It is safe in a cache key, a URL or a path."""

MAX_NAME_LENGTH = 250
_REMEMBERED = 16384


class _KnownNames(dict[str, Name | None]):
    """A cache of normalized names by spelling. It is a dict, so a hit needs no Python call."""

    def __missing__(self, text: str) -> Name | None:
        if len(text) > MAX_NAME_LENGTH:
            return None
        try:
            name = Name(canonicalize_name(text.strip(), validate=True))
        except InvalidName:
            return None
        if len(self) >= _REMEMBERED:
            self.clear()
        self[text] = name
        return name


_known_names = _KnownNames()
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
