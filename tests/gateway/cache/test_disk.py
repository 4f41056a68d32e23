"""The disk cache keeps to its size and its owner, and queries go on whatever becomes of it."""

import ctypes
import itertools
import json
import os
import random
import resource
import shutil
import sqlite3
import stat
from contextlib import closing

import psutil
import pytest

from tests.support.gateways import call_command, run_command, wait_until
from tests.support.patched import where_open_files_stay
from wheelgraph import Client, Settings

SUMMARY = '{ package(name: "demo") { summary } }'
MIB = 2**20
_numbers = itertools.count()


@pytest.fixture
def ask_new(pypi):
    """Checks the answer about a package that nobody has asked about, and returns its name."""

    def ask(gateway, kilobytes=0):
        name = f"new-{next(_numbers)}"
        pypi.publish(name, summary=name, description=os.urandom(kilobytes * 1000).hex())
        assert gateway.package(name, "summary") == {"summary": name}
        return name

    return ask


def is_kept(store, name):
    return wait_until(lambda: store.documents(name) and not store.keys("*:lock:*"))


def database_process(store):
    [found] = [c for c in psutil.Process().children() if f"cache in {store.folder}" in c.cmdline()]
    return found


def test_it_is_private_and_holds_no_credential(replica, store, pypi):
    login = pypi.url.replace("//", "//ann:hunter2@")
    pypi.publish("demo", summary=f"See {login}/demo")
    store.folder.mkdir()
    store.file.touch(0o666)
    gateway = replica(pypi_url=login, api_tokens=["hunter3"], rate_limit="9/hour")
    gateway.http.headers["authorization"] = "Bearer hunter3"
    gateway.data(SUMMARY)
    is_kept(store, "demo")
    assert stat.S_IMODE(store.file.stat().st_mode) == 0o600
    assert b"hunter" not in store.file.read_bytes()
    gateway = replica(pypi_url=login)
    assert gateway.package("demo", "summary") == {"summary": f"See {pypi.url}/demo"}
    assert len(pypi.paths) == 1


def test_it_keeps_to_its_size_by_dropping_the_oldest(replica, store, ask_new):
    gateway = replica(cache_dir_size=4)
    names = [ask_new(gateway, 200) for _ in range(30)]
    is_kept(store, names[-1])
    assert 2 * MIB < store.file.stat().st_size <= 4 * MIB
    assert (store.documents(names[0]), len(store.documents(names[-5]))) == ([], 1)
    is_kept(store, ask_new(replica(cache_dir_size=1)))
    assert store.file.stat().st_size <= MIB


def overwrite(file, at, data):
    with file.open("r+b") as opened:
        opened.seek(at)
        opened.write(data)


HARMS = {
    "overwritten": lambda file: file.write_text("Not a database. " * 1000),
    "cut short": lambda file: os.truncate(file, 9000),
    "scrambled": lambda file: overwrite(file, 24, random.Random(1).randbytes(30_000)),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_damaged_file_is_replaced(replica, store, ask_new, logged, harm):
    gateway = replica()
    is_kept(store, ask_new(gateway, 50))
    harm(store.file)
    wait_until(lambda: ask_new(gateway) and logged())
    assert is_kept(store, ask_new(gateway))
    assert logged() == [f"The cache in {store.folder} was damaged, so it starts again empty."]


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_damaged_file_that_cannot_be_removed_while_open_starts_again(
    replica, store, ask_new, logged, harm, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", where_open_files_stay(tmp_path)["PYTHONPATH"])
    first, second = replica(), replica()
    for gateway in (first, second):
        is_kept(store, ask_new(gateway, 50))
    harm(store.file)
    wait_until(lambda: ask_new(first) and logged())
    for gateway in (first, second):
        assert is_kept(store, ask_new(gateway))
    assert set(logged()) == {f"The cache in {store.folder} was damaged, so it starts again empty."}


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_file_that_cannot_be_removed_while_open_is_cleared(
    replica, store, ask_new, pypi, tmp_path, is_sound
):
    is_kept(store, name := ask_new(gateway := replica(), 500))
    pypi.publish(name, summary="new")
    if not is_sound:
        with store.connect() as connection:
            connection.execute("PRAGMA user_version = 99")
    run = run_command("cache", "clear", *store.flags, env=where_open_files_stay(tmp_path))
    assert (run.returncode, run.stderr, store.file.stat().st_size < 50_000) == (0, "", True)
    wait_until(lambda: gateway.package(name, "summary") == {"summary": "new"})


def test_a_locked_file_is_cleared_too(replica, store, ask_new):
    is_kept(store, ask_new(replica()))
    with store.connect() as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert run_command("cache", "clear", *store.flags).returncode == 0
    assert store.documents() == []


def test_clearing_follows_no_link(store, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "notes").write_text("Mine.")
    store.folder.mkdir()
    (store.folder / "search").symlink_to(other)
    assert "is a link" in call_command("cache", "clear", *store.flags).stderr
    (store.folder / "search").unlink()
    with closing(sqlite3.connect(other / "own.db")) as own:
        own.execute("CREATE TABLE mine (x)")
    before = (other / "own.db").read_bytes()
    store.file.symlink_to(other / "own.db")
    assert call_command("cache", "clear", *store.flags).returncode == 0
    assert ((other / "notes").read_text(), (other / "own.db").read_bytes()) == ("Mine.", before)


def test_a_damaged_document_is_fetched_again(replica, store, pypi):
    pypi.publish("demo", summary="right")
    replica().data(SUMMARY)
    is_kept(store, "demo")
    [key] = store.documents()
    store.put(key, store.get(key)[:-1] + b"?")
    assert replica().data(SUMMARY) == {"package": {"summary": "right"}}
    assert len(pypi.paths) == 2


def test_a_removed_folder_or_a_killed_process_is_no_loss(replica, store, ask_new, logged):
    gateway = replica()
    is_kept(store, ask_new(gateway))
    shutil.rmtree(store.folder, ignore_errors=True)
    assert is_kept(store, ask_new(gateway))
    database_process(store).kill()
    assert is_kept(store, ask_new(gateway))
    assert logged() == []


def test_a_locked_file_is_left_alone_and_picked_up_again(replica, store, ask_new, logged):
    gateway = replica()
    is_kept(store, ask_new(gateway))
    with store.connect() as connection:
        connection.execute("BEGIN EXCLUSIVE")
        for _ in range(5):
            ask_new(gateway)
        reason = "another process keeps it locked. Queries go on without it."
        assert logged() == [f"The cache in {store.folder} is lost: {reason}"]
    wait_until(lambda: f"The cache in {store.folder} is back." in logged())
    assert is_kept(store, ask_new(gateway))


def test_a_disk_that_hangs_holds_up_no_warm_query(replica, store, ask_new, logged):
    gateway = replica(response_cache_size=0)
    is_kept(store, name := ask_new(gateway))
    database_process(store).suspend()
    assert (gateway.package(name, "summary"), logged()) == ({"summary": name}, [])
    ask_new(gateway)
    assert "it is too slow" in logged()[0]


def test_a_full_disk_costs_only_new_documents(replica, store, ask_new, logged, pypi):
    gateway = replica(cache_size=0)
    is_kept(store, name := ask_new(gateway))
    room = store.file.stat().st_size + 20_000
    database_process(store).rlimit(resource.RLIMIT_FSIZE, (room, room))
    for _ in range(3):
        ask_new(gateway, 100)
    pypi.forget_requests()
    assert (gateway.package(name, "summary"), pypi.paths) == ({"summary": name}, [])
    [line] = wait_until(logged)
    assert "full" in line


def heed_permissions():
    """Takes from root the right to write to any file. For other users it fails, harmlessly."""
    drop_capability, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_capability, override_permissions)


def test_a_read_only_cache_is_still_read(store, pypi, source_flags):
    query = '{ packages(names: ["demo", "other", "third"]) { summary } }'
    for name in ("demo", "other", "third"):
        pypi.publish(name, summary=name)
    call_command("query", SUMMARY, *source_flags, *store.flags)
    store.file.chmod(0o400)
    run = run_command("query", query, *source_flags, *store.flags, preexec_fn=heed_permissions)
    assert (run.returncode, len(pypi.paths)) == (0, 3)
    [line] = run.stderr.splitlines()
    assert "is read-only" in line


def test_a_file_of_another_version_is_left_as_it_is(replica, store, ask_new, logged):
    store.folder.mkdir()
    store.file.touch(0o600)
    with store.connect() as connection:
        connection.execute("PRAGMA user_version = 99")
    before, gateway = store.file.read_bytes(), replica()
    for _ in range(3):
        ask_new(gateway)
    [line] = logged()
    assert ("of another version" in line, store.file.read_bytes()) == (True, before)
    assert run_command("cache", "clear", *store.flags).returncode == 0
    wait_until(lambda: len(logged()) == 2)
    assert is_kept(store, ask_new(gateway))


def test_a_folder_that_cannot_be_made_costs_a_command_one_line(pypi, source_flags, tmp_path):
    pypi.publish("demo", summary="one")
    (tmp_path / "file").touch()
    run = run_command("query", SUMMARY, *source_flags, "--cache-dir", tmp_path / "file/cache")
    assert (run.returncode, json.loads(run.stdout)["data"]) == (0, {"package": {"summary": "one"}})
    [line] = run.stderr.splitlines()
    assert "Not a directory" in line


def test_commands_use_the_users_folder_and_code_uses_none(pypi, source_flags, tmp_path):
    pypi.publish("demo")
    home = tmp_path / "home"
    user = {"WHEELGRAPH_CACHE_DIR": "", "XDG_CACHE_HOME": str(home / ".cache"), "HOME": str(home)}
    for off in (["--cache-dir", "off"], ["--cache-dir", " OFF"]):
        run_command("query", SUMMARY, *source_flags, *off, env=user, cwd=tmp_path)
    with Client(Settings(pypi_url=pypi.url, piwheels_url="off")) as client:
        client.query(SUMMARY)
    assert (len(pypi.paths), list(tmp_path.iterdir())) == (3, [])
    run_command("query", SUMMARY, *source_flags, env=user)
    [file] = home.rglob("*.sqlite3")
    assert (file.parent.name, stat.S_IMODE(file.parent.stat().st_mode)) == ("wheelgraph", 0o700)


def test_a_command_revalidates_an_expired_copy_and_serves_it_in_an_outage(
    store, pypi, source_flags
):
    def ask():
        run = call_command("query", SUMMARY, *source_flags, *store.flags, "--ttl", 0)
        return json.loads(run.stdout)

    for text in ("old", "new"):
        pypi.publish("demo", summary=text)
        assert ask() == {"data": {"package": {"summary": text}}}
    pypi.fail(403)
    stale = ask()
    assert stale["data"] == {"package": {"summary": "new"}}
    assert stale["extensions"]["warnings"][0]["code"] == "STALE"


def test_the_cache_command_shows_and_clears_it_under_a_running_server(replica, store, pypi):
    def cache(*arguments):
        run = run_command("cache", *arguments, *store.flags)
        assert (run.returncode, run.stderr) == (0, "")
        return " ".join(run.stdout.split())

    def summaries():
        return [gateway.package(name, "summary status")["summary"] for name in names]

    assert "Documents 0 Packages 0" in cache("info")
    assert not store.folder.exists()
    gateway, names = replica(), ["demo-lib", "demo-lib-two"]
    for text in ("old", "new"):
        for name in names:
            pypi.publish(name, summary=text)
        assert summaries() == ["old", "old"]
    assert f"Folder {store.folder} Size 0.0 MiB of 1,024 MiB Documents 4 Packages 2" in cache(
        "info"
    )
    assert cache("clear", "Demo_Lib") == "Removed 2 documents about demo-lib."
    wait_until(lambda: summaries() == ["new", "old"])
    assert cache("clear").startswith("Removed")
    wait_until(lambda: summaries() == ["new", "new"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["clear", "../x"], "name"), (["info", "--cache-dir", "off"], "--cache-dir is off")],
)
def test_the_cache_command_names_a_mistake(arguments, cause):
    run = call_command("cache", *arguments)
    assert (run.returncode, cause in run.stderr) == (2, True)
