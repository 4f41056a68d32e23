"""All that Wheelgraph uses of graphql-core beyond its public API. A test covers each name.

`fallback.py` also overrides methods of its `Executor`, which is meant to be subclassed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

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
    FieldDetails,
    FragmentDetails,
    collect_fields,
    collect_subfields,
)
from graphql.execution.values import VariableValues

__all__ = ["FieldCollector", "FieldDetails", "VariableValues", "is_too_complex", "is_too_deep"]


def is_too_deep(error: GraphQLError) -> bool:
    """Whether parsing or validation gave up on the nesting. Only the message tells."""
    return "nested too deeply" in error.message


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

    def root_fields(self, type_: GraphQLObjectType) -> dict[str, list[FieldNode]]:
        return _nodes(collect_fields(*self._scope, type_, self._operation).grouped_field_set)

    def subfields(
        self, type_: GraphQLObjectType, nodes: Sequence[FieldNode]
    ) -> dict[str, list[FieldNode]]:
        details = [FieldDetails(node, None) for node in nodes]
        collected = collect_subfields(*self._scope, self._operation, type_, details)
        return _nodes(collected.grouped_field_set)


def _nodes(fields: Mapping[str, Sequence[FieldDetails]]) -> dict[str, list[FieldNode]]:
    return {key: [each.node for each in details] for key, details in fields.items()}
