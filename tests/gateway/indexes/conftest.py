import pytest

from tests.support.static_index import StaticIndex


@pytest.fixture
def corp():
    with StaticIndex() as index:
        yield index
