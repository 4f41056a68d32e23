import pytest

from tests.support.repositories import PackageService, RepositoryService


@pytest.fixture
def packages():
    with PackageService() as service:
        yield service


@pytest.fixture
def repositories():
    with RepositoryService() as service:
        yield service


@pytest.fixture
def start(start, packages, repositories):
    urls = {"ecosystems_url": packages.url, "release_notes_url": repositories.url}
    return lambda **settings: start(**urls | settings)


@pytest.fixture
def publish(pypi):
    """Publishes a package that names a repository."""

    def publish(releases=("1.0",), name="lib", link="https://code.example/acme/lib"):
        pypi.publish(name, releases, project_urls={"Source": link})

    return publish
