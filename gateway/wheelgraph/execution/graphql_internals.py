"""All that Wheelgraph uses of graphql-core beyond its public API. A test covers each name.

`executor.py` and `incremental.py` also override methods of its executors.
"""

from collections.abc import Sequence
from typing import Any

import graphql
from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    GraphQLError,
    GraphQLObjectType,
    GraphQLSchema,
    OperationDefinitionNode,
)
from graphql.execution.collect_fields import (
    CollectedFields,
    FieldDetails,
    FragmentDetails,
    collect_fields,
    collect_subfields,
)
from graphql.execution.incremental import IncrementalExecutor
from graphql.execution.values import VariableValues
from graphql.language.parser import Parser
from graphql.validation.rules.overlapping_fields_can_be_merged import RuleContext

from wheelgraph.runtime import sizes
from wheelgraph.runtime.thread_bridge import pause
from wheelgraph_schema.strawberry_internals import VALIDATION_RULES

__all__ = [
    "FieldCollector",
    "FieldDetails",
    "IncrementalExecutor",
    "VariableValues",
    "is_too_complex",
    "parse",
    "validate",
]


class _Lexer(graphql.Lexer):
    def read_next_token(self, start: int) -> graphql.Token:
        pause(sizes.TOKEN)
        return super().read_next_token(start)


def parse(text: str) -> DocumentNode:
    """`graphql.parse`, with a pause at each token. It may raise `RecursionError`."""
    lexer = _Lexer(source := graphql.Source(text))
    token: graphql.Token | None = lexer.token
    try:
        return Parser(source, lexer=lexer).parse_document()
    finally:
        while token is not None:  # Links in both directions would need a full collection to free.
            token.prev, token = None, token.next


class _Comparisons(RuleContext):
    """The state of the rule that compares fields, which sets its budget at each comparison."""

    def __setattr__(self, name: str, value: object) -> None:
        pause(sizes.COMPARISON_OF_FIELDS)
        object.__setattr__(self, name, value)


def validate(schema: GraphQLSchema, document: DocumentNode, max_errors: int) -> list[GraphQLError]:
    """`graphql.validate`, with a pause at each node and at each comparison of two fields."""

    def with_pauses(context: Any) -> graphql.Visitor:
        # Rules make visits of their own, but every visit tells this object of each node.
        enter = context._type_info.enter

        def pause_and_enter(node: graphql.Node) -> None:
            pause()
            enter(node)

        context._type_info.enter = pause_and_enter
        rule = graphql.OverlappingFieldsCanBeMergedRule(context)
        rule.rule_context = _Comparisons()
        return rule

    rules: list[Any] = [*VALIDATION_RULES]
    rules[rules.index(graphql.OverlappingFieldsCanBeMergedRule)] = with_pauses
    return graphql.validate(schema, document, rules, max_errors)


def is_too_complex(error: GraphQLError) -> bool:
    """Whether validation gave up comparing repeated fields. Only the message tells."""
    return error.message == "Validation aborted."


class FieldCollector:
    """Finds the fields of a selection by response key, with fragments and conditions applied."""

    def __init__(
        self,
        schema: GraphQLSchema,
        document: DocumentNode,
        operation: OperationDefinitionNode,
        conditions: dict[str, Any],
    ) -> None:
        fragments = {
            definition.name.value: FragmentDetails(definition)
            for definition in document.definitions
            if isinstance(definition, FragmentDefinitionNode)
        }
        self._scope = (schema, fragments, VariableValues({}, conditions))
        self._operation = operation
        self.deferred = 0
        """How many deferred fragments it has met. Their fields are collected like any others."""

    def root_fields(self, type_: GraphQLObjectType) -> dict[str, list[FieldNode]]:
        return self._nodes(collect_fields(*self._scope, type_, self._operation))

    def subfields(
        self, type_: GraphQLObjectType, nodes: Sequence[FieldNode]
    ) -> dict[str, list[FieldNode]]:
        details = [FieldDetails(node, None) for node in nodes]
        return self._nodes(collect_subfields(*self._scope, self._operation, type_, details))

    def _nodes(self, collected: CollectedFields) -> dict[str, list[FieldNode]]:
        self.deferred += len(collected.new_defer_usages)
        fields = collected.grouped_field_set
        return {key: [each.node for each in details] for key, details in fields.items()}
