"""The exported schema is current, and all of it is described."""

from pathlib import Path

import graphql
import pytest

from wheelgraph_schema import build_schema, print_sdl

EXPORTS = Path(__file__).parents[2] / "schema"


@pytest.mark.parametrize(("name", "subgraph"), [("schema", False), ("subgraph", True)])
def test_the_export_is_current(name, subgraph):
    exported = (EXPORTS / f"{name}.graphql").read_text()
    assert exported == print_sdl(subgraph=subgraph), "run `make schema`"


def parts_of(schema):
    for name, type_ in schema.type_map.items():
        if not name.startswith(("__", "link__", "_FieldSet")):
            yield name, type_
            for member_name, member in (
                getattr(type_, "fields", None) or getattr(type_, "values", {})
            ).items():
                yield f"{name}.{member_name}", member
                for argument_name, argument in getattr(member, "args", {}).items():
                    yield f"{name}.{member_name}({argument_name})", argument


def test_every_type_field_argument_and_value_has_a_description():
    parts = dict(parts_of(graphql.build_schema(print_sdl())))
    assert len(parts) > 250
    assert [name for name, part in parts.items() if not part.description] == []


def test_a_prefix_reaches_every_type_and_root_field():
    schema = graphql.build_schema(print_sdl(type_prefix="Py"))
    built_in = {"Query", "Subscription", *graphql.specified_scalar_types}
    assert [
        n for n in schema.type_map if not n.startswith(("Py", "_", "link__")) and n not in built_in
    ] == []
    assert {n for n in schema.query_type.fields if not n.startswith("py")} == {
        "_entities",
        "_service",
    }
    assert list(schema.subscription_type.fields) == ["pyReleasePublished"]


def test_a_bad_prefix_is_refused():
    with pytest.raises(ValueError, match="type_prefix"):
        build_schema(type_prefix="__")


def keys_in(sdl):
    """Each entity type's keys, and whether a router can resolve by them."""
    found = set()
    for node in graphql.parse(sdl).definitions:
        for directive in node.directives or ():
            if directive.name.value == "key":
                given = {a.name.value: a.value.value for a in directive.arguments}
                found.add((node.name.value, given["fields"], given.get("resolvable", True)))
    return found


def test_every_released_key_is_still_there():
    released = keys_in((EXPORTS / "released-subgraph.graphql").read_text())
    assert ("Release", "packageName version", True) in released
    kept = keys_in(print_sdl(subgraph=True))
    # A key that routers can now resolve by still serves those that could not.
    assert released - kept - {(name, fields, False) for name, fields, _ in kept} == set()
