"""Runs an operation by `schema.execute`, under the gateway's limits.

Added fields, permissions and extensions thus mean just what they do in Strawberry. Its executor
hands the fields that the plan has compiled back to their generated code.

A subscription runs once to open its stream of events, and then once for each event, so that each
has a context and limits of its own. `schema.subscribe` would keep one context for all.
"""

import copy
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

import graphql
import strawberry
from strawberry.extensions import SchemaExtension
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType

from wheelgraph.execution.compiler import Plan
from wheelgraph.execution.context import OperationContext
from wheelgraph.execution.errors import RequestError, describe_graphql
from wheelgraph.execution.executor import Execution, current_execution
from wheelgraph.execution.incremental import DeferringExecutor, WholeExecutor
from wheelgraph.execution.operations import Call, Query
from wheelgraph.execution.results import response_of

_NEEDS_A_STREAM = (
    "A subscription needs a stream. Send it to a server, outside any batch, with "
    "`Accept: text/event-stream` or over a WebSocket with graphql-transport-ws."
)


class _ReusePrepared(SchemaExtension):
    """Spares parsing and validating the text again, unless another extension changes either."""

    def on_parse(self) -> Iterator[None]:
        execution, state = current_execution.get(), self.execution_context
        if state.query == execution.call.text and not state.parse_options:
            state.graphql_document = state.graphql_document or execution.query.document
        yield

    def on_validate(self) -> Iterator[None]:
        execution, state = current_execution.get(), self.execution_context
        execution.error_code = "GRAPHQL_VALIDATION_FAILED"
        if state.graphql_document is execution.query.document:
            standard = graphql.specified_rules
            state.validation_rules = tuple(r for r in state.validation_rules if r not in standard)
            state.pre_execution_errors = state.pre_execution_errors or execution.query.errors
        yield

    def on_execute(self) -> Iterator[None]:
        current_execution.get().error_code = "BAD_USER_INPUT"  # The variables come next.
        yield


class Fallback:
    """A schema's own `execute`, with the extension above and one of the gateway's executors."""

    def __init__(self, schema: strawberry.Schema, *, in_parts: bool = False) -> None:
        self._schema = copy.copy(schema)
        self._schema.extensions = (*schema.extensions, _ReusePrepared)
        bases = (DeferringExecutor if in_parts else WholeExecutor, schema.execution_context_class)
        self._schema.execution_context_class = type("Executor", bases, {})

    async def execute(
        self, call: Call, query: Query, plan: Plan | None, context: OperationContext
    ) -> dict[str, Any]:
        """The response or its first part, not yet encoded.

        Raises `RequestError` if no field was resolved.
        """
        allowed = [OperationType.QUERY, *([] if call.is_get else [OperationType.MUTATION])]
        allowed += [OperationType.SUBSCRIPTION] if call.can_stream else []
        token = current_execution.set(execution := Execution(call, query, plan, context))
        try:
            result: Any = await self._schema.execute(
                call.text or " ",
                call.variables,
                context,
                root_value=call.event,
                operation_name=call.operation_name,
                allowed_operation_types=allowed,
                operation_extensions=call.extensions,
            )
        except (CannotGetOperationTypeError, InvalidOperationTypeError) as error:
            is_subscription = getattr(error, "operation_type", None) is OperationType.SUBSCRIPTION
            message = _NEEDS_A_STREAM if is_subscription else "This operation cannot be run here."
            raise query.refusal or RequestError.saying("BAD_REQUEST", message) from error
        finally:
            current_execution.reset(token)
        if execution.spent is not None:
            raise execution.spent
        if isinstance(result, graphql.ExperimentalIncrementalExecutionResults):
            context.later_parts = self._later_parts(result.subsequent_results, execution)
            self._schema.process_errors(result.initial_result.errors or [])
            return dict(result.initial_result.formatted)
        errors = result.errors or []
        if execution.error_code and errors and result.data is None:
            described = [describe_graphql(error, execution.error_code) for error in errors]
            raise RequestError(described, extensions=result.extensions)
        return response_of(result.data, errors, result.extensions)

    async def _later_parts(
        self, parts: AsyncGenerator[Any, None], execution: Execution
    ) -> AsyncGenerator[dict[str, Any], None]:
        async with aclosing(parts):
            async for part in parts:
                if execution.spent is not None:
                    raise execution.spent
                for item in (*(part.incremental or ()), *(part.completed or ())):
                    self._schema.process_errors(item.errors or [])  # Logs unexpected ones.
                yield part.formatted
