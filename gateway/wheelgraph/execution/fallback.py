"""Runs an operation by `schema.execute`, under the gateway's limits.

Added fields, permissions and extensions thus mean just what they do in Strawberry. Its executor
hands the fields that the plan has compiled back to their generated code.

A subscription runs once to open its stream of events, and then once for each event, so that each
has a context and limits of its own. `schema.subscribe` would keep one context for all.
"""

import copy
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import graphql
import strawberry
from graphql import GraphQLObjectType
from graphql.pyutils import Path
from strawberry.extensions import SchemaExtension
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types.graphql import OperationType
from strawberry.utils.await_maybe import await_maybe

from wheelgraph.execution.compiler import Plan, Run, bind_arguments, field_id
from wheelgraph.execution.context import OperationContext
from wheelgraph.execution.errors import RequestError, describe_graphql, for_clients
from wheelgraph.execution.graphql_internals import FieldDetails
from wheelgraph.execution.operations import Call, Query
from wheelgraph.execution.results import response_of
from wheelgraph_schema.build import is_built_in
from wheelgraph_schema.model.errors import BudgetSpentError
from wheelgraph_schema.strawberry_internals import definition_of

_NEEDS_A_STREAM = (
    "A subscription needs a stream. Send it to a server, outside any batch, with "
    "`Accept: text/event-stream` or over a WebSocket with graphql-transport-ws."
)


@dataclass
class _Execution:
    call: Call
    query: Query
    plan: Plan | None
    context: OperationContext
    error_code: str = "GRAPHQL_PARSE_FAILED"
    """The code for an error in the current stage. It is empty once fields are being resolved."""
    spent: BudgetSpentError | None = None


_current: ContextVar[_Execution] = ContextVar("execution")


class _ReusePrepared(SchemaExtension):
    """Spares parsing and validating the text again, unless another extension changes either."""

    def on_parse(self) -> Iterator[None]:
        execution, state = _current.get(), self.execution_context
        if state.query == execution.call.text and not state.parse_options:
            state.graphql_document = state.graphql_document or execution.query.document
        yield

    def on_validate(self) -> Iterator[None]:
        execution, state = _current.get(), self.execution_context
        execution.error_code = "GRAPHQL_VALIDATION_FAILED"
        if state.graphql_document is execution.query.document:
            standard = graphql.specified_rules
            state.validation_rules = tuple(r for r in state.validation_rules if r not in standard)
            state.pre_execution_errors = state.pre_execution_errors or execution.query.errors
        yield

    def on_execute(self) -> Iterator[None]:
        _current.get().error_code = "BAD_USER_INPUT"  # The variables come next.
        yield


async def _subscribe(
    executor: graphql.Executor[Any], context: OperationContext
) -> graphql.ExecutionResult:
    """Opens a subscription's stream of events, and leaves it in the context."""
    events: Any = await await_maybe(graphql.create_source_event_stream(executor))
    if isinstance(events, graphql.ExecutionResult):
        return events
    context.events = events
    return graphql.ExecutionResult({})


class _Executor(graphql.Executor[Any]):
    """Counts output, takes turns with other requests, and calls compiled fields."""

    def execute_operation(self, *args: Any, **kwargs: Any) -> Any:
        self._execution = execution = _current.get()
        self._budget, plan = execution.context.budget, execution.plan
        execution.error_code = ""
        if self.operation.operation.value == "subscription" and execution.call.event is None:
            return _subscribe(self, execution.context)
        values, middleware = self.variable_values, self.middleware_manager
        self._arguments = None
        if (
            plan is not None
            and self.context_value is execution.context
            and not (middleware and middleware.middlewares)  # These wrap every field.
            and all(values.coerced.get(name) == value for name, value in plan.conditions.items())
        ):
            self._arguments = bind_arguments(plan.late_arguments, values.coerced, values)
        return super().execute_operation(*args, **kwargs)

    def execute_field(
        self,
        parent_type: GraphQLObjectType,
        source: Any,
        field_details_list: list[FieldDetails],
        path: Path,
        *args: Any,
    ) -> Any:
        execution = self._execution
        if execution.spent is not None:
            return None  # Nulls end the execution, and its result is thrown away.
        try:
            self._budget.spend(0, len(str(path.key)) + len('"":0'))
            if execution.plan and self._arguments is not None:
                nodes = (details.node for details in field_details_list)
                compiled = execution.plan.fields.get(field_id(parent_type, nodes))
                if compiled and (
                    not path.prev or type(source) is definition_of(parent_type).origin
                ):
                    run = Run(execution.context, self._arguments)
                    if self._budget.is_slice_over():
                        return self._finish(run, source, None, compiled, path)
                    data = run.build(compiled.one, source)
                    if run.has_placeholders:
                        return self._finish(run, source, data, compiled, path)
                    return data[path.key]
        except BudgetSpentError as error:
            execution.spent = error
            return None
        return super().execute_field(parent_type, source, field_details_list, path, *args)

    async def _finish(self, run: Run, source: Any, data: Any, compiled: Any, path: Path) -> Any:
        """The value of a compiled field that has to wait, for documents or to start at all."""
        try:
            if data is None:
                await self._budget.checkpoint()
                if self._execution.spent is not None:
                    return None
                data = run.build(compiled.one, source)
            data, failed = await run.finish(data, compiled, path.as_list()[:-1])
        except BudgetSpentError as error:
            self._execution.spent = error
            return None
        errors = []
        for each in failed:
            await self._budget.checkpoint()
            errors.append(each.located)
        self.collected_errors.errors.extend(errors if data else errors[:-1])
        if data is None:
            raise errors[-1]
        return data[path.key]

    def complete_leaf_value(self, return_type: Any, result: Any) -> Any:  # type: ignore[override]
        self._budget.spend(0, len(result) if isinstance(result, str) else 0)
        return super().complete_leaf_value(return_type, result)

    def complete_object_value(self, *args: Any) -> Any:
        self._budget.spend(1, len("{}"))
        complete = super().complete_object_value

        async def after_a_pause() -> Any:
            await self._budget.checkpoint()
            return await await_maybe(complete(*args))

        return after_a_pause() if self._budget.is_slice_over() else complete(*args)

    def handle_field_error(
        self, raw_error: Exception, return_type: Any, field_details_list: Any, path: Path
    ) -> None:
        try:
            if isinstance(raw_error, BudgetSpentError):
                raise raw_error
            self._budget.count_error()
        except BudgetSpentError as error:
            self._execution.spent = error
            return
        field = path
        while field.typename is None and field.prev:  # An item of a list.
            field = field.prev
        parent_type: Any = self.schema.get_type(field.typename or "")
        declared = parent_type.fields.get(field_details_list[0].node.name.value)
        if declared and (definition := definition_of(declared)) and is_built_in(definition.origin):
            raw_error = for_clients(raw_error)
        super().handle_field_error(raw_error, return_type, field_details_list, path)


class Fallback:
    """A schema's own `execute`, with the extension and the executor above."""

    def __init__(self, schema: strawberry.Schema) -> None:
        self._schema = copy.copy(schema)
        self._schema.extensions = (*schema.extensions, _ReusePrepared)
        bases = (_Executor, schema.execution_context_class)
        self._schema.execution_context_class = type("Executor", bases, {})

    async def execute(
        self, call: Call, query: Query, plan: Plan | None, context: OperationContext
    ) -> dict[str, Any]:
        """The response, not yet encoded. Raises `RequestError` if no field was resolved."""
        allowed = [OperationType.QUERY, *([] if call.is_get else [OperationType.MUTATION])]
        allowed += [OperationType.SUBSCRIPTION] if call.can_stream else []
        token = _current.set(execution := _Execution(call, query, plan, context))
        try:
            result = await self._schema.execute(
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
            _current.reset(token)
        if execution.spent is not None:
            raise execution.spent
        errors = result.errors or []
        if execution.error_code and errors and result.data is None:
            described = [describe_graphql(error, execution.error_code) for error in errors]
            raise RequestError(described, extensions=result.extensions)
        return response_of(result.data, errors, result.extensions)
