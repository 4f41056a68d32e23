"""Parsing of declared requirements, including those that are not valid PEP 508."""

import re
from collections.abc import Collection, Hashable, Iterable, Mapping

from msgspec import Struct
from packaging.requirements import Requirement

from wheelgraph_schema.model.markers import Condition, read_condition
from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.names import Name, read_name
from wheelgraph_schema.model.urls import safe_url
from wheelgraph_schema.model.versions import MAX_SPECIFIER_LENGTH, read_specifier

MAX_REQUIREMENT_LENGTH = 4096

_LOOSE = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)?\s*(?:\[([^\]]*)\])?([^;]*)(?:;(.*))?", re.S)
_VCS_SCHEME = re.compile(r"(?:git|hg|svn|bzr)\+")
_ARCHIVE = re.compile(r"\s*[\w.+!-]+\.(?:whl|zip|tgz|tar(?:\.gz|\.bz2|\.xz)?)\s*(?:[\[;]|$)", re.I)


class Dependency(Struct, frozen=True, gc=False):
    """A declared requirement. One that is not valid PEP 508 keeps the parts that could be read."""

    requirement: str
    is_valid: bool
    name: Name | None = None
    specifier: str | None = None
    extras: tuple[str, ...] = ()
    marker: str | None = None
    for_extras: tuple[str, ...] = ()
    url: str | None = None
    is_direct_reference: bool = False
    condition: Condition | None = None

    def can_apply(self, environment: Mapping[str, str], extras: Collection[str]) -> bool:
        return self.condition is None or self.condition.holds(environment, extras) is not False

    def meaning(self) -> Hashable:
        """A value that is equal for requirements that differ only in spelling or order."""
        if not self.is_valid or (self.is_direct_reference and self.url is None):
            return "".join(self.requirement.split())
        condition = self.condition.meaning() if self.condition else self.marker
        return self.name, self.extras, read_specifier(self.specifier), self.url, condition


def read_dependency(text: str) -> Dependency:
    if len(text) > MAX_REQUIREMENT_LENGTH:
        return Dependency(text, is_valid=False)
    return _dependencies[text]


def _read_dependency(text: str) -> Dependency:
    try:
        parsed = Requirement(text.strip())
    except (ValueError, SyntaxError, RecursionError):
        return _salvage(text)
    specifier, marker = str(parsed.specifier), str(parsed.marker) if parsed.marker else None
    if len(specifier) > MAX_SPECIFIER_LENGTH:  # It would be taken for no range at all.
        return _salvage(text)
    condition = read_condition(marker) if marker else None
    return Dependency(
        requirement=text,
        is_valid=True,
        name=read_name(parsed.name),
        specifier=specifier or None,
        extras=_extra_names(parsed.extras),
        marker=marker,
        for_extras=condition.needed_extras() if condition else (),
        url=_reference_url(parsed.url) if parsed.url else None,
        is_direct_reference=parsed.url is not None,
        condition=condition,
    )


_dependencies = memoize(_read_dependency, kib=3072, size_of=lambda text: 400 + 80 * len(text))


def _salvage(text: str) -> Dependency:
    match = _LOOSE.match(text)
    assert match is not None  # Every part of the pattern is optional.
    name, extras, rest, marker = (part.strip() if part else "" for part in match.groups())
    condition = read_condition(marker) if marker else None
    is_address = "://" in rest
    return Dependency(
        requirement=text,
        is_valid=False,
        name=None if is_address and not rest.startswith("@") else read_name(name),
        specifier=None if is_address or not name else rest.strip("() ") or None,
        extras=_extra_names(extras.split(",")),
        marker=marker or None,
        for_extras=condition.needed_extras() if condition else (),
        is_direct_reference=is_address,
        condition=condition,
    )


def _reference_url(url: str) -> str | None:
    """A direct reference's URL, or None if it is unsafe. A version-control scheme is kept."""
    vcs = _VCS_SCHEME.match(url)
    if vcs is None:
        return safe_url(url)
    scheme, _, rest = url[vcs.end() :].partition("://")
    safe = safe_url(f"https://{rest}") if scheme in ("http", "https", "ssh", "git") else None
    return safe and f"{vcs[0]}{scheme}{safe.removeprefix('https')}"


def _extra_names(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name for text in texts if (name := read_name(text))}))


def required_names(dependencies: Iterable[Dependency]) -> list[str]:
    """The names of the dependencies that may apply when no extras are requested."""
    return sorted({d.name for d in dependencies if d.name and d.can_apply({}, ())})


def names_an_archive(text: str) -> bool:
    """Whether installers take this for a file, as they do the valid name `demo-1.0.tar.gz`."""
    return len(text) <= MAX_REQUIREMENT_LENGTH and _ARCHIVE.match(text) is not None
