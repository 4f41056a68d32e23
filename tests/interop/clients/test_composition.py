"""Apollo's composer and The Guild's, with Wheelgraph beside subgraphs that it might clash with."""

import pytest

from tests.interop.clients.tools import ROOT, SAMPLE, drive
from tests.support.gateways import run_command, serving_process

LINK = """extend schema
  @link(url: "https://specs.apollo.dev/federation/v2.7", import: ["@key", "@shareable"])
"""
OWN_PAGE_INFO = """
scalar DateTime
type Query { teams: TeamConnection }
type Subscription { teamRenamed: String }
type TeamConnection { names: [String!]! pageInfo: PageInfo! updatedAt: DateTime }
type PageInfo @shareable {
  hasNextPage: Boolean! hasPreviousPage: Boolean! startCursor: String endCursor: String
}"""
OWN_NODE = """
type Query { node(id: ID!): Node }
interface Node { id: ID! }
type Team implements Node @key(fields: "id") { id: ID! }"""
OWN_FILE = """
type Query { attachments: [File!]! package(id: Int!): Int }
type File @key(fields: "path") { path: String! size: Int! }
type PyPackage @key(fields: "name") { name: String! notes: [File!]! }"""
OTHER_KEYS = """
type Query { component: Component }
type Component { package: Package release: Release file: File vulnerability: PackageVulnerability }
type Package @key(fields: "purl", resolvable: false) { purl: String! }
type Release @key(fields: "purl", resolvable: false) { purl: String! }
type File @key(fields: "id", resolvable: false) { id: ID! }
type PackageVulnerability @key(fields: "advisoryId") { advisoryId: String! isWaived: Boolean }"""

pytestmark = pytest.mark.parametrize("composer", ["apollo", "guild"])


@pytest.fixture(scope="module")
def outcomes(sample):
    with (
        serving_process("--snapshot", SAMPLE, "--no-node-field") as without_node,
        serving_process("--snapshot", SAMPLE, "--type-prefix", "Py") as prefixed,
    ):
        printed = run_command("schema", "--subgraph", "--type-prefix", "Py", "--no-node-field")
        exported = (ROOT / "schema/subgraph.graphql").read_text()
        situations = {
            "page info": (sample, None, OWN_PAGE_INFO),
            "exported": (sample, exported, OWN_PAGE_INFO),
            "other keys": (sample, None, OTHER_KEYS),
            "node": (without_node, None, OWN_NODE),
            "node, no flag": (sample, None, OWN_NODE),
            "file": (prefixed, None, OWN_FILE),
            "file, no flag": (sample, None, OWN_FILE),
            "printed": (prefixed, printed.stdout, OWN_FILE),
        }
        described = {
            name: {"url": gateway.url, "sdl": sdl, "neighbour": LINK + neighbour}
            for name, (gateway, sdl, neighbour) in situations.items()
        }
        return drive("composers", "composeEach", situations=described)


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        ("page info", ["type PageInfo", "type TeamConnection", "type ReleaseConnection"]),
        ("exported", ["type PageInfo", "type TeamConnection", "type ReleaseConnection"]),
        ("exported", ["teamRenamed", "releasePublished(", "recentReleases("]),
        ("other keys", ["type Component", "isWaived", "affectedPackages"]),
        ("node", ["type Team implements Node", "releaseByPurl("]),
        ("file", ["type File", "type PyFile", "pyPackage(", "pyNode(", "pyReleasePublished("]),
        ("printed", ["type File", "type PyFile", "pyPackage("]),
    ],
)
def test_it_composes(outcomes, composer, situation, expected):
    outcome = outcomes[situation][composer]
    assert outcome.get("errors") is None
    assert [text for text in expected if text not in outcome["supergraph"]] == []


@pytest.mark.parametrize(("situation", "clash"), [("node", "Query.node"), ("file", "File.size")])
def test_without_the_flag_those_neighbours_do_clash(outcomes, composer, situation, clash):
    assert clash in " ".join(outcomes[f"{situation}, no flag"][composer]["errors"])
