import asyncio
import base64
import ssl

import pytest
import trustme

from tests.gateway.sources.asking import failure, is_served
from tests.support.indexes import PyPI
from tests.support.standin import Resource, StandIn

pytestmark = pytest.mark.usefixtures("quick_retries")


class Tunnel(StandIn):
    """A proxy that answers CONNECT by joining the caller to one index."""

    def __init__(self, index):
        self.index = index
        self.targets = []
        super().__init__()

    async def _serve_one(self, reader, writer):
        self.targets.append((await reader.readuntil(b"\r\n\r\n")).decode().split()[:2])
        from_index, to_index = await asyncio.open_connection("127.0.0.1", self.index.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(_copy(reader, to_index), _copy(from_index, writer))
        return False


async def _copy(reader, writer):
    try:
        while chunk := await reader.read(2**16):
            writer.write(chunk)
    finally:
        writer.close()


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def secure(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with PyPI(tls=context) as index:
        index.publish("demo")
        yield index


@pytest.fixture
def _trusted(authority, monkeypatch, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))


def test_an_unknown_authority_is_refused(start, secure):
    assert "certificate is not trusted" in failure(start(pypi_url=secure.url), "demo")
    assert secure.requests == []


@pytest.mark.usefixtures("_trusted")
def test_ssl_cert_file_names_the_authority(start, secure):
    assert is_served(start(pypi_url=secure.url), "demo")


def test_a_missing_ssl_cert_file_is_named(start, secure, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    assert "SSL_CERT_FILE" in failure(start(pypi_url=secure.url), "demo")


@pytest.mark.usefixtures("_trusted")
def test_a_redirect_from_https_to_http_is_not_followed(start, secure, pypi):
    secure.fail(Resource(status=302, headers={"location": f"{pypi.url}/pypi/demo/json"}))
    assert "cannot be trusted" in failure(start(pypi_url=secure.url), "demo")
    assert pypi.requests == []


def test_http_proxy_is_used_with_its_credentials(start, pypi, monkeypatch):
    pypi.publish("demo")
    with StandIn() as proxy:
        proxy.routes = {pypi.url + path: resource for path, resource in pypi.routes.items()}
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//me:secret@"))
        assert is_served(start(), "demo")
    (request,) = proxy.requests
    assert base64.b64decode(request.headers["proxy-authorization"].split()[1]) == b"me:secret"
    assert pypi.requests == []


@pytest.mark.usefixtures("_trusted")
def test_https_proxy_is_tunnelled_through(start, secure, monkeypatch):
    with Tunnel(secure) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        assert is_served(start(pypi_url=secure.url), "demo")
    assert proxy.targets == [["CONNECT", f"127.0.0.1:{secure.port}"]]


def test_no_proxy_exempts_a_host(start, pypi, monkeypatch):
    pypi.publish("demo")
    with StandIn() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert is_served(start(), "demo")
    assert proxy.requests == []


@pytest.mark.parametrize("is_secure", [False, True])
def test_a_proxy_that_refuses_is_named(start, pypi, secure, monkeypatch, is_secure):
    with StandIn() as proxy:
        proxy.fail(407, prefix="")
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        assert "the proxy" in failure(start(pypi_url=(secure if is_secure else pypi).url), "demo")


def test_a_malformed_proxy_variable_is_named_but_not_repeated(start, monkeypatch, caplog):
    monkeypatch.setenv("ALL_PROXY", "gopher://me:secret@127.0.0.1")
    message = failure(start(), "demo")
    assert "proxy variables" in message
    assert "secret" not in message + caplog.text
