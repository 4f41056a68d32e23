"""Stand-ins of the real sources' sizes: all of PyPI's names, and any number of packages."""

import json
import random
from contextlib import contextmanager

from benchmarks.realistic import (
    AVERAGE_SIZE,
    SHAPES,
    compact_resource,
    document_sizes,
    project_document,
)
from tests.support.indexes import SIMPLE_JSON, PyPI, release, wheel
from tests.support.osv import Osv
from tests.support.outside import Ecosystems, Ranking
from tests.support.standin import NOT_FOUND, Resource

_MARK = "serial-number"
_MARKDOWN = "## Usage\n\nSome *words* and [a link](https://x.example/).\n\n```python\nf(1)\n```\n\n"
_RST = "Some *words* and `a link <https://x.example/>`__.\n\n.. code:: python\n\n   f(1)\n\n"


def _bodies(index):
    """The documents of `real-N`, `pinned-N`, `markdown-N`, `rst-N` and `long-N`, by first word."""
    draw = random.Random(0)
    wheels = [wheel(f"cp3{number}-none-any") for number in range(9)] + [wheel()]
    pinned = {f"1.{number}": release(*wheels, requires_dist=["base"]) for number in range(20)}
    markdown = {"description_content_type": "text/markdown"}
    documents = {
        "real": [
            project_document(draw, index.url, "real", size)
            for size in document_sizes(SHAPES, AVERAGE_SIZE)
        ],
        "pinned": [index.publish(_MARK, pinned)],
        "markdown": [index.publish("markdown", description=_MARK + _MARKDOWN * 150, **markdown)],
        "rst": [index.publish("rst", description=_MARK + _RST * 150)],
        "long": [index.publish("long", description=_MARK + _MARKDOWN * 1500, **markdown)],
    }
    return {word: [json.dumps(each).encode() for each in some] for word, some in documents.items()}


@contextmanager
def full_index(corpus):
    """Gives the flags that aim a gateway at the stand-ins."""
    with PyPI() as pypi, Ranking() as ranking, Ecosystems() as ecosystems, Osv() as osv:
        bodies = _bodies(pypi)

        def answer(request):
            pypi.forget_requests()
            _, root, name, *_ = request.path.split("/")
            word, _, number = name.partition("-")
            if root != "pypi" or word not in bodies:
                return NOT_FOUND
            body = bodies[word][int(number) % len(bodies[word])]
            for spelling in ("-", "_"):
                body = body.replace(*(n.replace("-", spelling).encode() for n in (_MARK, name)))
            return Resource(body)

        pypi.fallback, pypi.latency = answer, 0.02
        pypi.publish("base", requires_dist=[])
        # With a serial number for each name, as PyPI has. That doubles the size.
        projects = [{"_last-serial": 30_000_000, "name": name} for name in corpus.names]
        pypi.routes["/simple/"] = compact_resource({"projects": projects}, SIMPLE_JSON)
        del projects
        ranking.publish(downloads := dict(corpus.ranking))
        for each in corpus.descriptions:
            count = downloads[each.name]
            ecosystems.publish(each.name, each.summary, keywords=each.keywords, downloads=count)
        yield [
            *("--pypi-url", pypi.url, "--piwheels-url", pypi.url, "--osv-url", osv.url),
            *("--ranking-url", ranking.file_url, "--ecosystems-url", ecosystems.url),
        ]
