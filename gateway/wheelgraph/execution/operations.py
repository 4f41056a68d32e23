"""Parses, validates and plans each query text once, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import graphql
import strawberry
from cachetools import LRUCache
from graphql import DocumentNode, GraphQLError, OperationDefinitionNode

from wheelgraph.execution.compiler import NotCompilableError, Plan, compile_plan
from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.limits import check_extent, too_deep
from wheelgraph.execution.variables import Variables
from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import LimitExceededError, quoted

T = TypeVar("T")

CACHE_SIZE = 32 * MIB
_BYTES_PER_CHARACTER = 100
_BYTES_PER_PLANNED_FIELD = 800
_PLANNED_FIELDS_PER_OPERATION = 1000
_MAX_PLANS_PER_OPERATION = 16
_SHORT_TEXT = 4096
_MAX_ERRORS = 20


class _ConditionFinder(graphql.Visitor):
    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()

    def enter_directive(self, node: graphql.DirectiveNode, *_: Any) -> None:
        for argument in node.arguments or ():
            if isinstance(argument.value, graphql.VariableNode):
                self.names.add(argument.value.name.value)


class Operation:
    """A valid operation. It has a plan for each setting of its @skip and @include variables."""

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
        self.variables = variables
        declared = (
            definition.variable.name.value for definition in node.variable_definitions or ()
        )
        self.conditions = tuple(name for name in declared if name in conditions)
        room = min(_PLANNED_FIELDS_PER_OPERATION // fields, _MAX_PLANS_PER_OPERATION)
        self.plan_room = max(room, 1) if self.conditions else 1
        self.plans: dict[tuple[Any, ...], Plan | None] = {}
        """None stands for the stock executor."""


class Query:
    """What became of one text: its operations, or why it is refused."""

    def __init__(
        self, operations: dict[str | None, Operation], size: int, refusal: RequestError | None
    ) -> None:
        self.operations = operations
        self.size = size
        self.refusal = refusal
        self.mutations: set[str | None] = set()

    def refuse(self, name: str | None, *, is_get: bool) -> RequestError:
        """Why no operation goes by this name."""
        if self.refusal is not None:
            is_forbidden = is_get and bool(self.mutations) and (not name or name in self.mutations)
            return RequestError(self.refusal.errors, 405 if is_forbidden else None)
        if name is None:
            message = "The query has several operations; name one in `operationName`."
        else:
            message = f"The query has no operation named {quoted(name)}."
        return RequestError.saying("BAD_REQUEST", message)


class Operations:
    def __init__(self, schema: strawberry.Schema, settings: Settings) -> None:
        self._schema = schema
        self._settings = settings
        self.known: LRUCache[str, Query] = LRUCache(CACHE_SIZE, getsizeof=lambda query: query.size)
        self._preparing: dict[str, Future[Query]] = {}
        # Two lanes, so that a long text never queues in front of the usual short ones.
        self._lanes = [ThreadPoolExecutor(1, "wheelgraph-prepare") for _ in range(2)]

    def _submit(self, is_long: bool, work: Callable[..., T], *arguments: object) -> Future[T]:
        return self._lanes[is_long].submit(work, *arguments)

    async def prepare(self, text: str) -> Query:
        limit = self._settings.max_query_size
        if len(text) > limit * MIB or len(text.encode(errors="replace")) > limit * MIB:
            problem = f"The text of the query is longer than {limit * 1024:g} KiB."
            raise RequestError.of(LimitExceededError(problem, "--max-query-size"))
        if text not in self._preparing:
            self._preparing[text] = self._submit(len(text) > _SHORT_TEXT, self._prepare, text)
        try:
            query = await asyncio.shield(asyncio.wrap_future(self._preparing[text]))
        finally:
            self._preparing.pop(text, None)
        # The largest may push all the others out, but is then not prepared again and again.
        query.size = min(query.size, CACHE_SIZE)
        self.known[text] = query
        return query

    def _prepare(self, text: str) -> Query:
        document = None
        try:
            document = self._parse(text)
            return self._validate(text, document)
        except RequestError as error:
            refusal = RequestError(error.errors)
        except LimitExceededError as error:
            refusal = RequestError.of(error)
        except RecursionError:
            refusal = RequestError.of(too_deep(self._settings))
        query = Query({}, len(text) * 4 + len(refusal.errors) * 2000, refusal)
        query.mutations = {
            node.name.value if node.name else None
            for node in (document.definitions if document else ())
            if isinstance(node, OperationDefinitionNode)
            and node.operation is graphql.OperationType.MUTATION
        }
        return query

    def _parse(self, text: str) -> DocumentNode:
        try:
            return graphql.parse(text)
        except GraphQLError as error:
            if "nested too deeply" in error.message:
                raise too_deep(self._settings) from None
            raise RequestError.from_graphql("GRAPHQL_PARSE_FAILED", [error]) from None

    def _validate(self, text: str, document: DocumentNode) -> Query:
        schema = self._schema._schema
        fields = max(check_extent(document, self._settings), 1)
        if errors := graphql.validate(schema, document, max_errors=_MAX_ERRORS):
            if any("nested too deeply" in error.message for error in errors):
                raise too_deep(self._settings)
            if any(error.message == "Validation aborted." for error in errors):
                problem = "The query repeats too many fields to check that they agree."
                raise LimitExceededError(problem, "--max-fields")
            raise RequestError.from_graphql("GRAPHQL_VALIDATION_FAILED", errors)
        finder = _ConditionFinder()
        if "@" in text:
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
                operation.plans[()] = self._compile(operation, {})
        plans = max(each.plan_room for each in operations.values())
        size = len(text) * _BYTES_PER_CHARACTER + plans * fields * _BYTES_PER_PLANNED_FIELD
        return Query(operations, size, None)

    async def plan(self, operation: Operation, switches: tuple[Any, ...]) -> Plan | None:
        conditions = dict(zip(operation.conditions, switches, strict=True))
        is_long = operation.plan_room == 1
        plan = await asyncio.wrap_future(
            self._submit(is_long, self._compile, operation, conditions)
        )
        if len(operation.plans) >= operation.plan_room:
            del operation.plans[next(iter(operation.plans))]
        operation.plans[switches] = plan
        return plan

    def _compile(self, operation: Operation, conditions: dict[str, Any]) -> Plan | None:
        try:
            return compile_plan(self._schema, operation.document, operation.node, conditions)
        except NotCompilableError:
            return None
