"""The parts of a plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphql import FieldNode, get_location

from wheelgraph_schema.declare import Lookahead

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
    is_required: bool = True
    is_text: bool = False
    is_list: bool = False
    items_are_required: bool = True
    selections: Mapping[type, "Selection"] = field(default_factory=dict)
    """By the class that backs each possible type; empty for a leaf."""
    lookahead: Lookahead = field(default_factory=Lookahead)
    arguments: Callable[[Any], Mapping[str, Any]] = lambda _run: {}
    alone: Build | None = None
    """Builds an object of just this key, to try it again. Made when first needed."""

    @cached_property
    def locations(self) -> list[dict[str, int]]:
        found = (get_location(node.loc.source, node.loc.start) for node in self.nodes if node.loc)
        return [{"line": location.line, "column": location.column} for location in found]


@dataclass(eq=False, slots=True)
class Selection:
    steps: Sequence[Step]
    fallible_steps: Sequence[Step]
    weight: int
    """The fewest bytes that one object can take."""
    one: Build
    many: Callable[[Iterable[Any], Any], list[Any]]
    record: type | None = None
    """Set when `one` does no more than pass the parent's attributes to this."""


class Hole:
    """Stands in the data for a value that failed, or that came after its neighbours."""

    __slots__ = ("error", "parent", "step", "value")

    def __init__(self, step: Step, parent: object) -> None:
        self.step = step
        self.parent = parent
        self.error: Exception | None = None
        self.value: Any = None
