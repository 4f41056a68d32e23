"""Coerces an operation's variables, with a short cut for values that need no conversion."""

from collections.abc import Callable
from typing import Any

import graphql
from graphql import GraphQLSchema, OperationDefinitionNode, VariableDefinitionNode

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.graphql_internals import VariableValues
from wheelgraph.execution.limits import is_nested_beyond, too_deep
from wheelgraph.settings import Settings
from wheelgraph_schema.model.errors import LimitExceededError

MAX_VALUE_DEPTH = 64
_MAX_ERRORS = 20
_MAX_NAME = 256
_FULL_LISTS = 10
_ITEMS_ALWAYS_ALLOWED = 20_000

Check = Callable[[Any], bool]

_AS_THEY_ARE: dict[str, Check] = {
    "String": lambda value: type(value) is str,
    "ID": lambda value: type(value) is str,
    "Boolean": lambda value: type(value) is bool,
    "Int": lambda value: type(value) is int and -(2**31) <= value < 2**31,
}


def _check_for(type_: graphql.GraphQLType | None) -> Check:
    """Whether a value is already what coercion would make it. False merely takes the long way."""
    if isinstance(type_, graphql.GraphQLNonNull):
        return _check_for(type_.of_type)
    if isinstance(type_, graphql.GraphQLList):
        if str(type_.of_type) == "_Any!":
            return lambda value: type(value) is list and all(value)
        check_item = _check_for(type_.of_type)
        return lambda value: type(value) is list and all(map(check_item, value))
    return _AS_THEY_ARE.get(getattr(type_, "name", ""), lambda _value: False)


def _may_be_left_out(definition: VariableDefinitionNode) -> bool:
    is_required = isinstance(definition.type, graphql.NonNullTypeNode)
    return not is_required and definition.default_value is None


class Variables:
    """The variables that one operation declares."""

    def __init__(
        self, schema: GraphQLSchema, operation: OperationDefinitionNode, settings: Settings
    ) -> None:
        self._schema = schema
        self._settings = settings
        self._definitions = operation.variable_definitions or ()
        self._types = {
            d.variable.name.value: graphql.get_named_type(graphql.type_from_ast(schema, d.type))
            for d in self._definitions
        }
        self._checks = [
            (
                d.variable.name.value,
                _check_for(graphql.type_from_ast(schema, d.type)),
                _may_be_left_out(d),
            )
            for d in self._definitions
        ]

    def values(self, given: dict[str, Any]) -> dict[str, Any]:
        """The coerced values. Raises `RequestError`."""
        for name, check, may_be_left_out in self._checks:
            value = given.get(name)
            if not (may_be_left_out if value is None else check(value)):
                return self.coerce(given).coerced
        return given

    def coerce(self, given: dict[str, Any]) -> VariableValues:
        limit, total = self._settings.max_list_size, 0
        # A long list that is valid as it is skips coercion. Its field checks its size.
        long = {
            name: value
            for name, check, _ in self._checks
            if _item_count(value := given.get(name)) > limit and check(value)
        }
        given = given | dict.fromkeys(long, ())
        # Coercion is slow enough that any other list must be refused before it, not after.
        for name, _, _ in self._checks:
            total += (size := _item_count(given.get(name)))
            if size > limit:
                problem = f"${name} has {size:,} items, and may have {limit:,}."
                raise RequestError.of(LimitExceededError(problem, "--max-list-size"))
        if total > (most := max(limit * _FULL_LISTS, _ITEMS_ALWAYS_ALLOWED)):
            problem = f"The variables have {total:,} items together, and may have {most:,}."
            raise RequestError.of(LimitExceededError(problem, "--max-list-size"))
        for name, type_ in self._types.items():
            if _has_long_name(type_, given.get(name)):
                message = (
                    f"${name} has an enum value or a field name of over {_MAX_NAME} characters."
                )
                raise RequestError.saying("BAD_USER_INPUT", message)
        coerced = graphql.get_variable_values(self._schema, self._definitions, given, _MAX_ERRORS)
        if not isinstance(coerced, list):
            coerced.coerced.update(long)
            return coerced
        if is_nested_beyond(given, MAX_VALUE_DEPTH):
            raise RequestError.of(too_deep(self._settings, "A variable"))
        raise RequestError.from_graphql("BAD_USER_INPUT", coerced)


def _has_long_name(type_: Any, value: object, depth: int = MAX_VALUE_DEPTH) -> bool:
    """Whether a value has a name so long that the search for one like it would take seconds."""
    if not depth or not isinstance(type_, graphql.GraphQLEnumType | graphql.GraphQLInputObjectType):
        return False
    if isinstance(value, list):
        return any(_has_long_name(type_, item, depth - 1) for item in value)
    if isinstance(type_, graphql.GraphQLEnumType):
        return isinstance(value, str) and len(value) > _MAX_NAME
    return isinstance(value, dict) and any(
        _has_long_name(graphql.get_named_type(field.type), item, depth - 1)
        if (field := type_.fields.get(key))
        else len(key) > _MAX_NAME
        for key, item in value.items()
    )


def _item_count(value: object) -> int:
    return len(value) if isinstance(value, list | dict) else 0
