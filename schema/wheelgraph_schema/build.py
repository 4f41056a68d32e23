"""Assembles the schema, and prints it."""

from collections.abc import Iterable
from typing import Any

import graphql
import strawberry
from strawberry.federation.schema_directives import Key
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.name_converter import NameConverter
from strawberry.types import ExecutionContext
from strawberry.types.base import StrawberryObjectDefinition
from strawberry.types.enum import StrawberryEnumDefinition
from strawberry.types.field import StrawberryField

from wheelgraph_schema.model.errors import WheelgraphError
from wheelgraph_schema.model.prefixes import TYPE_PREFIX
from wheelgraph_schema.strawberry_internals import add_defer, core_schema, definition_of
from wheelgraph_schema.types.announcement import AnnouncementQueries, Subscription
from wheelgraph_schema.types.audit import AuditQueries
from wheelgraph_schema.types.entities import entity_queries
from wheelgraph_schema.types.install import InstallQueries
from wheelgraph_schema.types.project import ProjectQueries
from wheelgraph_schema.types.query import NodeQueries, PackageQueries
from wheelgraph_schema.types.scalars import scalar_map
from wheelgraph_schema.types.search import SearchQueries
from wheelgraph_schema.types.upgrade import UpgradeQueries
from wheelgraph_schema.types.vulnerability import VulnerabilityQueries

_ROOTS: tuple[Any, ...] = (
    PackageQueries,
    SearchQueries,
    AnnouncementQueries,
    InstallQueries,
    AuditQueries,
    ProjectQueries,
    UpgradeQueries,
    VulnerabilityQueries,
    NodeQueries,
)


def is_built_in(declared_by: Any) -> bool:
    """Whether a class or a function is this package's own, rather than one that was added."""
    return getattr(declared_by, "__module__", "").startswith("wheelgraph_schema.")


class _Prefixer(NameConverter):
    """Prefixes this package's own types and root fields; federation's names must stay."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def _prefixed(self, name: str, declared_by: type) -> str:
        is_root = name in ("Query", "Subscription")
        return self._prefix + name if is_built_in(declared_by) and not is_root else name

    def from_object(self, object_type: StrawberryObjectDefinition) -> str:
        return self._prefixed(super().from_object(object_type), object_type.origin)

    def from_enum(self, enum: StrawberryEnumDefinition) -> str:
        return self._prefixed(enum.name, enum.wrapped_cls)

    def from_field(self, field: StrawberryField) -> str:
        name = super().from_field(field)
        if self._prefix and field.origin in (*_ROOTS, Subscription):
            return self._prefix[0].lower() + self._prefix[1:] + name[0].upper() + name[1:]
        return name


class Schema(strawberry.federation.Schema):
    """A Strawberry schema that remembers its options, and logs only unexpected errors."""

    node_field: bool
    type_prefix: str

    def process_errors(
        self, errors: list[graphql.GraphQLError], execution_context: ExecutionContext | None = None
    ) -> None:
        expected = WheelgraphError | graphql.GraphQLError | None
        unexpected = [error for error in errors if not isinstance(error.original_error, expected)]
        super().process_errors(unexpected, execution_context)


def build_schema(
    *,
    query: type | None = None,
    mutation: type | None = None,
    extensions: Iterable[Any] = (),
    types: Iterable[type] = (),
    directives: Iterable[Any] = (),
    node_field: bool = True,
    type_prefix: str = "",
) -> Schema:
    """The schema, a federation 2.7 subgraph.

    The fields of `query` join the built-in root fields. `mutation`, `extensions`, `types` and
    `directives` mean what they do to `strawberry.Schema`. `node_field=False` leaves out
    `Query.node`, and `type_prefix="Py"` gives `PyFile` and `pyPackage`.
    """
    if not TYPE_PREFIX.fullmatch(type_prefix):
        raise ValueError(
            f"type_prefix must be a letter, then letters, digits or _, not {type_prefix!r}"
        )
    if query is not None and not hasattr(query, "__strawberry_definition__"):
        raise TypeError(f"query must be a class decorated with @strawberry.type, not {query!r}")
    roots = [root for root in _ROOTS if node_field or root is not NodeQueries]
    roots += [query] if query else []
    options: dict[str, Any] = {
        "mutation": mutation,
        "subscription": Subscription,
        "extensions": list(extensions),
        "types": list(types),
        "directives": list(directives),
        "config": StrawberryConfig(
            name_converter=_Prefixer(type_prefix), scalar_map=scalar_map(type_prefix)
        ),
    }

    def assemble(added_entities: dict[str, type]) -> Schema:
        bases = (entity_queries(type_prefix, added_entities), *reversed(roots))
        description = "Python packages, as PyPI and piwheels know them."
        root = strawberry.type(type("Query", bases, {}), description=description)
        return Schema(root, federation_version="2.7", **options)

    schema = assemble({})
    # Which entity types were added is known only once the schema has been walked.
    if added := _added_entities(core_schema(schema)):
        schema = assemble(added)
    schema.node_field, schema.type_prefix = node_field, type_prefix
    _describe_federation(core_schema(schema))
    add_defer(schema)
    return schema


def _added_entities(schema: graphql.GraphQLSchema) -> dict[str, type]:
    return {
        name: definition.origin
        for name, type_ in schema.type_map.items()
        if graphql.is_object_type(type_)
        and (definition := definition_of(type_))
        and not is_built_in(definition.origin)
        and any(isinstance(directive, Key) for directive in definition.directives or ())
    }


def _describe_federation(schema: graphql.GraphQLSchema) -> None:
    types: dict[str, Any] = schema.type_map
    types["Query"].fields["_service"].description = "For federation: this subgraph's definition."
    types["_Service"].description = "A subgraph, as composition reads it."
    types["_Service"].fields["sdl"].description = "Its schema, with the federation directives."
    types["_Any"].description = "The key of an entity, as a JSON object."


def print_sdl(*, subgraph: bool = False, **options: Any) -> str:
    """The schema as client tools read it or, with `subgraph=True`, as composition does.

    The other keywords are those of `build_schema`.
    """
    schema = build_schema(**options)
    return (schema.as_str() if subgraph else graphql.print_schema(core_schema(schema))) + "\n"
