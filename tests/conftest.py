import gc
import os
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.gateways import serving
from tests.support.indexes import Piwheels, PyPI
from tests.support.osv import Osv
from wheelgraph import Settings, create_app
from wheelgraph.runtime import clock

# Derandomized, so that a run can be repeated exactly.
hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

# The commands set this too, so it is the same before and after a test has called one.
gc.set_threshold(100_000)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More workers than cores, as many tests wait for a time-out or a server's shutdown."""
    return (yield) + 3


def pytest_collection_finish():
    # What is loaded by now stays, so the garbage collector need not walk it again and again.
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("WHEELGRAPH_", "OTEL_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))


@pytest.fixture
def pypi():
    with PyPI() as index:
        yield index


@pytest.fixture
def piwheels():
    with Piwheels() as index:
        yield index


@pytest.fixture
def osv():
    with Osv() as service:
        yield service


@pytest.fixture
def source_flags(pypi, piwheels):
    return ["--pypi-url", pypi.url, "--piwheels-url", piwheels.url]


@pytest.fixture
def start(pypi, piwheels):
    """Starts a gateway over the two stand-ins, with any other settings."""
    with ExitStack() as stack:

        def start_gateway(**settings):
            settings = {"pypi_url": pypi.url, "piwheels_url": piwheels.url, **settings}
            return stack.enter_context(serving(create_app(Settings(**settings))))

        yield start_gateway


@pytest.fixture
def gateway(start):
    return start()


@pytest.fixture
def let_age(monkeypatch):
    """Gives a function that puts the caches' clock forward, for the gateways in this process."""
    ahead = 0

    def now():
        return time.time() + ahead

    def advance(seconds):
        nonlocal ahead
        ahead += seconds

    monkeypatch.setattr(clock, "time", SimpleNamespace(time=now))
    for state in ("_booted_at", "_set_back"):  # Or the test's end would set the clock back.
        monkeypatch.setattr(clock, state, getattr(clock, state))
    return advance
