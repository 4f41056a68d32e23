"""A manifest from each real tool, under `--only-trusted`, with the client that goes with it."""

import json
import shutil

from tests.interop.clients.tools import HERE, ROOT, SAMPLE, copy_of_app, drive, tool
from tests.support.gateways import codes, serving_process

UNITS = {"name": "demo-units"}


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr


def ask(manifest, function, **arguments):
    flags = ["--snapshot", SAMPLE, "--trusted-documents", manifest, "--only-trusted"]
    with serving_process(*flags) as gateway:
        assert codes(gateway.ask("{ __typename }")) == ["QUERY_NOT_TRUSTED"]
        return drive("trusted", function, url=gateway.url, variables=UNITS, **arguments)


def test_apollo(tmp_path):
    app = copy_of_app("trusted", tmp_path)
    (app / "src").mkdir()
    query = "query Summary($name: String!) { package(name: $name) { id summary } }"
    (app / "src/summary.graphql").write_text(query)
    succeed(tool("generate-persisted-query-manifest", cwd=app))
    manifest = app / "persisted-query-manifest.json"
    assert ask(manifest, "apollo", manifestFile=str(manifest), query=query)["package"]["summary"]

    # The guide warns of this. When a new version mends it, drop the warning.
    shutil.copy(HERE / "apps/deferred.graphql", app / "src")
    assert "`@defer`" in tool("generate-persisted-query-manifest", cwd=app).stderr


def test_relay(tmp_path):
    app = copy_of_app("relay", tmp_path)
    shutil.copy(ROOT / "schema/schema.graphql", app)
    config, manifest = app / "relay.config.json", app / "persisted.json"
    added = {"persistConfig": {"file": manifest.name}}
    added |= {"language": "javascript", "eagerEsModules": False}  # So that Node can load it.
    config.write_text(json.dumps(json.loads(config.read_text()) | added))
    manifest.write_text("{}")
    succeed(tool("relay-compiler", cwd=app))
    artifact = app / "src/__generated__/ReleasesQuery.graphql.js"
    records = ask(manifest, "relay", artifact=str(artifact))
    assert [each["version"] for each in records if "version" in each] == ["1.1.0", "1.0.0"]


def test_code_generator(tmp_path):
    app = copy_of_app("trusted", tmp_path)
    (app / "src").mkdir()
    (app / "package.json").write_text('{"type": "module"}')
    (app / "src/overview.graphql").write_text(
        """query Overview($name: String!) { package(name: $name) { id ...Late @defer(label: "l") } }
        fragment Late on Package { downloads { lastMonth } }"""
    )
    succeed(tool("graphql-codegen", cwd=app, GRAPHQL_URL=str(ROOT / "schema/schema.graphql")))
    flags = "--skipLibCheck --target es2022 --module preserve --outDir built"
    succeed(tool("tsc", *flags.split(), "src/gql/graphql.ts", cwd=app))
    options = {"generated": str(app / "built/graphql.js"), "name": "OverviewDocument"}
    seen = ask(app / "src/gql/persisted-documents.json", "codegen", **options)
    assert seen["byFetch"] == seen["byUrql"] == seen["byApollo"]
    assert seen["byApollo"]["package"]["downloads"]["lastMonth"] > 0
