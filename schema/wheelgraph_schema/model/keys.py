"""Opaque ids and Package URLs. Clients store them, so their formats must not change."""

import base64
from typing import NamedTuple
from urllib.parse import parse_qs, quote, unquote

from wheelgraph_schema.model.enums import PackageSource
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.names import Name, parse_name, read_name
from wheelgraph_schema.model.versions import canonical_version, parse_version

MAX_KEY_LENGTH = 8192
"""The longest id, cursor or Package URL accepted. It fits the longest possible file id."""


class PackageKey(NamedTuple):
    """A decoded package id."""

    name: Name


class ReleaseKey(NamedTuple):
    """A decoded release id. With `is_exact`, its own spelling is preferred to an equal one."""

    name: Name
    version: str
    is_exact: bool


class FileKey(NamedTuple):
    """A decoded file id."""

    name: Name
    version: str
    source: PackageSource
    filename: str


class Purl(NamedTuple):
    """A parsed Package URL, such as `pkg:pypi/flask@3.0.0`."""

    name: Name
    version: str | None
    repository_url: str | None


def pack(text: str) -> str:
    return base64.urlsafe_b64encode(text.encode()).rstrip(b"=").decode()


def unpack(token: str) -> list[str]:
    """The colon-separated parts of a packed text; [] when the token is not one of ours."""
    if len(token) > MAX_KEY_LENGTH:
        return []
    try:
        text = base64.urlsafe_b64decode(token + "==").decode()
    except ValueError:
        return []
    return [unquote(part) for part in text.split(":")] if pack(text) == token else []


def escape(part: str) -> str:
    return part.replace("%", "%25").replace(":", "%3A")


def package_id(name: Name) -> str:
    return pack(f"Package:{name}")


def release_id(name: Name, version: str, *, is_twin: bool) -> str:
    """A release's id, which is the same however a source spells the version.

    The exception is a twin, such as 1.0.0 listed beside 1.0: its id keeps the exact spelling.
    """
    if is_twin:
        return pack(f"Release:{name}:{escape(version)}:exact")
    return pack(f"Release:{name}:{escape(canonical_version(version))}")


def file_id(name: Name, version: str, source: PackageSource, filename: str) -> str:
    return pack(f"File:{name}:{escape(canonical_version(version))}:{source}:{escape(filename)}")


def parse_id(token: str, argument: str = "id") -> PackageKey | ReleaseKey | FileKey:
    parts = unpack(token.strip()) if len(token) <= MAX_KEY_LENGTH else []
    if len(parts) > 1 and all(parts) and (name := read_name(parts[1])):
        match parts:
            case ["Package", _]:
                return PackageKey(name)
            case ["Release", _, version]:
                return ReleaseKey(name, version, is_exact=False)
            case ["Release", _, version, "exact"]:
                return ReleaseKey(name, version, is_exact=True)
            case ["File", _, version, "PYPI" | "PIWHEELS" as source, filename]:
                return FileKey(name, version, PackageSource(source), filename)
    raise BadInputError(argument, f"{quoted(token)} is not an id that this API gave out.")


def package_purl(name: Name) -> str:
    return f"pkg:pypi/{name}"


def release_purl(name: Name, version: str) -> str:
    return f"pkg:pypi/{name}@{quote(version, safe='')}"


def parse_purl(text: str, argument: str = "purl") -> Purl:
    locator, _, qualifiers = text[:MAX_KEY_LENGTH].strip().partition("#")[0].partition("?")
    scheme, _, path = locator.partition(":")
    kind, _, coordinates = path.strip("/").partition("/")
    if len(text) > MAX_KEY_LENGTH or (scheme.lower(), kind.lower()) != ("pkg", "pypi"):
        raise BadInputError(
            argument,
            f"{quoted(text)} is not the Package URL of a Python package, "
            "such as pkg:pypi/flask@3.0.0.",
        )
    name, at, version = coordinates.partition("@")
    values = {key.lower(): found[0] for key, found in parse_qs(qualifiers).items()}
    return Purl(
        parse_name(unquote(name), argument),
        parse_version(unquote(version), argument) if at else None,
        values.get("repository_url"),
    )
