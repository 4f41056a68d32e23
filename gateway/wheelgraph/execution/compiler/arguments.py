"""A resolver's arguments: worked out when planning, but for those that read variables."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import graphql
import strawberry
from graphql.execution.values import VariableValues, get_argument_values
from strawberry.types.arguments import StrawberryArgument, convert_argument

DEFINITION = "strawberry-definition"


_signature = cache(inspect.signature)


class NotCompilableError(Exception):
    """The stock executor must take this operation, or this call of it."""


def _reads_variables(node: graphql.ValueNode) -> bool:
    if isinstance(node, graphql.ListValueNode):
        return any(map(_reads_variables, node.values or ()))
    if isinstance(node, graphql.ObjectValueNode):
        return any(_reads_variables(field.value) for field in node.fields or ())
    return isinstance(node, graphql.VariableNode)


class Arguments:
    """Positional, in the order of the resolver's parameters."""

    def __init__(
        self,
        schema: strawberry.Schema,
        field: graphql.GraphQLField,
        node: graphql.FieldNode,
        function: Callable[..., Any],
    ) -> None:
        self._schema = schema
        self._field = field
        self._node = node
        definitions: list[StrawberryArgument] = [
            a.extensions[DEFINITION] for a in field.args.values()
        ]
        self.names = [definition.python_name for definition in definitions]
        parameters = _signature(function).parameters
        self._defaults = [parameters[name].default for name in self.names]
        positions = {name: position for position, name in enumerate(field.args)}
        given = {positions[a.name.value]: a.value for a in node.arguments or ()}
        declared = list(field.args.values())
        self._converters = {
            position: definitions[position]
            for position in given
            if graphql.is_input_object_type(graphql.get_named_type(declared[position].type))
        }
        self._variables = [
            (position, value.name.value, graphql.is_non_null_type(declared[position].type))
            for position, value in given.items()
            if isinstance(value, graphql.VariableNode)
        ]
        self.is_constant = not any(map(_reads_variables, given.values()))
        self.has_inner_variables = any(
            _reads_variables(v) and not isinstance(v, graphql.VariableNode) for v in given.values()
        )
        self.constants = list(self._defaults)
        for position, value in given.items():
            if not _reads_variables(value):
                literal = graphql.coerce_input_literal(value, declared[position].type)
                self.constants[position] = self._convert(position, literal)

    def _convert(self, position: int, value: object) -> object:
        if (definition := self._converters.get(position)) is None or value is None:
            return value
        registry = self._schema.schema_converter.scalar_registry
        return convert_argument(value, definition.type, registry, self._schema.config)

    def bind(self, variables: dict[str, Any], coerced: VariableValues | None) -> list[Any]:
        """`coerced` is needed only where a variable stands inside a list or an object."""
        if coerced is not None and self.has_inner_variables:
            return self._bind_slowly(coerced)
        values = self.constants.copy()
        for position, name, is_required in self._variables:
            if name in variables:
                value = variables[name]
                if value is None and is_required:
                    raise NotCompilableError
                values[position] = self._convert(position, value) if self._converters else value
        return values

    def _bind_slowly(self, variables: VariableValues) -> list[Any]:
        try:
            given = get_argument_values(self._field, self._node, variables)
        except graphql.GraphQLError:
            raise NotCompilableError from None
        return [
            self._convert(position, given[name]) if name in given else self._defaults[position]
            for position, name in enumerate(self._field.args)
        ]
