"""A private index, PyTorch's and PyPI behind one gateway, by the commands in the docs."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.interop.install.installers import THIS_MACHINE, installable, uv_pip
from tests.support.gateways import clean_environment, codes, serving_process
from tests.support.indexes import release, wheel
from tests.support.plans import ask_plan, picks, plan
from tests.support.static_index import StaticIndex

PAGE = Path(__file__).parents[3] / "docs/sources.md"
PICKS = {
    "acme-ml": "1.0",
    "acme-core": "0.5+local.1",
    "requests": "2.0",
    "torch": "2.5.0+cpu",
    "numpy": "2.0",
}


@pytest.fixture(params=["devpi", "pypiserver"])
def corp(request):
    return request.getfixturevalue(request.param) + "/+simple/" * (request.param == "devpi")


@pytest.fixture
def torch(pypi):
    for name, version in [("requests", "2.0"), ("numpy", "2.0"), ("torch", "2.6.0")]:
        pypi.publish(name, {version: release(wheel(**installable(name, version)))})
    for impostor in ("acme-ml", "acme-core"):
        pypi.publish(impostor, {"99": release(wheel(**installable(impostor, "99")))})
    with StaticIndex(missing=403) as index:
        index.publish("torch", "2.5.0+cpu", "numpy", padding=2**20)
        yield index


def commands(corp, torch):
    text = PAGE.read_text().split("\n## Several indexes\n")[1]
    text = text.replace("https://packages.example/simple/", corp)
    text = text.replace("https://torch.example/whl/cpu/", f"{torch.index_url}/")
    return re.findall(r"```sh\n(.*?)```", text, re.S)


def assert_no_private_name(*indexes):
    assert [path for index in indexes for path in index.paths if "acme" in path] == []


def test_the_picks_are_uvs_and_uv_installs_the_lock(corp, torch, pypi, piwheels, tmp_path):
    public = {"WHEELGRAPH_PYPI_URL": pypi.url, "WHEELGRAPH_PIWHEELS_URL": piwheels.url}
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = subprocess.check_output(
        ["bash", "-ec", commands(corp, torch)[1]],
        cwd=tmp_path,
        env=clean_environment(**public, **path),
    )
    needs = json.loads(output)["data"]["package"]["dependencies"]
    assert [each["package"]["indexName"] for each in needs] == ["corp", None, "torch"]
    lock = tomllib.loads((tmp_path / "pylock.toml").read_text())
    assert {each["name"]: each["version"] for each in lock["packages"]} == PICKS
    assert "sesame" not in str(lock)
    assert_no_private_name(pypi, piwheels, torch)

    (tmp_path / "requirements.in").write_text("acme-ml")
    torch.fallback.status = 404  # uv excuses a 403 only from the host of PyTorch's own index.
    indexes = ["--index", corp, "--index", torch.index_url]
    flags = ["--no-header", "--no-annotate", *indexes, tmp_path / "requirements.in"]
    by_uv = uv_pip("compile", pypi.url, *flags)
    assert dict(line.split("==") for line in by_uv.stdout.split()) == PICKS, by_uv.stderr

    flags = ["--index", corp, "--target", tmp_path / "site", "-r", tmp_path / "pylock.toml"]
    installed = uv_pip("install", pypi.url, *flags)
    assert installed.returncode == 0, installed.stderr
    assert len(list((tmp_path / "site").glob("*.dist-info"))) == len(PICKS)


@pytest.mark.parametrize("has_routes", [True, False])
def test_the_impostor_is_never_picked(corp, torch, pypi, piwheels, source_flags, has_routes):
    def serve(address):
        text = commands(address, torch)[0].replace("\\\n", "")
        flags = shlex.split(text if has_routes else re.sub(r"--route \S+", "", text))[2:]
        return serving_process(*flags, *source_flags)

    with serve(corp) as gateway:
        assert picks(plan(gateway, "acme-ml", target=THIS_MACHINE)) == PICKS
        assert not plan(gateway, "acme-core>1", target=THIS_MACHINE)["isSolved"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with serve(f"http://127.0.0.1:{closed.getsockname()[1]}/simple/") as gateway:
            assert codes(ask_plan(gateway, "acme-ml")) == ["UPSTREAM_UNAVAILABLE"]
    assert_no_private_name(pypi, piwheels, torch)
