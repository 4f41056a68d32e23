"""What one command leaves in the cache folder must not mislead the next."""

import pytest

from tests.support.gateways import call_command
from tests.support.plans import LINUX, plan, publish
from tests.support.static_index import StaticIndex

TARGET = ("--python", LINUX["python"], "--platform", LINUX["platform"])


@pytest.fixture
def run(source_flags, store, tmp_path):
    """Runs a command. An audit takes the text of its file."""

    def run_one(command, *arguments):
        if command == "audit":
            (file := tmp_path / "requirements.txt").write_text(arguments[0])
            arguments = (file, *arguments[1:])
        target = TARGET if command in ("resolve", "audit") else ()
        return call_command(command, *arguments, *target, *source_flags, *store.flags)

    return run_one


@pytest.fixture(autouse=True)
def _published(pypi):
    publish(pypi, "lib", {"8.0": []})
    publish(pypi, "app", {"1.0": ["lib==8.1"]})
    publish(pypi, "other", {"1.0": []})


@pytest.mark.parametrize(
    "command",
    [
        ("resolve", "lib==8.1"),
        ("resolve", "app"),
        ("resolve", "new"),
        ("audit", "lib==8.1"),
        ("audit", "lib>8.0"),
        ("audit", "new==1.0"),
        ("audit", "app", "--transitive"),
        ("show", "LIB==8.1"),
        ("show", "new"),
        ("diff", "lib", "8.0", "8.1"),
        ("diff", "lib", "8.1", "8.0"),
    ],
    ids=" ".join,
)
def test_what_has_been_published_since_is_found(run, pypi, command):
    assert run(*command).returncode != 0
    publish(pypi, "lib", {"8.0": [], "8.1": []})
    publish(pypi, "new", {"1.0": []})
    done = run(*command)
    assert done.returncode == 0, done


def test_a_resolution_is_checked_again_when_memory_keeps_nothing(run, pypi):
    run("show", "lib")
    publish(pypi, "lib", {"8.0": [], "8.1": []})
    assert run("resolve", "app", "--cache-size", 0).returncode == 0


def test_only_what_is_missing_is_checked_and_only_once(run, pypi):
    for statuses in ([200, 200], [304]):
        pypi.forget_requests()
        assert run("audit", "lib==8.1\nother==1.0").returncode == 2
        assert pypi.statuses == statuses
    assert pypi.paths == ["/pypi/lib/json"]
    pypi.forget_requests()
    assert run("resolve", "lib==8.0", "other").returncode == 0
    assert pypi.paths == []


def test_a_check_that_fails_is_reported(run, pypi):
    run("show", "lib")
    run("show", "new")
    pypi.fail(403)
    assert "refused access" in run("show", "lib==8.1").stderr
    assert run("show", "new").returncode == 2


def test_a_servers_clients_cannot_force_a_check(run, replica, pypi):
    run("show", "lib")
    pypi.forget_requests()
    assert not plan(replica(), "lib==8.1")["isSolved"]
    assert pypi.paths == []


def test_a_403_means_missing_only_for_the_command_that_says_so(run):
    with StaticIndex(missing=403) as corp:
        command = ("show", "lib", "--index", f"corp={corp.index_url}")
        assert run(*command, "--forbidden-means-missing", "corp").returncode == 0
        done = run(*command)
    assert (done.returncode, done.stdout, "refused access" in done.stderr) == (2, "", True)


def test_a_404_at_one_address_of_an_index_does_not_hold_for_another(run):
    with StaticIndex() as corp:
        corp.publish("lib", "1.0")
        assert "lib 8.0" in run("show", "lib", "--index", f"corp={corp.index_url}/simple").stdout
        assert "lib 1.0" in run("show", "lib", "--index", f"corp={corp.index_url}").stdout
