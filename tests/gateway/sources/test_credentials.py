"""A private index's credentials go to it alone."""

import base64
import json
import logging
import subprocess

import pytest

from tests.gateway.sources.asking import failure, is_served
from tests.support.gateways import run_command, serving_process
from tests.support.indexes import metadata_text, release, wheel
from tests.support.standin import Resource, StandIn
from wheelgraph import Settings
from wheelgraph.sources.piwheels import Piwheels as PiwheelsSource

PASSWORD = "s3cret/p@ss"
HEADER = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
TRACES = ("s3cret", HEADER.split()[1])


def signed_in(url):
    return url.replace("//", "//me:s3cret%2Fp%40ss@")


def sent(index):
    return [request.headers.get("authorization") for request in index.requests]


@pytest.fixture(params=["address", ".netrc"])
def private_url(request, pypi, tmp_path):
    if request.param == "address":
        return signed_in(pypi.url)
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login me password {PASSWORD}\n")
    return pypi.url


def test_the_index_gets_them_and_a_file_host_does_not(start, pypi, private_url):
    with StandIn() as files:
        text = metadata_text("demo", "1", "idna")
        files.routes["/far.whl.metadata"] = Resource(text.encode())
        far = wheel("py2-none-any", metadata=text, url=f"{files.url}/far.whl")
        pypi.publish("demo", {"1": release(far, wheel(metadata=text))})
        package = start(pypi_url=private_url).package(
            "demo", "latestRelease { files(source: PYPI) { dependencyNames } }"
        )
    assert package["latestRelease"]["files"] == [{"dependencyNames": ["idna"]}] * 2
    assert (sent(pypi), sent(files)) == ([HEADER, HEADER], [None])


def test_a_redirect_does_not_carry_them_away(start, pypi, private_url):
    pypi.publish("demo")
    with StandIn() as other:
        other.routes["/demo"] = pypi.routes["/pypi/demo/json"]
        pypi.fail(Resource(status=302, headers={"location": signed_in(f"{other.url}/demo")}))
        assert is_served(start(pypi_url=private_url), "demo")
    assert (sent(pypi), sent(other)) == ([HEADER], [None])


def test_piwheels_does_not_get_them(start, pypi, piwheels):
    start(pypi_url=signed_in(pypi.url)).package("demo", "name")
    assert sent(piwheels) == [None]


def test_a_token_needs_no_password(start, pypi):
    start(pypi_url=pypi.url.replace("//", "//token@")).package("demo", "name")
    assert set(sent(pypi)) == {"Basic " + base64.b64encode(b"token:").decode()}


def test_the_default_entry_of_netrc_is_not_used(start, pypi, tmp_path):
    (tmp_path / "netrc").write_text("default login me password other\n")
    start().package("demo", "name")
    assert set(sent(pypi)) == {None}


def test_with_credentials_piwheels_and_cors_are_off(start, private_url):
    assert not PiwheelsSource(Settings(pypi_url=private_url)).is_enabled
    response = start(pypi_url=private_url, piwheels_url="off").post(
        {"query": "{ __typename }"}, headers={"origin": "https://app.example"}
    )
    assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("fault", [401, 500, "drop", "loop", "garbage"])
@pytest.mark.usefixtures("quick_retries")
def test_no_error_or_log_holds_them(start, pypi, caplog, fault):
    caplog.set_level(logging.DEBUG)
    pypi.fail(fault)
    message = failure(start(pypi_url=signed_in(pypi.url)), "demo")
    assert "127.0.0.1" not in message
    assert "Could not ask PyPI" in caplog.text
    assert "send_request_headers" in caplog.text
    assert not any(trace in message + caplog.text for trace in TRACES)


@pytest.fixture
def echoing(pypi):
    """An index that writes the caller's credentials into its links."""
    url = signed_in(f"{pypi.url}/files/demo-1-py3-none-any.whl")
    pypi.publish("demo", {"1": release(wheel(url=url, metadata=metadata_text("demo", "1")))})
    return ["--pypi-url", signed_in(pypi.url), "--piwheels-url", "off"]


def test_no_field_metric_or_output_of_the_server_holds_them(echoing, pypi):
    with serving_process(*echoing, "--log-format", "json", stderr=subprocess.PIPE) as gateway:
        package = gateway.package("demo", "latestRelease { files { url } }")
        pypi.fail(401)
        shown = failure(gateway, "other") + gateway.http.get(f"{gateway.root}/metrics").text
        gateway.process.terminate()
        shown += "".join(gateway.process.communicate(timeout=60))
    url = f"{pypi.url}/files/demo-1-py3-none-any.whl"
    assert package["latestRelease"]["files"] == [{"url": url}]
    assert not any(trace in shown + json.dumps(package) for trace in TRACES)


def test_no_snapshot_holds_them(echoing, tmp_path):
    result = run_command("record", tmp_path / "saved", "demo", *echoing)
    saved = "".join(path.read_text() for path in (tmp_path / "saved").rglob("*.json"))
    assert "demo-1-py3-none-any.whl" in saved, result.stderr
    assert not any(trace in saved + result.stdout + result.stderr for trace in TRACES)
