"""Shorthand for declaring types.

No Strawberry class is ever instantiated. Each declares the fields of a record or a view, which is
what its resolvers get and give, so cached data reaches a response without being wrapped.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import strawberry
from strawberry.federation.schema_directives import Key
from strawberry.types.field import StrawberryField

import wheelgraph_schema.enums  # noqa: F401  Strawberry must meet each enum there first.
from wheelgraph_schema.catalog import Catalog, Need

T = TypeVar("T")

Info = strawberry.Info[Catalog, None]
"""Resolvers may read `context` and nothing else: compiled operations pass no more."""


BARE_METHOD = "bare method"
"""A key of a field's metadata; see `resolver`."""


@dataclass(frozen=True)
class Lookahead:
    """Lets an executor start a package's documents together instead of one after another."""

    need: Callable[[Mapping[str, Any]], Need | None] | None = None
    """From the field's arguments, by their Python names."""
    same_package: bool = False
    """Whether what the field returns belongs to its parent's package."""


def object_type(
    *backed_by: type, description: str, keys: Sequence[str | Key] = (), shareable: bool = False
) -> Callable[[type[T]], type[T]]:
    def declare(cls: type[T]) -> type[T]:
        declared: Any = cls
        declared.backed_by = backed_by
        declared.is_type_of = staticmethod(lambda value, _info: isinstance(value, backed_by))
        return strawberry.federation.type(
            cls, description=description, keys=keys, shareable=shareable
        )

    return declare


def field(description: str, *, need: Need | None = None, same_package: bool = False) -> Any:
    """A field that reads the attribute of the same name."""
    lookahead = Lookahead(need and (lambda _arguments: need), same_package)
    return strawberry.field(description=description, metadata={Lookahead: lookahead})


def resolver(
    description: str,
    returns: object = None,
    *,
    need: Callable[[Mapping[str, Any]], Need | None] | None = None,
    same_package: bool = False,
    bare: Callable[[Any], Any] | None = None,
    name: str | None = None,
) -> Callable[[Callable[..., Any]], StrawberryField]:
    """A field with a function behind it, which takes its parent, then `info`, then its arguments.

    `returns` is the GraphQL type, where the function is annotated with the records it gives.
    `bare` is the parent's method that gives the same when a query passes no argument. Compiled
    operations then call that directly, which is worth it for the fields asked by the hundred.
    """

    def declare(function: Callable[..., Any]) -> StrawberryField:
        declared: StrawberryField = strawberry.field(
            name=name,
            description=description,
            graphql_type=returns,
            metadata={Lookahead: Lookahead(need, same_package), BARE_METHOD: bare},
        )(function)
        for argument in declared.arguments:
            # Python's default still applies; the schema just does not print `= null`.
            if argument.default is None:
                argument.default = strawberry.UNSET
        return declared

    return declare


def about(description: str) -> Any:
    """Describes an argument, inside `Annotated`."""
    return strawberry.argument(description=description)
