"""What Wheelgraph uses of its dependencies beyond their public APIs is still there.

A failure here after an upgrade names the module to change.
"""

import inspect

import graphql
import strawberry

from wheelgraph.execution import executor, graphql_internals, incremental
from wheelgraph_schema import build_schema, strawberry_internals
from wheelgraph_schema.types.target import InstallTargetInput

SCHEMA = build_schema()
CORE = strawberry_internals.core_schema(SCHEMA)


def test_strawberry_internals():
    field = CORE.type_map["Release"].fields["bestFile"]
    assert strawberry_internals.definition_of(field).python_name == "best_file"
    argument = strawberry_internals.definition_of(field.args["target"])
    convert = strawberry_internals.converter(SCHEMA, argument)
    assert convert({"python": "3.12"}) == InstallTargetInput(python="3.12")
    assert SCHEMA.execution_context_class is strawberry_internals.StrawberryExecutor


def test_strawberry_internals_validate_by_the_same_rules(monkeypatch):
    used = []
    monkeypatch.setattr(strawberry.schema.schema, "validate", lambda *given: used.extend(given[2]))
    SCHEMA.execute_sync("{ __typename }")
    assert tuple(used) == strawberry_internals.VALIDATION_RULES


def test_graphql_internals_collect_fields():
    text = "{ a: __typename ...F @skip(if: $off) } fragment F on Query { b: __typename }"
    document = graphql.parse(text)
    for off, keys in ((True, ["a"]), (False, ["a", "b"])):
        conditions = {"off": off}
        collect = graphql_internals.FieldCollector(
            CORE, document, document.definitions[0], conditions
        )
        assert list(collect.root_fields(CORE.query_type)) == keys


def test_graphql_internals_know_the_messages():
    repeated = graphql.parse("{ targetPresets { %s } }" % ("label " * 2000))
    assert any(map(graphql_internals.is_too_complex, graphql.validate(CORE, repeated)))


def test_graphql_internals_pause_in_each_long_loop(monkeypatch):
    def pauses(step, fields):
        calls = []
        monkeypatch.setattr(graphql_internals, "pause", lambda *_memory: calls.append(1))
        document = graphql_internals.parse("{ targetPresets { %s } }" % ("label " * fields))
        parsing = len(calls)
        assert graphql_internals.validate(CORE, document, 1) == []
        return parsing if step == "parse" else len(calls) - parsing

    assert pauses("parse", 100) > 100
    assert pauses("validate", 1) > 10  # Each node is visited twice.
    assert pauses("validate", 100) > 100 * 99 / 2


def test_overridden_methods_still_exist():
    classes = (executor.LimitedExecutor, incremental.WholeExecutor, incremental.DeferringExecutor)
    methods = [name for cls in classes for name, it in vars(cls).items() if inspect.isfunction(it)]
    overrides = [name for name in methods if not name.startswith("_")]
    assert len(overrides) > 10
    assert [n for n in overrides if not hasattr(graphql_internals.IncrementalExecutor, n)] == []
