"""Which fields can be compiled. Strawberry's executor runs all the others.

Generated code does not convert what a resolver returns, starts coroutines without a task, and
passes an `info` that has only `context`. That is safe only for the built-in fields: they are
type-checked, they never import asyncio, and a test reads their code for other uses of `info`.
"""

import inspect
from collections.abc import Callable
from typing import Any

import graphql
import strawberry
from strawberry.types.base import StrawberryOptional

from wheelgraph_schema.build import is_built_in
from wheelgraph_schema.strawberry_internals import StrawberryExecutor, definition_of
from wheelgraph_schema.types.declare import NEEDS_WHOLE_INFO


def is_compilable_schema(schema: strawberry.Schema) -> bool:
    """False for a schema that changes how all fields are resolved."""
    return (
        schema.config.default_resolver is getattr
        and schema.config.info_class is strawberry.Info
        and schema.execution_context_class is StrawberryExecutor
    )


def is_compilable(field: graphql.GraphQLField) -> bool:
    """Whether generated code does all that Strawberry would do for this field."""
    definition = definition_of(field)
    # A permission is an extension too.
    if definition is None or not is_built_in(definition.origin) or definition.extensions:
        return False
    if (resolver := definition.base_resolver) is not None:
        if definition.metadata.get(NEEDS_WHOLE_INFO) or not _is_plain(resolver.wrapped_func):
            return False
        for argument in definition.arguments:
            default = resolver.signature.parameters[argument.python_name].default
            is_optional = isinstance(argument.type, StrawberryOptional)
            if argument.is_maybe or (is_optional and default is inspect.Parameter.empty):
                return False
    return _needs_no_conversion(graphql.get_nullable_type(field.type))


def _needs_no_conversion(type_: Any) -> bool:
    if graphql.is_list_type(type_):
        is_required, type_ = graphql.is_non_null_type(type_.of_type), type_.of_type
        type_ = graphql.get_nullable_type(type_)
        is_unsupported = graphql.is_abstract_type if is_required else graphql.is_leaf_type
        if graphql.is_list_type(type_) or is_unsupported(type_):
            return False
    if graphql.is_enum_type(type_):
        return all(name == value.value for name, value in type_.values.items())
    if graphql.is_scalar_type(type_) and not graphql.is_specified_scalar_type(type_):
        return definition_of(type_).serialize in (str, int)
    return True


def _is_plain(function: Callable[..., Any]) -> bool:
    """Whether it is an undecorated function that takes all its arguments by position."""
    return (
        inspect.isfunction(function)
        and not inspect.isasyncgenfunction(function)
        and not hasattr(function, "__wrapped__")
        and not function.__code__.co_kwonlyargcount
    )
