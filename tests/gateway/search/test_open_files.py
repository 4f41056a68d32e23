"""Search where, as on Windows, a file that is open can be neither replaced nor removed."""

import pytest

from tests.gateway.search.test_searching import DAY, completed, found, index_in, make_older
from tests.support.gateways import run_command, serving_process, wait_for_search
from tests.support.patched import where_open_files_stay


@pytest.fixture
def env(tmp_path):
    return where_open_files_stay(tmp_path) | {"WHEELGRAPH_CACHE_DIR": str(tmp_path)}


@pytest.fixture
def gateway(source_flags, env):
    with serving_process(*source_flags, "--response-cache-size=0", env=env) as server:
        yield completed(server)


def test_it_is_built_and_refreshed_and_only_the_newest_file_stays(gateway, pypi, tmp_path):
    def has_one_file():
        return found(gateway, "zebra") and len([*tmp_path.glob("search/*.sqlite3")]) == 1

    wait_for_search(has_one_file)
    pypi.put_names(["zebra", "newcomer"])
    make_older(tmp_path, DAY)
    wait_for_search(lambda: found(gateway, "newcomer"))
    wait_for_search(has_one_file)


def test_a_damaged_index_is_built_again(gateway, pypi, tmp_path):
    pypi.put_names(["zebra", "newcomer"])
    data = (path := index_in(tmp_path)).read_bytes()
    path.write_bytes(data[:24] + b"\xff" * 4 + data[28:4096].ljust(len(data) - 28, b"\xff"))
    wait_for_search(lambda: found(gateway, "newcomer"))


def test_it_is_cleared_under_a_running_server(gateway, pypi, env):
    pypi.put_names(["zebra", "newcomer"])
    run = run_command("cache", "clear", env=env)
    assert (run.returncode, run.stderr) == (0, "")
    wait_for_search(lambda: found(gateway, "newcomer"))
