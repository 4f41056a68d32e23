"""Parses, validates and plans each query text once, in turns with other work."""

import asyncio
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import graphql
import strawberry
from cachetools import LRUCache
from graphql import DocumentNode, GraphQLError, GraphQLSyntaxError, OperationDefinitionNode
from msgspec import Struct

from wheelgraph.execution.compiler import Plan, compile_plan
from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.graphql_internals import is_too_complex, parse, validate
from wheelgraph.execution.limits import check_extent, too_deep
from wheelgraph.execution.variables import Variables
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.thread_bridge import pause, run_pausable
from wheelgraph.settings import MIB, Settings
from wheelgraph.telemetry.tracing import Label
from wheelgraph_schema.model.errors import LimitExceededError, quoted
from wheelgraph_schema.strawberry_internals import core_schema

_SMALLEST_CACHE, _LARGEST_CACHE = 8, 32  # In MiB.
_BYTES_PER_CHARACTER = 100
_BYTES_PER_PLANNED_FIELD = 800
_BYTES_PER_ERROR = 2000
_PLANNED_FIELDS_PER_OPERATION = 1000
_MAX_PLANS_PER_OPERATION = 16
_MAX_ERRORS = 20
_LONGEST_LABEL = 128
_CONDITIONAL = ("skip", "include", "defer")


class Call(Struct, gc=False):
    """One operation to run, as a client sent it."""

    text: str
    variables: dict[str, Any]
    operation_name: str | None
    budget: Budget
    is_get: bool = False
    extensions: dict[str, Any] | None = None
    scope: MutableMapping[str, Any] | None = None
    """The ASGI scope, if it came over HTTP."""
    can_stream: bool = False
    """Whether it came in a way that can carry a subscription's events."""
    takes_parts: bool = False
    """Whether its client accepts an answer in parts, for deferred fragments."""
    event: object = None
    """The event to answer for a subscription. Without one, the call opens the subscription."""


class _ConditionFinder(graphql.Visitor):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()
        self.has_defer = False

    def enter(self, *_: Any) -> None:
        pause()

    def enter_directive(self, node: graphql.DirectiveNode, *_: Any) -> None:
        self.has_defer |= node.name.value == "defer"
        for argument in (node.arguments or ()) if node.name.value in _CONDITIONAL else ():
            if isinstance(argument.value, graphql.VariableNode):
                self.names.add(argument.value.name.value)


class Operation:
    """A valid operation. It has a plan for each setting of the variables of its directives."""

    def __init__(
        self,
        document: DocumentNode,
        node: OperationDefinitionNode,
        variables: Variables,
        conditions: set[str],
        fields: int,
    ) -> None:
        self.document = document
        self.node = node
        name = node.name.value[:_LONGEST_LABEL] if node.name else None
        self.label: Label = (node.operation.value, name)
        self.variables = variables
        declared = (
            definition.variable.name.value for definition in node.variable_definitions or ()
        )
        self.conditions = tuple(name for name in declared if name in conditions)
        room = min(_PLANNED_FIELDS_PER_OPERATION // fields, _MAX_PLANS_PER_OPERATION)
        self.plan_room = max(room, 1) if self.conditions else 1
        self.plans: dict[tuple[Any, ...], Plan] = {}

    def find_plan(self, variables: dict[str, Any]) -> Plan | None:
        return self.plans.get(self.key_for(variables) if self.conditions else ())

    def key_for(self, variables: dict[str, Any]) -> tuple[Any, ...]:
        # To `@defer`, a variable that is left out means true, and null is an error.
        return tuple(variables.get(name, graphql.Undefined) for name in self.conditions)


@dataclass
class Query:
    """A text after parsing and validation: its operations, or why it is refused."""

    size: int
    """The bytes that it takes in the cache, plans included."""
    document: DocumentNode | None = None
    operations: dict[str | None, Operation] = field(default_factory=dict)
    refusal: RequestError | None = None
    errors: list[GraphQLError] | None = None
    """The validation errors, which Strawberry reports if the schema has extensions."""

    def select(self, call: Call) -> Operation:
        """The operation that a call names. Raises `RequestError`."""
        name = call.operation_name
        if call.is_get and self._is_mutation(name):
            message = "Send a mutation by POST."
            raise RequestError(
                (self.refusal or RequestError.saying("BAD_REQUEST", message)).errors, 405
            )
        if (operation := self.operations.get(name)) is not None:
            return operation
        if self.refusal is not None:
            raise RequestError(self.refusal.errors, is_from_graphql=self.refusal.is_from_graphql)
        if name is None:
            message = "The query has several operations; name one in `operationName`."
        else:
            message = f"The query has no operation named {quoted(name)}."
        raise RequestError.saying("BAD_REQUEST", message)

    def _is_mutation(self, name: str | None) -> bool:
        return any(
            isinstance(node, OperationDefinitionNode)
            and node.operation is graphql.OperationType.MUTATION
            and name in (None, node.name and node.name.value)
            for node in (self.document.definitions if self.document else ())
        )


class Operations:
    """The cache of prepared queries."""

    def __init__(self, schema: strawberry.Schema, settings: Settings) -> None:
        self._schema = schema
        self._settings = settings
        self._size = int(min(max(settings.cache_size / 4, _SMALLEST_CACHE), _LARGEST_CACHE) * MIB)
        self._known: LRUCache[str, Query] = LRUCache(self._size, getsizeof=lambda query: query.size)
        self._preparing: dict[str, asyncio.Event] = {}

    def find(self, text: str) -> Query | None:
        try:
            return self._known[text]
        except KeyError:
            return None

    async def prepare(self, call: Call) -> Query:
        self._check_size(call.text)
        return await call.budget.in_time(self._prepare_once(call.text, call.budget))

    def preload(self, text: str) -> None:
        """Prepares a text at start-up, with no pauses. Raises `RequestError` if it is refused."""
        self._check_size(text)
        query = self._known[text] = self.find(text) or self._prepare(text)
        if query.refusal is not None:
            raise query.refusal

    def _check_size(self, text: str) -> None:
        limit = self._settings.max_query_size
        if len(text) > limit * MIB or len(text.encode(errors="replace")) > limit * MIB:
            problem = f"The text of the query is longer than {limit * 1024:g} KiB."
            raise RequestError.of(LimitExceededError(problem, "--max-query-size"))

    async def _prepare_once(self, text: str, budget: Budget) -> Query:
        """Prepares a text, unless another request is doing so and does not give up."""
        while (finished := self._preparing.get(text)) is not None:
            await finished.wait()
        if (query := self.find(text)) is not None:
            budget.resume()
            await budget.checkpoint()
            return query
        self._preparing[text] = asyncio.Event()
        try:
            query = await run_pausable(partial(self._prepare, text))
        finally:
            self._preparing.pop(text).set()
        self._known[text] = query
        budget.hold(query.size)  # The request keeps it even if the cache does not.
        return query

    def _prepare(self, text: str) -> Query:
        query = Query(len(text) * _BYTES_PER_CHARACTER)
        try:
            query.document = parse(text)
            self._validate(query, query.document, has_directives="@" in text)
        except GraphQLSyntaxError as error:
            query.refusal = RequestError.from_graphql("GRAPHQL_PARSE_FAILED", [error])
        except RequestError as error:
            query.refusal = error.with_traceback(None)
        except LimitExceededError as error:
            query.refusal = RequestError.of(error)
        except RecursionError:
            query.refusal = RequestError.of(too_deep(self._settings))
        query.size += len(query.refusal.errors) * _BYTES_PER_ERROR if query.refusal else 0
        # The largest may push all the others out, but is then not prepared again and again.
        query.size = min(query.size, self._size)
        return query

    def _validate(self, query: Query, document: DocumentNode, *, has_directives: bool) -> None:
        schema = core_schema(self._schema)
        fields = max(check_extent(document, self._settings), 1)
        if errors := validate(schema, document, _MAX_ERRORS):
            if any(map(is_too_complex, errors)):
                problem = "The query repeats too many fields to check that they agree."
                raise LimitExceededError(problem, "--max-fields")
            query.errors = errors
            raise RequestError.from_graphql("GRAPHQL_VALIDATION_FAILED", errors)
        finder = _ConditionFinder()
        if has_directives:
            graphql.visit(document, finder)
        operations: dict[str | None, Operation] = {}
        for node in document.definitions:
            if isinstance(node, OperationDefinitionNode):
                variables = Variables(schema, node, self._settings)
                operation = Operation(document, node, variables, finder.names, fields)
                operations[node.name.value if node.name else None] = operation
        if len(operations) == 1:
            operations[None] = operation
            if not operation.conditions:
                operation.plans[()] = compile_plan(self._schema, document, operation.node, {})
        plans = max(each.plan_room for each in operations.values())
        plans *= 3 if finder.has_defer else 1  # Each field is then compiled by itself as well.
        query.size += plans * fields * _BYTES_PER_PLANNED_FIELD
        query.operations = operations

    async def plan(self, operation: Operation, variables: dict[str, Any], budget: Budget) -> Plan:
        """Compiles an operation for these values of the variables of its directives."""
        conditions = {name: variables[name] for name in operation.conditions if name in variables}
        work = partial(compile_plan, self._schema, operation.document, operation.node, conditions)
        plan = await budget.in_time(run_pausable(work))
        if len(operation.plans) >= operation.plan_room:
            del operation.plans[next(iter(operation.plans))]
        operation.plans[operation.key_for(variables)] = plan
        return plan
