import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from wheelgraph.transport import breaker, client


@pytest.fixture
def background():
    pool = ThreadPoolExecutor(8)
    yield pool.submit
    pool.shutdown(wait=False)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(client, "FIRST_BACKOFF", 0.001)


@pytest.fixture
def let_pass(monkeypatch, quick_retries):
    """Stops the breaker's clock, and gives a function that moves it on by some seconds."""
    now = [time.monotonic()]
    monkeypatch.setattr(breaker, "monotonic", lambda: now[0])

    def advance(seconds):
        now[0] += seconds

    return advance
