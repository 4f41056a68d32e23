import pytest

from tests.interop.clients.tools import SAMPLE
from tests.support.gateways import serving_process


@pytest.fixture(scope="session")
def sample():
    """The real server process, over the sample snapshot."""
    with serving_process("--snapshot", SAMPLE) as gateway:
        yield gateway
