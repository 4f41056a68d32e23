"""Walks an operation against the schema, once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MemberDescriptorType
from typing import Any

import graphql
import strawberry
from graphql import DocumentNode, GraphQLObjectType, OperationDefinitionNode
from graphql.execution.collect_fields import (
    FieldDetails,
    FragmentDetails,
    collect_fields,
    collect_subfields,
)
from graphql.execution.values import VariableValues
from strawberry.types.field import StrawberryField

from wheelgraph.execution.compiler.arguments import DEFINITION, Arguments, NotCompilableError
from wheelgraph.execution.compiler.fields import compute_for
from wheelgraph.execution.compiler.literals import build_selection
from wheelgraph.execution.compiler.steps import Compute, Selection, Step
from wheelgraph_schema.catalog import PackageView, ReleaseView
from wheelgraph_schema.connection import ReleasePage
from wheelgraph_schema.declare import Lookahead
from wheelgraph_schema.model.files import FileRecord

# Reading a slot of these cannot fail, and their text is too short to need counting.
_READ_DIRECTLY = (FileRecord, PackageView, ReleaseView, ReleasePage)


@dataclass(frozen=True)
class Plan:
    root: Selection
    variable_arguments: list[Arguments]
    """Bound once for each run, into `Run.arguments`."""
    has_inner_variables: bool


def compile_plan(
    schema: strawberry.Schema,
    document: DocumentNode,
    operation: OperationDefinitionNode,
    conditions: dict[str, Any],
) -> Plan:
    """`conditions` has the values of the variables that @skip and @include read."""
    try:
        return _Planner(schema, document, operation, conditions).plan()
    except graphql.GraphQLError:
        raise NotCompilableError from None


class _Planner:
    def __init__(
        self,
        schema: strawberry.Schema,
        document: DocumentNode,
        operation: OperationDefinitionNode,
        conditions: dict[str, Any],
    ) -> None:
        self._schema = schema
        self._operation = operation
        fragments = {
            definition.name.value: FragmentDetails(definition)
            for definition in document.definitions
            if isinstance(definition, graphql.FragmentDefinitionNode)
        }
        self._scope = (schema._schema, fragments, VariableValues({}, conditions))
        self._variable_arguments: list[Arguments] = []

    def plan(self) -> Plan:
        root_type = self._schema._schema.query_type
        assert root_type is not None
        fields = collect_fields(*self._scope, root_type, self._operation).grouped_field_set
        root = self._selection(root_type, type(None), fields)
        bound = self._variable_arguments
        return Plan(root, bound, any(each.has_inner_variables for each in bound))

    def _selection(
        self, owner: GraphQLObjectType, backing: type, fields: Mapping[str, list[FieldDetails]]
    ) -> Selection:
        return build_selection([self._step(owner, backing, *field) for field in fields.items()])

    def _step(
        self, owner: GraphQLObjectType, backing: type, key: str, details: list[FieldDetails]
    ) -> Step:
        nodes = [detail.node for detail in details]
        name = nodes[0].name.value
        if name == "__typename":
            return Step(key, nodes, constant=owner.name)
        field = owner.fields.get(name)
        definition: StrawberryField | None = field.extensions.get(DEFINITION) if field else None
        if field is None or definition is None or Lookahead not in definition.metadata:
            raise NotCompilableError  # Introspection, and Strawberry's own `_service`.
        nullable = graphql.get_nullable_type(field.type)
        is_list = isinstance(nullable, graphql.GraphQLList)
        step = Step(
            key,
            nodes,
            is_required=graphql.is_non_null_type(field.type),
            is_list=is_list,
            items_are_required=not is_list or graphql.is_non_null_type(nullable.of_type),
            selections=self._selections_below(graphql.get_named_type(field.type), details),
            lookahead=definition.metadata[Lookahead],
        )
        attribute = definition.python_name
        if definition.base_resolver is not None:
            step.compute = compute_for(step, self._call(step, field, definition))
        elif not step.selections and not is_list and _is_plain_slot(backing, attribute):
            step.attribute = attribute
        else:
            step.compute = compute_for(step, lambda parent, _run: getattr(parent, attribute))
        return step

    def _selections_below(
        self, named: graphql.GraphQLNamedType, details: list[FieldDetails]
    ) -> dict[type, Selection]:
        if isinstance(named, graphql.GraphQLInterfaceType | graphql.GraphQLUnionType):
            possible = [
                (owner, backing)
                for owner in self._schema._schema.get_possible_types(named)
                for backing in _backing_classes(owner)
            ]
        elif isinstance(named, GraphQLObjectType):
            possible = [(named, _backing_classes(named)[0])]
        else:
            return {}
        return {
            backing: self._selection(
                owner,
                backing,
                collect_subfields(*self._scope, self._operation, owner, details).grouped_field_set,
            )
            for owner, backing in possible
        }

    def _call(
        self, step: Step, field: graphql.GraphQLField, definition: StrawberryField
    ) -> Compute:
        """Calls the resolver itself, with the run as its `info`."""
        resolver = definition.base_resolver
        assert resolver is not None
        wrapped: Any = resolver.wrapped_func
        function: Callable[..., Any] = getattr(wrapped, "__func__", wrapped)
        takes_parent = resolver.parent_parameter is not None
        takes_info = resolver.info_parameter is not None
        arguments = Arguments(self._schema, field, step.nodes[0], function)
        if not arguments.is_constant:
            index = len(self._variable_arguments)
            self._variable_arguments.append(arguments)
            step.arguments = lambda run: dict(
                zip(arguments.names, run.arguments[index], strict=True)
            )
            if takes_parent and takes_info:
                return lambda parent, run: function(parent, run, *run.arguments[index])
            if takes_parent:
                return lambda parent, run: function(parent, *run.arguments[index])
            return lambda _parent, run: function(run, *run.arguments[index])
        values = tuple(arguments.constants)
        step.arguments = lambda _run: dict(zip(arguments.names, values, strict=True))
        if takes_parent and takes_info:
            return (lambda parent, run: function(parent, run, *values)) if values else function
        if takes_parent:
            if not values:
                return lambda parent, _run: function(parent)
            return lambda parent, _run: function(parent, *values)
        return lambda _parent, run: function(run, *values) if takes_info else function(*values)


def _backing_classes(owner: GraphQLObjectType) -> tuple[type, ...]:
    classes: tuple[type, ...] = owner.extensions[DEFINITION].origin.backed_by
    return classes


def _is_plain_slot(backing: type, attribute: str) -> bool:
    is_slot = isinstance(getattr(backing, attribute, None), MemberDescriptorType)
    return is_slot and backing in _READ_DIRECTLY
