"""The script in docs/packages.md, with real pandas."""

import subprocess
from pathlib import Path

import pytest

from tests.support.gateways import clean_environment
from tests.support.indexes import release

SCRIPT = Path(__file__).with_name("last_published.py")
PYTHON = Path(__file__).parents[3] / ".tools/pandas/bin/python"


@pytest.fixture
def run(gateway, pypi):
    pypi.publish("whole", {"1.0": release(date="2024-01-02T03:04:05Z")})
    pypi.publish("fraction", {"1.0": release(date="2023-01-02T03:04:05.678901Z")})

    def run(*names, code=None):
        command = [PYTHON, "-W", "error", "-c", code or SCRIPT.read_text(), gateway.url, *names]
        return subprocess.run(
            command, env=clean_environment(), capture_output=True, text=True, timeout=120
        )

    return run


@pytest.mark.parametrize(
    "names", [("whole", "fraction", "absent"), ("absent", "fraction", "whole")]
)
def test_times_with_and_without_a_fraction_are_read_and_sorted(run, names):
    done = run(*names)
    assert done.stdout.splitlines() == [
        "name,status,lastPublishedAt",
        "fraction,ACTIVE,2023-01-02 03:04:05.678901+00:00",
        "whole,ACTIVE,2024-01-02 03:04:05.000000+00:00",
        "absent,,",
    ], done.stderr


def test_pandas_needs_the_format(run):
    done = run("whole", "fraction", code=SCRIPT.read_text().replace(' format="ISO8601",', ""))
    assert "ValueError: time data" in done.stderr


def test_an_outage_is_not_shown_as_an_unknown_package(run, pypi):
    pypi.fail(403, "/pypi/down/")
    done = run("whole", "down")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Could not ask PyPI about down" in done.stderr
