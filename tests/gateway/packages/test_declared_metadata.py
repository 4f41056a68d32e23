"""What authors declared: contacts, licences, links, descriptions and advisories."""

from html.parser import HTMLParser

import pytest

from tests.support.indexes import release


@pytest.fixture
def read_each(gateway, pypi):
    """Publishes a package for each set of declarations, and asks them all for `fields`."""

    def read(declarations, fields):
        names = [f"lib{number}" for number in range(len(declarations))]
        for name, info in zip(names, declarations, strict=True):
            pypi.publish(name, **info)
        query = f"query($names: [String!]!) {{ packages(names: $names) {{ {fields} }} }}"
        found = gateway.data(query, names=names)["packages"]
        assert len(pypi.paths) == len(names)
        return found

    return read


CONTACTS = [
    (
        "A One,B Two",
        "a@x.example,b+c@x.example",
        [("A One", "a@x.example"), ("B Two", "b+c@x.example")],
    ),
    ("A and B", "a@x.example; b@x.example", [("A", "a@x.example"), ("B", "b@x.example")]),
    ("A and B", "team@x.example", [("A and B", "team@x.example")]),
    ("A, B", "team@x.example", [("A", None), ("B", None), (None, "team@x.example")]),
    ("Example, Inc.", "info@x.example", [("Example, Inc.", "info@x.example")]),
    (None, "Example, Inc. <info@x.example>", [("Example, Inc.", "info@x.example")]),
    (
        "",
        'Łu <l@x.example>, "B, C" <b@x.example>',
        [("Łu", "l@x.example"), ("B, C", "b@x.example")],
    ),
    ("Solo", "A <a@x.example>", [("Solo", None), ("A", "a@x.example")]),
    ("A", "A <a@x.example>", [("A", "a@x.example")]),
    ("A <a@x.example>", "<b@x.example>", [("A", "a@x.example"), (None, "b@x.example")]),
    ("A", "a at x dot example", [("A", None), ("a at x dot example", None)]),
    ("UNKNOWN", "UNKNOWN", None),
    (None, "=?utf-8?q?Zo=C3=AB_M=C3=BCller?= <z@x.example>", [("Zoë Müller", "z@x.example")]),
    ("=?utf-8?b?TcO8bGxlciwgWm/Dqw==?=", "z@x.example", [("Müller, Zoë", "z@x.example")]),
    (None, "=?latin-1?q?Zo=EB_=3Cz=40x=2Eexample=3E?=", [("Zoë", "z@x.example")]),
    (None, 'Łu <l@x.example>, "=?utf-8?q?Zo=C3=AB?="', [("Łu", "l@x.example"), ("Zoë", None)]),
    ("=?utf-7?q?+2AA-?=", None, [("=?utf-7?q?+2AA-?=", None)]),
]


def test_contacts(read_each):
    found = read_each(
        [{"author": n, "author_email": e} for n, e, _ in CONTACTS], "authors { name email }"
    )
    pairs = [each["authors"] and [tuple(a.values()) for a in each["authors"]] for each in found]
    assert pairs == [expected for *_, expected in CONTACTS]


MIT = "License :: OSI Approved :: MIT License"
BSD = "License :: OSI Approved :: BSD License"
GPL3_PLUS = "License :: OSI Approved :: GNU General Public License v3 or later (GPLv3+)"
APACHE = "License :: OSI Approved :: Apache Software License"
LGPL3_PLUS = "License :: OSI Approved :: GNU Lesser General Public License v3 or later (LGPLv3+)"
GPL3 = "License :: OSI Approved :: GNU General Public License v3 (GPLv3)"
HPND = "License :: OSI Approved :: Historical Permission Notice and Disclaimer (HPND)"
GPL_TEXT = "GNU GENERAL PUBLIC LICENSE\nVersion 3"


def named(classifier):
    return classifier.rpartition(":: ")[2]


LICENCES = [
    ({"license": "MIT License"}, "MIT", "MIT"),
    ({"license": "The MIT License (MIT)\n\nCopyright..."}, "MIT", "MIT"),
    ({"license": "Apache License, Version 2.0"}, "Apache-2.0", "Apache-2.0"),
    ({"license": "apache-2.0 or bsd-3-clause"}, *["Apache-2.0 OR BSD-3-Clause"] * 2),
    ({"license": None, "license_expression": "MPL-2.0"}, "MPL-2.0", "MPL-2.0"),
    ({"classifiers": [MIT]}, "MIT", "MIT"),
    ({"license": "LICENSE.txt", "classifiers": [MIT]}, "MIT", "MIT"),
    ({"license": "GPLv3", "classifiers": [GPL3_PLUS]}, *["GPL-3.0-or-later"] * 2),
    ({"license": "Apache"}, None, "Apache"),
    ({"license": "BSD", "classifiers": [BSD]}, None, "BSD"),
    ({"license": "GPLv3"}, None, "GPLv3"),
    ({"license": "MIT (except the data)"}, None, "MIT (except the data)"),
    ({"license": "Apache-2.0", "classifiers": [MIT]}, None, "Apache-2.0, MIT License"),
    ({"license": "MIT", "classifiers": [APACHE]}, None, "MIT, Apache Software License"),
    ({"license": "MIT", "classifiers": [MIT, BSD]}, None, "MIT, BSD License"),
    ({"license": "MIT-0", "classifiers": [MIT]}, None, "MIT-0, MIT License"),
    ({"license": "GPLv3", "classifiers": [LGPL3_PLUS]}, None, f"GPLv3, {named(LGPL3_PLUS)}"),
    ({"license": "LGPLv3+", "classifiers": [GPL3_PLUS]}, None, f"LGPLv3+, {named(GPL3_PLUS)}"),
    ({"license": "GPL-2.0-only", "classifiers": [GPL3]}, None, f"GPL-2.0-only, {named(GPL3)}"),
    ({"license": "Proprietary", "classifiers": [MIT]}, None, "Proprietary, MIT License"),
    ({"license": "Public", "classifiers": [GPL3_PLUS]}, None, "Public"),
    ({"license": "MIT 非商用"}, None, "MIT 非商用"),
    ({"license": GPL_TEXT, "classifiers": [MIT]}, None, "GNU GENERAL PUBLIC LICENSE, MIT License"),
    ({"license": GPL_TEXT, "classifiers": [GPL3]}, None, named(GPL3)),
    ({"license": "GPLv3+", "classifiers": [GPL3]}, *["GPL-3.0-or-later"] * 2),
    ({"license": "MIT OR Apache-2.0", "classifiers": [APACHE]}, *["MIT OR Apache-2.0"] * 2),
    ({"license": "CC0", "classifiers": ["License :: Public Domain"]}, "CC0-1.0", "CC0-1.0"),
    ({"license": "HPND", "classifiers": [HPND]}, "HPND", "HPND"),
    (
        {"license": "Copyright someone\n" + "words " * 500, "classifiers": [BSD]},
        None,
        "BSD License",
    ),
    ({"classifiers": [MIT, BSD]}, None, "MIT License, BSD License"),
    ({"license": "UNKNOWN"}, None, None),
]


def test_licences(read_each):
    found = read_each([info for info, *_ in LICENCES], "inferredLicenseExpression licenseName")
    assert [list(each.values()) for each in found] == [expected for _, *expected in LICENCES]


def test_keywords(read_each):
    given = ["a b  c", "web framework, http,", "", None]
    found = read_each([{"keywords": text} for text in given], "keywords")
    assert [each["keywords"] for each in found] == [
        ["a", "b", "c"],
        ["web framework", "http"],
        None,
        None,
    ]


def test_links_are_safe_and_each_label_stands_once(read_each):
    urls = {
        "Home Page": "https://github.com/org/lib/tree/main",
        "Docs": 'https://me:secret@docs.example/a b"onclick=<x>',
        "Bad": "javascript:alert(1)",
        "Worse": "java\nscript://x.example/",
        "Odd": 5,
    }
    info = {
        "project_urls": urls,
        "home_page": "https://old.example",
        "download_url": "http://dl.example/",
    }
    [found] = read_each([info], "links { label } homepageUrl repositoryUrl documentationUrl")
    assert found == {
        "links": [{"label": "Home Page"}, {"label": "Docs"}, {"label": "Download"}],
        "homepageUrl": "https://github.com/org/lib/tree/main",
        "repositoryUrl": "https://github.com/org/lib",
        "documentationUrl": "https://docs.example/a%20b%22onclick=%3Cx%3E",
    }


OURS, THEIRS = "https://github.com/org/lib", "https://gitlab.com/group/team/other"
LABELS = [
    ({"Bug Reports": f"{OURS}/issues"}, {"repositoryUrl": OURS, "issuesUrl": f"{OURS}/issues"}),
    (
        {"CI": f"{OURS}/actions", "Funding": "https://github.com/sponsors/a"},
        {"repositoryUrl": OURS},
    ),
    ({"CI": f"{OURS}/actions", "Based on": THEIRS}, {}),
    ({"Conduct": "https://github.com/org/.github/blob/main/CONDUCT.md"}, {}),
    (
        {"CI": OURS, "Release notes": "https://a.example/", "What's new": f"{THEIRS}/blob/x"},
        {"repositoryUrl": THEIRS, "changelogUrl": f"{THEIRS}/blob/x"},
    ),
    ({"Docs": "https://a.example/"}, {"documentationUrl": "https://a.example/"}),
]


def test_well_known_links(read_each):
    otherwise = dict.fromkeys(["repositoryUrl", "issuesUrl", "changelogUrl"])
    otherwise["documentationUrl"] = "https://hosted.example/"
    infos = [{"project_urls": urls, "docs_url": "https://hosted.example/"} for urls, _ in LABELS]
    assert read_each(infos, " ".join(otherwise)) == [otherwise | found for _, found in LABELS]


def test_requires_python_costs_a_request_only_where_the_files_are_silent(gateway, pypi):
    needs = {"1": None, "2": ">=3.8", "3": ">=3.9", "4": None}
    project = pypi.publish("lib", {v: release(requires_python=each) for v, each in needs.items()})
    del project["releases"]["3"][0]["requires_python"]
    pypi.put("lib", project)
    found = gateway.package("lib", "releases { nodes { version requiresPython } }")["releases"]
    assert dict(map(dict.values, found["nodes"])) == needs
    assert pypi.paths == ["/pypi/lib/json", "/pypi/lib/3/json"]


DESCRIPTIONS = [
    ("text/markdown; charset=UTF-8; variant=GFM", "| a |\n|---|\n| b |", "<td>b</td>"),
    ("text/x-rst", "Title\n=====\n\n*one* and `a slip `_", "<em>one</em>"),
    (None, "Title\n=====\n\n``code``", "<h1>"),
    (None, "# Title\n\nSee [this](https://x.example).", 'href="https://x.example"'),
    (
        "text/markdown",
        "![a](/logout) ![b](https:logout) [c](../x)",
        '<img alt="a"> <img alt="b"> <a rel=',
    ),
    ("text/markdown", "![a](//img.example/a) [b](#top)", 'src="https://img.example/a"'),
    ("text/markdown", '<a name="setup"></a>', '<a name="user-content-setup"'),
    ("text/markdown", "[Go](#setup)", 'href="#user-content-setup"'),
    ("text/plain", "a < b\n  *c*", "<pre>a &lt; b\n  *c*</pre>"),
    ("application/pdf", "<b>", "<pre>&lt;b&gt;</pre>"),
]


def test_descriptions_are_rendered_by_their_type(read_each):
    infos = [
        {"description": text, "description_content_type": kind} for kind, text, _ in DESCRIPTIONS
    ]
    for found, (*_, expected) in zip(
        read_each(infos, "descriptionHtml"), DESCRIPTIONS, strict=True
    ):
        assert expected in found["descriptionHtml"]


MARKDOWN = {
    "| a |\n|--:|\n| b |": '<td align="right">b</td>',
    "~~a~~": "<del>a</del>",
    "- [x] a": 'type="checkbox" checked=""',
    '<input type="text">': '<input type="text" disabled="">',
    "See www.x.example.": '<a href="http://www.x.example"',
    "a[^1]\n\n[^1]: b": '<li id="user-content-fn1">',
    "> [!TIP]\n> a": '<aside class="admonition tip">\n<p class="admonition-title">Tip</p>',
    ":rocket: `:rocket:`": "<p>🚀 <code>:rocket:</code></p>",
    "#### :rocket: Set up\n#### :rocket: Set up": '<h4 id="user-content--set-up-1">',
    "```python\nimport a\n```": '<pre lang="python"><span class="kn">import</span>',
    '```a"b\n<i>\n```': '<pre lang="a&quot;b">&lt;i&gt;\n</pre>',
    "```\n<i>\n```": "<pre><code>&lt;i&gt;\n</code></pre>",
    "A <title> tag, and *more*": "A &lt;title&gt; tag, and <em>more</em>",
    "- " * 20 + "deep": "<li>deep</li>",
}


def test_markdown_is_githubs_unless_it_is_declared_as_commonmark(read_each):
    infos = [
        {"description": text, "description_content_type": "text/markdown"} for text in MARKDOWN
    ]
    plain = {
        "description": "~~a~~",
        "description_content_type": "text/markdown; variant=CommonMark",
    }
    *pages, last = (
        each["descriptionHtml"] for each in read_each([*infos, plain], "descriptionHtml")
    )
    for page, expected in zip(pages, MARKDOWN.values(), strict=True):
        assert expected in page
    assert last == "<p>~~a~~</p>\n"


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def test_rendered_descriptions_hold_nothing_that_runs_or_reads_a_file(read_each, tmp_path):
    (tmp_path / "private").write_text("private words")
    html = '<script>x</script><img id="config" src=x onerror=x><iframe src=x></iframe><form></form>'
    texts = {
        "text/markdown": f'{html}\n\n[a](javascript:x) <a href="data:text/html,x" style="x">b</a>',
        "text/x-rst": (
            f"`a <javascript:x>`_\n\n.. raw:: html\n\n  {html}\n\n.. include:: {tmp_path}/private"
        ),
        "text/plain": html,
    }
    infos = [
        {"description": text, "description_content_type": kind} for kind, text in texts.items()
    ]
    for found in read_each(infos, "descriptionHtml"):
        assert "private words" not in found["descriptionHtml"]
        tags = Tags(found["descriptionHtml"]).found
        assert tags
        for tag, attributes in tags:
            assert tag in {"p", "a", "img", "pre"}
            assert attributes.keys() <= {"id", "rel"}
            assert attributes.get("id", "user-content-").startswith("user-content-")


WITHDRAWN = "2023-01-02T03:04:05Z"


def test_advisories_that_are_aliases_are_one_vulnerability(gateway, pypi):
    advisories = [
        {"id": "PYSEC-2", "aliases": ["CVE-1"], "fixed_in": ["1.10"], "details": "Long."},
        {
            "id": "GHSA-zzzz",
            "aliases": ["CVE-1"],
            "fixed_in": ["1.9"],
            "link": "https://a.example/z",
        },
        {"id": "GHSA-aaaa", "aliases": ["GHSA-zzzz"], "withdrawn": WITHDRAWN, "fixed_in": ["9"]},
        {"id": "OSV-7", "aliases": None, "fixed_in": None},
    ]
    pypi.publish("lib", {"1.0": release(vulnerabilities=advisories)})
    found = gateway.package(
        "lib",
        "latestRelease { vulnerabilities { advisoryId aliases fixedIn details url withdrawnAt } }",
    )
    assert [list(each.values()) for each in found["latestRelease"]["vulnerabilities"]] == [
        [
            "GHSA-zzzz",
            ["CVE-1", "GHSA-aaaa", "PYSEC-2"],
            ["1.9", "1.10"],
            "Long.",
            "https://a.example/z",
            None,
        ],
        ["OSV-7", [], [], None, None, None],
    ]


def test_a_release_whose_only_advisory_is_withdrawn_is_not_vulnerable(gateway, pypi):
    pypi.publish("lib", {"1.0": release(vulnerabilities=[{"id": "X", "withdrawn": WITHDRAWN}])})
    fields = (
        "latestRelease { now: vulnerabilities { url } ever: "
        "vulnerabilities(includeWithdrawn: true) { withdrawnAt } }"
    )
    assert gateway.package("lib", fields)["latestRelease"] == {
        "now": [],
        "ever": [{"withdrawnAt": "2023-01-02T03:04:05+00:00"}],
    }
    assert pypi.paths == ["/pypi/lib/json"]
