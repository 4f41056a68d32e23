import functools

import pytest

from tests.support.outside import Ecosystems, Pypistats, Ranking

DOWNLOADS = {
    "requests": 3_000_000_000,
    "pyyaml": 800_000_000,
    "flask": 200_000_000,
    "djangorestframework": 20_000_000,
    "flask-login": 9_000_000,
}


@pytest.fixture
def pypi(pypi):
    pypi.put_names([*DOWNLOADS, "Flask.Obscure", "requestz", "zebra"])
    for name in ("requests", "flask", "zebra"):
        pypi.publish(name)
    return pypi


@pytest.fixture
def ranking():
    with Ranking() as source:
        source.publish(DOWNLOADS)
        yield source


@pytest.fixture
def pypistats():
    with Pypistats() as source:
        source.publish("flask")
        yield source


@pytest.fixture
def ecosystems():
    with Ecosystems() as source:
        source.publish("pyyaml", "A parser of YAML.", keywords=["serialization"], downloads=800)
        source.publish("flask", "A web framework.", downloads=200)
        source.publish("flask-obscure", downloads=1, needs=["flask"])
        source.publish("Flask_Login", "Logs users in.", downloads=9, needs=["flask"])
        yield source


@pytest.fixture
def outside(ranking, pypistats, ecosystems):
    return {
        "ranking_url": ranking.file_url,
        "pypistats_url": pypistats.url,
        "ecosystems_url": ecosystems.url,
    }


@pytest.fixture
def start(start, outside):
    return functools.partial(start, **outside)


@pytest.fixture
def source_flags(source_flags, outside):
    return source_flags + [f"--{name.replace('_', '-')}={url}" for name, url in outside.items()]
