"""`@defer`: the executors that honour and ignore it, and the encoding of an answer in parts."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, closing
from typing import Any

import graphql
from graphql import GraphQLObjectType

from wheelgraph.execution.compiler import Plan, Run
from wheelgraph.execution.compiler.steps import Selection
from wheelgraph.execution.context import OperationContext
from wheelgraph.execution.errors import Formatted, describe
from wheelgraph.execution.executor import LimitedExecutor
from wheelgraph.execution.graphql_internals import FieldDetails, IncrementalExecutor
from wheelgraph.execution.results import Result, add_warnings, codes_of, encode, encode_in_limits
from wheelgraph.runtime import eager
from wheelgraph_schema.model.errors import BudgetSpentError

MAX_STEPS = 25_000
"""The objects, fields and fragments that graphql-core may run. Each can become a task at once."""

_FEW_WARNINGS = 20


class WholeExecutor(LimitedExecutor):
    """The executor for a whole answer. It runs deferred fragments like any others."""

    execute_collected_root_fields = graphql.Executor.execute_collected_root_fields
    execute_collected_subfields = graphql.Executor.execute_collected_subfields


class DeferringExecutor(LimitedExecutor, IncrementalExecutor):
    """The executor for an answer in parts. It starts deferred fragments at once."""

    def execute_operation(self, *args: Any, **kwargs: Any) -> Any:
        self.enable_early_execution = True
        return super().execute_operation(*args, **kwargs)

    def track_incremental_future(self, future: Any) -> None:
        super().track_incremental_future(future)
        self._execution.context.track(future)

    def complete_object_value(self, *args: Any) -> Any:
        self._count(1)
        return super().complete_object_value(*args)

    def execute_collected_subfields(self, *args: Any) -> Any:
        *_, fields, fragments, _groups = args
        self._count(len(fields) + len(fragments))
        return super().execute_collected_subfields(*args)

    def _count(self, steps: int) -> None:
        self._execution.steps += steps
        if self._execution.steps > MAX_STEPS:
            problem = (
                f"Over {MAX_STEPS:,} objects and fields stand beside or in deferred fragments. "
                "Defer a long list as a whole, and not each of its items."
            )
            raise BudgetSpentError(problem, "deferred-fields")

    def _compiled(
        self, plan: Plan, parent_type: GraphQLObjectType, details: list[FieldDetails]
    ) -> Selection | None:
        """The field's code, if all that is below the field belongs in one part."""
        compiled = super()._compiled(plan, parent_type, details)
        is_shared = any(each.defer_usage is not details[0].defer_usage for each in details)
        return None if compiled is None or is_shared or compiled.steps[0].has_deferred else compiled

    def complete_awaitable_value(self, *args: Any) -> Any:
        return_type, details, info, path, value, groups = args
        value = self._resolve(value, info.parent_type, details)
        return super().complete_awaitable_value(return_type, details, info, path, value, groups)

    def complete_awaitable_list_item_value(self, *args: Any) -> Any:
        item, item_type, details, info, *rest = args
        item = self._resolve(item, info.parent_type, details)
        return super().complete_awaitable_list_item_value(item, item_type, details, info, *rest)

    async def _resolve(
        self, value: Any, parent_type: GraphQLObjectType, details: list[FieldDetails]
    ) -> Any:
        """Runs a built-in resolver as compiled code does: in its turn, and with prefetches."""
        plan, arguments = self._execution.plan, self._arguments
        compiled = plan and super()._compiled(plan, parent_type, details)
        if not compiled or arguments is None:
            return await value
        with closing(value):  # It may never be started.
            await self._budget.checkpoint()
            if self._execution.spent is not None:
                raise self._execution.spent
            driver = eager.new_driver()
            if type(answer := driver.send(value)) is not tuple:
                Run(self._execution.context, arguments).prefetch(compiled.steps[0], answer)
            return await eager.resume(driver, answer)


async def encode_parts(
    part: dict[str, Any], context: OperationContext
) -> AsyncGenerator[Result, None]:
    """The first part of an answer, and then the later ones. It closes the context at the end."""
    later, budget, warned = context.later_parts, context.budget, 0
    pending: dict[str, None] = {}
    assert later is not None

    async def next_part() -> dict[str, Any]:
        # A coroutine, as `in_time` may close what it is given, and that must not reach `later`.
        return await anext(later)

    async with aclosing(later):
        with closing(context):
            try:
                while True:
                    warned = _add_new_warnings(part, context, warned)
                    body = await encode_in_limits(part, budget)
                    pending |= {each["id"]: None for each in part.get("pending", ())}
                    for each in part.get("completed", ()):
                        del pending[each["id"]]
                    yield Result(body, None, codes_of(_errors_in(part)))
                    if not part["hasNext"]:
                        return
                    part = await budget.in_time(next_part())
            except Exception as error:
                if not pending:
                    raise
                errors = [describe(error)]
    # What was sent stands, and each fragment that is still owed fails. urql reads only `errors`.
    failed = [{"id": id, "errors": errors} for id in pending]
    part = {"completed": failed, "errors": errors, "hasNext": False}
    add_warnings(part, context)
    yield Result(encode(part), None, codes_of(errors))


def _errors_in(part: dict[str, Any]) -> list[Formatted]:
    items = (part, *part.get("incremental", ()), *part.get("completed", ()))
    return [error for item in items for error in item.get("errors", ())]


def _add_new_warnings(part: dict[str, Any], context: OperationContext, warned: int) -> int:
    """Adds the warnings if there are more than were sent, and gives the number sent so far.

    A client keeps only the latest list, so it is sent whole. A long one waits for the last part,
    as it would fill the response if every part repeated it.
    """
    count = len(context.loader.warnings)
    if count == warned or (warned >= _FEW_WARNINGS and part["hasNext"]):
        return warned
    add_warnings(part, context)
    return count
