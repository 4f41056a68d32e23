"""The worked examples of `schema/examples`, fitted to the gateway that shows them."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import graphql

import wheelgraph_schema
from wheelgraph.settings import Settings

_SAMPLE_PACKAGE = "pypi/demo-weather-station"

Edit = tuple[graphql.Node, str]


def examples_for(settings: Settings) -> list[str]:
    """The text of each example, with the names that this gateway knows."""
    folder = _folder()
    samples = json.loads((folder / "sample.json").read_bytes()) if serves_sample(settings) else {}
    texts = []
    for path in sorted(folder.glob("*.graphql")):
        text = path.read_text("utf-8")
        document = graphql.parse(text)
        operation = graphql.get_operation_ast(document)
        assert operation is not None, path.name
        roots = [s.name for s in operation.selection_set.selections if type(s) is graphql.FieldNode]
        edits = list(_defaults(operation, samples.get(path.stem, {})))
        if settings.type_prefix:
            edits += _prefixed(document, roots, settings.type_prefix)
        texts.append(_edited(text, edits))
    return texts


def serves_sample(settings: Settings) -> bool:
    """Whether this is the sample snapshot, which lacks the real packages that the examples name."""
    return settings.snapshot is not None and (settings.snapshot / _SAMPLE_PACKAGE).is_dir()


def _folder() -> Path:
    package = Path(wheelgraph_schema.__file__).parent
    in_wheel = package / "examples"
    return in_wheel if in_wheel.is_dir() else package.parent / "examples"


def _defaults(operation: graphql.OperationDefinitionNode, values: dict[str, Any]) -> Iterator[Edit]:
    for definition in operation.variable_definitions or ():
        name = definition.variable.name.value
        if name in values and definition.default_value:
            yield definition.default_value, json.dumps(values[name])


def _prefixed(
    document: graphql.DocumentNode, roots: list[graphql.NameNode], prefix: str
) -> list[Edit]:
    start = prefix[0].lower() + prefix[1:]
    edits: list[Edit] = [(n, start + n.value[0].upper() + n.value[1:]) for n in roots]

    class Types(graphql.Visitor):
        def enter_named_type(self, node: graphql.NamedTypeNode, *_: object) -> None:
            if node.name.value not in graphql.specified_scalar_types:
                edits.append((node, prefix + node.name.value))

    graphql.visit(document, Types())
    return edits


def _edited(text: str, edits: list[Edit]) -> str:
    """Splices the text, since printing the syntax tree would lose the comments."""
    spans = [(node.loc.start, node.loc.end, new) for node, new in edits if node.loc]
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text
