"""The parts of a plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphql import FieldNode

from wheelgraph_schema.types.declare import Prefetch

Build = Callable[[Any, Any], Any]
"""Takes a parent and the run, and gives the object as it goes into JSON, holes apart."""


@dataclass(eq=False)
class Step:
    """One response key of one object type."""

    key: str
    nodes: Sequence[FieldNode]
    read: str
    """The expression that gives its value. `#` stands for the step's number."""
    bound: Mapping[str, Any] = field(default_factory=dict)
    """What the names in `read` stand for."""
    is_plain: bool = False
    """Whether reading it can neither fail nor wait, and gives something short."""
    is_async: bool = False
    is_required: bool = True
    is_text: bool = False
    is_list: bool = False
    items_are_required: bool = True
    selections: Mapping[type, "Selection"] = field(default_factory=dict)
    """By the class of each possible type; empty for a leaf."""
    prefetch: Prefetch = field(default_factory=Prefetch)
    arguments: Callable[[Any], Mapping[str, Any]] = lambda _run: {}
    complete: "Selection | None" = None
    """Builds an object of just this key, from a value that came late. Made when first needed."""

    @cached_property
    def locations(self) -> list[Any]:
        return [n.loc.source.get_location(n.loc.start).formatted for n in self.nodes if n.loc]


@dataclass(eq=False, slots=True)
class Selection:
    """The fields asked of one object type, and the generated functions that build them."""

    steps: Sequence[Step]
    fallible_steps: Sequence[Step]
    weight: int
    """The fewest bytes that one object can take."""
    one: Build
    many: Callable[[Iterable[Any], Any], list[Any]]
    record: type | None = None
    """Set when `one` does no more than pass the parent's attributes to this."""


class Hole:
    """A placeholder in the data for a value that failed, or that comes after its neighbours."""

    __slots__ = ("error", "value")

    def __init__(self) -> None:
        self.error: Exception | None = None
        self.value: Any = None


class Suspended(Exception):
    """Leaves a field whose resolver is waiting for the future in `args`."""


class Postponed(Exception):
    """Leaves a field, whose value is in `args`, because the time slice is used up."""
