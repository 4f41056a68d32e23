"""The packages that the soak asks about, and what was true of them and of the sources when."""

import bisect
import itertools
import math
import re
import time

from tests.support.indexes import metadata_text, release, wheel
from tests.support.standin import NOT_FOUND, Resource

CACHED = [f"cached-{number}" for number in range(30)]
"""Both replicas have read these before the first fault. They keep changing on PyPI."""
OLD_VERSIONS = ["0.5", "0.4", "0.3", "0.2", "0.1"]
BUILT_VERSIONS = ["0.2", "0.1"]

_TEMPLATE = "cold-template"
_COLD = re.compile(r"cold-\d+")


class World:
    def __init__(self, pypi, piwheels):
        self.sources = {"PYPI": pypi, "PIWHEELS": piwheels}
        self._published = {name: [] for name in CACHED}
        self._outages = {source: [] for source in self.sources}
        self._numbers = itertools.count()
        for name in [*CACHED, _TEMPLATE]:
            piwheels.publish(name, BUILT_VERSIONS)
        for name in CACHED:
            self.revise(name)
        pypi.publish("left", requires_dist=[])
        self._publish(_TEMPLATE, 0, "word " * 2000)
        pypi.fallback = lambda request: _unlisted(pypi, request)
        piwheels.fallback = lambda request: _unlisted(piwheels, request)

    def cold_name(self):
        """Of a package that nobody has asked about. There is no end of them."""
        return f"cold-{next(self._numbers)}"

    def absent_name(self):
        return f"absent-{next(self._numbers)}"

    def revise(self, name):
        self._published[name].append(time.monotonic())
        self._publish(name, len(self._published[name]) - 1, "**bold**")

    def _publish(self, name, revision, description):
        releases = {
            version: release(
                wheel(metadata=metadata_text(name, version, "left>=1")), requires_dist=["left>=1"]
            )
            for version in [*OLD_VERSIONS, f"1.{revision}"]
        }
        self.sources["PYPI"].publish(
            name,
            releases,
            description=description,
            description_content_type="text/markdown",
            keywords=f"revision{revision}",
        )

    def revisions(self, name, since):
        """Those that have been the latest at some moment since then."""
        times = self._published.get(name, [-math.inf])
        return range(max(bisect.bisect(times, since) - 1, 0), len(times))

    def break_source(self, source, fault, headers=None):
        self._outages[source].append([time.monotonic(), math.inf])
        self.sources[source].fail(fault, headers=headers)

    def mend_source(self, source):
        self.sources[source].recover()
        self._outages[source][-1][1] = time.monotonic()

    def may_be_down(self, source, at, allowance):
        """A source that failed is left alone for up to about as long again."""
        return any(at < end + (end - start) + allowance for start, end in self._outages[source])


def _unlisted(index, request):
    if found := _from_template(index, request.path):
        return found
    # A redirect loop that is mended halfway leaves its client at the other spelling.
    other = request.path[:-1] if request.path.endswith("/") else f"{request.path}/"
    if other in index.routes or _from_template(index, other):
        return Resource(status=301, headers={"location": other})
    return NOT_FOUND


def _from_template(index, path):
    if found := _COLD.search(path):
        template = index.routes.get(path.replace(found[0], _TEMPLATE))
        if template is not None:
            body = template.body.replace(_TEMPLATE.encode(), found[0].encode())
            return Resource(body, template.content_type)
    return None
