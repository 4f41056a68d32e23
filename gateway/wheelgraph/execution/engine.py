"""Executes operations: compiled where it can, by the stock executor where it cannot."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from msgspec import Struct

from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.catalog import Library
from wheelgraph.execution.compiler import Plan, Run, bind_arguments, finish
from wheelgraph.execution.context import Context
from wheelgraph.execution.errors import Formatted
from wheelgraph.execution.operations import Operation, Operations, Query
from wheelgraph.execution.results import (
    SMALL_ENOUGH_TO_ENCODE_AT_ONCE,
    Result,
    awaited,
    encode,
    encode_in_pieces,
    response_of,
)
from wheelgraph.execution.stock import execute_stock
from wheelgraph_schema.build import build_schema

T = TypeVar("T")


class Call(Struct, gc=False):
    """One operation to run, as a client sent it."""

    text: str
    variables: dict[str, Any]
    operation_name: str | None
    budget: Budget
    is_get: bool = False


async def _in_time(budget: Budget, work: Awaitable[T]) -> T:
    """A timer costs more than a warm query does, so only what really waits gets one."""
    try:
        async with asyncio.timeout(budget.seconds_left):
            return await work
    except TimeoutError:
        raise budget.out_of_time() from None


class Engine:
    def __init__(self, library: Library) -> None:
        settings = library.settings
        self._library = library
        self._schema = build_schema(
            node_field=not settings.no_node_field, type_prefix=settings.type_prefix
        )
        self._operations = Operations(self._schema, settings)
        self.compiles = True
        """False sends everything to the stock executor, to compare the two."""

    def start(self, call: Call) -> Result | Awaitable[Result]:
        """The result at once when the operation is planned and its data is in memory."""
        try:
            query = self._operations.known[call.text]
        except KeyError:
            return self._prepare_and_execute(call)
        return self._execute(query, call)

    async def execute(self, call: Call) -> Result:
        return await awaited(self.start(call))

    async def _prepare_and_execute(self, call: Call) -> Result:
        try:
            query = await _in_time(call.budget, self._operations.prepare(call.text))
        except Exception as error:
            return Result.failed(error)
        call.budget.start_slice()
        return await awaited(self._execute(query, call))

    def _execute(self, query: Query, call: Call) -> Result | Awaitable[Result]:
        try:
            if (operation := query.operations.get(call.operation_name)) is None:
                raise query.refuse(call.operation_name, is_get=call.is_get)
            variables = operation.variables.values(call.variables)
            conditions = operation.conditions
            switches = tuple(map(variables.get, conditions)) if conditions else ()
            if switches not in operation.plans:
                return self._plan_and_run(operation, switches, variables, call)
            return self._run(operation, operation.plans[switches], variables, call)
        except Exception as error:
            return Result.failed(error)

    async def _plan_and_run(
        self, operation: Operation, switches: tuple[Any, ...], variables: dict[str, Any], call: Call
    ) -> Result:
        try:
            plan = await _in_time(call.budget, self._operations.plan(operation, switches))
            return await awaited(self._run(operation, plan, variables, call))
        except Exception as error:
            return Result.failed(error)

    def _run(
        self, operation: Operation, plan: Plan | None, variables: dict[str, Any], call: Call
    ) -> Result | Awaitable[Result]:
        given, budget = call.variables, call.budget
        arguments = None
        if plan is not None and self.compiles:
            coerced = operation.variables.coerce(given) if plan.has_inner_variables else None
            arguments = bind_arguments(plan.late_arguments, variables, coerced)
        context = Context(self._library, budget)
        if plan is None or arguments is None:
            return _conclude(
                execute_stock(self._schema._schema, operation, given, context), context
            )
        run = Run(context, arguments)
        try:
            data = plan.root.one(None, run)
            run.check_limits()
        except Exception:
            context.close()
            raise
        if run.is_waiting or budget.size >= SMALL_ENOUGH_TO_ENCODE_AT_ONCE:
            return _conclude(_complete(data, plan, run), context)
        data, errors = finish(data, plan.root, run) if run.has_holes else (data, [])
        context.close()
        reader = context.reader
        return Result.of(encode(response_of(data, errors, reader)), errors, reader)


async def _complete(data: dict[str, Any], plan: Plan, run: Run) -> tuple[Any, list[Formatted]]:
    await run.fill_holes()
    run.check_limits()
    return finish(data, plan.root, run) if run.has_holes else (data, [])


async def _conclude(work: Awaitable[tuple[Any, list[Formatted]]], context: Context) -> Result:
    reader = context.reader
    budget = reader.budget
    try:
        data, errors = await _in_time(budget, work)
        response = response_of(data, errors, reader)
        if budget.size < SMALL_ENOUGH_TO_ENCODE_AT_ONCE:
            return Result.of(encode(response), errors, reader)
        return Result.of(await _in_time(budget, encode_in_pieces(response, budget)), errors, reader)
    except Exception as error:
        return Result.failed(error)
    finally:
        context.close()
