import pytest

from tests.support.indexes import release
from tests.support.plans import publish


@pytest.fixture
def _packages(pypi):
    """`app` needs `lib`, whose 1.0 is vulnerable. The others need nothing."""
    advisory = {"id": "A-1", "source": "osv", "fixed_in": ["2.0"]}
    old = release(requires_dist=[], vulnerabilities=[advisory])
    pypi.publish("lib", {"1.0": old, "2.0": release(requires_dist=[])})
    publish(pypi, "app", {"1.0": ["lib", "colours; os_name == 'nt'", "fast; extra == 'fast'"]})
    for name in ("colours", "fast", "tests", "docs"):
        publish(pypi, name, {"1.0": []})
