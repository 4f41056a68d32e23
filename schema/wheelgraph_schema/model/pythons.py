"""Versions of CPython, as a client names them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.files import Distribution
from wheelgraph_schema.model.versions import read_specifier, satisfies

_PYTHON = re.compile(r"\s{0,99}(2(?=\.7)|3)\.([1-3]?[0-9])(?:\.([0-9]{1,2}))?(t?)\s{0,99}", re.I)
_LATEST_PATCH = 99
_FIRST_FREE_THREADED = 13


class Python(NamedTuple):
    """A version of CPython, with or without its patch number."""

    major: int
    minor: int
    patch: int | None = None
    is_free_threaded: bool = False

    def abi(self, *, has_wide_unicode: bool = False) -> str:
        flags = "t" * self.is_free_threaded
        if (self.major, self.minor) < (3, 8):
            flags = "mu" if has_wide_unicode and (self.major, self.minor) < (3, 3) else "m"
        return f"cp{self.major}{self.minor}{flags}"

    def is_admitted_by(self, requires_python: str | None) -> bool:
        """Whether it is in range. Without a patch number, it stands for its latest patch."""
        patch = _LATEST_PATCH if self.patch is None else self.patch
        return satisfies(f"{self.major}.{self.minor}.{patch}", read_specifier(requires_python))

    def may_install(self, files: Iterable[Distribution]) -> bool:
        """Whether the requiresPython of any of these files admits it."""
        return any(map(self.is_admitted_by, {file.requires_python for file in files}))


def read_python(text: str) -> Python:
    """Raises `ValueError`, with a sentence for the client, if the text names no version."""
    match = _PYTHON.fullmatch(text)
    if match is None or (match[4] and int(match[2]) < _FIRST_FREE_THREADED):
        raise ValueError(
            f"{quoted(text)} is not a CPython version such as 3.11, 3.11.2 or, from 3.13 on, 3.13t."
        )
    return Python(int(match[1]), int(match[2]), int(match[3]) if match[3] else None, bool(match[4]))


def parse_python(text: str, argument: str) -> Python:
    try:
        return read_python(text)
    except ValueError as error:
        raise BadInputError(argument, str(error)) from None
