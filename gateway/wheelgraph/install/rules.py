"""What a project's constraints, options, hashes and lock files ask of each package."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelgraph.install.ranges import Range, read_range
from wheelgraph.projects.items import Listed
from wheelgraph.projects.project import Project
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.times import Timestamp
from wheelgraph_schema.types.file import File


class Rules(NamedTuple):
    """The rules for one package. They hold wherever it is needed, but never make it needed."""

    constraints: Sequence[Listed] = ()
    ranges: Sequence[Range] = ()
    """Those of the constraints."""
    hashes: frozenset[str] | None = None
    wheels: bool | None = None
    """True for only wheels, and False for none."""
    prefers_wheels: bool = False
    prereleases: bool | None = None
    is_locked: bool = False
    prefers_finals: bool = False
    cutoff: Timestamp | None = None
    """The project's own limit on when a file was uploaded."""

    def allows_kind(self, file: File) -> bool:
        return self.wheels is None or self.wheels == (file.kind is WHEEL)

    def allows_hash(self, file: File) -> bool:
        return self.hashes is None or file.has_hash_among(self.hashes)

    def demerits(self, file: File) -> tuple[bool, ...]:
        """A sort key that comes before the version. It is empty for a file that none outranks."""
        key = (not self.allows_hash(file), self.prefers_wheels and file.kind is not WHEEL)
        return key if any(key) else ()


class RulesByName(dict[Name, Rules]):
    """The rules for any package, each worked out when it is first asked for."""

    def __init__(self, project: Project) -> None:
        self._options = project.options
        self.listed = project.listed_by_name()

    def __missing__(self, name: Name) -> Rules:
        listed, options = self.listed.get(name, ()), self._options
        constraints = [each for each in listed if each.is_constraint]
        hashes = [each.hashes for each in listed if each.hashes]
        self[name] = rules = Rules(
            constraints,
            [*dict.fromkeys(read_range(each.dependency.specifier) for each in constraints)],
            frozenset.intersection(*hashes) if hashes else None,
            options.wheels.get(name),
            options.prefers_wheels,
            options.prereleases.get(name),
            any(each.is_locked for each in listed),
            options.prefers_finals,
            options.cutoff_for(name),
        )
        return rules
