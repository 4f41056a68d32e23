"""Shorthand for Strawberry's declarations. Plain `strawberry.field` works beside it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import strawberry

import wheelgraph_schema.types.enums  # noqa: F401  Strawberry must meet each enum there first.
from wheelgraph_schema.context import Context, Document
from wheelgraph_schema.model.names import Name

T = TypeVar("T")

Info = strawberry.Info[Context, None]
PackageDocument = Document[Name, Any]
NEEDS_WHOLE_INFO = "needs whole info"
"""The key in a field's metadata that keeps it from being compiled."""


@dataclass(frozen=True)
class Prefetch:
    """A hint that has the gateway call `loader.prefetch` while a field above waits for a package.

    It never changes an answer. It skips `is_public`, so it must not name an outside source.
    """

    document: PackageDocument | Callable[[Mapping[str, Any]], PackageDocument | None] | None = None
    """A document that the field is sure to read, or a function that picks it by the arguments."""
    same_package: bool = False
    """Whether what the field returns belongs to its parent's package."""


def field(description: str, *, same_package: bool = False, **options: Any) -> Any:
    """A field that reads the attribute of the same name."""
    metadata = {Prefetch: Prefetch(same_package=same_package)}
    return strawberry.field(description=description, metadata=metadata, **options)


def resolver(
    description: str,
    graphql_type: object = None,
    *,
    reads: PackageDocument | Callable[[Mapping[str, Any]], PackageDocument | None] | None = None,
    same_package: bool = False,
    needs_whole_info: bool = False,
    **options: Any,
) -> Callable[[T], T]:
    """A field with a method behind it, which can also be called from Python.

    `graphql_type` is for a method that returns the model's records. `reads` and `same_package`
    make up its `Prefetch`. `needs_whole_info` is for one that uses more than `info.context`.
    """

    def declare(method: Any) -> Any:
        metadata = {Prefetch: Prefetch(reads, same_package), NEEDS_WHOLE_INFO: needs_whole_info}
        declared = strawberry.field(
            method, description=description, graphql_type=graphql_type, metadata=metadata, **options
        )
        for argument in declared.arguments:
            # Python's default still applies; the schema just does not print `= null`.
            if argument.default is None:
                argument.default = strawberry.UNSET
        return declared

    return declare


def about(description: str) -> Any:
    """The description of an argument, inside `Annotated`."""
    return strawberry.argument(description=description)


def struct(decorator: Callable[..., Any], **options: Any) -> Callable[[type[T]], type[T]]:
    """Applies one of Strawberry's class decorators to a msgspec struct, which stays a struct.

    That is for the types that are made by the thousand. A struct is made in a third of the time
    of a dataclass, and the garbage collector need not visit the ones in the cache. The class
    must set `__match_args__`, as Strawberry would otherwise try to, and a struct forbids that.
    """

    def declare(cls: type[T]) -> type[T]:
        decorator(cls, **options)
        for added_by_dataclass in ("__init__", "__repr__", "__eq__", "__hash__"):
            delattr(cls, added_by_dataclass)
        return cls

    return declare
