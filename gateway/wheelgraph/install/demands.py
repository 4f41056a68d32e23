"""Requirements and candidates, in the form that the search works on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from wheelgraph_schema.catalog import ReleaseView
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_specifier, read_version, satisfies

Extras = tuple[str, ...]

PYTHON = Name("<python>")
"""Demanded by a file that needs another Python, and never met."""


def _identifier(name: str, extras: Extras) -> str:
    return f"{name}[{','.join(extras)}]" if extras else name


@dataclass(eq=False, slots=True)
class Offer:
    """A release with a file that the target can use."""

    release: ReleaseView
    file: FileRecord
    alternatives: Sequence[FileRecord]
    is_yanked: bool

    def __str__(self) -> str:
        return f"{self.release.package_name} {self.release.version}"


class Candidate:
    """As in pip, `name[extra]` is a package of its own, which depends on the same `name`."""

    __slots__ = ("extras", "identifier", "offer")

    def __init__(self, offer: Offer, extras: Extras) -> None:
        self.offer = offer
        self.extras = extras
        self.identifier = _identifier(offer.release.package_name, extras)


class Demand:
    def __init__(
        self,
        name: Name,
        extras: Extras = (),
        declared: Dependency | None = None,
        exactly: Offer | None = None,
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
        return self._range is None or _is_in(version, self._range)


@lru_cache(maxsize=16384)
def _is_in(version: str, specifier: str) -> bool:
    return satisfies(version, read_specifier(specifier))


def applying(
    dependencies: Iterable[Dependency] | None, target: Target, extras: Collection[str] = ()
) -> list[Dependency]:
    return [each for each in dependencies or () if each.can_apply(target.environment, extras)]


def demands_of(dependencies: Iterable[Dependency]) -> Iterator[Demand]:
    return chain.from_iterable(map(_demands_of_one, dependencies))


@lru_cache(maxsize=4096)
def _demands_of_one(dependency: Dependency) -> tuple[Demand, ...]:
    if dependency.name is None or dependency.is_direct_reference:
        return ()
    demand = Demand(dependency.name, dependency.extras, dependency)
    if dependency.extras and dependency.specifier:
        # The range binds the package itself, whoever else asks for it without extras.
        return Demand(dependency.name, (), dependency), demand
    return (demand,)


def in_range(ascending: Sequence[str], demands: Sequence[Demand]) -> Iterator[str]:
    """From the highest down. One that is not PEP 440 counts only when it is named."""
    is_pinned = any(demand.is_pinned for demand in demands)
    for version in reversed(ascending):
        if all(d.allows(version) for d in demands) and (is_pinned or read_version(version)):
            yield version
