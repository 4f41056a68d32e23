"""Lenient readers: a value of the wrong form is absent, and costs nothing else."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from sys import intern
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError
from wheelgraph_schema.model.versions import MAX_VERSION_LENGTH

T = TypeVar("T")

MAX_LABEL_LENGTH = 1024
_MAX_EXACT_INTEGER = 2**53

_HEX = re.compile(r"[0-9a-f]+")
# The escape of half a surrogate pair, without the other half.
_LONE_SURROGATE = re.compile(
    rb"""\\u (?<!\\\\u) (?: [dD][89abAB]\w\w (?!\\u[dD][c-fC-F])
                          | (?<!\\u[dD][89abAB]\w\w\\u) [dD][c-fC-F]\w\w )""",
    re.VERBOSE,
)
# With the hook, a number such as 1e999 is infinity instead of an error.
_VALUES = msgspec.json.Decoder(float_hook=float)
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])


def _decode_values(data: Any) -> Any:
    return _VALUES.decode(str(data, "utf-8", "replace"))


def decode_json(body: bytes | msgspec.Raw, decode: Callable[[Any], T] = _decode_values) -> T:
    """A JSON document or a member of one, decoded. Raises `FetchError` if it is malformed."""
    with suppress(ValueError, RecursionError):
        return decode(body)
    # Searching for these takes as long as decoding does, and hardly any document has one.
    cleaned = _LONE_SURROGATE.sub(b"?", bytes(body).removeprefix(codecs.BOM_UTF8))
    with suppress(ValueError, RecursionError):
        return decode(cleaned)
    raise FetchError(NOT_THE_DOCUMENT)


def decode_part(raw: msgspec.Raw) -> Any:
    """One member of a document, decoded; None if it is absent or unreadable."""
    try:
        return decode_json(raw) if len(raw) else None
    except FetchError:
        return None


def split_object(body: bytes | msgspec.Raw) -> dict[str, msgspec.Raw]:
    """An object's members, still encoded."""
    return decode_json(body, _MEMBERS.decode)


def members(raw: msgspec.Raw, *names: str) -> dict[str, Any]:
    """These members of an object, decoded, and none of its others. Anything else has none."""
    try:
        encoded = split_object(raw)
    except FetchError:
        return {}
    return {name: decode_part(encoded[name]) for name in names if name in encoded}


def members_of_each(body: bytes, *names: str) -> list[dict[str, Any]]:
    """These members of each item of a list. Raises `FetchError` if the body is not a list."""
    return [members(item, *names) for item in decode_json(body, _ITEMS.decode)]


def listable(releases: dict[str, T]) -> dict[str, T]:
    return {version: each for version, each in releases.items() if is_listable(version)}


def is_listable(version: str) -> bool:
    return 0 < len(version) <= MAX_VERSION_LENGTH


def text(value: object) -> str | None:
    """Free text, as published."""
    if type(value) is not str:
        return None
    return None if value.strip() in ("", "UNKNOWN") else value


def label(value: object) -> str | None:
    """A short text, trimmed."""
    if type(value) is not str or not value:
        return None
    trimmed = value.strip()[:MAX_LABEL_LENGTH]
    return None if trimmed in ("", "UNKNOWN") else trimmed


def shared_label(value: object) -> str | None:
    """A label that thousands of files repeat."""
    found = label(value)
    return found and intern(found)


def filename_in(url: object) -> str | None:
    if type(url) is not str:
        return None
    return label(unquote(url.partition("#")[0].partition("?")[0].rpartition("/")[2]))


def texts(value: object) -> tuple[str, ...] | None:
    """The texts in a list."""
    if type(value) is not list:
        return None
    return readable(value, tuple(item for item in value if text(item)))


def readable(listed: object, items: tuple[T, ...]) -> tuple[T, ...] | None:
    """What was read from a list. One of nothing but odd entries is no proof that there are none."""
    return items if items or listed == [] else None


def mapping(value: object) -> dict[str, Any]:
    """A JSON object; an empty one for anything else."""
    return value if type(value) is dict else {}


def objects(value: object) -> list[dict[str, Any]]:
    """The JSON objects in a list."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def count(value: object) -> int | None:
    """A whole number from 0 up to the largest that JavaScript holds exactly."""
    return value if type(value) is int and 0 <= value <= _MAX_EXACT_INTEGER else None


def digest(value: object, length: int = 64) -> str | None:
    """A hash of `length` hexadecimal digits, in lower case."""
    if type(value) is not str or len(value) != length:
        return None
    lowered = value.lower()
    return lowered if _HEX.fullmatch(lowered) else None


def metadata_offer(value: object) -> tuple[bool | None, str | None]:
    """Whether a `.metadata` file is advertised (PEP 714), and its hash."""
    if type(value) is dict:
        return True, digest(value.get("sha256"))
    return (value if type(value) is bool else None), None


def index_url(url: str, route: str, simple_route: str = "") -> str | None:
    """The address of an index's Simple API, from that of one of its documents."""
    path = url.partition("?")[0].removesuffix("index.html").rstrip("/")
    return path[: -len(route)] + simple_route if path.lower().endswith(route) else None
