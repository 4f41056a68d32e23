"""A resolver's arguments: worked out when planning, but for those that read variables."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import graphql
import strawberry
from graphql.execution.values import VariableValues
from strawberry.types.arguments import StrawberryArgument, convert_argument

DEFINITION = "strawberry-definition"

_signature = cache(inspect.signature)


class NotCompilableError(Exception):
    """The stock executor must take this operation, or this call of it."""


class Late(NamedTuple):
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
    function: Callable[..., Any],
) -> dict[str, Any]:
    """A value or a `Late` for each parameter, by its Python name and in order."""
    given = {argument.name.value: argument.value for argument in node.arguments or ()}
    planned = {}
    for name, declared in field.args.items():
        definition: StrawberryArgument = declared.extensions[DEFINITION]
        value = _signature(function).parameters[definition.python_name].default
        if (literal := given.get(name)) is not None:
            convert = None
            if graphql.is_input_object_type(graphql.get_named_type(declared.type)):
                convert = partial(
                    convert_argument,
                    type_=definition.type,
                    scalar_registry=schema.schema_converter.scalar_registry,
                    config=schema.config,
                )
            if _reads_variables(literal):
                variable = literal.name.value if isinstance(literal, graphql.VariableNode) else None
                is_required = graphql.is_non_null_type(declared.type)
                value = Late(variable, value, is_required, convert, literal, declared.type)
            else:
                value = graphql.coerce_input_literal(literal, declared.type)
                value = convert(value) if convert else value
        planned[definition.python_name] = value
    return planned


def bind_arguments(
    late: list[Late], variables: dict[str, Any], coerced: VariableValues | None
) -> list[Any] | None:
    """None when one is unfit, which the stock executor then puts into words.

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
