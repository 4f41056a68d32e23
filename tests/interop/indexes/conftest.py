"""A real devpi and a real pypiserver on loopback, neither of which can reach another index."""

import base64
import hashlib
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.interop.indexes.archives import ARCHIVES
from tests.support.gateways import clean_environment, wait_until

TOOLS = Path(__file__).parents[3] / ".tools" / "indexes" / "bin"
WHEELS = TOOLS.parents[1] / "wheels"
USER, PASSWORD = "builder", "open-sesame"


@contextmanager
def running(folder, tool, *flags):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [TOOLS / tool, *flags, "--host", "127.0.0.1", "--port", str(port)]
    log = folder / "log.txt"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=clean_environment()) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):

        def answers():
            assert process.poll() is None, log.read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        try:
            wait_until(answers, 120)
            yield client
        finally:
            process.terminate()


def upload_all(client, path, user):
    for archive in ARCHIVES:
        form = {":action": "file_upload", "name": archive.name, "version": archive.version}
        client.post(
            path,
            data=form | {"requires_python": ">=3.9"},
            files={"content": (archive.filename, archive.content)},
            auth=(user, PASSWORD),
        ).raise_for_status()


@contextmanager
def running_devpi(folder, *flags):
    state = ["--serverdir", folder / "state"]
    subprocess.run(
        [TOOLS / "devpi-init", *state, "--no-root-pypi", "--root-passwd", PASSWORD],
        check=True,
        capture_output=True,
    )
    with running(folder, "devpi-server", *state, "--offline-mode", *flags) as client:
        client.put("/root/dev", json={"bases": []}, auth=("root", PASSWORD)).raise_for_status()
        upload_all(client, "/root/dev/", "root")
        yield str(client.base_url.join("/root/dev"))


@pytest.fixture(scope="session")
def devpi(tmp_path_factory):
    with running_devpi(tmp_path_factory.mktemp("devpi")) as url:
        yield url


@pytest.fixture(scope="session")
def devpi_with_metadata(tmp_path_factory):
    with running_devpi(tmp_path_factory.mktemp("devpi"), "--enable-core-metadata") as url:
        yield url


@pytest.fixture(scope="session")
def real_wheels(tmp_path_factory):
    """The address of a pypiserver with the wheels of this project's dependencies."""
    flags = ["--disable-fallback", "--backend", "simple-dir"]
    with running(tmp_path_factory.mktemp("wheels"), "pypi-server", "run", WHEELS, *flags) as client:
        yield str(client.base_url.join("/simple/"))


@pytest.fixture(scope="session")
def pypiserver(tmp_path_factory):
    """Its address, with the credentials that it demands for everything."""
    folder = tmp_path_factory.mktemp("pypiserver")
    (folder / "packages").mkdir()
    digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
    (folder / "passwords").write_text(f"{USER}:{{SHA}}{digest}\n")
    flags = ["--disable-fallback", "-a", "download,list,update", "-P", folder / "passwords"]
    with running(folder, "pypi-server", "run", folder / "packages", *flags) as client:
        upload_all(client, "/", USER)
        yield str(client.base_url.copy_with(username=USER, password=PASSWORD, path="/simple/"))
