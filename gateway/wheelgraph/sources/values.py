"""Lenient readers: a value of the wrong form is absent, and costs nothing else."""

import json
import re
from collections.abc import Callable
from sys import intern
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from wheelgraph.sources.documents import NOT_THE_DOCUMENT, FetchError
from wheelgraph_schema.model.versions import MAX_VERSION_LENGTH

T = TypeVar("T")

MAX_LABEL_LENGTH = 1024
_MAX_EXACT_INTEGER = 2**53

_HEX = re.compile(r"[0-9a-f]+")
_UNREADABLE = (ValueError, RecursionError)


def decode_json(body: bytes | msgspec.Raw, decode: Callable[[Any], T] = msgspec.json.decode) -> T:
    try:
        return decode(body)
    except _UNREADABLE:
        pass
    try:
        return decode(_repair(bytes(body)))
    except _UNREADABLE:
        raise FetchError(NOT_THE_DOCUMENT) from None


def _repair(body: bytes) -> bytes:
    """Rewrites what strict JSON forbids: bad UTF-8, lone surrogates, NaN, numbers out of range."""
    document = json.loads(
        body.decode("utf-8-sig", errors="replace"),
        strict=False,
        parse_constant=lambda _: None,
        parse_float=lambda _: None,
        parse_int=lambda digits: int(digits) if len(digits) < 19 else None,
    )
    return json.dumps(document, ensure_ascii=False).encode(errors="replace")


def decode_part(raw: msgspec.Raw) -> Any:
    """One member of a document; None when even repair cannot read it."""
    try:
        return decode_json(raw) if len(raw) else None
    except FetchError:
        return None


_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def split_object(body: bytes | msgspec.Raw) -> dict[str, msgspec.Raw]:
    """An object's members, still encoded."""
    return decode_json(body, _decode_members)


def split_releases(raw: msgspec.Raw) -> dict[str, msgspec.Raw] | None:
    """Each is copied out, so that the body can go, and so can each once it is decoded."""
    if bytes(memoryview(raw)[:1]) != b"{":
        return None
    return {
        version: release.copy()
        for version, release in split_object(raw).items()
        if is_listable(version)
    }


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
    if type(value) is not list:
        return None
    return readable(value, tuple(item for item in value if text(item)))


def readable(listed: object, items: tuple[T, ...]) -> tuple[T, ...] | None:
    """What was read from a list. One of nothing but odd entries is no proof that there are none."""
    return items if items or listed == [] else None


def mapping(value: object) -> dict[str, Any]:
    return value if type(value) is dict else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_EXACT_INTEGER else None


def digest(value: object, length: int = 64) -> str | None:
    if type(value) is not str or len(value) != length:
        return None
    lowered = value.lower()
    return lowered if _HEX.fullmatch(lowered) else None


def metadata_offer(value: object) -> tuple[bool | None, str | None]:
    """Whether a `.metadata` file is advertised (PEP 714), and its hash."""
    if type(value) is dict:
        return True, digest(value.get("sha256"))
    return (value if type(value) is bool else None), None
