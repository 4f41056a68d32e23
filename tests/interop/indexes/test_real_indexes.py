"""The gateway's own process in front of devpi and pypiserver."""

import json
from urllib.parse import urlsplit

import httpx
import pytest

from tests.interop.indexes.archives import ARCHIVES
from tests.support.gateways import run_command, serving_process
from tests.support.indexes import sha256

PLAN = """{ resolveRequirements(requirements: ["acme-app"], target: {preset: RPI_BOOKWORM_ARM64}) {
    isSolved isComplete entries { dependenciesKnown file { filename } } } }"""


def in_front_of(url):
    return serving_process("--pypi-url", url, "--piwheels-url", "off")


@pytest.fixture(
    scope="module",
    params=[("devpi", "/+simple/"), ("devpi", ""), ("pypiserver", "")],
    ids=["devpi by its Simple API", "devpi by its index", "pypiserver"],
)
def index_url(request):
    index, suffix = request.param
    return request.getfixturevalue(index) + suffix


@pytest.fixture(scope="module")
def gateway(index_url):
    with in_front_of(index_url) as client:
        yield client


def test_releases_are_in_order(gateway):
    fields = "latestRelease { version } releases { nodes { version } }"
    assert gateway.package("Acme_App", fields) == {
        "latestRelease": {"version": "1.10"},
        "releases": {"nodes": [{"version": version} for version in ("2.0rc1", "1.10", "1.2")]},
    }


def test_every_file_is_listed_and_its_url_gives_its_bytes(gateway, index_url):
    login = urlsplit(index_url)
    auth = (login.username, login.password) if login.username else None
    for archive in ARCHIVES:
        fields = f'release(version: "{archive.version}") {{ files {{ filename sha256 url }} }}'
        files = gateway.package(archive.name, fields)["release"]["files"]
        (file,) = (file for file in files if file["filename"] == archive.filename)
        assert file["sha256"] == sha256(archive.content)
        assert "@" not in file["url"]
        assert httpx.get(file["url"], auth=auth, trust_env=False).content == archive.content


def test_an_unknown_package_is_null(gateway):
    assert gateway.package("absent", "name") is None


def test_without_metadata_files_the_wheels_are_read(gateway):
    fields = "summary dependencyNames vulnerabilities { advisoryId }"
    release = gateway.package("acme-app", f"latestRelease {{ {fields} }}")["latestRelease"]
    plan = gateway.data(PLAN)["resolveRequirements"]
    assert list(release.values()) == ["Made up: acme-app", ["acme-core"], None]
    assert (plan["isComplete"], len(plan["entries"])) == (True, 2)


def test_an_audit_is_not_clean_but_unchecked(gateway):
    query = '{ auditRequirements(text: "acme-app==1.2") { vulnerableCount uncheckedCount } }'
    assert gateway.data(query)["auditRequirements"] == {"vulnerableCount": 0, "uncheckedCount": 1}


def test_devpi_can_serve_metadata(devpi_with_metadata):
    with in_front_of(devpi_with_metadata) as gateway:
        package = gateway.package(
            "acme-app",
            """summary licenseName dependencies { bestMatch { version } }
            latestRelease { requiresPython }""",
        )
        plan = gateway.data(PLAN)["resolveRequirements"]
    assert package == {
        "summary": "Made up: acme-app",
        "licenseName": "MIT",
        "latestRelease": {"requiresPython": ">=3.9"},
        "dependencies": [{"bestMatch": {"version": "0.5+local.1"}}],
    }
    assert (plan["isComplete"], len(plan["entries"])) == (True, 2)


@pytest.mark.parametrize(
    ("password", "refusal"), [(True, None), ("mistaken", "(403)"), (None, "(401)")]
)
def test_pypiserver_is_signed_in_to_by_netrc(pypiserver, tmp_path, password, refusal):
    login = urlsplit(pypiserver)
    if password:
        password = login.password if password is True else password
        entry = f"machine {login.hostname} login {login.username} password {password}\n"
        (tmp_path / "netrc").write_text(entry)
    flags = ["--pypi-url", f"http://{login.hostname}:{login.port}", "--piwheels-url", "off"]
    result = run_command("query", '{ package(name: "acme-app") { name } }', *flags)
    response = json.loads(result.stdout)
    if refusal:
        assert f"refused access {refusal}" in response["errors"][0]["message"]
    else:
        assert response == {"data": {"package": {"name": "acme-app"}}}
    assert not password or password not in result.stdout + result.stderr
