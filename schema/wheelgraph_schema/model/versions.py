"""Versions and specifiers. A version is always kept as the text that its source gave."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_version
from packaging.version import Version

from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.memo import memoize

MAX_VERSION_LENGTH = 256
MAX_SPECIFIER_LENGTH = 2048

VersionKey = tuple[Any, ...]

# Old versions are free text, so only the marks of a path, an address or a specifier rule one out.
_NEVER_IN_A_VERSION = re.compile(r'[/\\?#%<>=*^|"]')
_DIGITS = re.compile(r"([0-9]+)")
_LEADING_V_OR_WILDCARD = re.compile(r"^v(?=\d)|\.x?$|\.?\*$", re.IGNORECASE)


def read_version(text: str) -> Version | None:
    """The parsed version, or None when the text is not PEP 440."""
    return _versions[text] if len(text) <= MAX_VERSION_LENGTH else None


def _read_version(text: str) -> Version | None:
    try:
        return Version(text)
    except ValueError:
        return None


_versions = memoize(
    _read_version, kib=5120, size_of=lambda text: 400 + (64 if "+" in text else 16) * len(text)
)


def parse_version(text: str, argument: str = "version") -> str:
    if (
        len(text) > MAX_VERSION_LENGTH
        or not (version := text.strip()).isprintable()
        or _NEVER_IN_A_VERSION.search(version)
        or not any(character.isalnum() for character in version)
    ):
        raise BadInputError(argument, f"{quoted(text)} is not a version, such as 3.0.1 or 2.0rc1.")
    return version


def version_key(text: str) -> VersionKey:
    """A sort key in PEP 440's order. Other versions sort lowest, and equal ones by their text."""
    if (version := read_version(text)) is not None:
        return (1, version, text)
    parts = _DIGITS.split(text[:MAX_VERSION_LENGTH])
    return (0, [int(part) if index % 2 else part for index, part in enumerate(parts)], text)


def is_higher(text: str, other: str) -> bool:
    """Whether a version is above another. Two spellings of one version are equal."""
    return version_key(text)[:2] > version_key(other)[:2]


def canonical_version(text: str) -> str:
    """The one spelling shared by all versions that are equal to this one."""
    version = read_version(text)
    return text if version is None else canonicalize_version(version)


def is_prerelease(text: str) -> bool:
    version = read_version(text)
    return version is not None and version.is_prerelease


def read_specifier(text: str | None) -> SpecifierSet | None:
    """The parsed specifier, or None if it is absent or malformed. None excludes no version."""
    return _specifiers[text] if text and len(text) <= MAX_SPECIFIER_LENGTH else None


def _read_specifier(text: str) -> SpecifierSet | None:
    try:
        return SpecifierSet(text)
    except ValueError:
        return None


_specifiers = memoize(_read_specifier, kib=3072, size_of=lambda text: 500 + 270 * len(text))


def parse_specifier(text: str, argument: str = "specifier") -> SpecifierSet:
    specifier = read_specifier(text) if text else SpecifierSet()
    if specifier is None:
        raise BadInputError(
            argument, f"{quoted(text)} is not a PEP 440 specifier, such as >=1.8,<2 or ==3.0.*."
        )
    return specifier


def satisfies(text: str, specifier: SpecifierSet | None) -> bool:
    """Whether the version is in range. Prereleases match too; the caller may filter them."""
    if not specifier:
        return True
    if len(text) > MAX_VERSION_LENGTH:
        return False
    # === compares text, and is the only way to name a version that is not PEP 440.
    return specifier.contains(text, prereleases=True)


def parse_version_filter(text: str, argument: str) -> Callable[[str], bool]:
    """A predicate on versions, from a specifier or from the beginning of a version."""
    typed = text.strip()
    if not typed.strip("*"):
        return lambda _: True
    if typed.startswith(("<", ">", "=", "!", "~")):
        return partial(satisfies, specifier=parse_specifier(typed, argument))
    start = parse_version(_LEADING_V_OR_WILDCARD.sub("", typed), argument).lower()
    # 1.2 begins 1.2.3 and 1.2rc1, but not 1.20.
    boundary = r"(?!\d)" if start[-1].isdigit() else ""
    begins = re.compile(f"v?{re.escape(start)}{boundary}", re.IGNORECASE)
    same = canonical_version(start)
    return lambda version: bool(begins.match(version)) or canonical_version(version) == same


def finals_first(descending: Iterable[str]) -> Iterable[str]:
    """The final versions, then the prereleases, each from the highest down."""
    prereleases = []
    for version in descending:
        if is_prerelease(version):
            prereleases.append(version)
        else:
            yield version
    yield from prereleases
