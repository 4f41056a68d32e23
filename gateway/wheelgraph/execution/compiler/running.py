"""One execution of a plan: counts its output, and fills its holes as documents arrive."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from wheelgraph.execution.compiler.generating import try_again
from wheelgraph.execution.compiler.steps import Hole, Selection, Step
from wheelgraph.execution.context import Context
from wheelgraph_schema.catalog import Need
from wheelgraph_schema.model.errors import (
    BadInputError,
    BudgetSpentError,
    OverloadedError,
    WheelgraphError,
)
from wheelgraph_schema.pending import Pending

_ERROR_WEIGHT = 100


class Run:
    """Resolvers get it as their `info`."""

    __slots__ = (
        "_needs",
        "_spent",
        "_waiting",
        "arguments",
        "context",
        "has_holes",
        "is_waiting",
        "objects",
        "selection_of",
        "size",
    )

    def __init__(self, context: Context, arguments: list[Any]) -> None:
        self.context = context
        self.arguments = arguments
        self.objects = self.size = self._spent = 0
        self.has_holes = self.is_waiting = False
        self.selection_of: dict[int, Selection] = {}
        """For each object under an interface or a union that may hold a hole, by `id`."""
        self._waiting: dict[asyncio.Future[Any], list[Hole]] = {}
        self._needs: dict[Step, set[Need]] = {}

    def check_limits(self) -> None:
        """Passes what has been counted to the request's budget."""
        self.context.reader.budget.spend(self.objects, self.size - self._spent)
        self.objects, self._spent = 0, self.size

    def check(self) -> None:
        self.check_limits()
        self.context.pace()
        self.size = self._spent = 0

    def hole(self, error: Exception, step: Step, parent: object) -> Hole:
        if isinstance(error, BudgetSpentError):
            raise error
        self.has_holes = True
        hole = Hole(step, parent)
        if isinstance(error, Pending):
            self.is_waiting = True
            self._waiting.setdefault(error.ready, []).append(hole)
            if error.package is not None:
                if step not in self._needs:
                    self._needs[step] = self._needs_below(step)
                for need in self._needs[step]:
                    with suppress(OverloadedError):
                        error.package.prefetch(need)
        else:
            # An expected error's traceback would keep a frame alive for each failed field.
            hole.error = error.with_traceback(None) if isinstance(error, WheelgraphError) else error
            self.size += _ERROR_WEIGHT
        return hole

    def _needs_below(self, step: Step) -> set[Need]:
        """What the fields under this one are sure to read of the same package."""
        by_type = []
        for selection in step.selections.values():
            needs = set()
            for inner in selection.fallible_steps:
                try:
                    need = inner.lookahead.need and inner.lookahead.need(inner.arguments(self))
                except BadInputError:
                    continue
                needs |= {need} if need else set()
                needs |= self._needs_below(inner) if inner.lookahead.same_package else set()
            if any(
                inner.nodes[0].name.value not in ("id", "__typename") for inner in selection.steps
            ):
                by_type.append(needs)
        return set.intersection(*by_type) if by_type else set()

    async def fill_holes(self) -> None:
        """Each hole is tried again as soon as its own document is there, whatever the others do."""
        budget = self.context.reader.budget
        ready: deque[Hole] = deque()
        watched: dict[asyncio.Future[Any], list[Hole]] = {}
        arrival = asyncio.Event()

        def arrived(future: "asyncio.Future[Any]") -> None:
            ready.extend(watched.pop(future, ()))
            arrival.set()

        try:
            while self._waiting or watched or ready:
                while self._waiting:
                    future = next(iter(self._waiting))
                    if future not in watched:
                        future.add_done_callback(arrived)
                    watched.setdefault(future, []).extend(self._waiting.pop(future))
                if not ready:
                    arrival.clear()
                    await arrival.wait()
                    budget.start_slice()
                    continue
                await budget.breathe()
                try_again(ready.popleft(), self)
        finally:
            for future in watched:
                future.remove_done_callback(arrived)
            watched.clear()
            ready.clear()
