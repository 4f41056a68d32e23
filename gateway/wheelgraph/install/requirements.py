"""Requirements and candidates, in the form that resolvelib works on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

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


class Requirement:
    """A range of versions of one package, with extras, and how narrow that range is."""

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
        self.exactly = exactly
        """Set in place of `declared` on the tie between `name[extra]` and `name`."""
        self.specifier = read_specifier(declared.specifier) if declared else None
        clauses = [(c.operator, c.version.endswith(".*")) for c in self.specifier or ()]
        self.is_pinned = any(op in ("==", "===") and not is_prefix for op, is_prefix in clauses)
        self.is_capped = any(op in ("<", "<=", "~=") for op, _ in clauses) or (
            ("==", True) in clauses
        )
        self.names_prerelease = bool(self.specifier and self.specifier.prereleases)
        self._range = declared.specifier if declared and self.specifier else None

    def allows(self, version: str) -> bool:
        if self.exactly is not None:
            return version == self.exactly.release.version
        return self._range is None or _is_in[version, self._range]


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
    return chain.from_iterable(map(_requirements.__getitem__, dependencies))


def _requirements_of_one(dependency: Dependency) -> tuple[Requirement, ...]:
    if dependency.name is None or dependency.is_direct_reference:
        return ()
    requirement = Requirement(dependency.name, dependency.extras, dependency)
    if dependency.extras and dependency.specifier:
        # The range binds the package itself, whoever else asks for it without extras.
        return Requirement(dependency.name, (), dependency), requirement
    return (requirement,)


_requirements = memoize(
    _requirements_of_one,
    kib=3072,
    size_of=lambda each: 800 + 80 * len(each.requirement) + 270 * len(each.specifier or ""),
)


def in_range(ascending: Sequence[str], needs: Sequence[Requirement]) -> Iterator[str]:
    """The allowed versions, highest first. One that is not PEP 440 counts only if it is named."""
    is_pinned = any(requirement.is_pinned for requirement in needs)
    for version in reversed(ascending):
        if all(each.allows(version) for each in needs) and (is_pinned or read_version(version)):
            yield version
