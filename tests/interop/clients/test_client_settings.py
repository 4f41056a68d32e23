"""The documented settings cover the whole schema, so a new scalar, interface or type fails here."""

import re
import shutil

import graphql
import pytest

from tests.interop.clients.tools import ROOT, copy_of_app, drive, tool

SCHEMA_FILE = ROOT / "schema/schema.graphql"
SCHEMA = graphql.build_schema(SCHEMA_FILE.read_text())
# The names that are left out are GraphQL's own and federation's.
TYPES = [each for name, each in SCHEMA.type_map.items() if not re.match("_|link__", name)]
OBJECTS = [each for each in TYPES if graphql.is_object_type(each)]
NODES = SCHEMA.get_possible_types(SCHEMA.type_map["Node"])
JSON_TYPES = {"DateTime": "string", "ByteCount": "number", "DownloadCount": "number"}


def scalar_fragments():
    """For each custom scalar, a fragment that asks for a field of it as `aScalar`."""
    holders = {
        graphql.get_nullable_type(field.type): (parent, name)
        for parent in OBJECTS
        for name, field in parent.fields.items()
    }
    for scalar in filter(graphql.is_scalar_type, TYPES):
        if not graphql.is_specified_scalar_type(scalar):
            parent, field = holders[scalar]
            yield f"fragment Scalars_{scalar} on {parent} {{ a{scalar}: {field} }}"


@pytest.mark.parametrize(
    ("app", "command", "tag", "generated"),
    [
        ("codegen", "graphql-codegen", "graphql(`{}`);", "gql/graphql.ts"),
        ("relay", "relay-compiler", "graphql`{}`;", "__generated__/Scalars_*"),
    ],
    ids=["codegen", "relay"],
)
def test_each_scalar_gets_the_type_of_its_json(tmp_path, app, command, tag, generated):
    copy_of_app(app, tmp_path)
    shutil.copy(SCHEMA_FILE, tmp_path)
    (tmp_path / "src/Scalars.ts").write_text("\n".join(map(tag.format, scalar_fragments())))
    done = tool(command, cwd=tmp_path, GRAPHQL_URL="schema.graphql")
    assert done.returncode == 0, done.stdout + done.stderr
    code = "".join(path.read_text() for path in (tmp_path / "src").glob(generated))
    assert dict(re.findall(r"\ba([A-Z]\w+)\??: (\w+)", code)) == JSON_TYPES


def answer(path, selection, data):
    """A query and its data. `path` is the (field, type) pairs that lead down to the selection."""
    for field, type_ in reversed(path):
        key = {"id": "1"} if type_ in NODES else {}
        selection = f"{field} {{ __typename {' '.join(key)} {selection} }}"
        data = {field: {"__typename": type_.name, **key, **data}}
    return {"query": f"{{ {selection} }}", "data": data}


def forgotten_by_apollo(cases):
    """The names of the cases whose answers, once all are in the cache, do not all come back."""
    cached = drive("clients", "apolloStores", cases=list(cases.values()))
    return [
        name
        for (name, answers), found in zip(cases.items(), cached, strict=True)
        if found != [each["data"] for each in answers]
    ]


def single_objects(parent, path):
    """The paths from `parent` to each object that has no id and is not in a list."""
    for name, field in parent.fields.items():
        child = graphql.get_nullable_type(field.type)
        if child in OBJECTS and child not in NODES:
            yield [*path, (name, child)]
            yield from single_objects(child, [*path, (name, child)])


def test_apollo_keeps_both_answers_about_each_object_that_has_no_id():
    paths = list(single_objects(SCHEMA.query_type, []))
    paths += [path for node in NODES for path in single_objects(node, [("node", node)])]
    cases = {
        f"{path[-1][1]} at {path[-1][0]}": [answer(path, name, {name: 1}) for name in ("a", "b")]
        for path in paths
    }
    assert {"PackageDownloads at downloads", "PageInfo at pageInfo"} < cases.keys()
    assert forgotten_by_apollo(cases) == []


def test_apollo_matches_a_fragment_on_each_interface_and_union():
    cases = {
        f"{member} as {abstract}": [
            answer([("node", member)], f"... on {abstract} {{ a }}", {"a": 1})
        ]
        for abstract in filter(graphql.is_abstract_type, TYPES)
        for member in SCHEMA.get_possible_types(abstract)
    }
    assert {"File as Node", "Release as CoreMetadata"} < cases.keys()
    assert forgotten_by_apollo(cases) == []


def test_apollo_takes_only_nodes_to_be_the_same_object_in_two_places():
    """Others can differ from place to place: a vulnerability's `fixedIn` is for one package."""
    cases = {}
    for type_ in set(OBJECTS) - {SCHEMA.query_type, SCHEMA.subscription_type}:
        same = dict.fromkeys(type_.fields, "same")
        cases[type_.name] = [
            answer([(place, type_)], f"{' '.join(same)} place", same | {"place": place})
            for place in ("here", "there")
        ]
    assert sorted(forgotten_by_apollo(cases)) == sorted(node.name for node in NODES)


def test_apollo_remembers_real_answers_that_overlap(sample):
    selections = [
        "downloads { lastDay }",
        "downloads { lastMonth }",
        "releases(first: 1) { totalCount pageInfo { hasNextPage } }",
        "releases(first: 1) { nodes { id version } pageInfo { endCursor } }",
        "latestRelease { ... on Node { id } changesSince { since { id version } } }",
        "latestRelease { id changesSince { addedExtras } }",
    ]
    queries = [f'{{ package(name: "demo-units") {{ id {each} }} }}' for each in selections]
    seen = drive("clients", "apolloRemembers", url=sample.url, queries=queries)
    assert seen["cached"] == seen["answers"]
    assert seen["cached"][0]["package"]["downloads"]["lastDay"] > 0


def test_apollo_replaces_a_list_whose_items_have_no_id(sample):
    queries = [
        f'{{ package(name: "demo-units") {{ id downloads {{ daily {{ {field} }} }} }} }}'
        for field in ("date", "count")
    ]
    seen = drive("clients", "apolloRemembers", url=sample.url, queries=queries)
    assert seen["cached"] == [None, seen["answers"][1]]
