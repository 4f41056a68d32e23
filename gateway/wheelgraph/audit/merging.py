"""Joins the requirements and constraints on each package, as an installer does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelgraph.projects.items import Listed, pinned_version
from wheelgraph_schema.model.versions import (
    MAX_SPECIFIER_LENGTH,
    canonical_version,
    read_specifier,
    satisfies,
)


class Wanted(NamedTuple):
    """One release to check: the first requirement that leads to it, and all that narrows it."""

    item: Listed
    specifier: str | None
    version: str | None = None
    is_exact: bool = True
    """False if the ranges on it were too long to join."""


def merge(items: Sequence[Listed]) -> Iterator[Wanted]:
    """The releases that one package's requirements and constraints may install. Some may repeat.

    Pins that contradict one another are all checked. So is each outcome of an unsettled marker.
    """
    # A lock file's entries may be for groups that exclude one another, so each stands alone.
    for each in items:
        if each.is_locked:
            specifier = each.dependency.specifier
            yield Wanted(each, specifier, pinned_version(specifier))
    pins = [(e, pinned_version(e.dependency.specifier)) for e in items if not e.is_locked]
    ranges = [each for each, pin in pins if pin is None]
    asked = [each for each in ranges if not each.is_constraint]
    for each, pin in pins:
        if pin is not None and (asked or not each.is_constraint):
            yield Wanted(asked[0] if each.is_constraint else each, each.dependency.specifier, pin)
    if certain := next((pin for each, pin in pins if pin and not each.dependency.marker), None):
        contradicted = (each for each in asked if not _allows(each, certain))
        yield from (Wanted(each, each.dependency.specifier) for each in contradicted)
    elif asked:
        yield from _join(ranges, asked[0])


def _join(ranges: Sequence[Listed], first_asked: Listed) -> Iterator[Wanted]:
    """The intersection of the ranges that always apply, and its own with each of the others."""
    always = (each.dependency.specifier for each in ranges if not each.dependency.marker)
    common = ",".join(dict.fromkeys(filter(None, always)))
    for each in ranges:
        own, marker = each.dependency.specifier, each.dependency.marker
        if marker or not each.is_constraint:
            item = first_asked if each.is_constraint else each
            if len(common) + len(own or "") >= MAX_SPECIFIER_LENGTH and own != common:
                yield Wanted(item, own, is_exact=False)
            else:
                yield Wanted(item, f"{common},{own}".strip(",") if marker and own else common)


def settle(items: Sequence[Listed], version: str) -> Iterator[Wanted]:
    """As `merge`, where a resolution has picked a version for what is not locked."""
    if asked := [each for each in items if not (each.is_locked or each.is_constraint)]:
        pin = pinned_version(asked[0].dependency.specifier)
        is_as_written = pin is not None and canonical_version(pin) == canonical_version(version)
        yield Wanted(asked[0], None, pin if is_as_written else version)
    yield from merge([each for each in items if each.is_locked])


def is_pin_of(item: Listed, version: str | None) -> bool:
    """Whether a requirement or a constraint pins this version."""
    return bool(version and pinned_version(item.dependency.specifier) and _allows(item, version))


def key_of(wanted: Wanted) -> tuple[object, ...]:
    """Equal for two that are the same release."""
    if wanted.version is None:
        return wanted.item.name, read_specifier(wanted.specifier)
    return wanted.item.name, canonical_version(wanted.version)


def _allows(item: Listed, version: str) -> bool:
    return satisfies(version, read_specifier(item.dependency.specifier))
