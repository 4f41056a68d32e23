"""Requirements and candidates, in the form that the search works on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct

from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_specifier, read_version, satisfies
from wheelgraph_schema.types.file import File
from wheelgraph_schema.types.release import Release

Extras = tuple[str, ...]

PYTHON = Name("<python>")
"""Required by a file that needs another Python, and never met."""


def _identifier(name: str, extras: Extras) -> str:
    return f"{name}[{','.join(extras)}]" if extras else name


@dataclass(eq=False, slots=True)
class Candidate:
    """A release with a file that the target can use."""

    release: Release
    file: File
    alternatives: Sequence[File]
    is_yanked: bool

    def __str__(self) -> str:
        return f"{self.release.package_name} {self.release.version}"


class Pin:
    """A candidate with extras. As in pip, `name[extra]` is a package that depends on `name`."""

    __slots__ = ("candidate", "extras", "identifier")

    def __init__(self, candidate: Candidate, extras: Extras) -> None:
        self.candidate = candidate
        self.extras = extras
        self.identifier = _identifier(candidate.release.package_name, extras)


class Range(Struct, frozen=True, cache_hash=True):
    """The versions that a requirement allows, and how narrow they are."""

    specifier: str | None = None
    exactly: Candidate | None = None
    """Set in place of `specifier` on the tie between `name[extra]` and `name`."""
    is_pinned: bool = False
    is_capped: bool = False
    names_prerelease: bool = False

    def allows(self, version: str) -> bool:
        if self.exactly is not None:
            return version == self.exactly.release.version
        return self.specifier is None or _is_in[version, self.specifier]


class Requirement:
    """A range of versions of one package, with extras."""

    __slots__ = ("declared", "extras", "identifier", "name", "range")

    def __init__(
        self,
        name: Name,
        extras: Extras = (),
        declared: Dependency | None = None,
        exactly: Candidate | None = None,
    ) -> None:
        self.name = name
        self.extras = extras
        self.identifier = _identifier(name, extras)
        self.declared = declared
        self.range = _ranges[declared.specifier] if declared else Range(exactly=exactly)


def _read_range(text: str | None) -> Range:
    if (specifier := read_specifier(text)) is None:
        return Range()
    clauses = {(clause.operator, clause.version.endswith(".*")) for clause in specifier}
    return Range(
        text,
        is_pinned=any(op in ("==", "===") and not is_prefix for op, is_prefix in clauses),
        is_capped=any(op in ("<", "<=", "~=") for op, _ in clauses) or ("==", True) in clauses,
        names_prerelease=bool(specifier.prereleases),
    )


_ranges = memoize(_read_range, kib=1024, size_of=lambda text: 280 + 4 * len(text or ""))
_is_in: dict[tuple[str, str], bool] = memoize(
    lambda pair: satisfies(pair[0], read_specifier(pair[1])),
    kib=1536,
    size_of=lambda pair: 200 + 4 * sum(map(len, pair)),
)


def applying(
    dependencies: Iterable[Dependency] | None, target: Target, extras: Collection[str] = ()
) -> list[Dependency]:
    """The dependencies whose markers can hold on the target."""
    return [each for each in dependencies or () if each.can_apply(target.environment, extras)]


def requirements_of(dependencies: Iterable[Dependency]) -> Iterator[Requirement]:
    for each in dependencies:
        if each.name is not None and not each.is_direct_reference:
            if each.extras and each.specifier:
                # The range binds the package itself, whoever else asks for it without extras.
                yield Requirement(each.name, (), each)
            yield Requirement(each.name, each.extras, each)


def in_range(ascending: Sequence[str], ranges: Sequence[Range]) -> Iterator[str]:
    """The allowed versions, highest first. One that is not PEP 440 counts only if it is named."""
    for version in reversed(ascending):
        for each in ranges:
            if not each.allows(version):
                break
        else:
            if read_version(version) or any(each.is_pinned for each in ranges):
                yield version
