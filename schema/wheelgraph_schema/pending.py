"""How synchronous resolvers wait.

A resolver reads its data as if all of it were in memory. When some is not, the catalog starts to
fetch it and raises `Pending`; the executor waits and calls the resolver again. What has been read
stays put for the rest of the request, so each call gets further than the last. Resolvers must
therefore be free of side effects.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

if TYPE_CHECKING:
    from wheelgraph_schema.catalog import PackageView

T = TypeVar("T")


class Pending(Exception):
    """Ask again once `ready` is done. Others share that future, so never cancel it."""

    def __init__(self, ready: "asyncio.Future[Any]", package: "PackageView | None" = None) -> None:
        self.ready = ready
        self.package = package


def settle(compute: Callable[[], T]) -> T | Awaitable[T]:
    """The value at once if its data is in memory, else an awaitable of it."""
    try:
        return compute()
    except Pending as pending:
        return settled(compute, pending.ready)


async def settled(compute: Callable[[], T], ready: "asyncio.Future[Any] | None" = None) -> T:
    """The value, after however many waits it takes."""
    while True:
        if ready is not None:
            await asyncio.wait([ready])
        try:
            return compute()
        except Pending as pending:
            ready = pending.ready


class Slots(NamedTuple):
    """A list whose items are each found, waited for and failed on their own."""

    find: Callable[[Any], Any]
    keys: Sequence[Any]


def settle_field(resolve: Callable[[], Any]) -> Any:
    """A resolver's outcome in the form that graphql-core's executor takes."""

    def resolve_slots() -> Any:
        value = resolve()
        return (
            value
            if not isinstance(value, Slots)
            else [_settle_slot(partial(value.find, key)) for key in value.keys]
        )

    return settle(resolve_slots)


def _settle_slot(slot: Callable[[], Any]) -> Any:
    try:
        return settle(slot)
    except Exception as error:
        return error
