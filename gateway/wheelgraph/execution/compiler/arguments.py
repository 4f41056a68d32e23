"""A resolver's arguments: worked out when planning, but for those that read variables."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import graphql
import strawberry

from wheelgraph.execution.graphql_internals import VariableValues
from wheelgraph_schema.strawberry_internals import converter, definition_of

_PASSED_AS_COERCED = ("String", "Int", "Boolean", "_Any")


class LateArgument(NamedTuple):
    """An argument that is a variable, or a list or an object with variables in it."""

    variable: str | None
    default: Any
    is_required: bool
    convert: Callable[[Any], Any] | None
    literal: graphql.ValueNode
    type: graphql.GraphQLInputType


def _reads_variables(node: graphql.ValueNode) -> bool:
    if isinstance(node, graphql.ListValueNode):
        return any(map(_reads_variables, node.values or ()))
    if isinstance(node, graphql.ObjectValueNode):
        return any(_reads_variables(field.value) for field in node.fields or ())
    return isinstance(node, graphql.VariableNode)


def plan_arguments(
    schema: strawberry.Schema,
    field: graphql.GraphQLField,
    node: graphql.FieldNode,
    signature: inspect.Signature,
) -> dict[str, Any]:
    """A value or a `LateArgument` for each parameter, by its Python name and in order."""
    given = {argument.name.value: argument.value for argument in node.arguments or ()}
    planned = {}
    for name, declared in field.args.items():
        definition = definition_of(declared)
        value = signature.parameters[definition.python_name].default
        if (literal := given.get(name)) is not None:
            named = graphql.get_named_type(declared.type)
            is_plain = graphql.is_enum_type(named) or named.name in _PASSED_AS_COERCED
            convert = None if is_plain else converter(schema, definition)
            if _reads_variables(literal):
                variable = literal.name.value if isinstance(literal, graphql.VariableNode) else None
                is_required = graphql.is_non_null_type(declared.type)
                value = LateArgument(variable, value, is_required, convert, literal, declared.type)
            else:
                value = graphql.coerce_input_literal(literal, declared.type)
                value = convert(value) if convert else value
        planned[definition.python_name] = value
    return planned


def bind_arguments(
    late: list[LateArgument], variables: dict[str, Any], coerced: VariableValues | None
) -> list[Any] | None:
    """The values for one run, or None if one is unfit, which Strawberry will put into words.

    `coerced` is needed only where a variable stands inside a list or an object.
    """
    values = []
    for variable, default, is_required, convert, literal, type_ in late:
        if variable is None:
            value = graphql.coerce_input_literal(literal, type_, coerced)
            if value is graphql.Undefined:
                return None
        else:
            value = variables.get(variable, default)
            if value is None and is_required:
                return None
        values.append(value if convert is None else convert(value))
    return values
