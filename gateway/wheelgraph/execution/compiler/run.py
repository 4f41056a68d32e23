"""One execution of compiled code."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from operator import length_hint
from typing import Any, cast

from wheelgraph.execution.compiler.codegen import complete
from wheelgraph.execution.compiler.null_propagation import FieldError, Placeholder, propagate_nulls
from wheelgraph.execution.compiler.steps import (
    Build,
    Postponed,
    Selection,
    Step,
    Suspended,
)
from wheelgraph.execution.context import MAX_WAITING, OperationContext
from wheelgraph.runtime import eager
from wheelgraph.runtime.thread_bridge import run_pausable
from wheelgraph_schema.documents.catalog import KEYED_BY_NAME
from wheelgraph_schema.model.errors import BadInputError, BudgetSpentError, WheelgraphError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.types.declare import PackageDocument

_ERROR_SIZE = 100
_FIELDS_PER_BATCH = 256
_QUICK_TO_WALK = 64 * 1024

# Making and closing a driver costs a tenth of a small query, so they are reused.
_idle_drivers: deque[eager.Driver] = deque(maxlen=16)


class Run:
    """One execution of a selection. It counts the output and fills in the placeholders.

    Resolvers get it as their `info`.
    """

    def __init__(self, context: OperationContext, arguments: list[Any]) -> None:
        self.context = context
        self.arguments = arguments
        self.objects = self.size = self._reported_size = self._unfilled = self._suspended = 0
        self.has_placeholders = False
        self._spent: Exception | None = None
        self.selection_of: dict[int, Selection] = {}
        """The selection of each object of an interface or a union, by the `id` of the object."""

    def build(self, function: Build, parent: object) -> Any:
        """What generated code builds at once. If `has_placeholders`, call `finish` as well."""
        self._take_driver()
        data = function(parent, self)
        _idle_drivers.append(self._driver)
        self.check_limits()
        return data

    async def finish(
        self, data: dict[str, Any], selection: Selection, path: Sequence[str | int] = ()
    ) -> tuple[dict[str, Any] | None, list[FieldError]]:
        """The data and its errors, once every placeholder is filled in.

        If the data is None, the last error is the one that caused it.
        """
        if self._unfilled:
            await self._is_over.wait()
        if self._spent:
            raise self._spent
        budget = self.context.budget
        walk = partial(propagate_nulls, data, selection, self.selection_of, path)
        if budget.size + budget.errors * _ERROR_SIZE < _QUICK_TO_WALK:
            return walk()
        return await run_pausable(walk)

    @cached_property
    def _is_over(self) -> asyncio.Event:
        return asyncio.Event()

    @cached_property
    def _has_room(self) -> asyncio.Event:
        return asyncio.Event()

    def _take_driver(self) -> None:
        try:
            self._driver = _idle_drivers.pop()
        except IndexError:
            self._driver = eager.new_driver()
        self.start = self._driver.send

    def check_limits(self) -> None:
        """Passes what has been counted to the request's budget."""
        self.context.budget.spend(self.objects, self.size - self._reported_size)
        self.objects, self._reported_size = 0, self.size

    def check(self, value: object) -> None:
        """Checks the limits and the clock, before the fields of `value` are resolved."""
        self.check_limits()
        if self.must_pause():
            raise Postponed(value)
        self.size = self._reported_size = 0

    def must_pause(self) -> bool:
        return self._suspended >= MAX_WAITING or self.context.budget.is_slice_over()

    async def _pause(self) -> None:
        while self._suspended >= MAX_WAITING:
            self._has_room.clear()
            await self._has_room.wait()
            self.context.budget.resume()
        await self.context.budget.checkpoint()

    def build_objects(self, values: Iterable[object], step: Step) -> list[Any]:
        """Builds a list in batches. Those that must wait for a turn are added to it later."""
        [below] = step.selections.values()
        rest, size = iter(values), max(_FIELDS_PER_BATCH // max(len(below.steps), 1), 1)
        batches = iter(lambda: [*islice(rest, size)], [])
        items: list[Any] = []

        def add(batch: list[object]) -> None:
            items.extend(self.build(below.many, batch))

        self.check_limits()
        self.size = self._reported_size = 0
        for batch in batches:
            items += below.many(batch, self)
            if len(batch) == size and self.must_pause():
                self.postpone(batches, add)
                break
        return items

    def postpone_items(self, items: list[Any], rest: Iterator[object], step: Step) -> None:
        """Adds the rest of a list whose items can fail, one by one and in later turns."""

        def add(item: object) -> None:
            self.check_limits()
            self.size = self._reported_size = 0  # So that the list of one is not postponed.
            items.extend(self.build(complete(step).one, [item])[step.key])

        if length_hint(rest, 1):
            self.postpone(rest, add)

    def postpone(self, rest: Iterator[Any], add: Callable[[Any], None]) -> None:
        """Finishes a list or an object in later turns, by calling `add` with each part."""

        async def add_each() -> None:
            try:
                await self._pause()
                for each in rest:
                    add(each)
                    await self._pause()
            except Exception as error:  # There is no one field to blame, so it ends the run.
                self._spent = error
            self._note_filled()

        self.has_placeholders = True
        self._unfilled += 1
        self.context.start_task(add_each())

    def placeholder(self, error: Exception, step: Step) -> Placeholder:
        """The placeholder for a field that generated code left with this exception."""
        if isinstance(error, BudgetSpentError):
            raise error
        self.has_placeholders = True
        placeholder, driver = Placeholder(), self._driver
        self._take_driver()  # The last one may be waiting, or have ended with the error.
        if isinstance(error, Suspended | Postponed):
            waiting = driver if isinstance(error, Suspended) else None
            self._unfilled += 1
            self._suspended += waiting is not None
            self._look_sooner()
            self.context.start_task(self._fill(placeholder, step, waiting, error.args[0]))
            self.prefetch(step, error.args[0])
        else:
            self._fail(placeholder, error)
        return placeholder

    def _look_sooner(self) -> None:
        """Brings the next look at the clock nearer, as a placeholder takes time but no output."""
        self.size += _ERROR_SIZE
        self._reported_size += _ERROR_SIZE

    def _fail(self, placeholder: Placeholder, error: Exception) -> None:
        # An expected error's traceback would keep a frame alive for each failed field.
        placeholder.error = (
            error.with_traceback(None) if isinstance(error, WheelgraphError) else error
        )
        self.size += _ERROR_SIZE
        self.context.budget.count_error()

    async def _fill(
        self, placeholder: Placeholder, step: Step, driver: eager.Driver | None, value: Any
    ) -> None:
        try:
            try:
                value = await self._resume(driver, value) if driver else value
                await (self.context.budget.checkpoint() if driver else self._pause())
                placeholder.value = self.build(complete(step).one, value)[step.key]
            except BudgetSpentError:
                raise
            except Exception as error:
                self._fail(placeholder, error)
        except BudgetSpentError as error:
            self._spent = error
        self._note_filled()

    async def _resume(self, driver: eager.Driver, future: object) -> Any:
        try:
            return await eager.resume(driver, future)
        finally:
            self._suspended -= 1
            if self._suspended == MAX_WAITING // 2:
                self._has_room.set()

    def _note_filled(self) -> None:
        self._unfilled -= 1
        if self._spent or not self._unfilled:
            self._is_over.set()

    def prefetch(self, step: Step, future: object) -> None:
        """Prefetches a package's other documents, if the fields below this one will need them."""
        if (awaited := self.context.loader.last_awaited) and awaited[0] is future:
            document, name = awaited[1]
            for needed in self._needed_below(step) if document in KEYED_BY_NAME else ():
                self.context.loader.prefetch(needed, cast(Name, name))

    def _needed_below(self, step: Step) -> set[PackageDocument]:
        by_type = []
        for selection in step.selections.values():
            needed = set()
            for inner in selection.fallible_steps:
                with suppress(BadInputError):
                    hint = inner.prefetch.document
                    document = hint(self._arguments_of(inner)) if callable(hint) else hint
                    needed |= {document} if document else set()
                    needed |= self._needed_below(inner) if inner.prefetch.same_package else set()
            # Clients add these to every type, so they do not show which type is expected.
            if {inner.nodes[0].name.value for inner in selection.steps} - {"id", "__typename"}:
                by_type.append(needed)
        return set.intersection(*by_type) if by_type else set()

    def _arguments_of(self, step: Step) -> dict[str, Any]:
        late = {name: self.arguments[place] for name, place in step.late_indexes.items()}
        return {**step.arguments, **late}
