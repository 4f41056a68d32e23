"""Walks an operation against the schema, once, and compiles what it can."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MemberDescriptorType
from typing import Any

import graphql
import strawberry
from graphql import DocumentNode, FieldNode, GraphQLObjectType, OperationDefinitionNode

from wheelgraph.execution.compiler.arguments import LateArgument, plan_arguments
from wheelgraph.execution.compiler.codegen import build_selection
from wheelgraph.execution.compiler.steps import Selection, Step
from wheelgraph.execution.compiler.support import is_compilable, is_compilable_schema
from wheelgraph.execution.graphql_internals import FieldCollector
from wheelgraph.runtime.thread_bridge import pause
from wheelgraph_schema.strawberry_internals import core_schema, definition_of
from wheelgraph_schema.types.declare import Prefetch

FieldId = tuple[object, ...]

_ABOUT_THE_SCHEMA = ("__schema", "__type", "_service")


def field_id(parent_type: GraphQLObjectType, nodes: Iterable[FieldNode]) -> FieldId:
    """A key for one field of an operation, by which the executor finds the field's code."""
    return (parent_type.name, *map(id, nodes))


def _value_of_event(event: object) -> object:
    if isinstance(event, Exception):
        raise event
    return event


@dataclass
class Plan:
    """The compiled code for an operation, with the variables of its directives set one way."""

    conditions: dict[str, Any]
    root: Selection | None = None
    """The whole operation, if all of it could be compiled."""
    fields: dict[FieldId, Selection] = field(default_factory=dict)
    """The fields that are compiled one by one, for when Strawberry runs the operation."""
    late_arguments: list[LateArgument] = field(default_factory=list)
    has_inner_variables: bool = False
    has_deferred: bool = False
    """Whether it defers a fragment. Its code takes no notice of that, and gives a whole answer."""
    is_cacheable: bool = True
    """Whether the answer depends on nothing but the request's parameters and the documents."""


def compile_plan(
    schema: strawberry.Schema,
    document: DocumentNode,
    operation: OperationDefinitionNode,
    conditions: dict[str, Any],
) -> Plan:
    """The plan for an operation, given the values of the variables of its directives."""
    if is_compilable_schema(schema):
        try:
            return _Planner(schema, document, operation, conditions).plan()
        except graphql.GraphQLError:
            pass  # Such as a null for a condition, which Strawberry will put into words.
    return Plan(conditions, is_cacheable=False)


class _Planner:
    def __init__(
        self,
        schema: strawberry.Schema,
        document: DocumentNode,
        operation: OperationDefinitionNode,
        conditions: dict[str, Any],
    ) -> None:
        self._schema = schema
        self._types = core_schema(schema)
        self._operation = operation.operation
        self._collect = FieldCollector(self._types, document, operation, conditions)
        self._plan = Plan(conditions)
        self._steps: dict[tuple[type, GraphQLObjectType], dict[FieldId, Step | None]] = {}

    def plan(self) -> Plan:
        plan, owner = self._plan, self._types.get_root_type(self._operation)
        assert owner is not None
        steps = self._steps_of(owner, type(None), self._collect.root_fields(owner))
        if self._operation is not graphql.OperationType.QUERY:
            plan.is_cacheable = False
        elif all(steps):
            plan.root = build_selection([step for step in steps if step])
        # Also for an operation that is compiled whole, as schema extensions run around it.
        if plan.root is None or self._schema.extensions:
            self._compile_each(owner, steps)
        plan.has_deferred = self._collect.deferred > 0
        if plan.has_deferred:  # In an answer in parts, any field may be run by itself.
            for (cls, type_), known in self._steps.items():
                if type_ is owner or cls is definition_of(type_).origin:
                    self._compile_each(type_, known.values())
        plan.has_inner_variables = any(late.variable is None for late in plan.late_arguments)
        return plan

    def _compile_each(self, owner: GraphQLObjectType, steps: Iterable[Step | None]) -> None:
        for step in filter(None, steps):
            selection = build_selection([step], as_dict=True)
            self._plan.fields[field_id(owner, step.nodes)] = selection

    def _steps_of(
        self, owner: GraphQLObjectType, cls: type, fields: Mapping[str, list[FieldNode]]
    ) -> list[Step | None]:
        steps, known = [], self._steps.setdefault((cls, owner), {})
        for key, nodes in fields.items():
            # Without this, nested interfaces would be walked once for each mix of their types.
            if (identity := field_id(owner, nodes)) not in known:
                known[identity] = self._step(owner, cls, key, nodes)
            steps.append(known[identity])
        return steps

    def _step(
        self, owner: GraphQLObjectType, cls: type, key: str, nodes: list[FieldNode]
    ) -> Step | None:
        """The field's step, or None when it or a field below it is left to Strawberry."""
        pause()
        name = nodes[0].name.value
        if name == "__typename":
            return Step(key, nodes, "typename#", {"typename#": owner.name}, is_plain=True)
        if name in _ABOUT_THE_SCHEMA:
            return None
        field = owner.fields[name]
        named, deferred_before = graphql.get_named_type(field.type), self._collect.deferred
        below = [
            (type_, each, self._steps_of(type_, each, self._collect.subfields(type_, nodes)))
            for type_, each in self._classes_of(named)
        ]
        if not is_compilable(field):
            self._plan.is_cacheable = False
        elif all(all(steps) for _, _, steps in below):
            selections = {each: build_selection([*filter(None, s)]) for _, each, s in below}
            step = Step(key, nodes, "", selections=selections)
            step.has_deferred = self._collect.deferred > deferred_before or any(
                inner.has_deferred for each in selections.values() for inner in each.steps
            )
            return self._compile(field, cls, step)
        for type_, each, steps in below:
            if each is definition_of(type_).origin:
                self._compile_each(type_, steps)
        return None

    def _classes_of(self, named: Any) -> Sequence[tuple[GraphQLObjectType, type]]:
        """The object types that a field can give, each with the classes of its values."""
        if not graphql.is_abstract_type(named):
            return [(named, definition_of(named).origin)] if graphql.is_object_type(named) else []
        return [
            (type_, cls)
            for type_ in self._types.get_possible_types(named)
            for cls in (definition_of(type_).origin, *definition_of(type_).origin.__subclasses__())
            if cls.__strawberry_definition__ is definition_of(type_)
        ]

    def _compile(self, field: graphql.GraphQLField, cls: type, step: Step) -> Step:
        definition, nullable = definition_of(field), graphql.get_nullable_type(field.type)
        step.is_required = graphql.is_non_null_type(field.type)
        step.is_text = graphql.get_named_type(field.type) is graphql.GraphQLString
        if isinstance(nullable, graphql.GraphQLList):
            step.is_list, step.items_are_required = True, graphql.is_non_null_type(nullable.of_type)
        step.prefetch = definition.metadata.get(Prefetch, step.prefetch)
        if definition.is_subscription:  # Its resolver only opens the stream of events.
            step.read, step.bound = "value_of#(parent)", {"value_of#": _value_of_event}
            return step
        if definition.base_resolver is not None:
            self._call_resolver(step, field, definition.base_resolver)
            return step
        step.read = f"parent.{definition.python_name}"
        # Reading a struct's slot cannot fail, and their texts are too short to need counting.
        step.is_plain = (
            not (step.selections or step.is_list)
            and isinstance(getattr(cls, definition.python_name, None), MemberDescriptorType)
            and "__getattribute__" not in vars(cls)
        )
        return step

    def _call_resolver(self, step: Step, field: graphql.GraphQLField, resolver: Any) -> None:
        """Makes the step call the function itself, with the run as its `info`."""
        late = self._plan.late_arguments
        planned = plan_arguments(self._schema, field, step.nodes[0], resolver.signature)
        bound, places, passed = {"resolve#": resolver.wrapped_func}, {}, []
        for position, (name, parameter) in enumerate(resolver.signature.parameters.items()):
            argument = f"argument#_{position}"
            if name not in planned:
                passed.append("run" if parameter == resolver.info_parameter else "parent")
            elif isinstance(planned[name], LateArgument):
                places[name] = bound[argument] = len(late)
                late.append(planned[name])
                passed.append(f"run.arguments[{argument}]")
            else:
                bound[argument] = planned[name]
                passed.append(argument)
        step.read, step.bound = f"resolve#({', '.join(passed)})", bound
        step.is_async = inspect.iscoroutinefunction(resolver.wrapped_func)
        step.arguments, step.late_indexes = planned, places
