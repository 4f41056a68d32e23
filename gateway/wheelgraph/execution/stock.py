"""graphql-core's own executor, for what is not compiled, under the same limits."""

import inspect
from collections.abc import Callable, Sized
from typing import Any

import graphql

from wheelgraph.execution.context import Context
from wheelgraph.execution.errors import Formatted, describe, describe_graphql, locate
from wheelgraph.execution.operations import Operation
from wheelgraph_schema.model.errors import BudgetSpentError
from wheelgraph_schema.pending import Slots, settle_field


class _Metering:
    """Middleware that waits for data, counts output and takes turns with other requests."""

    def __init__(self, context: Context) -> None:
        self._budget = context.reader.budget
        self.spent: BudgetSpentError | None = None

    def resolve(
        self,
        next_: Callable[..., Any],
        parent: Any,
        info: "graphql.GraphQLResolveInfo[Any]",
        **given: Any,
    ) -> Any:
        def resolve() -> Any:
            # Once the budget is spent, nulls end the execution and the result is thrown away.
            if self.spent is not None:
                return None
            is_composite = graphql.is_composite_type(graphql.get_named_type(info.return_type))
            try:
                if is_composite:
                    self._budget.pace()
                value = next_(parent, info, **given)
                objects = _count(value)
                size = len(str(info.path.key)) + 4 + (len(value) if type(value) is str else 0)
                self._budget.spend(objects if is_composite else 0, size)
            except BudgetSpentError as error:
                self.spent = error
                return None
            return value

        return settle_field(resolve)


def _count(value: object) -> int:
    if isinstance(value, Slots):
        return len(value.keys)
    return (
        len(value)
        if type(value) in (list, tuple) and isinstance(value, Sized)
        else value is not None
    )


async def execute_stock(
    schema: graphql.GraphQLSchema, operation: Operation, variables: dict[str, Any], context: Context
) -> tuple[Any, list[Formatted]]:
    metering = _Metering(context)
    outcome = graphql.execute(
        schema,
        operation.document,
        context_value=context,
        variable_values=variables,
        operation_name=operation.node.name.value if operation.node.name else None,
        middleware=[metering],
    )
    result = await outcome if inspect.isawaitable(outcome) else outcome
    for cause in (metering.spent, *(error.original_error for error in result.errors or ())):
        if isinstance(cause, BudgetSpentError):
            raise cause
    return result.data, [_describe(error) for error in result.errors or ()]


def _describe(error: graphql.GraphQLError) -> Formatted:
    cause = error.original_error
    if cause is None or isinstance(cause, graphql.GraphQLError):
        # graphql-core's own objection to an argument, such as a null given by a variable.
        return describe_graphql(error, "BAD_USER_INPUT")
    return locate(describe(cause), error.formatted.get("locations"), error.path or ())
