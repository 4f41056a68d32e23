import subprocess

import pytest

from tests.interop.clients.explorer.page import Page
from tests.interop.clients.tools import HERE, environment
from tests.support.indexes import release
from tests.support.osv import affected, record
from tests.support.outside import Ecosystems, Pypistats, Ranking
from tests.support.repositories import RepositoryService


@pytest.fixture(params=["desktop", "phone"])
def page(request, start):
    """It needs `start` so that it closes its streams before any gateway stops."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["node", "drivers/explorer.js", request.param]
    with subprocess.Popen(command, cwd=HERE, env=environment(), **pipes) as process:
        yield (page := Page(process, is_phone=request.param == "phone"))
        page.close()


@pytest.fixture
def sources(osv):
    with (
        Ranking() as ranking,
        Pypistats() as pypistats,
        Ecosystems() as ecosystems,
        RepositoryService() as release_notes,
    ):
        ranking.publish({"requests": 10**9, "lib": 5})
        others = {"pypistats": pypistats, "ecosystems": ecosystems, "release_notes": release_notes}
        yield {"osv": osv, "ranking": ranking, **others}


@pytest.fixture
def start(start, sources):
    """Starts a gateway that has a stand-in for every source."""
    urls = {f"{name}_url": getattr(each, "file_url", each.url) for name, each in sources.items()}
    return lambda **settings: start(**urls | settings)


@pytest.fixture
def publish_vulnerable(pypi, osv):
    """Publishes a package whose 1.0 has a vulnerability that its 2.0 fixes."""

    def publish(name, rating="HIGH", **info):
        pypi.publish(name, {v: release(requires_dist=[]) for v in ("1.0", "2.0")}, **info)
        until_the_fix = affected("introduced 0", "fixed 2.0", name=name)
        osv.publish(name, record(f"GHSA-{name}", until_the_fix, rating=rating))

    return publish
