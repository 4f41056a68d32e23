"""The parts of a plan."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from graphql import FieldNode

from wheelgraph_schema.types.declare import Prefetch

Build = Callable[[Any, Any], Any]
"""A generated function, which takes a parent and the run and gives an object of the response."""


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
    """The selection below it for each class that its value can have. A leaf has none."""
    has_deferred: bool = False
    """Whether a fragment anywhere below it is deferred."""
    prefetch: Prefetch = field(default_factory=Prefetch)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    late_indexes: Mapping[str, int] = field(default_factory=dict)
    """The index in `Run.arguments` of each argument that reads a variable."""
    complete: "Selection | None" = None
    """The selection that completes a value which came late. It is made when first needed."""

    @cached_property
    def locations(self) -> list[Any]:
        # From the tokens, as graphql-core would search the whole text for each.
        tokens = (node.loc.start_token for node in self.nodes if node.loc)
        return [{"line": token.line, "column": token.column} for token in tokens]


@dataclass(eq=False, slots=True)
class Selection:
    """The fields asked of one object type, and the generated functions that build them."""

    steps: Sequence[Step]
    fallible_steps: Sequence[Step]
    min_size: int
    """The fewest bytes that one object can take."""
    one: Build
    many: Callable[[Iterable[Any], Any], list[Any]]
    record: type | None = None
    """Set when `one` does no more than pass the parent's attributes to this."""


class Suspended(Exception):
    """Raised in generated code when a resolver has to wait. `args` holds its future."""


class Postponed(Exception):
    """Raised in generated code when the time slice is used up. `args` holds the field's value."""
