"""Joins the requirements and constraints on each package, as an installer does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelgraph.projects.items import Listed, pinned_version
from wheelgraph.projects.project import Project
from wheelgraph_schema.model.names import Name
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


def by_name(project: Project) -> list[list[Listed]]:
    """The requirements on each package that is asked for, and then its constraints."""
    groups: defaultdict[Name, list[Listed]] = defaultdict(list)
    for each in project.requirements:
        groups[each.name].append(each)
    for each in project.constraints:
        if each.name in groups:
            groups[each.name].append(each)
    return list(groups.values())


def merge(items: Sequence[Listed]) -> Iterator[Wanted]:
    """The releases that one of the groups of `by_name` may install. Some may be the same.

    Pins that contradict one another are all checked. So is each outcome of an unsettled marker.
    """
    pins = [(each, pinned_version(each.dependency.specifier)) for each in items]
    ranges = [each for each, pin in pins if pin is None]
    asked = [each for each in ranges if not each.is_constraint]
    for each, pin in pins:
        if pin is not None and (asked or not each.is_constraint):
            yield Wanted(asked[0] if each.is_constraint else each, each.dependency.specifier, pin)
    # A lock file's pins may be for extras that exclude one another, so none of them is certain.
    certain = [
        pin for each, pin in pins if pin and not each.dependency.marker and not each.is_locked
    ]
    asked = [each for each in asked if not (certain and _allows(each, certain[0]))]
    if not asked:
        return
    always = [] if certain else [each for each in ranges if not each.dependency.marker]
    common = ",".join(dict.fromkeys(filter(None, (each.dependency.specifier for each in always))))
    sometimes = [each for each in ranges if each.is_constraint and each.dependency.marker]
    for each in (*asked, *sometimes):
        item = asked[0] if each.is_constraint else each
        own = each.dependency.specifier
        joined = common if not (certain or each.dependency.marker) else f"{common},{own or ''}"
        is_exact = len(joined) <= MAX_SPECIFIER_LENGTH
        yield Wanted(item, joined.strip(",") if is_exact else own, is_exact=is_exact)


def settle(items: Sequence[Listed], version: str) -> Iterator[Wanted]:
    """As `merge`, where a resolution has picked a version for what is not locked."""
    if asked := [each for each in items if not (each.is_locked or each.is_constraint)]:
        pin = pinned_version(asked[0].dependency.specifier)
        is_as_written = pin is not None and canonical_version(pin) == canonical_version(version)
        yield Wanted(asked[0], None, pin if is_as_written else version)
    yield from merge([each for each in items if each.is_locked])


def key_of(wanted: Wanted) -> tuple[object, ...]:
    """Equal for two that are the same release."""
    if wanted.version is None:
        return wanted.item.name, read_specifier(wanted.specifier)
    return wanted.item.name, canonical_version(wanted.version)


def _allows(item: Listed, version: str) -> bool:
    return satisfies(version, read_specifier(item.dependency.specifier))
