import functools

import pytest

from tests.support.streams import TRANSPORTS


@pytest.fixture
def start(start, pypi):
    """Starts a gateway that reads the feed often. The feed has one release to begin with."""
    pypi.announce("earlier 1.0")
    return functools.partial(start, feed_interval=0.02)


@pytest.fixture(params=TRANSPORTS)
def subscribe(request):
    return request.param
