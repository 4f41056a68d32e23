"""The Python API."""

from contextlib import asynccontextmanager

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import wheelgraph
import wheelgraph_schema
from tests.support.gateways import Client, serving
from wheelgraph import Settings, create_app


def test_the_public_names():
    assert wheelgraph.__all__ == ["AsyncClient", "Client", "Settings", "create_app"]
    assert wheelgraph_schema.__all__ == ["File", "Package", "Release", "build_schema", "print_sdl"]
    for module in (wheelgraph, wheelgraph_schema):
        assert [getattr(module, name).__name__ for name in module.__all__] == module.__all__


def test_two_apps_can_be_mounted_in_another(pypi):
    pypi.publish("lib")
    plain, prefixed = (
        create_app(Settings(pypi_url=pypi.url, piwheels_url="off", type_prefix=p))
        for p in ("", "Py")
    )

    @asynccontextmanager
    async def lifespan(_app):
        yield
        await plain.aclose()
        await prefixed.aclose()

    with serving(
        Starlette(routes=[Mount("/a", plain), Mount("/b/c", prefixed)], lifespan=lifespan)
    ) as host:
        assert Client(f"{host.root}/a").package("lib", "name") == {"name": "lib"}
        assert Client(f"{host.root}/b/c").data('{ pyPackage(name: "lib") { name } }') == {
            "pyPackage": {"name": "lib"}
        }
        landed = host.http.get(
            f"{host.root}/b/c/", headers={"accept": "text/html"}, follow_redirects=True
        )
        assert (landed.status_code, landed.url.path) == (200, "/b/c/graphql")
    assert len(pypi.paths) == 2


def test_added_middleware_sees_queries(pypi):
    seen = []

    def watcher(app):
        async def watch(scope, receive, send):
            seen.append(scope.get("path"))
            await app(scope, receive, send)

        return watch

    app = create_app(Settings(pypi_url=pypi.url, piwheels_url="off"))
    app.add_middleware(watcher)
    with serving(app) as gateway:
        assert gateway.data("{ __typename }") == {"__typename": "Query"}
    assert "/graphql" in seen


def test_settings_come_from_the_environment_and_hide_their_secrets(monkeypatch):
    monkeypatch.setenv("WHEELGRAPH_TTL", "5")
    monkeypatch.setenv("WHEELGRAPH_API_TOKENS", "secret1,secret2")
    settings = Settings(pypi_url="https://me:secret3@mirror.example/simple/")
    assert (settings.ttl, settings.api_tokens) == (5, ["secret1", "secret2"])
    assert not any(f"secret{number}" in repr(settings) for number in (1, 2, 3))
    with pytest.raises(ValueError, match="pypi_url") as raised:
        Settings(pypi_url="ftp://me:secret@mirror.example")
    assert "secret" not in str(raised.value)
