"""`--secrets-dir`."""

import base64
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.gateways import (
    call_command,
    run_command,
    serving_process,
    wait_for_search,
    wait_until,
)
from tests.support.secret_files import mount_secrets
from wheelgraph import Settings

TOKENS = "WHEELGRAPH_API_TOKENS"
SAMPLE = ["--snapshot", Path(__file__).parents[3] / "examples" / "snapshot"]
LOGIN = f"Basic {base64.b64encode(b'ann:hunter2').decode()}"


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "secrets").mkdir()
    return made


def with_password(index):
    return index.url.replace("://", "://ann:hunter2@")


def status_with(gateway, token):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return gateway.post({"query": "{ __typename }"}, headers=headers).status_code


@pytest.mark.parametrize(
    "content",
    [
        b"one,two",
        b"one, two\n",
        b"one\ntwo\n",
        b"one\r\n\r\ntwo\r\n",
        b"one\rtwo",
        b"\xef\xbb\xbfone,\r\ntwo",
    ],
)
def test_tokens_are_read_as_any_editor_saves_them(start, folder, content):
    (folder / TOKENS).write_bytes(content)
    gateway = start(secrets_dir=folder)
    statuses = [status_with(gateway, token) for token in ("one", "two", "three", None)]
    assert statuses == [200, 200, 401, 401]


def test_a_file_can_give_any_kind_of_setting(folder):
    mount_secrets(
        folder,
        WHEELGRAPH_ADMIN_TOKEN="root\n",
        WHEELGRAPH_INDEX="a=https://me:x,y@a.example/\nb=https://b.example/\n",
        WHEELGRAPH_WATCH_RELEASES="true\n",
        wheelgraph_ttl="5\n",
    )
    settings = Settings(secrets_dir=str(folder))
    assert (settings.admin_token, settings.watch_releases, settings.ttl) == ("root", True, 5)
    assert settings.index == ["a=https://me:x,y@a.example/", "b=https://b.example/"]


def test_a_link_may_lead_out_of_the_folder(folder, tmp_path):
    (tmp_path / "elsewhere").write_text("one")
    (folder / TOKENS).symlink_to(tmp_path / "elsewhere")
    assert Settings(secrets_dir=folder).api_tokens == ["one"]


def test_other_files_are_ignored(folder):
    for name in (TOKENS, "database_password", "wheelgraph-ca.pem", f".{TOKENS}.swp"):
        (folder / name).write_text("one")
    assert Settings(secrets_dir=folder).model_fields_set == {"secrets_dir", "api_tokens"}


def test_the_folder_may_be_under_a_tilde(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(mount_secrets(folder, **{TOKENS: "one"}).parent))
    assert Settings(secrets_dir="~/secrets").api_tokens == ["one"]


@pytest.mark.parametrize(
    ("flags", "variable", "prefix"),
    [(["--type-prefix", "Flag"], "Variable", "Flag"), ([], "Variable", "Variable"), ([], "", "Py")],
)
def test_a_flag_wins_over_a_variable_and_that_over_a_file(folder, flags, variable, prefix):
    mount_secrets(folder, WHEELGRAPH_TYPE_PREFIX="Py")
    env = {"WHEELGRAPH_SECRETS_DIR": str(folder), "WHEELGRAPH_TYPE_PREFIX": variable}
    assert f"type {prefix}Package " in call_command("schema", *flags, env=env).stdout


def test_the_flag_for_the_folder_wins_over_its_variable(folder, monkeypatch):
    monkeypatch.setenv("WHEELGRAPH_SECRETS_DIR", str(folder / "missing"))
    assert Settings(secrets_dir=mount_secrets(folder, **{TOKENS: "one"})).api_tokens == ["one"]


@pytest.mark.parametrize("blank", ["", " ", ",\n"])
def test_a_blank_flag_or_variable_does_not_win_over_a_file(folder, monkeypatch, blank):
    mount_secrets(folder, **{TOKENS: "one"})
    assert Settings(secrets_dir=folder, api_tokens=blank).api_tokens == ["one"]
    monkeypatch.setenv(TOKENS, blank)
    assert Settings(secrets_dir=folder).api_tokens == ["one"]


def holding(content):
    return lambda path: path.write_bytes(content)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        (TOKENS, holding(b""), "is empty"),
        (TOKENS, holding(b"\xef\xbb\xbf \r\n"), "is empty"),
        (TOKENS, holding(b",\n,"), "is empty"),
        ("WHEELGRAPH_ADMIN_TOKEN", holding(b"\n"), "is empty"),
        ("WHEELGRAPH_PYPI_URL", holding(b""), "is empty"),
        (TOKENS, holding("hunter2".encode("utf-16")), "is not UTF-8"),
        (TOKENS, holding(b"hunter2 hunter3"), "no spaces"),
        ("WHEELGRAPH_ADMIN_TOKEN", holding(b"hunter2\nhunter3"), "no spaces"),
        ("WHEELGRAPH_CACHE_URL", holding(b"hunter2"), "must be an address"),
        ("WHEELGRAPH_INDEX", holding(b"https://ann:hunter2@a.example/"), "must be NAME=URL"),
        ("WHEELGRAPH_WORKERS", holding(b"hunter2"), "integer"),
        (TOKENS, lambda path: path.symlink_to("..data/gone"), "cannot be read: No such file"),
        (TOKENS, lambda path: path.symlink_to(path.name), "cannot be read: Too many levels"),
        (TOKENS, Path.mkdir, "is not a file"),
        (TOKENS, os.mkfifo, "is not a file"),
        ("WHEELGRAPH_API_TOKEN", holding(b"hunter2"), f"did you mean {TOKENS}?"),
        ("WHEELGRPH_API_TOKENS", holding(b"hunter2"), f"did you mean {TOKENS}?"),
        ("wheelgraph-api-tokens", holding(b"hunter2"), f"did you mean {TOKENS}?"),
        (f"{TOKENS}.txt", holding(b"hunter2"), f"did you mean {TOKENS}?"),
        ("WHEELGRAPH_PASSWORDS_OF_CLIENTS", holding(b"hunter2"), "names no setting"),
        ("api-tokens", holding(b"hunter2"), f"such as {TOKENS}"),
        ("apiToken.txt", holding(b"hunter2"), f"such as {TOKENS}"),
        (TOKENS, holding(b"#production\nhunter2"), "has a comment"),
        ("WHEELGRAPH_SECRETS_DIR", holding(b"hunter2"), "names no setting"),
        ("wheelgraph_ttl", holding(b"hunter2"), "the same setting as WHEELGRAPH_TTL"),
    ],
)
def test_a_bad_file_is_named_and_its_value_is_not(folder, name, make, cause):
    mount_secrets(folder, WHEELGRAPH_TTL="5")
    make(folder / name)
    done = call_command("query", "{ __typename }", "--secrets-dir", folder, *SAMPLE)
    [line] = done.stderr.splitlines()
    with pytest.raises(ValueError, match=name) as refusal:
        Settings(secrets_dir=folder)
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith(f"wheelgraph query: {folder / name}: ")
    assert cause in line
    assert "hunter" not in f"{line} {refusal.value} {refusal.value!r}"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("missing", "missing cannot be read: No such file"),
        ("secrets/tokens", "secrets/tokens cannot be read: Not a directory"),
        ("secrets", f"secrets has no file for a setting, such as {TOKENS}"),
        ("", "must be a folder"),
    ],
)
def test_a_bad_folder_stops_the_server(folder, given, cause):
    (folder / "tokens").write_text("one")
    done = run_command("serve", "--port=0", "--secrets-dir", given, *SAMPLE, cwd=folder.parent)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith(f"wheelgraph serve: --secrets-dir: {cause}")


def test_a_bad_flag_is_not_blamed_on_a_file(folder):
    mount_secrets(folder, WHEELGRAPH_TTL="5")
    done = call_command("query", "{ __typename }", "--secrets-dir", folder, "--ttl=soon", *SAMPLE)
    assert done.stderr.startswith("wheelgraph query: --ttl: ")


@pytest.mark.parametrize(
    "command",
    [
        ["query", '{ package(name: "demo") { summary } }'],
        ["show", "demo"],
        ["diff", "demo", "1.0", "2.0"],
        ["resolve", "demo"],
        ["audit", "requirements.txt"],
        ["record", "saved", "demo"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_logs_in_with_a_files_address(pypi, folder, monkeypatch, command):
    monkeypatch.chdir(folder.parent)
    Path("requirements.txt").write_text("demo==1.0")
    pypi.publish("demo", ["1.0", "2.0"], requires_dist=[])
    mount_secrets(folder, WHEELGRAPH_PYPI_URL=with_password(pypi))
    # Were the file not read, this would keep the command from the real index.
    env = {"HTTPS_PROXY": pypi.url}
    done = call_command(*command, "--secrets-dir", folder, env=env)
    assert done.returncode == 0, done.stderr
    assert {request.headers.get("authorization") for request in pypi.requests} == {LOGIN}


def test_new_workers_and_helpers_have_the_secrets_and_the_log_has_none(pypi, folder):
    pypi.put_names(["demo"])
    mount_secrets(folder, WHEELGRAPH_PYPI_URL=with_password(pypi), **{TOKENS: "sesame\n"})
    flags = ["--secrets-dir", folder, "--workers=2", "--log-format=json"]
    env = {"HTTPS_PROXY": pypi.url}
    with serving_process(*flags, env=env, stderr=subprocess.PIPE) as gateway:
        shutil.rmtree(folder)
        for worker in (first := psutil.Process(gateway.process.pid).children()):
            worker.kill()
        wait_until(lambda: not any(worker.is_running() for worker in first))
        assert status_with(gateway, None) == 401

        gateway.http.headers["authorization"] = "Bearer sesame"
        search = '{ searchPackages(text: "demo") { nodes { name } } }'
        wait_for_search(lambda: gateway.data(search)["searchPackages"]["nodes"])
        gateway.http.get(f"{gateway.root}/sesame/hunter2")
        gateway.process.terminate()
        log = gateway.process.stderr.read()

    assert {request.headers.get("authorization") for request in pypi.requests} == {LOGIN}
    assert "GET /***/*** 404" in log
    assert "sesame" not in log
    assert "hunter2" not in log
