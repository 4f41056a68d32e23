"""Which fields can be compiled. Strawberry's executor runs all the others.

Generated code does not convert what a resolver returns, and starts coroutines without a task. That
is safe only for the built-in fields, which are type-checked and never import asyncio.
"""

import dis
import inspect
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import graphql
import strawberry
from strawberry.types.base import StrawberryOptional

from wheelgraph_schema.build import is_built_in
from wheelgraph_schema.strawberry_internals import StrawberryExecutor, definition_of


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
        info = resolver.info_parameter
        if not _can_call(resolver.wrapped_func, info and info.name):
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


@cache
def _can_call(function: Callable[..., Any], info: str | None) -> bool:
    """Whether it is a plain function, which uses nothing of `info` but `info.context`."""
    if not inspect.isfunction(function) or inspect.isasyncgenfunction(function):
        return False
    code = function.__code__
    if hasattr(function, "__wrapped__") or code.co_kwonlyargcount or info in code.co_cellvars:
        return False
    instructions = (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for instruction, following in pairwise(instructions):
        if instruction.opcode in dis.haslocal:
            # From Python 3.13, one instruction can load two variables.
            *others, last = _names_in(instruction.argval)
            reads_context = (following.opname, following.argval) == ("LOAD_ATTR", "context")
            if info in others or (last == info and not reads_context):
                return False
    return True


def _names_in(argument: str | tuple[str, ...]) -> tuple[str, ...]:
    return (argument,) if isinstance(argument, str) else argument
