"""Requirements and candidates, in the form that the search works on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from wheelgraph.install.ranges import Range, read_range
from wheelgraph.install.versions import Bits
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.targets import Target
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
    bit: Bits
    """Its place among the package's versions."""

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
        self.range = read_range(declared.specifier) if declared else Range(exactly=exactly)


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
