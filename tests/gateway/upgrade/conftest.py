import pytest


@pytest.fixture
def gateway(start, osv):
    return start(osv_url=osv.url)
