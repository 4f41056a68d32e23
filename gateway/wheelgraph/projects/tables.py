"""Checks the shape of parsed TOML and JSON, so that a damaged table is never read as empty."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, TypeVar

import msgspec

from wheelgraph.projects.items import UnreadableFileError, shown

T = TypeVar("T")


class Table(msgspec.Struct, rename="kebab", gc=False):
    """The keys that are read of a table. Any others are passed over."""


def keys(patterns: str) -> re.Pattern[str]:
    """One pattern for the keys that match any of these, which are separated by spaces."""
    return re.compile("|".join(patterns.split()))


class StrictTable(Table):
    """A table whose unknown keys are reported, as any of them may change the picks."""

    harmless: ClassVar = keys("")
    needs_lock: ClassVar = keys("")
    """The keys that a resolution does not honour, but that a lock file has already applied."""


def unknown_keys(raw: Any, table: Any, *, is_locked: bool, prefix: str = "") -> Iterator[str]:
    """The dotted keys, at any depth of `raw`, that `table` does not honour or know as harmless."""
    below: list[tuple[str, Any, Any]] = []
    if isinstance(table, StrictTable):
        fields = dict(zip(table.__struct_encode_fields__, table.__struct_fields__, strict=True))
        for key, value in raw.items():
            if key in fields:
                below.append((f"{prefix}{key}.", value, read := getattr(table, fields[key])))
                is_set = table.needs_lock.fullmatch(key) and read != _default(table, fields[key])
                is_known = is_locked or not is_set
            else:
                is_locked_in = is_locked and table.needs_lock.fullmatch(key)
                is_known = bool(is_locked_in or table.harmless.fullmatch(key))
            if not is_known:
                yield f"{prefix}{key}"
    elif isinstance(table, dict):
        below = [(f"{prefix}{key}.", raw[key], each) for key, each in table.items()]
    elif isinstance(table, list | tuple):
        below = [(prefix, *pair) for pair in zip(raw, table, strict=True)]
    for dotted, value, read in below:
        yield from unknown_keys(value, read, is_locked=is_locked, prefix=dotted)


def _default(table: Table, name: str) -> object:
    return getattr(type(table)(), name)


def as_list(value: Iterable[str] | str) -> list[str]:
    """The strings of a key that may have either one or several."""
    return [value] if isinstance(value, str) else list(value)


def convert(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UnreadableFileError(f"is not valid: {shown(str(error))}") from None
