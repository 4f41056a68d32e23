"""Checks the shape of parsed TOML and JSON, so that a damaged table is never read as empty."""

from typing import Any, TypeVar

import msgspec

from wheelgraph.projects.items import UnreadableFileError, shown

T = TypeVar("T")


class Table(msgspec.Struct, rename="kebab", gc=False):
    """The keys that are read of a table. Any others are passed over."""


def convert(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UnreadableFileError(f"is not valid: {shown(str(error))}") from None
