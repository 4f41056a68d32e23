"""All that Wheelgraph uses of Strawberry beyond its documented API. A test covers each name."""

from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import graphql
import strawberry
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext as StrawberryExecutor
from strawberry.schema.validation_rules.maybe_null import MaybeNullValidationRule
from strawberry.schema.validation_rules.one_of import OneOfInputValidationRule
from strawberry.schema_directive import StrawberrySchemaDirective
from strawberry.types.arguments import StrawberryArgument, convert_argument

if TYPE_CHECKING:
    from collections.abc import Callable

__all__ = [
    "VALIDATION_RULES",
    "StrawberryExecutor",
    "add_defer",
    "converter",
    "core_schema",
    "definition_of",
]

VALIDATION_RULES = (*graphql.specified_rules, MaybeNullValidationRule, OneOfInputValidationRule)
"""The rules by which `schema.execute` validates a query."""


def core_schema(schema: strawberry.Schema) -> graphql.GraphQLSchema:
    return schema._schema


def definition_of(part: Any) -> Any:
    """Strawberry's definition of a graphql-core type, field or argument, or None."""
    return part.extensions.get("strawberry-definition")


def add_defer(schema: strawberry.Schema) -> None:
    """Declares `@defer` to clients, but not in the subgraph's SDL, as routers have their own.

    Strawberry's own option would declare it in both, and `@stream` with it.
    """
    unprinted = StrawberrySchemaDirective("defer", "defer", [], [], print_definition=False)
    directive = copy(graphql.GraphQLDeferDirective)
    directive.extensions = {"strawberry-definition": unprinted}
    core_schema(schema).directives += (directive,)
    schema.config.enable_experimental_incremental_execution = True


def converter(schema: strawberry.Schema, argument: StrawberryArgument) -> "Callable[[Any], Any]":
    """The function that turns a coerced value into what a resolver gets for this argument."""
    registry = schema.schema_converter.scalar_registry
    return partial(
        convert_argument, type_=argument.type, scalar_registry=registry, config=schema.config
    )
