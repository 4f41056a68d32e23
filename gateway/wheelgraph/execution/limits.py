"""The limits that the text of a query can break, checked before it is validated."""

from typing import NamedTuple

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
)

from wheelgraph.runtime.thread_bridge import pause
from wheelgraph.settings import Settings
from wheelgraph_schema.model.errors import LimitExceededError

INTROSPECTION_FIELDS = ("__schema", "__type")


class Extent(NamedTuple):
    """The size of a selection, with its fragments expanded."""

    depth: int = 0
    aliases: int = 0
    fields: int = 0


def too_deep(settings: Settings, what: str = "The query") -> LimitExceededError:
    return LimitExceededError(
        f"{what} is nested too deeply: fields may be {settings.max_depth} deep.", "--max-depth"
    )


def check_extent(document: DocumentNode, settings: Settings) -> int:
    """Checks the limits in linear time, and returns the number of fields in all operations."""
    fragments = {
        definition.name.value: definition.selection_set
        for definition in document.definitions
        if isinstance(definition, FragmentDefinitionNode)
    }
    measured: dict[str, Extent] = {}

    def of_fragment(name: str) -> Extent:
        if name not in measured:
            # Counts as nothing within itself or when unknown: validation reports both.
            measured[name] = Extent()
            measured[name] = measure(fragments.get(name))
        return measured[name]

    def of_field(field: FieldNode) -> Extent:
        inner = measure(field.selection_set)
        depth = 1 if field.name.value in INTROSPECTION_FIELDS else inner.depth + 1
        return Extent(depth, inner.aliases + (field.alias is not None), inner.fields + 1)

    def measure(selection_set: SelectionSetNode | None) -> Extent:
        pause()
        depth = aliases = fields = 0
        for selection in selection_set.selections if selection_set else ():
            if isinstance(selection, FieldNode):
                part = of_field(selection)
            elif isinstance(selection, FragmentSpreadNode):
                part = of_fragment(selection.name.value)
            else:
                assert isinstance(selection, InlineFragmentNode)
                part = measure(selection.selection_set)
            depth = max(depth, part.depth)
            aliases += part.aliases
            fields += part.fields
        return Extent(depth, aliases, fields)

    total = 0
    for definition in document.definitions:
        if isinstance(definition, OperationDefinitionNode):
            extent = measure(definition.selection_set)
            total += extent.fields
            _check(extent._replace(fields=total), settings)
    return total


def _check(extent: Extent, settings: Settings) -> None:
    if extent.depth > settings.max_depth:
        raise too_deep(settings)
    if extent.aliases > settings.max_aliases:
        raise LimitExceededError(
            f"With fragments expanded, the query has more than {settings.max_aliases:,} aliases.",
            "--max-aliases",
        )
    if extent.fields > settings.max_fields:
        raise LimitExceededError(
            f"With fragments expanded, the query has more than {settings.max_fields:,} fields.",
            "--max-fields",
        )


def is_nested_beyond(value: object, depth: int) -> bool:
    """Whether decoded JSON has more than so many levels."""
    level = [value]
    for _ in range(depth):
        level = [
            inner
            for outer in level
            if isinstance(outer, list | dict)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
    return bool(level)
