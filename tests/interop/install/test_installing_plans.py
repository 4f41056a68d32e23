"""pip and uv really install from what a plan gives them."""

import pytest

from tests.interop.install.installers import THIS_MACHINE, installable, pip_install, uv_pip
from tests.support.indexes import build, built_wheel, release, sha256, wheel
from tests.support.plans import PI, plan
from tests.support.standin import Resource

PACKAGES = {
    "demo-app": ["demo-lib[fast]>=1"],
    "demo-lib": ["demo-speed; extra == 'fast'"],
    "demo-speed": [],
}


@pytest.fixture
def found(pypi, piwheels, gateway):
    """A plan over two sources, which have each wheel under one name with other bytes."""
    for name, needs in PACKAGES.items():
        theirs = installable(name, "1.0", *needs, provides_extra="fast")
        rebuilt = installable(name, "1.0", *needs, provides_extra="fast", builder="piwheels")
        pypi.publish(name, {"1.0": release(wheel(**theirs))})
        project = piwheels.publish(name, {"1.0": build(built_wheel(**rebuilt))})
        [filename] = project["releases"]["1.0"]["files"]
        link = f'<a href="{filename}#sha256={sha256(rebuilt["content"])}">{filename}</a>'
        piwheels.routes[f"/simple/{name}/"] = Resource(link.encode(), "text/html")
    return plan(gateway, "demo-app", target=PI | THIS_MACHINE)


def builders(folder):
    return {path.stem: path.read_text().split("'")[1] for path in folder.glob("*.py")}


def install_with(tool, index_url, *arguments):
    if tool == "pip":
        return pip_install(index_url, *arguments)
    return uv_pip("install", index_url, *arguments)


@pytest.mark.parametrize("tool", ["pip", "uv"])
@pytest.mark.parametrize("builder", ["upstream", "piwheels"])
def test_the_hashes_hold_for_either_source(found, pypi, piwheels, tmp_path, tool, builder):
    (file := tmp_path / "requirements.txt").write_text(found["requirementsTxt"])
    index = pypi if builder == "upstream" else piwheels
    done = install_with(
        tool, index.url, "--require-hashes", "-r", file, "--target", tmp_path / "to"
    )
    assert done.returncode == 0, done.stderr
    assert builders(tmp_path / "to") == dict.fromkeys(
        ("demo_app", "demo_lib", "demo_speed"), builder
    )


def test_other_bytes_are_refused(found, pypi, tmp_path):
    (file := tmp_path / "requirements.txt").write_text(found["requirementsTxt"])
    swapped = installable("demo-speed", "1.0", builder="a stranger")
    pypi.publish("demo-speed", {"1.0": release(wheel(**swapped))})
    done = pip_install(pypi.url, "--require-hashes", "-r", file, "--target", tmp_path / "to")
    assert "DO NOT MATCH THE HASHES" in done.stderr


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_the_lock_file_installs(found, pypi, tmp_path, tool):
    (file := tmp_path / "pylock.toml").write_text(found["pylockToml"])
    done = install_with(tool, pypi.url, "-r", file, "--target", tmp_path / "to")
    assert done.returncode == 0, done.stderr
    assert builders(tmp_path / "to").keys() == {"demo_app", "demo_lib", "demo_speed"}


@pytest.mark.parametrize("filename", ["pylock.toml", "hashed.txt"])
@pytest.mark.usefixtures("found")
def test_what_uv_writes_can_be_audited(pypi, gateway, tmp_path, filename):
    (wanted := tmp_path / "requirements.in").write_text("demo-app")
    done = uv_pip("compile", pypi.url, wanted, "--generate-hashes", "-o", tmp_path / filename)
    query = "query($t: String!) { auditRequirements(text: $t) { entries { name version } } }"
    entries = gateway.data(query, t=done.stdout)["auditRequirements"]["entries"]
    assert entries == [{"name": name, "version": "1.0"} for name in PACKAGES]
