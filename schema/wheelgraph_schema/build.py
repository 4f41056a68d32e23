"""Assembles the schema, and prints it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import graphql
import strawberry
from strawberry.extensions import SchemaExtension
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.name_converter import NameConverter
from strawberry.types.base import StrawberryObjectDefinition
from strawberry.types.enum import StrawberryEnumDefinition
from strawberry.types.field import StrawberryField

from wheelgraph_schema.audit import AuditQueries
from wheelgraph_schema.federation import entity_queries
from wheelgraph_schema.install import InstallQueries
from wheelgraph_schema.model.prefixes import TYPE_PREFIX
from wheelgraph_schema.pending import settle_field
from wheelgraph_schema.query import NodeQueries, PackageQueries
from wheelgraph_schema.scalars import scalar_map

_ROOTS: tuple[Any, ...] = (PackageQueries, InstallQueries, AuditQueries, NodeQueries)


class _Prefixer(NameConverter):
    """Prefixes this package's own types and root fields; federation's names must stay."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def _prefixed(self, name: str, declared_by: type) -> str:
        is_ours = declared_by.__module__.startswith("wheelgraph_schema.") and name != "Query"
        return self._prefix + name if is_ours else name

    def from_object(self, object_type: StrawberryObjectDefinition) -> str:
        return self._prefixed(super().from_object(object_type), object_type.origin)

    def from_enum(self, enum: StrawberryEnumDefinition) -> str:
        return self._prefixed(enum.name, enum.wrapped_cls)

    def from_field(self, field: StrawberryField) -> str:
        name = super().from_field(field)
        if self._prefix and field.origin in _ROOTS:
            return self._prefix[0].lower() + self._prefix[1:] + name[0].upper() + name[1:]
        return name


class _WaitForData(SchemaExtension):
    def resolve(self, _next: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return settle_field(partial(_next, *args, **kwargs))


def build_schema(*, node_field: bool = True, type_prefix: str = "") -> strawberry.federation.Schema:
    """The schema, a federation 2.7 subgraph.

    `node_field=False` leaves out `Query.node`. `type_prefix="Py"` gives `PyFile` and `pyPackage`.
    """
    if not TYPE_PREFIX.fullmatch(type_prefix):
        raise ValueError(
            f"type_prefix must be a letter, then letters, digits or _, not {type_prefix!r}"
        )
    roots = [root for root in _ROOTS if node_field or root is not NodeQueries]
    query = strawberry.type(
        type("Query", (entity_queries(type_prefix), *reversed(roots)), {}),
        description="Python packages, as PyPI and piwheels know them.",
    )
    schema = strawberry.federation.Schema(
        query=query,
        federation_version="2.7",
        extensions=[_WaitForData],
        config=StrawberryConfig(
            name_converter=_Prefixer(type_prefix), scalar_map=scalar_map(type_prefix)
        ),
    )
    _finish(schema._schema)
    return schema


def _finish(schema: graphql.GraphQLSchema) -> None:
    types: dict[str, Any] = schema.type_map
    types["Query"].fields["_service"].description = "For federation: this subgraph's definition."
    types["_Service"].description = "A subgraph, as composition reads it."
    types["_Service"].fields["sdl"].description = "Its schema, with the federation directives."
    types["_Any"].description = "The key of an entity, as a JSON object."


def print_sdl(*, subgraph: bool = False, node_field: bool = True, type_prefix: str = "") -> str:
    """The schema as client tools read it or, with `subgraph=True`, as composition does."""
    schema = build_schema(node_field=node_field, type_prefix=type_prefix)
    return (schema.as_str() if subgraph else graphql.print_schema(schema._schema)) + "\n"
