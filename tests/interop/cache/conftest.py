import pytest

from tests.interop.cache.servers import Valkey


@pytest.fixture
def valkey():
    with Valkey() as server:
        yield server


@pytest.fixture
def store(valkey):
    return valkey


@pytest.fixture
def replica(valkey, start):
    """Starts a gateway that shares the server."""
    return lambda **settings: start(**{"cache_url": valkey.url, **settings})
