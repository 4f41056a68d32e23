"""What a search has decided so far, with a log of changes by which it can go back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from wheelgraph.install.ranges import Intersection, Range
from wheelgraph.install.requirements import Extras, Pin, Requirement
from wheelgraph.install.versions import Bits
from wheelgraph_schema.model.names import Name

K = TypeVar("K")
V = TypeVar("V")

_Change = tuple[dict[Any, Any], Any, Any, Any]
"""A table, a key, and its values before and after. None stands for no value."""


class Cause(NamedTuple):
    """A requirement, and the pin that has it. Causes sort in the order in which they were met."""

    serial: int
    requirement: Requirement
    parent: Pin | None


class Conflict:
    """The causes of a dead end."""

    def __init__(self, causes: Sequence[Cause] = ()) -> None:
        self.causes = causes
        self.involved = Counter([cause.requirement.identifier for cause in causes])
        """How many times each identifier is needed or needs another."""
        self.involved.update([cause.parent.identifier for cause in causes if cause.parent])


class Criterion(NamedTuple):
    """What is asked of one package, with one set of extras."""

    name: Name
    extras: Extras
    ranges: Intersection | None = None
    """The ranges that its pin must be in."""
    searched: Sequence[Intersection] = ()
    """The ranges that its candidates come from. As in pip, they stay when one is withdrawn."""
    ruled_out: Bits = 0


@dataclass(slots=True)
class Level:
    """The changes that are undone together: what a backjump has ruled out, and then a pin."""

    conflict: Conflict
    """The last dead end on the way here."""
    pin: Pin | None = None
    ruled_out: dict[str, Bits] = field(default_factory=dict)
    changes: list[_Change] = field(default_factory=list)


class State:
    """The pins and criteria, by identifier. Changing one leaves the others untouched."""

    def __init__(self) -> None:
        self.levels = [Level(Conflict())]
        self.pins: dict[str, Pin] = {}
        self.criteria: dict[str, Criterion] = {}
        self.changed: set[str] = set()
        """The identifiers whose pin or criterion has changed. Whoever reads it empties it."""
        self._causes: defaultdict[tuple[str, Range], dict[int, Cause]] = defaultdict(dict)
        self._causes_from: dict[str, Sequence[Cause]] = {}

    def is_satisfied(self, identifier: str) -> bool:
        if (pin := self.pins.get(identifier)) is None:
            return False
        ranges = self.criteria[identifier].ranges
        return ranges is None or bool(ranges.bits & pin.candidate.bit)

    def has_range(self, requirement: Requirement) -> bool:
        """Whether something already asks for the same range of the same identifier."""
        return bool(self._causes.get((requirement.identifier, requirement.range)))

    def causes_of(self, identifier: str) -> list[Cause]:
        """Who asks for this identifier, earliest first."""
        causes: list[Cause] = []
        if criterion := self.criteria.get(identifier):
            for each in dict.fromkeys(criterion.ranges or ()):
                causes += self._causes[identifier, each].values()
        return sorted(causes)

    def set_criterion(self, identifier: str, criterion: Criterion) -> None:
        self._set(self.criteria, identifier, criterion)

    def add(self, criteria: dict[str, Criterion], causes: Sequence[Cause], pin: Pin | None) -> None:
        """Records a pin, or else the request, with its causes and the criteria that they change."""
        for identifier, criterion in criteria.items():
            self.set_criterion(identifier, criterion)
        for cause in causes:
            requirement = cause.requirement
            self._set(self._causes[requirement.identifier, requirement.range], cause.serial, cause)
        if pin is not None:
            self.levels[-1].pin = pin
            self._set(self.pins, pin.identifier, pin)
            earlier = self._causes_from.get(pin.identifier, ())
            self._set(self._causes_from, pin.identifier, [*earlier, *causes])

    def withdraw_causes(self, parent: str) -> list[str]:
        """Drops what a pin requires, and gives the identifiers that lose a range by that."""
        widened = []
        for serial, requirement, _ in self._causes_from[parent]:
            identifier = requirement.identifier
            self._set(alike := self._causes[identifier, requirement.range], serial, None)
            if not alike:
                criterion = self.criteria[identifier]
                ranges = criterion.ranges and criterion.ranges.without(requirement.range)
                self.set_criterion(identifier, criterion._replace(ranges=ranges))
                widened.append(identifier)
        self._set(self._causes_from, parent, ())
        return widened

    def push(self) -> None:
        self.levels.append(Level(self.levels[-1].conflict))

    def undo(self) -> Level:
        """Takes back the top level."""
        level = self.levels.pop()
        for table, key, before, _ in reversed(level.changes):
            self._write(table, key, before)
        return level

    def redo(self, level: Level) -> None:
        """Puts a level back, on top of those that it was made on."""
        self.levels.append(level)
        for table, key, _, after in level.changes:
            self._write(table, key, after)

    def _set(self, table: dict[K, V], key: K, value: V | None) -> None:
        self.levels[-1].changes.append((table, key, table.get(key), value))
        self._write(table, key, value)

    def _write(self, table: dict[Any, Any], key: Any, value: object) -> None:
        if value is None:
            del table[key]
        else:
            table[key] = value
        if table is self.pins or table is self.criteria:
            self.changed.add(key)
