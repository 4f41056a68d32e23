"""Runs the Node tools that `install.sh` installed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.gateways import clean_environment

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
SAMPLE = ROOT / "examples/snapshot"


def environment(**variables):
    chromium = shutil.which(os.environ.get("CHROMIUM") or "chromium") or ""
    return clean_environment(CHROMIUM=chromium, NO_COLOR="1", **variables)


def run(*command, cwd=HERE, stdin="", **variables):
    return subprocess.run(
        list(map(str, command)),
        input=stdin,
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def tool(name, *arguments, **options):
    return run(HERE / "node_modules/.bin" / name, *arguments, **options)


def copy_of_app(name, folder):
    shutil.copytree(HERE / "apps" / name, folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(HERE / "node_modules")
    return folder


def drive(driver, function, **arguments):
    """What that function of `drivers/DRIVER.js` returns."""
    done = run("node", "drivers/run.js", driver, function, stdin=json.dumps(arguments))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.rstrip().rpartition("\n")[2])


def browse(driver, function, **arguments):
    """As `drive`, for a visit that must have no console error and no outside request."""
    seen = drive(driver, function, **arguments)
    assert (seen.pop("problems"), seen.pop("outside")) == ([], [])
    return seen
