"""Clearing and purging on a disk that is really full: a small one that only the test can see."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import gateways
from tests.support.gateways import run_command, serving_process, wait_until

MOUNT = 'mount -t tmpfs -o size=2m none "$0" && echo mounted && cat'


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """The disk as this process reaches it. Commands find it at `tmp_path`."""
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("it needs util-linux")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not mount a file system")
        inside = ["nsenter", f"--target={holder.pid}", "-U", "-m", "--preserve-credentials"]
        monkeypatch.setattr(gateways, "COMMAND", [*inside, *gateways.COMMAND])
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill(disk):
    with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0


@pytest.mark.parametrize("way", ["clear", "clear demo", "DELETE"])
def test_every_server_forgets(disk, tmp_path, source_flags, pypi, way):
    def summaries():
        return {each.package("demo", "summary")["summary"] for each in (first, second)}

    pypi.publish("demo", summary="old")
    flags = [*source_flags, "--cache-dir", tmp_path, "--admin-token=secret"]
    with serving_process(*flags) as first, serving_process(*flags) as second:
        assert summaries() == {"old"}
        pypi.publish("demo", summary="new")
        fill(disk)
        if way == "DELETE":
            headers = {"authorization": "Bearer secret"}
            purge = first.http.delete(f"{first.root}/cache/demo", headers=headers)
            assert purge.status_code == 204
        else:
            run = run_command("cache", *way.split(), "--cache-dir", tmp_path)
            assert (run.returncode, run.stderr) == (0, "")
        wait_until(lambda: summaries() == {"new"})
