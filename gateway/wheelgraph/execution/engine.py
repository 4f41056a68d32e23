"""Executes operations: compiled where it can, by the stock executor where it cannot."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.catalog import Library
from wheelgraph.execution.compiler import NotCompilableError, Plan, Run, finish
from wheelgraph.execution.context import Context
from wheelgraph.execution.errors import Formatted, RequestError, describe
from wheelgraph.execution.operations import Operation, Operations
from wheelgraph.execution.results import (
    SMALL_ENOUGH_TO_ENCODE_AT_ONCE,
    Result,
    encode,
    encode_in_pieces,
)
from wheelgraph.execution.stock import execute_stock
from wheelgraph.settings import MIB
from wheelgraph_schema.build import build_schema

T = TypeVar("T")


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
        self._size_limit = settings.max_response_size * MIB
        self.compiles = True
        """False sends everything to the stock executor, to compare the two."""

    async def execute(
        self,
        text: str,
        given: dict[str, Any],
        operation_name: str | None,
        budget: Budget,
        is_get: bool = False,
    ) -> Result:
        context = Context(self._library, budget)
        try:
            try:
                query = self._operations.known[text]
            except KeyError:
                query = None
            if query is None:
                query = await _in_time(budget, self._operations.prepare(text))
                budget.start_slice()
            if (operation := query.operations.get(operation_name)) is None:
                raise query.refuse(operation_name, is_get=is_get)
            variables = operation.variables.values(given)
            switches = tuple(map(variables.get, operation.conditions))
            if switches in operation.plans:
                plan = operation.plans[switches]
            else:
                plan = await _in_time(budget, self._operations.plan(operation, switches))
            run = self._bind(plan, operation, variables, given, context)
            errors: list[Formatted] = []
            if plan is None or run is None:
                work = execute_stock(self._schema._schema, operation, given, context)
                data, errors = await _in_time(budget, work)
            else:
                data = plan.root.one(None, run)
                if run.has_holes:
                    await _in_time(budget, run.fill_holes())
                    data, errors = finish(data, plan.root, run)
                run.check_limits()
            return await self._result(data, errors, context)
        except RequestError as refusal:
            return Result.refused(refusal)
        except Exception as error:
            described = describe(error)
            body = encode({"data": None, "errors": [described]})
            return Result(body, None, [described["extensions"]["code"]])
        finally:
            context.close()

    def _bind(
        self,
        plan: Plan | None,
        operation: Operation,
        variables: dict[str, Any],
        given: dict[str, Any],
        context: Context,
    ) -> Run | None:
        if plan is None or not self.compiles:
            return None
        coerced = operation.variables.coerce(given) if plan.has_inner_variables else None
        try:
            return Run(context, [each.bind(variables, coerced) for each in plan.variable_arguments])
        except NotCompilableError:
            return None

    async def _result(self, data: Any, errors: list[Formatted], context: Context) -> Result:
        reader = context.reader
        response: dict[str, Any] = {"data": data}
        if errors:
            response["errors"] = errors
        if reader.warnings:
            response["extensions"] = {"warnings": [w for _, w in sorted(reader.warnings.items())]}
        budget = reader.budget
        if budget.size < SMALL_ENOUGH_TO_ENCODE_AT_ONCE:
            body = encode(response)
        else:
            body = await _in_time(budget, encode_in_pieces(response, budget))
        budget.encoded += len(body)
        if budget.encoded > self._size_limit:
            raise budget.too_large()
        if len(response) == 1:
            return Result(body, reader.leases)
        return Result(body, None, list({error["extensions"]["code"] for error in errors}))
