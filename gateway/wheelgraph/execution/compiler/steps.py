"""The parts of a plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphql import FieldNode, get_location

from wheelgraph_schema.declare import Lookahead

Compute = Callable[[Any, Any], Any]
"""Takes a parent and the run; gives a finished JSON value, or a `Hole`."""


@dataclass(eq=False)
class Step:
    """One response key of one object type."""

    key: str
    nodes: Sequence[FieldNode]
    is_required: bool = True
    is_list: bool = False
    items_are_required: bool = True
    selections: Mapping[type, "Selection"] = field(default_factory=dict)
    """By the class that backs each possible type; empty for a leaf."""
    lookahead: Lookahead = field(default_factory=Lookahead)
    arguments: Callable[[Any], Mapping[str, Any]] = lambda _run: {}
    # Exactly one of these three says how it is read.
    constant: str | None = None
    attribute: str | None = None
    compute: Compute | None = None

    @cached_property
    def locations(self) -> list[dict[str, int]]:
        found = (get_location(node.loc.source, node.loc.start) for node in self.nodes if node.loc)
        return [{"line": location.line, "column": location.column} for location in found]


@dataclass(eq=False)
class Selection:
    steps: Sequence[Step]
    weight: int
    """The fewest bytes that one object can take."""
    one: Compute
    many: Callable[[Iterable[Any], Any], list[Any]]

    @cached_property
    def fallible_steps(self) -> Sequence[Step]:
        return [step for step in self.steps if step.compute is not None]


class Hole:
    """Stands in the data for a value that failed, or that came after its neighbours."""

    __slots__ = ("compute", "error", "parent", "value")

    def __init__(self, compute: Compute, parent: object) -> None:
        self.compute = compute
        self.parent = parent
        self.error: Exception | None = None
        self.value: Any = None
