"""Runs operations: by compiled code where that covers all, and else by `schema.execute`."""

import strawberry

from wheelgraph.cache.documents import DocumentCache
from wheelgraph.execution.compiler import Run, bind_arguments
from wheelgraph.execution.context import OperationContext, Services
from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.fallback import Fallback
from wheelgraph.execution.incremental import encode_parts
from wheelgraph.execution.loader import Loader
from wheelgraph.execution.operations import Call, Operation, Operations
from wheelgraph.execution.results import Result, SourceStream, encode_result, response_of
from wheelgraph.runtime.work import current_work
from wheelgraph.settings import Settings


class Engine:
    """Turns calls into results for one schema."""

    def __init__(
        self,
        schema: strawberry.Schema,
        settings: Settings,
        documents: DocumentCache,
        services: Services,
    ) -> None:
        self._documents = documents
        self._services = services
        self.operations = Operations(schema, settings)
        self._fallback = Fallback(schema)
        self._in_parts = Fallback(schema, in_parts=True)
        self._has_extensions = bool(schema.extensions or schema.directives)

    def new_context(self, call: Call) -> OperationContext:
        loader = Loader(self._documents, call.budget, self._documents.registry.indexes)
        return OperationContext(loader, call.budget, self._services, call.scope)

    async def execute(self, call: Call) -> Result:
        """The result, also of a call that fails. With warm data, this never waits."""
        budget, context, operation = call.budget, self.new_context(call), None
        token = current_work.set(budget)
        try:
            query = self.operations.find(call.text) or await self.operations.prepare(call)
            plan, arguments, fallback = None, None, self._fallback
            try:
                operation = query.select(call)
                variables = operation.variables.values(call.variables)
            except RequestError as refusal:
                # Extensions hear of invalid queries too, and may change what is said.
                if not (self._has_extensions and refusal.is_from_graphql):
                    raise
            else:
                plan = operation.find_plan(variables) or await self.operations.plan(
                    operation, variables, budget
                )
                if plan.has_deferred and self._may_send_parts(call, operation):
                    fallback = self._in_parts
                elif plan.root is not None and not self._has_extensions:
                    coerced = None
                    if plan.has_inner_variables:
                        coerced = operation.variables.coerce(call.variables)
                    arguments = bind_arguments(plan.late_arguments, variables, coerced)
            if plan is None or plan.root is None or arguments is None:
                response = await budget.in_time(fallback.execute(call, query, plan, context))
                if context.events is not None and operation and not response.get("errors"):
                    stream = SourceStream(call, context.events)
                    return Result(b"", labels=(operation.label,), stream=stream)
                if context.later_parts is not None and operation:
                    parts = encode_parts(response, context)
                    result = await anext(parts)
                    result.labels, result.later_parts = (operation.label,), parts
                    return result
            else:
                run = Run(context, arguments)
                response = {"data": run.build(plan.root.one, None)}
                if run.has_placeholders:
                    data, errors = await budget.in_time(run.finish(response["data"], plan.root))
                    response = response_of(data, errors)
            is_cacheable = plan is not None and plan.is_cacheable and not self._has_extensions
            result = await encode_result(response, context, is_cacheable)
            if plan is not None and plan.has_deferred:
                result.is_replayable = False  # The next client to send it may accept parts.
        except Exception as error:
            result = Result.failed(error)
        finally:
            if context.later_parts is None:  # Else it is closed after the last part.
                context.close()
            current_work.reset(token)
        if operation is not None:
            result.labels = (operation.label,)
        return result

    def _may_send_parts(self, call: Call, operation: Operation) -> bool:
        # An extension sees only the first part, so one that hides errors would miss the others.
        is_subscription = operation.label[0] == "subscription"
        return call.takes_parts and not self._has_extensions and not is_subscription
