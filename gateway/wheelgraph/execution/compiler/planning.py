"""Walks an operation against the schema, once."""

from collections.abc import Mapping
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
from strawberry.types.fields.resolver import StrawberryResolver

from wheelgraph.execution.compiler.arguments import (
    DEFINITION,
    Late,
    NotCompilableError,
    plan_arguments,
)
from wheelgraph.execution.compiler.generating import build_selection
from wheelgraph.execution.compiler.steps import Selection, Step
from wheelgraph_schema.catalog import PackageView, ReleaseView
from wheelgraph_schema.connection import ReleasePage
from wheelgraph_schema.declare import BARE_METHOD, Lookahead
from wheelgraph_schema.model.files import FileRecord

# Reading a slot of these cannot fail, and their text is too short to need counting.
_READ_DIRECTLY = (FileRecord, PackageView, ReleaseView, ReleasePage)


@dataclass(frozen=True)
class Plan:
    root: Selection
    late_arguments: list[Late]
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
        self._late_arguments: list[Late] = []

    def plan(self) -> Plan:
        root_type = self._schema._schema.query_type
        assert root_type is not None
        fields = collect_fields(*self._scope, root_type, self._operation).grouped_field_set
        root = self._selection(root_type, type(None), fields)
        late = self._late_arguments
        return Plan(root, late, any(each.variable is None for each in late))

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
            return Step(key, nodes, "typename#", {"typename#": owner.name}, is_plain=True)
        field = owner.fields.get(name)
        definition: StrawberryField | None = field.extensions.get(DEFINITION) if field else None
        if field is None or definition is None or Lookahead not in definition.metadata:
            raise NotCompilableError  # Introspection, and Strawberry's own `_service`.
        named = graphql.get_named_type(field.type)
        nullable = graphql.get_nullable_type(field.type)
        item_type = nullable.of_type if isinstance(nullable, graphql.GraphQLList) else None
        step = Step(
            key,
            nodes,
            read=f"parent.{definition.python_name}",
            is_required=graphql.is_non_null_type(field.type),
            is_text=named is graphql.GraphQLString,
            is_list=item_type is not None,
            items_are_required=item_type is None or graphql.is_non_null_type(item_type),
            selections=self._selections_below(named, details),
            lookahead=definition.metadata[Lookahead],
        )
        if definition.base_resolver is not None:
            self._call_resolver(step, field, definition.base_resolver)
            if (method := definition.metadata[BARE_METHOD]) and not nodes[0].arguments:
                step.read, step.bound = f"parent.{method.__name__}()", {}
        elif not step.selections and not step.is_list:
            step.is_plain = _is_plain_slot(backing, definition.python_name)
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

    def _call_resolver(
        self, step: Step, field: graphql.GraphQLField, resolver: StrawberryResolver[Any]
    ) -> None:
        """Makes the step call the function itself, with the run as its `info`."""
        wrapped: Any = resolver.wrapped_func
        function = getattr(wrapped, "__func__", wrapped)
        planned = plan_arguments(self._schema, field, step.nodes[0], function)
        passed = ["parent"] if resolver.parent_parameter else []
        passed += ["run"] if resolver.info_parameter else []
        bound = {"resolve#": function}
        places = {}
        for position, (name, value) in enumerate(planned.items()):
            parameter = f"argument#_{position}"
            if isinstance(value, Late):
                places[name] = bound[parameter] = len(self._late_arguments)
                self._late_arguments.append(value)
                passed.append(f"run.arguments[{parameter}]")
            else:
                bound[parameter] = value
                passed.append(parameter)
        step.read, step.bound = f"resolve#({', '.join(passed)})", bound
        step.arguments = lambda run: planned | {n: run.arguments[i] for n, i in places.items()}


def _backing_classes(owner: GraphQLObjectType) -> tuple[type, ...]:
    classes: tuple[type, ...] = owner.extensions[DEFINITION].origin.backed_by
    return classes


def _is_plain_slot(backing: type, attribute: str) -> bool:
    is_slot = isinstance(getattr(backing, attribute, None), MemberDescriptorType)
    return is_slot and backing in _READ_DIRECTLY
