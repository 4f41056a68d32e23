"""Puts any bytes in a source's place, and asks for everything."""

import asyncio
import json
import logging
import os
import re
from urllib.parse import urlsplit

from hypothesis import Phase, settings
from hypothesis import strategies as st

from tests.support.gateways import codes
from tests.support.indexes import (
    Piwheels,
    PyPI,
    build,
    built_wheel,
    metadata_text,
    release,
    sdist,
    wheel,
)
from tests.support.repositories import facts, notes
from wheelgraph import AsyncClient, Settings
from wheelgraph.transport.messages import FetchResult
from wheelgraph_schema.documents.catalog import BUILDS, RELEASE_NOTES

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
fuzz = settings(max_examples=EXAMPLES or 25, derandomize=not EXAMPLES, phases=[Phase.generate])
"""Seeded and brief, unless FUZZ_EXAMPLES asks for a real search."""

EVERYTHING = """
query($pi: InstallTargetInput! = {preset: RPI_BOOKWORM_ARMV7}) {
  package(name: "demo") {
    id displayName pypiUrl pypiSerial piwheelsUrl status organization summary
    pypiAccounts { username role } sourceReports { state fetchedAt }
    latestRelease { version } fitting: latestRelease(compatibleWith: $pi) { version }
    dependents { totalCount }
    repository { url isConfirmed isArchived starCount openIssueCount lastPushedAt checkedAt
      scorecard { score checkedAt checks { name score reason } } }
    dated: releases(orderBy: PUBLISHED_ASC, specifier: ">=0") { edges { cursor } }
    releases { nodes {
      ...Declared id version purl pypiUrl publishedAt isPrerelease isLatest isYanked yankedReason
      sources piwheelsBuildState piwheelsSkipReason bestFile(target: $pi) { filename }
      releaseNotes { version url text }
      vulnerabilities(includeWithdrawn: true) {
        advisoryId aliases summary details url fixedIn withdrawnAt }
      files {
        id filename kind url size sha256 md5 blake2b256 uploadedAt requiresPython isYanked
        yankedReason pythonTags abiTags platformTags pythonVersionLabel builderAbi aptDependencies
        dependencyNames dependencies(target: $pi) { name } isCompatible(target: $pi)
        provenance { url publishers { kind repository workflow environment } }
      }
    } }
  }
  resolveRequirements(requirements: ["demo[x]"], target: $pi) { requirementsTxt pylockToml }
  auditRequirements(text: "demo==1.0", target: $pi) { entries { fixedRelease { version } } }
}
fragment Declared on CoreMetadata {
  summary description descriptionContentType licenseExpression inferredLicenseExpression
  licenseName licenseText licenseFiles authors { name email } maintainers { name email } keywords
  classifiers links { label url } homepageUrl repositoryUrl documentationUrl requiresPython extras
  dependencyNames dependencies { requirement isValid name specifier extras marker forExtras url }
}"""

METADATA = metadata_text(
    "demo",
    "1.0",
    'idna>=3; extra == "x"',
    summary="A demo",
    author_email="Ann <ann@acme.example>",
    license="MIT",
    keywords="a,b",
    project_url="Source, https://acme.example/demo",
)


def _sound_documents():
    info = {
        **dict.fromkeys(["author", "maintainer", "keywords", "description"], "Ann, Bo"),
        **dict.fromkeys(["author_email", "maintainer_email"], "a@acme.example, b@acme.example"),
        **dict.fromkeys(["home_page", "download_url", "docs_url"], "https://github.com/a/b"),
        **dict.fromkeys(["license", "license_expression"], "MIT"),
        **{key: ["x"] for key in ("license_files", "provides_extra")},
        "classifiers": ["License :: OSI Approved :: MIT License"],
        "project_urls": {"Source": "https://acme.example/demo"},
        "requires_dist": ['idna>=3; extra == "x"'],
        "requires_python": ">=3.9",
    }
    advisory = {"id": "GHSA-1", "aliases": ["CVE-1"], "fixed_in": ["2.0"], "withdrawn": None}
    advisory |= {"link": "https://acme.example/1", "summary": "Bad", "details": "Very"}
    signed = wheel(provenance="https://index.example/p", **{"core-metadata": True})
    releases = {
        v: release(signed, sdist(), vulnerabilities=[advisory], **info) for v in ("1.0", "2.0")
    }
    publisher = {"kind": "GitHub", "repository": "a/b", "workflow": "ci.yml", "environment": "e"}
    repository = facts("demo", "acme.example", previous_names=["a/b"])
    built = built_wheel(apt_dependencies=["libz1"], pip_dependencies=["idna"])
    with PyPI() as pypi, Piwheels() as piwheels:
        pypi.url = "https://index.example"
        owners = {"roles": [{"role": "Owner", "user": "ann"}], "organization": "acme"}
        return {
            "project": pypi.publish("demo", releases, ownership=owners),
            "releases": json.loads(pypi.routes["/pypi/demo/1.0/json"].body),
            "simple": json.loads(pypi.routes["/simple/demo/"].body),
            "piwheels": piwheels.publish("demo", {"2.0": build(built), "3.0": build(files=[])}),
            "provenance": {"attestation_bundles": [{"publisher": publisher}]},
            "package": {"dependent_packages_count": 1, "repo_metadata": repository},
            "notes": [notes("demo-2.0"), notes("v1.0")],
        }


SOUND = _sound_documents()
_SOUND_BODIES = {name: json.dumps(document).encode() for name, document in SOUND.items()}


class _Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.texts = []

    def emit(self, record):
        self.texts.append(self.format(record))


class Bench:
    """A gateway that caches nothing, over bodies that are given with each query."""

    def __init__(self, **options):
        uncached = dict.fromkeys(["ttl", "not_found_ttl", "cache_size"], 0)
        urls = ["pypi_url", "piwheels_url", "ecosystems_url", "release_notes_url"]
        nowhere = dict.fromkeys(urls, "https://index.example")
        fetcher = None if "snapshot" in options else self
        self._client = AsyncClient(Settings(**uncached, **nowhere, **options), _fetcher=fetcher)
        self._runner = asyncio.Runner()
        self._complaints = _Complaints()
        self._bodies = {}

    def __enter__(self):
        logging.getLogger().addHandler(self._complaints)
        return self

    def __exit__(self, *_):
        logging.getLogger().removeHandler(self._complaints)
        self._runner.run(self._client.aclose())
        self._runner.close()

    async def fetch(self, key, validator):
        document = key.kind.document
        name = {BUILDS: "piwheels", RELEASE_NOTES: "notes"}.get(document, document.name)
        if key.package != "demo":
            return FetchResult(404)
        body = self._bodies[name] or self._bodies["simple"]
        content_type = "text/html" if not body.startswith(b"{") else "application/json"
        url = "https://index.example/simple/demo/"
        return FetchResult(200, url, body, content_type, is_fallback=self._bodies[name] is None)

    async def aclose(self):
        """Nothing is held open."""

    def ask(self, query=EVERYTHING, variables=None, **bodies):
        """The response, once it is known to be safe. `project=None` makes the index Simple-only."""
        self._bodies = _SOUND_BODIES | {"metadata": METADATA.encode()} | bodies
        self._complaints.texts.clear()
        response = self._runner.run(self._client.query(query, variables))
        assert not self._complaints.texts, self._complaints.texts[0]
        assert "INTERNAL_SERVER_ERROR" not in codes(response), response["errors"]
        for path, value in leaves(response.get("data")):
            if value and (path[-1] == "url" or str(path[-1]).endswith("Url")):
                assert_safe(value)
        return response


def assert_safe(url):
    assert re.fullmatch(r"(https?|(git|hg|svn|bzr)\+\w+)://[^\s\x00-\x1f\"'<>`\\]+", url), url
    assert urlsplit(url).hostname, url
    assert "@" not in urlsplit(url).netloc, url


def places(value, path=()):
    """Every path into a document, with what is there."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, key), item
            yield from places(item, (*path, key))


def leaves(value):
    return [(path, item) for path, item in places(value) if not isinstance(item, dict | list)]


def changed(document, *changes):
    """Encoded, with each path's value replaced by a piece of JSON text."""
    document, pieces = json.loads(json.dumps(document)), {}
    for number, (path, piece) in enumerate(sorted(changes, key=lambda c: -len(c[0]))):
        holder = document
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = f"<<{number}>>"
        pieces[f'"<<{number}>>"'.encode()] = piece
    return re.sub(rb'"<<\d+>>"', lambda found: pieces[found[0]], json.dumps(document).encode())


_PIECES = [
    *"\0\n\r\t \"'`<>()[]{},;:@%#?&\\/-_.+!*=~\u2028\u202e\ud800\u0130\u017f\u212a\xb2\u0663🎡",
    *["http://", "https://", "javascript:", "git+ssh://", "//", "..", "%00", "[::1]", ":99999"],
    *["a.example", "u:p@", "demo", "demo-", "1.0", "2.0", "rc1", "1!", "9" * 5000, "UNKNOWN"],
    *["-py3-none-any.whl", ".tar.gz", ".egg", ">=", "===", "~=", " @ ", "; ", " and ", " or "],
    *["extra == 'x'", "python_version", "os_name ~= 'a'", " in ", "MIT", "License :: ", " WITH "],
    *["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2024-01-01", "T24:00", "Z"],
]
odd_text = st.lists(st.sampled_from(_PIECES) | st.text(max_size=4), max_size=8).map("".join)
NOT_STRICT_JSON = [b"NaN", b"1e999", b"9" * 5000, b'"\xff"', b'"\\ud800"', b'"\n"']
odd_json = st.sampled_from(NOT_STRICT_JSON) | st.one_of(
    odd_text,
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | odd_text,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(odd_text, inner, max_size=3),
        max_leaves=4,
    ),
).map(lambda value: json.dumps(value).encode())


@st.composite
def spliced(draw, body, pieces=odd_text):
    """The body with a few stretches overwritten."""
    for _ in range(draw(st.integers(1, 4))):
        at, length = draw(st.integers(0, len(body))), draw(st.integers(0, 12))
        body = body[:at] + draw(pieces).encode(errors="surrogatepass") + body[at + length :]
    return body
