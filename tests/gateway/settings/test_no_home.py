"""A user with no home folder, as in a container."""

import pwd

import pytest

from tests.support.gateways import call_command


@pytest.mark.parametrize("cache_dir", ["", "cache"])
def test_a_command_runs(pypi, source_flags, monkeypatch, tmp_path, cache_dir):
    pypi.publish("demo", summary="Found.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    for name in ("HOME", "XDG_CACHE_HOME", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    done = call_command("show", "demo", *source_flags, env={"WHEELGRAPH_CACHE_DIR": cache_dir})
    assert (done.returncode, done.stderr) == (0, "")
    assert "Found." in done.stdout
    assert (tmp_path / "cache").exists() == bool(cache_dir)
