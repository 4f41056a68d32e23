import logging

import pytest

from tests.support.disk_cache import DiskCache


@pytest.fixture
def store(tmp_path):
    return DiskCache(tmp_path / "cache")


@pytest.fixture
def replica(store, start):
    """Starts a gateway that shares the store."""
    return lambda **settings: start(**store.settings | settings)


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "wheelgraph")
    return lambda: [r.getMessage() for r in caplog.records if r.name.startswith("wheelgraph.cache")]
