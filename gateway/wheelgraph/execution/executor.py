"""graphql-core's executor under the gateway's limits, which hands compiled fields to their code."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import graphql
from graphql import GraphQLObjectType
from graphql.pyutils import Path
from strawberry.utils.await_maybe import await_maybe

from wheelgraph.execution.compiler import Plan, Run, bind_arguments, field_id
from wheelgraph.execution.compiler.steps import Selection
from wheelgraph.execution.context import OperationContext
from wheelgraph.execution.errors import for_clients
from wheelgraph.execution.graphql_internals import FieldDetails
from wheelgraph.execution.operations import Call, Query
from wheelgraph_schema.build import is_built_in
from wheelgraph_schema.model.errors import BudgetSpentError
from wheelgraph_schema.strawberry_internals import definition_of


@dataclass
class Execution:
    """The state of one call of `schema.execute`."""

    call: Call
    query: Query
    plan: Plan | None
    context: OperationContext
    error_code: str = "GRAPHQL_PARSE_FAILED"
    """The code for an error in the current stage. It is empty once fields are being resolved."""
    spent: BudgetSpentError | None = None
    steps: int = 0
    """How many objects, fields and fragments graphql-core has run for an answer in parts."""


current_execution: ContextVar[Execution] = ContextVar("execution")


async def _subscribe(
    executor: graphql.Executor[Any], context: OperationContext
) -> graphql.ExecutionResult:
    """Opens a subscription's stream of events, and leaves it in the context."""
    events: Any = await await_maybe(graphql.create_source_event_stream(executor))
    if isinstance(events, graphql.ExecutionResult):
        return events
    context.events = events
    return graphql.ExecutionResult({})


class LimitedExecutor(graphql.Executor[Any]):
    """Counts output, takes turns with other requests, and calls compiled fields."""

    def execute_operation(self, *args: Any, **kwargs: Any) -> Any:
        self._execution = execution = current_execution.get()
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
                compiled = self._compiled(execution.plan, parent_type, field_details_list)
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

    def _compiled(
        self, plan: Plan, parent_type: GraphQLObjectType, details: list[FieldDetails]
    ) -> Selection | None:
        return plan.fields.get(field_id(parent_type, (each.node for each in details)))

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

    def complete_list_value(self, *args: Any) -> Any:
        return [] if self._execution.spent else super().complete_list_value(*args)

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
